package deployer

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"infergate/internal/spec"
)

//go:embed components.yaml
var componentsYAML string

var componentsTable = template.Must(template.New("components").Funcs(template.FuncMap{
	"json": func(v any) (string, error) {
		data, err := json.Marshal(v)
		return string(data), err
	},
}).Parse(componentsYAML))

// annotationConfig on a component's pod restarts it when the objects that it reads change.
const annotationConfig = "infergate.dev/config"

// componentValues are what the template components.yaml is told of a deployment. None of them is free text.
type componentValues struct {
	Prefix, Namespace, EngineNamespace string
	// Repository is the model's Hugging Face ID, if it has one.
	Repository string
	Engines    engineLabels
	// Pool selects the pods among which a router picks, and Ports are theirs.
	Pool        map[string]string
	Ports       []int32
	ProxyLabels map[string]string
	// Gateway refers to the group's Gateway, if it has one.
	Gateway map[string]string

	wanted []spec.Component
}

// engineLabels is how a component finds the deployment's engines.
type engineLabels struct {
	// Key and Value select them all.
	Key, Value string
	// Publishers are the values of RoleKey on those that publish KV cache events.
	RoleKey    string
	Publishers []string
	// Prefill and Decode are label selectors.
	Prefill, Decode string
}

func newComponentValues(d Desired, wanted []spec.Component) componentValues {
	s := componentValues{Prefix: d.Owner.Prefix, Namespace: d.Owner.Namespace, EngineNamespace: d.Owner.Namespace, wanted: wanted}
	disaggregated := false
	for _, w := range d.Workloads {
		disaggregated = disaggregated || w.Role != spec.RoleAggregate
		s.Repository = max(s.Repository, w.Repository) // in whatever order the workloads come
		for _, port := range value(container(&w.Pod, MainContainer)).Ports {
			if port.Name == ServingPort {
				s.Ports = append(s.Ports, port.ContainerPort)
			}
		}
	}
	slices.Sort(s.Ports)
	s.Ports = slices.Compact(s.Ports)
	if len(s.Ports) == 0 {
		s.Ports = []int32{8000}
	}
	if namespace, name, ok := strings.Cut(d.Gateway, "/"); ok {
		s.Gateway = map[string]string{"namespace": namespace, "name": name}
	} else if d.Gateway != "" {
		s.Gateway = map[string]string{"name": d.Gateway}
	}
	if source := d.Owner.Source; source != nil {
		s.EngineNamespace = cmp.Or(value(source.Namespace), s.Namespace)
		s.findKServeEngines(source.Name, d.SourcePrefill)
	} else {
		s.findOwnEngines(d.Owner, disaggregated)
	}
	return s
}

func (s *componentValues) findOwnEngines(owner Owner, disaggregated bool) {
	role := func(name string) string { return fmt.Sprintf("%s=%s,%s=%s", labelPDRole, name, labelPDGroup, s.Prefix) }
	s.Engines = engineLabels{labelAggregateGroup, s.Prefix, labelPDRole, []string{"aggregate"}, role("prefill"), role("decode")}
	s.ProxyLabels = map[string]string{labelPDRole: "leader", labelPDGroup: s.Prefix}
	s.Pool = union(owner.labels(), map[string]string{LabelServes: "true"})
	if disaggregated {
		// The router picks a prefill and a decode pod, and sends the request to the proxy.
		s.Engines.Key, s.Engines.Publishers = labelPDEngineGroup, []string{"prefill"}
		s.Pool = union(owner.labels(), map[string]string{labelPDGroup: s.Prefix})
	}
}

func (s *componentValues) findKServeEngines(name string, disaggregated bool) {
	const nameKey, roleKey, workload = "app.kubernetes.io/name", "app.kubernetes.io/component", "llminferenceservice-workload"
	// Workers take no requests, but each may hold a part of the cache.
	role := func(suffix string) string {
		return fmt.Sprintf("%s in (%s%s,%[2]s-leader%[3]s),%s=%s", roleKey, workload, suffix, nameKey, name)
	}
	suffix := ""
	if disaggregated {
		suffix = "-prefill"
	}
	publishers := []string{workload + suffix, workload + "-leader" + suffix, workload + "-worker" + suffix}
	s.Engines = engineLabels{nameKey, name, roleKey, publishers, role("-prefill"), role("")}
	// These labels make the proxy a member of KServe's own pool.
	s.ProxyLabels = map[string]string{
		nameKey: name, roleKey: "pd-proxy", "app.kubernetes.io/part-of": "llminferenceservice",
		"kserve.io/component": "workload", "proxy-service": "true",
	}
}

// Has reports whether a component is to run.
func (s componentValues) Has(name string) bool {
	return slices.ContainsFunc(s.wanted, func(c spec.Component) bool { return c.Name == name })
}

// Port returns the port of a component's Service.
func (s componentValues) Port(name string, usual int) int {
	for _, c := range s.wanted {
		if c.Name == name && c.ServicePort != nil {
			return *c.ServicePort
		}
	}
	return usual
}

// Address returns the host and port of a component's Service.
func (s componentValues) Address(name string, usual int) string {
	return fmt.Sprintf("%s-%s:%d", s.Prefix, name, s.Port(name, usual))
}

func (s componentValues) components() (all []Component, err error) {
	var text bytes.Buffer
	if err = componentsTable.Execute(&text, s); err == nil {
		err = yaml.UnmarshalStrict(text.Bytes(), &all)
	}
	if err != nil {
		return nil, fmt.Errorf("read the table of components: %w", err)
	}
	return all, nil
}

func (l *objectList) addComponents() {
	wanted := l.Wanted()
	if len(wanted) == 0 {
		return
	}
	s := newComponentValues(l.Desired, wanted)
	all, err := s.components()
	l.err = errors.Join(l.err, err)
	for _, c := range all {
		for _, asked := range wanted {
			if asked.Name == c.Name {
				l.addComponent(c, asked, s.EngineNamespace)
			}
		}
	}
}

func (l *objectList) addComponent(c Component, asked spec.Component, engineNamespace string) {
	name, labels := l.Owner.Prefix+"-"+c.Name, map[string]string{LabelComponent: c.Name}
	selector := union(l.Owner.labels(), labels)
	pod, err := c.pod(l.Owner, asked)
	if err != nil {
		l.err = errors.Join(l.err, fmt.Errorf("component %s: %w", c.Name, err))
		return
	}
	pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, l.pullSecrets(pod)...)

	l.add("v1", "ServiceAccount", name, labels, fields{})
	l.grant(name, labels, "Role", name, l.Owner.Namespace, c.Rules)
	l.grant(name, labels, "Role", name+"-engines", engineNamespace, c.EngineRules)
	l.grant(name, labels, "ClusterRole", "infergate-"+l.Owner.Namespace+"-"+name, "", c.ClusterRules)
	if c.Certificate {
		l.add("v1", "Secret", name+"-certificate", labels, fields{"type": corev1.SecretTypeTLS}).
			SetAnnotations(map[string]string{AnnotationCertificate: name + "." + l.Owner.Namespace + ".svc"})
	}
	for _, o := range c.Objects {
		l.add(o.APIVersion, o.Kind, o.Name, labels, o.Content)
		if o.Kind == "ConfigMap" {
			sum := sha256.Sum256(fmt.Append(nil, o.Content))
			pod.Annotations = union(pod.Annotations, map[string]string{annotationConfig: fmt.Sprintf("%x", sum[:8])})
		}
	}
	if port := cmp.Or(value(asked.ServicePort), c.ServicePort); port > 0 {
		target := pod.Spec.Containers[0].Ports[0].Name
		l.addService(name, labels, selector,
			corev1.ServicePort{Name: target, Port: int32(port), TargetPort: intstr.FromString(target), AppProtocol: c.AppProtocol})
	}

	kind, body := "DaemonSet", fields{"selector": metav1.LabelSelector{MatchLabels: selector}, "template": pod}
	if !c.PerNode {
		kind, body["replicas"] = "Deployment", *cmp.Or(asked.Replicas, new(1))
	}
	l.add("apps/v1", kind, name, labels, fields{"spec": body})
}

// pullSecrets returns the group's pull secrets that a pod does not have yet.
func (l *objectList) pullSecrets(pod corev1.PodTemplateSpec) (refs []corev1.LocalObjectReference) {
	for _, name := range l.ImagePullSecrets {
		if ref := (corev1.LocalObjectReference{Name: name}); !slices.Contains(pod.Spec.ImagePullSecrets, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// grant gives an account rights, through a role of the given kind and its binding.
func (l *objectList) grant(account string, labels map[string]string, kind, name, namespace string, rules []rbacv1.PolicyRule) {
	if len(rules) == 0 {
		return
	}
	apiVersion := rbacv1.SchemeGroupVersion.String()
	l.add(apiVersion, kind, name, labels, fields{"rules": rules}).SetNamespace(namespace)
	l.add(apiVersion, kind+"Binding", name, labels, fields{
		"roleRef":  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name},
		"subjects": []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account, Namespace: l.Owner.Namespace}},
	}).SetNamespace(namespace)
}

// pod returns the component's pod template with the caller's patch.
func (c Component) pod(owner Owner, asked spec.Component) (corev1.PodTemplateSpec, error) {
	pod := *c.Pod.DeepCopy()
	pod.Labels = union(pod.Labels, owner.labels(), map[string]string{LabelComponent: c.Name})
	pod.Spec.ServiceAccountName = owner.Prefix + "-" + c.Name
	pod.Spec.AutomountServiceAccountToken = new(len(c.Rules)+len(c.EngineRules)+len(c.ClusterRules) > 0)
	pod.Spec.EnableServiceLinks = new(false)
	for i := range pod.Spec.Containers {
		each := &pod.Spec.Containers[i]
		each.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
		for j := range each.Ports {
			each.Ports[j].Protocol = corev1.ProtocolTCP
		}
	}
	if asked.PodTemplate == nil {
		return pod, nil
	}
	return applyPatch(pod, asked.PodTemplate, owner.Prefix)
}
