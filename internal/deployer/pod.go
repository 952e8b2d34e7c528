package deployer

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"infergate/internal/config"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Engines cut their streams on SIGTERM, so a pod that something else deletes sleeps first. Infergate
// drains before it deletes, and skips the sleep.
const (
	preStopSeconds = 120
	// A group that lost a pod serves nothing, and cannot start again until all its pods have gone.
	groupPreStopSeconds = 15
	exitSeconds         = 30
)

// The labels by which InferNex's components find engines.
const (
	labelPDRole  = "openfuyao.com/pdRole"
	labelPDGroup = "openfuyao.com/pdGroupID"
	labelEngine  = "openfuyao.com/engine"
	// One of these two holds the deployment's prefix.
	labelAggregateGroup = "infernex.io/aggregateGroup"
	labelPDEngineGroup  = "infernex.io/pdEngineGroup"
)

func (b *builder) template() Template {
	r := b.Revision
	command := b.command(false)
	t := Template{Name: b.workloadName(b.role), Role: b.role, External: b.External, Serving: command.Serving}
	if b.files.model.Hub {
		t.Repository = b.files.model.Location
	}
	t.Pod = b.patch("podTemplate", b.pod(command, false), r.PodTemplate)
	if *r.Cluster.Size <= 1 {
		return t
	}
	worker := b.pod(b.command(true), true)
	if r.WorkerPodTemplate != nil {
		worker.Spec.Containers[0].Image = t.Pod.Spec.Containers[0].Image
		worker = b.patch("workerPodTemplate", worker, r.WorkerPodTemplate)
	} else {
		// Workers answer no probes, so the probes of the leader's patch are removed too.
		worker = b.patch("podTemplate", worker, r.PodTemplate)
		main := &worker.Spec.Containers[0]
		main.StartupProbe, main.ReadinessProbe, main.LivenessProbe = nil, nil, nil
	}
	if main := worker.Spec.Containers[0]; engine.WorkersServe(engine.ParseFlags(splitWords(main.Command, main.Args), "")) {
		serveLike(t.Pod, &worker)
	}
	t.Size, t.Worker = *r.Cluster.Size, &worker
	return t
}

// serveLike gives a worker its leader's probes, and the label by which it gets requests.
func serveLike(leader corev1.PodTemplateSpec, worker *corev1.PodTemplateSpec) {
	worker.Annotations = union(worker.Annotations, map[string]string{AnnotationWorkerServes: "true"})
	if leader.Labels[LabelServes] != "" {
		worker.Labels[LabelServes] = leader.Labels[LabelServes]
	}
	from, to := leader.Spec.Containers[0], &worker.Spec.Containers[0]
	to.StartupProbe = cmp.Or(to.StartupProbe, from.StartupProbe)
	to.ReadinessProbe = cmp.Or(to.ReadinessProbe, from.ReadinessProbe)
	to.LivenessProbe = cmp.Or(to.LivenessProbe, from.LivenessProbe)
}

func (b *builder) pod(command engine.Command, worker bool) (pod corev1.PodTemplateSpec) {
	main := corev1.Container{
		Name:      MainContainer,
		Command:   command.Program,
		Args:      command.Args,
		Env:       b.environment(command.Env),
		Ports:     []corev1.ContainerPort{tcpPort(ServingPort, value(b.service().Port))},
		Resources: requirements(b.Revision.Resources.Slots),
	}
	for _, port := range command.Ports {
		if port.ContainerPort == main.Ports[0].ContainerPort {
			b.problems.Add(b.servicePath().Field("port"), "is %d, which the engine needs for %s: choose another", port.ContainerPort, port.Name)
		}
		main.Ports = append(main.Ports, port)
	}
	if !worker {
		b.addProbes(&main)
	}
	pod.Labels = b.podLabels(worker)
	pod.Spec.Containers = []corev1.Container{main}
	if b.Group.Local() {
		b.addLocalFields(&pod)
	} else {
		b.addKubernetesFields(&pod)
	}
	return pod
}

// addLocalFields adds what only the local platform reads.
func (b *builder) addLocalFields(pod *corev1.PodTemplateSpec) {
	pod.Annotations = map[string]string{}
	if b.engine.Install != "" && !b.ownCommand() {
		pod.Annotations[AnnotationInstall] = b.engine.Install
	}
	if location := b.files.model.Location; path.IsAbs(location) && b.engine != engine.Simulator {
		pod.Annotations[AnnotationModelPath] = location
	}
	if status := b.service().HealthCheck.ExpectedStatusCode; status != nil {
		pod.Annotations[AnnotationHealthyStatus] = strconv.Itoa(*status)
	}
	// There is no image to set a working directory, so a folder's own command runs in that folder.
	if a := b.files.source; b.Revision.ModelMount.FolderID != nil && b.ownCommand() && a.Scheme == spec.SchemeFile && !weightsFile.MatchString(a.Path) {
		pod.Spec.Containers[0].WorkingDir = a.Path
	}
}

// addKubernetesFields adds what only Kubernetes reads.
func (b *builder) addKubernetesFields(pod *corev1.PodTemplateSpec) {
	r, main := b.Revision, &pod.Spec.Containers[0]
	main.Image = value(r.Image.Reference)
	main.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	main.VolumeMounts, pod.Spec.Volumes = slices.Clone(b.files.mounts), slices.Clone(b.files.volumes)
	if size := shmem(r.Resources); size > 0 {
		dir := &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory, SizeLimit: resource.NewQuantity(size, resource.BinarySI)}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "shm", VolumeSource: corev1.VolumeSource{EmptyDir: dir}})
		main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: "shm", MountPath: shmDir})
	}

	sleep := int64(preStopSeconds)
	if *r.Cluster.Size > 1 {
		sleep = groupPreStopSeconds
	}
	main.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: sleep}}}
	pod.Spec.TerminationGracePeriodSeconds = new(sleep + exitSeconds)

	// A Service called "vllm" would set VLLM_PORT, and vLLM would refuse to start.
	pod.Spec.EnableServiceLinks = new(false)
	pod.Spec.AutomountServiceAccountToken = new(false)
	for _, name := range b.Group.ImagePullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	machine, _ := b.machine()
	addPlacement(&pod.Spec, b.Group.Placement)
	addPlacement(&pod.Spec, machine.Placement)
	if value(r.Resources.Spot) {
		addPlacement(&pod.Spec, value(b.Group.Spot))
	}
}

func addPlacement(pod *corev1.PodSpec, placement config.Placement) {
	if len(placement.NodeSelector) > 0 {
		pod.NodeSelector = union(pod.NodeSelector, placement.NodeSelector)
	}
	for _, t := range placement.Tolerations {
		toleration := corev1.Toleration{
			Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect),
		}
		if !slices.Contains(pod.Tolerations, toleration) {
			pod.Tolerations = append(pod.Tolerations, toleration)
		}
	}
}

// podLabels leaves out the revision's ID, which Objects adds.
func (b *builder) podLabels(worker bool) map[string]string {
	labels := b.Owner.labels()
	labels[LabelRole] = string(b.role)
	if worker {
		return labels
	}
	if b.role != spec.RolePrefill {
		labels[LabelServes] = "true"
	}
	// These are there with or without components, so that turning one on restarts no engine.
	labels[labelPDRole], labels[labelEngine] = strings.ToLower(string(b.role)), b.engine.Name
	if b.role == spec.RoleAggregate {
		labels[labelAggregateGroup] = b.Owner.Prefix
	} else {
		labels[labelPDEngineGroup], labels[labelPDGroup] = b.Owner.Prefix, b.Owner.Prefix
	}
	return labels
}

func (b *builder) addProbes(main *corev1.Container) {
	check := b.service().HealthCheck
	port := intstr.FromString(ServingPort)
	if check.Port != nil {
		port = intstr.FromInt32(int32(*check.Port))
	}
	probe := func(period, failures int) *corev1.Probe {
		p := &corev1.Probe{TimeoutSeconds: int32(*check.MaxWaitTime), PeriodSeconds: int32(period), FailureThreshold: int32(failures)}
		switch {
		case check.Command != nil:
			p.Exec = &corev1.ExecAction{Command: b.fill(b.servicePath().Field("healthCheck.command"), check.Command)}
		case check.Path != nil:
			p.HTTPGet = &corev1.HTTPGetAction{Path: *check.Path, Port: port}
		default:
			p.TCPSocket = &corev1.TCPSocketAction{Port: port}
		}
		return p
	}
	// The startup probe never gives up before the controller does, whose timeout can change in place.
	main.StartupProbe = probe(1, spec.MaxTimeoutSeconds)
	main.ReadinessProbe = probe(int(*check.Interval), min(2, *check.MaxRetries))
	main.LivenessProbe = probe(int(*check.Interval), *check.MaxRetries)
	main.LivenessProbe.InitialDelaySeconds = int32(*check.InitialDelay)
	if !b.Group.Local() {
		// An engine that hangs has no streams to wait for.
		main.LivenessProbe.TerminationGracePeriodSeconds = new(int64(10))
	}
}

// environment returns the variables that Infergate sets, then the engine's, then the caller's, which
// replace the engine's.
func (b *builder) environment(engines []corev1.EnvVar) []corev1.EnvVar {
	r := b.Revision.Runtime
	var env []corev1.EnvVar
	// taken says, for each variable that a caller must not set, what to use instead.
	taken := map[string]fault.Path{"PORT": b.servicePath().Field("port")}
	set := func(v corev1.EnvVar, by fault.Path) { env, taken[v.Name] = append(env, v), by }

	if port := b.service().Port; port != nil {
		env = append(env, corev1.EnvVar{Name: "PORT", Value: strconv.Itoa(*port)})
	}
	if r.HFTokenSecret != nil {
		set(b.projectSecret("HF_TOKEN", *r.HFTokenSecret), "modelRuntimeConfig.hfTokenSecret")
	}
	if value(r.IncludeCredentials) {
		b.built.Credentials = true
		set(corev1.EnvVar{Name: "INFERGATE_URL", Value: engine.Literal(b.PublicURL)}, "modelRuntimeConfig.includeCredentials")
		set(b.secret("INFERGATE_API_KEY", CredentialKey), "modelRuntimeConfig.includeCredentials")
	}
	if vendor, _ := b.Revision.Resources.Slots.Devices(); b.Group.Local() && vendor != "" {
		taken[spec.Vendors[slices.IndexFunc(spec.Vendors, func(v spec.Vendor) bool { return v.Slot == vendor })].Visible] = "resourceConfig.resourceSlots"
	}
	if b.Group.ModelCache != "" && !b.Group.Local() {
		env = append(env, corev1.EnvVar{Name: "HF_HOME", Value: cacheDir + "/huggingface"})
		if b.engine.CacheVariable != "" {
			env = append(env, corev1.EnvVar{Name: b.engine.CacheVariable, Value: cacheDir + "/" + b.engine.Name})
		}
	}
	env = append(env, engines...)

	for _, given := range r.Environ.Entries {
		if by, ok := taken[given.Name]; ok {
			b.problems.Add(fault.Path("modelRuntimeConfig.environ.entries["+given.Name+"]"), "is set by %s: use that field alone", by)
		}
		v := corev1.EnvVar{Name: given.Name, Value: engine.Literal(value(given.Value))}
		if given.Secret != nil {
			v = b.projectSecret(given.Name, *given.Secret)
		}
		if i := slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == v.Name }); i >= 0 {
			env[i] = v
		} else {
			env = append(env, v)
		}
	}
	return env
}

func (b *builder) projectSecret(variable, name string) corev1.EnvVar {
	b.built.Secrets = append(b.built.Secrets, name)
	return b.secret(variable, SecretKey(name))
}

func (b *builder) secret(variable, key string) corev1.EnvVar {
	ref := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: b.Owner.secretName()}, Key: key}
	return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: ref}}
}

func requirements(slots spec.Slots) (r corev1.ResourceRequirements) {
	for _, slot := range slots.Entries {
		limit, err := resource.ParseQuantity(string(slot.Quantity))
		if err != nil || limit.IsZero() {
			continue
		}
		if r.Limits == nil {
			r.Limits, r.Requests = corev1.ResourceList{}, corev1.ResourceList{}
		}
		name := corev1.ResourceName(spec.ResourceName(slot.ResourceType))
		r.Limits[name], r.Requests[name] = limit, limit
		if request, err := resource.ParseQuantity(string(value(slot.Request))); err == nil {
			r.Requests[name] = request
		}
	}
	return r
}

func tcpPort(name string, number int) corev1.ContainerPort {
	return corev1.ContainerPort{Name: name, ContainerPort: int32(number), Protocol: corev1.ProtocolTCP}
}

// union returns a new map with the entries of all, the later ones winning.
func union(all ...map[string]string) map[string]string {
	joined := map[string]string{}
	for _, m := range all {
		maps.Copy(joined, m)
	}
	return joined
}
