package config

import (
	"cmp"
	"slices"
)

// DefaultGroup is the resource group of a revision that names none.
const DefaultGroup = "default"

// Group is a place where replicas run: a namespace of a Kubernetes cluster, or else this machine.
type Group struct {
	Name string `yaml:"name"`

	Kubeconfig string `yaml:"kubeconfig"`
	Context    string `yaml:"context"`
	InCluster  bool   `yaml:"in-cluster"`
	Namespace  string `yaml:"namespace"`
	// PodProxy sends requests through the API server, for clusters whose pod addresses are out of reach.
	PodProxy bool `yaml:"pod-proxy"`

	Placement        `yaml:",inline"`
	Spot             *Placement `yaml:"spot"`
	Machines         []Machine  `yaml:"machines"`
	ImagePullSecrets []string   `yaml:"image-pull-secrets"`
	// ModelCache names a PersistentVolumeClaim in which engines keep what they download.
	ModelCache     string `yaml:"model-cache"`
	SimulatorImage string `yaml:"simulator-image"`
	// Gateway names a Gateway API Gateway, as name or namespace/name.
	Gateway string `yaml:"gateway"`

	// PrometheusURL answers the queries of the group's PROMETHEUS rules. Load fills it from the server's own.
	PrometheusURL string `yaml:"prometheus-url"`

	// Devices lists a local group's devices by slot, as in cuda.device: ["0", "1"]. They are detected if
	// it is omitted.
	Devices map[string][]string `yaml:"devices"`

	// EvictIdle has deployments that can sleep give their devices up when another needs them. A local group then
	// counts mem too, of which it has Memory, or else the machine's.
	EvictIdle bool  `yaml:"evict-idle"`
	Memory    Bytes `yaml:"memory"`
	// DeviceMemory is that of one accelerator. It is 0 if that is not known.
	DeviceMemory Bytes `yaml:"device-memory"`
	// DeviceHourPrice is what one accelerator costs for an hour. It is empty if that is not known.
	DeviceHourPrice string `yaml:"device-hour-price"`

	// Projects limits the group to these projects. All may use it if there are none.
	Projects []string `yaml:"projects"`
	// Namespaces gives a project a namespace of its own, instead of Namespace.
	Namespaces map[string]string `yaml:"namespaces"`
}

// Local reports whether the group's replicas are processes on this machine.
func (g Group) Local() bool {
	return g.Kubeconfig == "" && !g.InCluster
}

// OpenTo reports whether a project may use the group.
func (g Group) OpenTo(project string) bool {
	return len(g.Projects) == 0 || slices.Contains(g.Projects, project)
}

// NamespaceOf returns where a project's objects go. It is empty on a local group.
func (g Group) NamespaceOf(project string) string {
	return cmp.Or(g.Namespaces[project], g.Namespace)
}

// Machine is a named set of slots, and the nodes that have them.
type Machine struct {
	Name         string            `yaml:"name"`
	Slots        map[string]string `yaml:"slots"`
	DeviceMemory Bytes             `yaml:"device-memory"`
	Placement    `yaml:",inline"`
}

// Placement steers pods to nodes.
type Placement struct {
	NodeSelector map[string]string `yaml:"node-selector"`
	Tolerations  []Toleration      `yaml:"tolerations"`
}

// Toleration lets pods onto nodes with a matching taint, as in Kubernetes.
type Toleration struct {
	Key      string `yaml:"key"`
	Operator string `yaml:"operator"`
	Value    string `yaml:"value"`
	Effect   string `yaml:"effect"`
}
