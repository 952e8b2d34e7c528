// Package deployer turns a revision into pod templates, and those into Kubernetes objects. It is pure:
// the same values always give the same objects, on either platform.
package deployer

import (
	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/engine"
	"infergate/internal/spec"
)

// The labels by which Infergate finds what it owns. An object that lacks the first two is never touched.
const (
	LabelInstallation = "infergate.dev/installation"
	LabelDeployment   = "infergate.dev/deployment"
	LabelRevision     = "infergate.dev/revision"
	LabelRole         = "infergate.dev/role"
	// LabelComponent is on every object and pod of a managed component. Such pods have no role.
	LabelComponent = "infergate.dev/component"
	// LabelServes is "true" on the pods that take whole requests: not on prefill, nor on most workers.
	LabelServes = "infergate.dev/serves"
)

const (
	// MainContainer is the container that runs the engine.
	MainContainer = "main"
	// ServingPort is the name of its port for requests. On a local group the number may be 0: the
	// platform then picks a free port. Either way the variable PORT holds it.
	ServingPort = "http"
	// SelfProgram stands for the running binary, as the first word of a command on a local group.
	SelfProgram = "infergate"
	// AnnotationInstall on a pod template says how to install the program that it runs.
	AnnotationInstall = "infergate.dev/install"
	// AnnotationModelPath on a local group's pod template is the file or folder that its program loads.
	AnnotationModelPath = "infergate.dev/model-path"
	// AnnotationWorkerServes is "true" on a worker that takes requests as its leader does.
	AnnotationWorkerServes = "infergate.dev/worker-serves"
	// AnnotationHealthyStatus on a pod template is the one HTTP status that its probes accept. Without
	// it, any from 200 to 399 passes.
	AnnotationHealthyStatus = "infergate.dev/healthy-status"
	// AnnotationCertificate on a TLS Secret without data asks the platform to keep a certificate in it,
	// for the DNS name that is its value.
	AnnotationCertificate = "infergate.dev/certificate"
)

// Owner is the deployment that objects belong to. Nothing in it changes when the deployment is renamed.
type Owner struct {
	Installation uuid.UUID
	Deployment   uuid.UUID
	// Prefix begins the name of each object.
	Prefix string
	// Namespace is empty on a local group.
	Namespace string
	// Source is nil unless KServe owns the engines.
	Source *spec.SourceRef
}

// Template is how one role of one revision runs. It is stored with the revision and never rendered
// again, so that no upgrade of Infergate restarts a replica.
type Template struct {
	// Name is the workload's name, and begins the names of its replicas.
	Name string                 `json:"name"`
	Role spec.ReplicaRole       `json:"role"`
	Pod  corev1.PodTemplateSpec `json:"pod"`
	// Size counts the pods of a replica if it has several. Pod is then the leader's, and Worker the others'.
	Size   int                     `json:"size,omitzero"`
	Worker *corev1.PodTemplateSpec `json:"worker,omitzero"`
	// External is true if something else sets the count. Name is then the same in every revision.
	External bool `json:"external,omitzero"`
	// Serving is how to use a replica once it is ready.
	Serving engine.Serving `json:"serving,omitzero"`
	// Repository is the model's Hugging Face ID, if it has one. A router loads its tokenizer.
	Repository string `json:"repository,omitzero"`
}

// Engine returns the name of the engine that the template runs.
func (t Template) Engine() string {
	return t.Pod.Labels[labelEngine]
}

// ProbePath returns a path on the serving port that a live replica answers at once, or "" if none is known.
func (t Template) ProbePath() string {
	if t.Serving.OpenAI {
		return "/v1/models" // their health checks may wait for the model
	}
	for _, c := range t.Pod.Spec.Containers {
		if p := c.ReadinessProbe; p != nil && p.HTTPGet != nil && p.HTTPGet.Port.StrVal == ServingPort {
			return p.HTTPGet.Path
		}
	}
	return ""
}

// Devices returns how many accelerators one replica holds, in all its pods.
func (t Template) Devices() int {
	count := func(pod corev1.PodTemplateSpec) (n int) {
		for _, c := range pod.Spec.Containers {
			for name, limit := range c.Resources.Limits {
				if spec.VendorOf(string(name)) != "" {
					n += int(limit.Value())
				}
			}
		}
		return n
	}
	return count(t.Pod) + count(value(t.Worker))*(t.Size-1)
}

// Workload is a template, and how many replicas of it are to exist.
type Workload struct {
	Template
	Revision uuid.UUID
	Count    int
}

// Desired is all that one deployment is to have on its platform.
type Desired struct {
	Owner     Owner
	Workloads []Workload
	// Secrets has the values that the templates' secretKeyRefs refer to, by key.
	Secrets map[string]string
	// Components and DisabledComponents are as the caller gave them. Wanted says which are to run.
	Components         []spec.Component
	DisabledComponents []string
	// SourcePrefill is true if the KServe service has prefill engines. Linked sets it.
	SourcePrefill bool
	// Gateway is the group's Gateway, as name or namespace/name, to which a router is attached.
	Gateway string
	// ImagePullSecrets are the group's pull secrets, for components. The engines' templates have them already.
	ImagePullSecrets []string
}
