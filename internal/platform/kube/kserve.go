package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/spec"
)

// What KServe's objects carry.
const (
	annotationStop     = "serving.kserve.io/stop"
	annotationDisabled = "infernex.io/disabled-components"

	kserveSelector = "app.kubernetes.io/part-of=llminferenceservice"
	labelName      = "app.kubernetes.io/name"
	labelPart      = "app.kubernetes.io/component"
	labelLLMRole   = "llm-d.ai/role"
	// enginePart begins labelPart on each engine's pod, as against the router's.
	enginePart = "llminferenceservice-workload"

	// kservePort is where KServe's pods serve: the engine, or the routing sidecar in front of it.
	kservePort = 8000
)

// kserveVersions are tried in this order, after one that the reference gives.
var kserveVersions = []string{"serving.kserve.io/v1alpha2", "serving.kserve.io/v1alpha1"}

var (
	kserveServices = kind{name: "LLMInferenceService", resource: "llminferenceservices", optional: true}
	kserveConfigs  = kind{name: "LLMInferenceServiceConfig", resource: "llminferenceserviceconfigs", optional: true}
)

// kserveService is a KServe service, with its engines' pods. They are only ever read.
type kserveService struct {
	platform.KServeService
	pods []*corev1.Pod
}

func kserveNamespace(owner deployer.Owner) string {
	if namespace := owner.Source.Namespace; namespace != nil && *namespace != "" {
		return *namespace
	}
	return owner.Namespace
}

func (cluster *clusterCache) kserveService(owner deployer.Owner) (kserveService, error) {
	namespace, name := kserveNamespace(owner), owner.Source.Name
	versions := kserveVersions
	if given := owner.Source.APIVersion; given != nil && *given != "" {
		versions = append([]string{*given}, versions...)
	}
	service, problem, err := cluster.find(kserveServices, versions, namespace, name)
	if err != nil || service == nil {
		return kserveService{KServeService: platform.KServeService{Problem: problem}}, err
	}

	var s kserveService
	bases, err := cluster.bases(service)
	if err != nil {
		return kserveService{}, err
	}
	s.Model, s.Adapters = servedModels(service, bases)
	s.Stopped = strings.EqualFold(strings.TrimSpace(service.GetAnnotations()[annotationStop]), "true")
	for component := range strings.SplitSeq(service.GetAnnotations()[annotationDisabled], ",") {
		component = strings.ToLower(strings.TrimSpace(component))
		if component != "" {
			s.DisabledComponents = append(s.DisabledComponents, component)
		}
	}
	if s.Prefill, err = cluster.hasPrefill(service, bases); err != nil {
		return kserveService{}, err
	}
	w, err := cluster.watch(scope{pods, namespace, kserveSelector})
	if err != nil {
		return kserveService{}, err
	}
	s.pods = slices.DeleteFunc(all[*corev1.Pod](w), func(pod *corev1.Pod) bool { return !isEngineOf(name, pod) })
	return s, nil
}

// find returns an object from the first version that has it, or else a problem that says why none has.
func (cluster *clusterCache) find(k kind, versions []string, namespace, name string) (found *unstructured.Unstructured, problem string, err error) {
	problem = fmt.Sprintf("the cluster has no %s; install KServe", k.name)
	for _, k.apiVersion = range versions {
		w, err := cluster.watch(scope{kind: k, namespace: namespace})
		if err != nil {
			return nil, "", err
		}
		if found := w.object(name); found != nil {
			return found, "", nil
		}
		if !w.absent() {
			problem = fmt.Sprintf("the %s %s does not exist in the namespace %s", k.name, name, namespace)
		} else if apierrors.IsForbidden(w.lastFailure()) {
			problem = fmt.Sprintf("Infergate needs the RBAC rights to list and watch %s in the namespace %s", k.resource, namespace)
		}
	}
	return nil, problem, nil
}

// bases returns, in order, those of a service's baseRefs that are in its own namespace.
func (cluster *clusterCache) bases(service *unstructured.Unstructured) (bases []*unstructured.Unstructured, err error) {
	for _, ref := range items(service, "spec", "baseRefs") {
		name, _ := ref["name"].(string)
		base, _, err := cluster.find(kserveConfigs, kserveVersions, service.GetNamespace(), strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		if base != nil {
			bases = append(bases, base)
		}
	}
	return bases, nil
}

// servedModels follows KServe's merge. There the last base to name the model wins even over the service,
// while the service's own list of adapters replaces any base's.
func servedModels(service *unstructured.Unstructured, bases []*unstructured.Unstructured) (model string, adapters []string) {
	model = service.GetName()
	for _, object := range append([]*unstructured.Unstructured{service}, bases...) {
		name, _, _ := unstructured.NestedString(object.Object, "spec", "model", "name")
		model = cmp.Or(name, model)
	}
	var listed []map[string]any
	for _, object := range slices.Concat(bases, []*unstructured.Unstructured{service}) {
		if own := items(object, "spec", "model", "lora", "adapters"); len(own) > 0 {
			listed = own
		}
	}
	for _, adapter := range listed {
		if name, _ := adapter["name"].(string); name != "" {
			adapters = append(adapters, name)
		}
	}
	return model, adapters
}

func (cluster *clusterCache) hasPrefill(service *unstructured.Unstructured, bases []*unstructured.Unstructured) (bool, error) {
	if declaresPrefill(service) || slices.ContainsFunc(bases, declaresPrefill) {
		return true, nil
	}
	// A base may also stand in KServe's own namespace, where we do not look. Its effect shows here.
	w, err := cluster.watch(scope{deployments, service.GetNamespace(), kserveSelector})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(all[*unstructured.Unstructured](w), func(d *unstructured.Unstructured) bool {
		return isEngineOf(service.GetName(), d) && kserveRole(d) == spec.RolePrefill
	}), nil
}

func declaresPrefill(object *unstructured.Unstructured) bool {
	prefill, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "prefill")
	return prefill != nil
}

func isEngineOf(service string, object metav1.Object) bool {
	labels := object.GetLabels()
	return labels[labelName] == service && strings.HasPrefix(labels[labelPart], enginePart)
}

func kserveRole(object metav1.Object) spec.ReplicaRole {
	switch labels := object.GetLabels(); {
	case strings.HasSuffix(labels[labelPart], "-prefill"):
		return spec.RolePrefill
	case labels[labelLLMRole] == "decode":
		return spec.RoleDecode
	default:
		return spec.RoleAggregate
	}
}
