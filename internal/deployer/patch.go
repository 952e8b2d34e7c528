package deployer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// It matches "$$" too, which Kubernetes reads as a plain "$", so as to pass over it.
var prefixReference = regexp.MustCompile(`\$\$|\$\(INFERGATE_PREFIX\)`)

// readPatch returns a patch as JSON and as a template, with its lone container named and
// $(INFERGATE_PREFIX) filled in.
func readPatch(patch spec.Object, prefix string) (data []byte, typed corev1.PodTemplateSpec, err error) {
	if data, err = json.Marshal(patch); err != nil {
		return nil, typed, err
	}
	data = prefixReference.ReplaceAllFunc(data, func(match []byte) []byte {
		if string(match) == "$$" {
			return match
		}
		return []byte(prefix)
	})
	var tree spec.Object
	if err = json.Unmarshal(data, &tree); err != nil {
		return nil, typed, err
	}
	pod, _ := tree["spec"].(map[string]any)
	if containers, _ := pod["containers"].([]any); len(containers) == 1 {
		if lone, ok := containers[0].(map[string]any); ok && (lone["name"] == nil || lone["name"] == "") {
			lone["name"] = MainContainer
		}
	}
	if data, err = json.Marshal(tree); err != nil {
		return nil, typed, err
	}
	err = json.Unmarshal(data, &typed)
	return data, typed, err
}

// patchedMain returns what a patch says of the engine's container.
func patchedMain(patch spec.Object) corev1.Container {
	if patch == nil {
		return corev1.Container{}
	}
	_, typed, _ := readPatch(patch, "") // applyPatch reports what is wrong with it
	return value(container(&typed, MainContainer))
}

func container(pod *corev1.PodTemplateSpec, name string) *corev1.Container {
	for i := range pod.Spec.Containers {
		if pod.Spec.Containers[i].Name == name {
			return &pod.Spec.Containers[i]
		}
	}
	return nil
}

func (b *builder) patch(at fault.Path, pod corev1.PodTemplateSpec, patch spec.Object) corev1.PodTemplateSpec {
	if patch == nil || b.Group.Local() {
		return pod
	}
	patched, err := applyPatch(pod, patch, b.Owner.Prefix)
	if err != nil {
		b.problems.Merge(at, err)
		return pod
	}
	return patched
}

// applyPatch lays a strategic merge patch over a rendered pod, whose first container is MainContainer.
// That container stays the first, and its first port keeps its name.
func applyPatch(rendered corev1.PodTemplateSpec, patch spec.Object, prefix string) (pod corev1.PodTemplateSpec, err error) {
	if err := spec.CheckPodTemplate(patch); err != nil {
		return pod, err
	}
	data, given, err := readPatch(patch, prefix)
	if err != nil {
		return pod, fault.New(fault.BadInput, "is not a pod template: %v", err)
	}
	var problems fault.Problems
	checkPatch(&problems, rendered, given)
	if err := problems.Err(); err != nil {
		return pod, err
	}

	base := rendered.DeepCopy()
	clearReplacedChoices(base, &given)
	original, err := json.Marshal(base)
	if err != nil {
		return pod, fmt.Errorf("write pod template: %w", err)
	}
	merged, err := strategicpatch.StrategicMergePatch(original, data, pod)
	if err == nil {
		err = json.Unmarshal(merged, &pod)
	}
	if err != nil {
		return pod, fault.New(fault.BadInput, "cannot be applied as a strategic merge patch: %s", withoutValues(err))
	}
	if container(&pod, MainContainer) == nil {
		return pod, fault.At(fault.BadInput, "spec.containers", "must keep the container %q, which runs the engine", MainContainer)
	}
	restoreRequired(&pod, rendered)
	checkPatched(&problems, pod, rendered)
	return pod, problems.Err()
}

// withoutValues words an error of the patch library, some of which print whole objects in Go's syntax.
func withoutValues(err error) string {
	if _, key, ok := strings.Cut(err.Error(), "does not contain declared merge key: "); ok {
		return fmt.Sprintf("an item of a list lacks its %q", key)
	}
	message, _, _ := strings.Cut(err.Error(), "map[")
	return strings.TrimRight(message, ": ")
}

func checkPatch(problems *fault.Problems, rendered, given corev1.PodTemplateSpec) {
	for _, key := range slices.Sorted(maps.Keys(given.Labels)) {
		at := fault.Path("metadata.labels[" + key + "]")
		if _, ours := rendered.Labels[key]; ours || strings.HasPrefix(key, "infergate.dev/") {
			problems.Add(at, "is a label by which pods are found, and cannot be set")
		} else if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(given.Labels[key])...); len(faults) > 0 {
			problems.Add(at, "is not a valid label: %s", faults[0])
		}
	}
	meta := given.ObjectMeta
	meta.Labels, meta.Annotations = nil, nil
	if !isZero(meta) {
		problems.Add("metadata", "takes only labels and annotations")
	}
	if policy := given.Spec.RestartPolicy; policy != "" && policy != corev1.RestartPolicyAlways {
		problems.Add("spec.restartPolicy", "is %q, but must be Always", policy)
	}
	checkNames := func(at fault.Path, containers []corev1.Container) {
		for i, c := range containers {
			if len(validation.IsDNS1123Label(c.Name)) > 0 {
				problems.Add(at.Index(i).Field("name"), `is %q, but must be lower-case letters, digits and "-"; the engine's is %q`, c.Name, MainContainer)
			}
		}
	}
	checkNames("spec.containers", given.Spec.Containers)
	checkNames("spec.initContainers", given.Spec.InitContainers)
}

// clearReplacedChoices clears in base each choice that the patch makes otherwise. A merge would keep both, such as a
// probe's httpGet and exec, and Kubernetes would refuse the pod.
func clearReplacedChoices(base, given *corev1.PodTemplateSpec) {
	for i, v := range base.Spec.Volumes {
		for _, other := range given.Spec.Volumes {
			if other.Name == v.Name && !isZero(other.VolumeSource) && (other.EmptyDir == nil || v.EmptyDir == nil) {
				base.Spec.Volumes[i].VolumeSource = corev1.VolumeSource{}
			}
		}
	}
	if given.Spec.ServiceAccountName != "" {
		base.Spec.AutomountServiceAccountToken = nil
	}
	main, other := &base.Spec.Containers[0], value(container(given, MainContainer))
	for _, pair := range [][2]*corev1.Probe{
		{main.StartupProbe, other.StartupProbe}, {main.ReadinessProbe, other.ReadinessProbe}, {main.LivenessProbe, other.LivenessProbe},
	} {
		if has, wants := pair[0], value(pair[1]); has != nil && !isZero(wants.ProbeHandler) && (has.HTTPGet == nil || wants.HTTPGet == nil) {
			has.ProbeHandler = corev1.ProbeHandler{}
		}
	}
	if value(other.Lifecycle).PreStop != nil {
		main.Lifecycle = nil
	}
	// Kubernetes refuses a sleep that is longer than the grace period.
	if grace, stop := given.Spec.TerminationGracePeriodSeconds, value(main.Lifecycle).PreStop; grace != nil && stop != nil {
		stop.Sleep.Seconds = max(*grace-exitSeconds, *grace/2)
		if stop.Sleep.Seconds <= 0 {
			main.Lifecycle = nil
		}
	}
	for i, v := range main.Env {
		if slices.ContainsFunc(other.Env, func(o corev1.EnvVar) bool { return o.Name == v.Name && (o.Value != "" || o.ValueFrom != nil) }) {
			main.Env[i] = corev1.EnvVar{Name: v.Name}
		}
	}
	for name := range other.Resources.Limits {
		delete(main.Resources.Requests, name)
	}
}

// restoreRequired puts back what the rest of Infergate relies on.
func restoreRequired(pod *corev1.PodTemplateSpec, rendered corev1.PodTemplateSpec) {
	pod.Labels = union(pod.Labels, rendered.Labels)
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			// A failed replica's status shows the last lines of its output, which this policy provides.
			policy := &containers[i].TerminationMessagePolicy
			*policy = cmp.Or(*policy, corev1.TerminationMessageFallbackToLogsOnError)
		}
	}
	inOrderOf(pod.Spec.Containers, rendered.Spec.Containers, func(c corev1.Container) string { return c.Name })
	main, was := &pod.Spec.Containers[0], rendered.Spec.Containers[0]
	// A variable can refer only to those before it.
	inOrderOf(main.Env, was.Env, func(v corev1.EnvVar) string { return v.Name })
	if len(was.Ports) == 0 {
		return
	}
	inOrderOf(main.Ports, was.Ports, func(p corev1.ContainerPort) int32 { return p.ContainerPort })
	first := was.Ports[0]
	if len(main.Ports) == 0 || main.Ports[0].ContainerPort != first.ContainerPort {
		main.Ports = slices.Insert(main.Ports, 0, first)
	}
	for _, probe := range []*corev1.Probe{main.StartupProbe, main.ReadinessProbe, main.LivenessProbe} {
		if get := value(probe).HTTPGet; get != nil && get.Port.StrVal != "" && get.Port.StrVal == main.Ports[0].Name {
			get.Port.StrVal = first.Name
		}
		if tcp := value(probe).TCPSocket; tcp != nil && tcp.Port.StrVal != "" && tcp.Port.StrVal == main.Ports[0].Name {
			tcp.Port.StrVal = first.Name
		}
	}
	main.Ports[0].Name = first.Name
}

// inOrderOf moves to the front of items, in their old order, those that were in old.
func inOrderOf[T any, K comparable](items, old []T, key func(T) K) {
	rank := map[K]int{}
	for i, item := range old {
		rank[key(item)] = i - len(old)
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(rank[key(a)], rank[key(b)]) })
}

func checkPatched(problems *fault.Problems, pod, rendered corev1.PodTemplateSpec) {
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if c.Image == "" && (c.Name != MainContainer || rendered.Spec.Containers[0].Image != "" || len(pod.Spec.Containers) == 1) {
			problems.Add("spec", "has no image for the container %q; the engine's container is %q", c.Name, MainContainer)
		}
		for _, mount := range c.VolumeMounts {
			if !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				problems.Add("spec.volumes", "lacks %q, which the container %q mounts", mount.Name, c.Name)
			}
		}
	}
	if ports := pod.Spec.Containers[0].Ports; len(ports) > 1 && ports[0].Name != "" {
		for _, port := range ports[1:] {
			if port.Name == ports[0].Name {
				problems.Add("spec.containers", "calls port %d %q, but that is the name of port %d", port.ContainerPort, port.Name, ports[0].ContainerPort)
			}
		}
	}
}
