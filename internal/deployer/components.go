package deployer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// The components whose fit with the engines is checked.
const (
	hermesRouter = "hermes-router"
	cacheIndexer = "cache-indexer"
	proxyServer  = "proxy-server"
)

// Component is a service that can run beside the engines: one entry of components.yaml.
type Component struct {
	Name string `json:"name"`
	// Group names several components at once. It may be empty.
	Group       string `json:"group"`
	Description string `json:"description"`
	// Needs is what the cluster must have for it, which Infergate does not install.
	Needs string `json:"needs"`

	Pod corev1.PodTemplateSpec `json:"pod"`
	// PerNode makes it a DaemonSet instead of a Deployment.
	PerNode bool `json:"perNode"`
	// ServicePort is 0 if it has no Service unless one is asked for.
	ServicePort int     `json:"servicePort"`
	AppProtocol *string `json:"appProtocol"`
	// Certificate gives it the TLS Secret <prefix>-<name>-certificate.
	Certificate bool `json:"certificate"`

	// Rules hold in the deployment's namespace, EngineRules in its engines' namespace, and ClusterRules in every namespace.
	Rules        []rbacv1.PolicyRule `json:"rules"`
	EngineRules  []rbacv1.PolicyRule `json:"engineRules"`
	ClusterRules []rbacv1.PolicyRule `json:"clusterRules"`

	Objects []struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		Content    fields `json:"content"`
	} `json:"objects"`
}

var catalog = sync.OnceValue(func() []Component {
	all, err := newComponentValues(Desired{Owner: Owner{Prefix: "prefix", Namespace: "namespace"}}, nil).components()
	if err != nil {
		panic(err) // the table is part of the binary, and a test reads it
	}
	return all
})

// Components returns every managed component, as it would be for no deployment in particular.
func Components() []Component {
	return slices.Clone(catalog())
}

// hasName reports whether name is the component's, or its group's.
func (c Component) hasName(name string) bool {
	name = strings.TrimSpace(name)
	return name == c.Name || name == c.Group && name != ""
}

// Wanted returns the components that are to run, each under its own name. What is given for one
// component replaces what is given for its group.
func (d Desired) Wanted() (wanted []spec.Component) {
	if len(d.Components) == 0 {
		return nil
	}
	for _, c := range catalog() {
		i := slices.IndexFunc(d.Components, func(given spec.Component) bool { return given.Name == c.Name })
		if i < 0 {
			i = slices.IndexFunc(d.Components, func(given spec.Component) bool { return c.hasName(given.Name) })
		}
		if i >= 0 && !slices.ContainsFunc(d.DisabledComponents, c.hasName) {
			given := d.Components[i]
			given.Name = c.Name
			wanted = append(wanted, given)
		}
	}
	return wanted
}

// Linked returns d as it is beside a KServe service: with proxy-server if that has prefill engines, and
// without the components that its annotation disables.
func Linked(d Desired, prefill bool, disabled []string) Desired {
	d.SourcePrefill = prefill
	d.DisabledComponents = slices.Concat(d.DisabledComponents, disabled)
	if prefill {
		d.Components = append(slices.Clone(d.Components), spec.Component{Name: proxyServer})
	} else {
		d.DisabledComponents = append(d.DisabledComponents, proxyServer)
	}
	return d
}

// Surroundings is what components are to run beside.
type Surroundings struct {
	// Local is true on a local group, and Linked if KServe owns the engines.
	Local, Linked bool
	// Revision is the resolved spec of the latest revision, if there is one.
	Revision *spec.Revision
}

// CheckComponents checks a deployment's two lists of components. Its paths begin with "components" and
// "disabledComponents".
func CheckComponents(given []spec.Component, disabled []string, around Surroundings) ([]fault.Warning, error) {
	var problems fault.Problems
	for i, name := range disabled {
		findComponents(&problems, fault.Path("disabledComponents").Index(i), name)
	}
	for i, asked := range given {
		at := fault.Path("components").Index(i)
		if slices.ContainsFunc(given[:i], func(other spec.Component) bool { return other.Name == asked.Name }) {
			problems.Add(at.Field("name"), "repeats %q: give it once", asked.Name)
		}
		for _, c := range findComponents(&problems, at.Field("name"), asked.Name) {
			problems.Merge(at, c.check(asked))
			if why := c.incompatibility(around); why != "" && !slices.ContainsFunc(disabled, c.hasName) {
				problems.Add(at.Field("name"), "is %q, %s", asked.Name, why)
			}
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	var warnings []fault.Warning
	for _, asked := range (Desired{Components: given, DisabledComponents: disabled}).Wanted() {
		for _, w := range findComponents(&problems, "", asked.Name)[0].review(around) {
			if !slices.Contains(warnings, w) {
				warnings = append(warnings, w)
			}
		}
	}
	return warnings, nil
}

func findComponents(problems *fault.Problems, at fault.Path, name string) (found []Component) {
	var names []string
	for _, c := range catalog() {
		if c.hasName(name) {
			found = append(found, c)
		}
		names = append(names, c.Name, cmp.Or(c.Group, c.Name))
	}
	if found == nil {
		problems.Add(at, "is %q, which managedComponents lists as no component or group%s", name, fault.DidYouMean(name, names))
	}
	return found
}

func (c Component) check(asked spec.Component) error {
	var problems fault.Problems
	switch n := asked.Replicas; {
	case n == nil:
	case *n < 0 || *n > 100:
		problems.Add("replicas", "is %d, but must be from 0 to 100", *n)
	case c.PerNode:
		problems.Add("replicas", "is given, but %s runs once on each node: leave it out", c.Name)
	}
	switch port := asked.ServicePort; {
	case port == nil:
	case *port < 1 || *port > 65535:
		problems.Add("servicePort", "is %d, but must be from 1 to 65535", *port)
	case asked.Name == c.Group:
		problems.Add("servicePort", "is given for a whole group: give it for one of its components")
	case len(c.Pod.Spec.Containers[0].Ports) == 0:
		problems.Add("servicePort", "is given, but %s listens on no port", c.Name)
	}
	_, err := c.pod(Owner{Prefix: "prefix"}, asked)
	problems.Merge("podTemplate", err)
	return problems.Err()
}

// incompatibility says why the component cannot run in these surroundings, if it cannot.
func (c Component) incompatibility(around Surroundings) string {
	switch {
	case around.Local:
		return "but components need a Kubernetes group"
	case c.Name == hermesRouter && around.Linked:
		return "but with sourceRef KServe owns the router: set it up in the LLMInferenceService"
	}
	return ""
}

func (c Component) review(around Surroundings) (warnings []fault.Warning) {
	warn := func(code, format string, args ...any) {
		warnings = append(warnings, fault.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	if c.Needs != "" {
		warn(WarnComponentNeeds, "%s needs %s.", c.Name, c.Needs)
	}
	if value(value(c.Pod.Spec.Containers[0].SecurityContext).Privileged) {
		warn(WarnPrivileged, "%s runs privileged, with the node's drivers and files.", cmp.Or(c.Group, c.Name))
	}
	r := around.Revision
	if r == nil {
		return warnings
	}
	// Prefill fills the cache, so it is the one to publish.
	publishes := cmp.Or(value(r.Prefill).Runtime.PublishKVEvents, r.Runtime.PublishKVEvents)
	if c.Name == cacheIndexer && !value(publishes) {
		warn(WarnNoKVEvents, "cache-indexer has nothing to index. Set modelRuntimeConfig.publishKvEvents.")
	}
	if e, ok := engine.Find(value(r.Runtime.Variant)); c.Name == proxyServer && (r.Prefill == nil || ok && e.Handover != engine.Sequential) {
		warn(WarnComponentNeeds, "proxy-server needs a revision with prefill, on vllm.")
	}
	return warnings
}
