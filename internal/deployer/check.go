package deployer

import (
	"maps"
	"slices"
	"strconv"

	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// check refuses what the engine or the group cannot honour in a resolved revision.
func (b *builder) check() {
	b.checkStart()
	b.checkOptions()
	b.checkArguments()
	b.checkSource()
	b.checkFeatures()
	b.checkCluster()
	b.checkResources()
	b.checkHealth()
	if b.Group.Local() {
		b.checkLocal()
	}
}

// checkStart makes sure that there is something to run.
func (b *builder) checkStart() {
	r, service, at := b.Revision, b.service(), b.servicePath()
	if b.engine.NeedsModel && !b.ownCommand() && !hasModel(r) && r.Definition.Model().ModelPath == nil {
		b.problems.Add("model", `is missing: give a Hugging Face ID such as "Qwen/Qwen3-8B" or a path, or else a command or an image of your own`)
	}
	if service.Shell != nil && service.Commands == nil {
		b.problems.Add(at.Field("shell"), "is given, but only commands are read by a shell: leave it out")
	}
	refuse := func(problem string, given map[fault.Path]bool) {
		for _, path := range slices.Sorted(maps.Keys(given)) {
			if given[path] {
				b.problems.Add(path, "%s", problem)
			}
		}
	}
	args := map[fault.Path]bool{
		engine.FlagsPath: len(r.Runtime.Flags) > 0, engine.ExtraArgsPath: len(r.Runtime.ExtraArgs) > 0, at.Field("args"): service.Args != nil,
	}
	if service.Commands != nil {
		refuse("cannot be added to commands: write the flags in the last line", args)
	}
	main := patchedMain(r.PodTemplate)
	if main.Args != nil {
		refuse("would be replaced by the args of the pod template: keep one of the two", args)
	}
	if main.Command != nil && b.engine == engine.Ollama && !b.ownCommand() {
		b.problems.Add("podTemplate", "has a command, which would replace the script that loads Ollama's model: leave it out, or give args too")
	}
	if main.Command != nil {
		refuse("would be replaced by the command of the pod template: keep one of the two", map[fault.Path]bool{
			at.Field("startCommand"):    service.StartCommand != nil,
			at.Field("commands"):        service.Commands != nil,
			at.Field("preStartActions"): len(service.PreStartActions) > 0,
		})
	}
}

func (b *builder) checkOptions() {
	r, e := b.Revision.Runtime, b.engine
	for _, o := range engine.Options {
		_, typed := o.In(r)
		flag, flagged := e.FlagFor(r, o)
		// The two data-parallel sizes set how many pods a replica has, even if the engine takes neither.
		sizesGroup := r.DataParallelSize != nil && r.DataParallelSizeLocal != nil && (o == engine.DataParallel || o == engine.DataParallelLocal)
		switch {
		case !typed, b.ownCommand() && (o == engine.ServedName || sizesGroup), e == engine.Simulator && sizesGroup:
		case b.ownCommand():
			b.problems.Add(o.Path(), "cannot be passed to a command of your own: write its flag in the command, or in extraArgs")
		case !e.Takes(o):
			b.problems.Add(o.Path(), "is not an option of %s, only of %s", e.Name,
				fault.List("and", engine.Names(func(e *engine.Engine) bool { return e.Takes(o) })))
		case flagged && (o == engine.ServedName || spec.Within(string(flag.Path), string(engine.FlagsPath))):
			b.problems.Add(flag.Path, "sets what %s does: use that field alone", o)
		case flagged:
			b.warn(WarnOptionOverridden, false, "%s in extraArgs overrides %s: give one of the two.", flag.Name, o)
		}
	}
	if b.ownCommand() {
		return
	}
	if name := value(r.ServedModelName); e.ServedName(name) != name {
		b.problems.Add(engine.ServedName.Path(), "is %q, which %s would misread: try %q", name, e.Name, e.ServedName(name))
	}
	if flag, ok := e.FindFlag(r, "--port"); ok && flag.Value() != strconv.Itoa(value(b.service().Port)) {
		b.problems.Add(flag.Path, "would move the engine away from its probes and requests: set %s instead", b.servicePath().Field("port"))
	}
	for i, a := range r.LoraAdapters {
		if a.Name == value(r.ServedModelName) {
			b.problems.Add(fault.Path(engine.Adapters).Index(i).Field("name"), "is also the served name of the model: choose another")
		}
	}
}

// checkSource refuses a model that its engine cannot fetch. A command of the caller's gets the address as it is.
func (b *builder) checkSource() {
	at := fault.Path("model")
	if b.Revision.ModelMount.FolderID != nil {
		at = "modelMountConfig.vfolderId"
	}
	switch source, e := b.files.source, b.engine; {
	case b.ownCommand() && e == engine.Custom, e == engine.Simulator:
	case source.InBucket() && !e.Has(engine.Buckets):
		b.problems.Add(at, "is in a bucket, which %s cannot read; only %s can", e.Name,
			fault.List("and", engine.Names(func(e *engine.Engine) bool { return e.Has(engine.Buckets) })))
	case source.Scheme == spec.SchemeOllama && e != engine.Ollama:
		b.problems.Add(at, "is a model of Ollama's, which %s cannot read: leave the runtime variant out", e.Name)
	}
}

func (b *builder) checkFeatures() {
	r, e := b.Revision, b.engine
	for _, use := range []struct {
		feature engine.Feature
		asked   bool
		// byCommand is true if the engine's own command has to do it.
		byCommand bool
	}{
		{engine.ModelVersion, b.files.model.Version != "", false},
		{engine.MultiNode, value(r.Cluster.Size) > 1, false},
		{engine.Adapters, len(r.Runtime.LoraAdapters) > 0, true},
		{engine.WeightReload, value(r.Runtime.EnableWeightReload), true},
		{engine.KVEvents, value(r.Runtime.PublishKVEvents), true},
	} {
		switch at := fault.Path(use.feature); {
		case !use.asked:
		case !e.Has(use.feature):
			b.problems.Add(at, "is not supported by %s, only by %s", e.Name,
				fault.List("and", engine.Names(func(e *engine.Engine) bool { return e.Has(use.feature) })))
		case use.byCommand && b.ownCommand():
			b.problems.Add(at, "cannot be added to a command of your own: leave out one of the two")
		}
	}
	if b.role != spec.RoleAggregate && e.Handover == "" {
		b.problems.Add("prefill", "is not supported by %s, only by %s", e.Name,
			fault.List("and", engine.Names(func(e *engine.Engine) bool { return e.Handover != "" })))
	}
}

func (b *builder) checkCluster() {
	r, e := b.Revision, b.engine
	pods := max(1, *r.Cluster.Size)
	switch {
	case *r.Cluster.Mode == spec.SingleNode && pods > 1:
		b.problems.Add("clusterConfig.mode", "is SINGLE_NODE, but a replica has %d pods: leave the mode out", pods)
	case *r.Cluster.Mode == spec.MultiNode && pods == 1:
		b.problems.Add("clusterConfig.size", "must be at least 2 for MULTI_NODE")
	}
	if r.WorkerPodTemplate != nil && pods == 1 {
		b.problems.Add("workerPodTemplate", "is given, but a replica of one pod has no workers: set clusterConfig.size, or leave it out")
	}
	if e.Gives(r.Runtime, engine.DataParallelLocal) {
		all, local := e.Size(r.Runtime, engine.DataParallel), e.Size(r.Runtime, engine.DataParallelLocal)
		if all%local != 0 {
			b.problems.Add(engine.DataParallelLocal.Path(), "is %d, but must divide dataParallelSize, which is %d", local, all)
		} else if pods%(all/local) != 0 || local > 1 && pods != all/local {
			b.problems.Add("clusterConfig.size", "is %d, but dataParallelSize / dataParallelSizeLocal is %d: leave the size out", pods, all/local)
		}
	}
	if n := e.Devices(r.Runtime); e.Takes(engine.TensorParallel) && e.Has(engine.MultiNode) && !b.ownCommand() && n%pods != 0 {
		b.problems.Add("clusterConfig.size", "is %d, but must divide the number of devices that the parallelism uses, which is %d", pods, n)
	}
}

func (b *builder) checkResources() {
	r := b.Revision.Resources
	var vendors []string
	for _, slot := range r.Slots.Entries {
		if vendor, _ := (spec.Slots{Entries: []spec.Slot{slot}}).Devices(); vendor != "" && !slices.Contains(vendors, vendor) {
			vendors = append(vendors, vendor)
		}
	}
	if len(vendors) > 1 {
		b.problems.Add("resourceConfig.resourceSlots", "has %s, but a replica uses one kind of device: set the other to 0", fault.List("and", vendors))
	}
	if limit := memoryLimit(r.Slots); limit > 0 && shmem(r) > limit {
		b.problems.Add("resourceConfig.resourceOpts.entries[shmem]", "is more than the slot mem, %s, of which it is a part", spec.SizeOf(limit))
	}
	if value(r.Spot) && b.Group.Spot == nil {
		b.problems.Add("resourceConfig.spot", "is true, but the resource group %q has no spot nodes in the server's configuration", b.Group.Name)
	}
}

func shmem(r spec.Resources) (bytes int64) {
	for _, opt := range r.Opts.Entries {
		bytes, _ = opt.Value.Bytes()
	}
	return bytes
}

func (b *builder) checkHealth() {
	check, at := b.service().HealthCheck, b.servicePath().Field("healthCheck")
	switch status := check.ExpectedStatusCode; {
	case status == nil:
	case check.Path == nil:
		b.problems.Add(at.Field("expectedStatusCode"), "is given, but only a check with a path has a status")
	case *status >= 400 && !b.Group.Local():
		b.problems.Add(at.Field("expectedStatusCode"), "is %d, but Kubernetes counts only 200 to 399 as healthy: use a command instead", *status)
	}
	if check.Port != nil && check.Command != nil {
		b.problems.Add(at.Field("port"), "is given, but a check with a command has no port")
	}
}

// checkLocal refuses what only pods can do.
func (b *builder) checkLocal() {
	r, service := b.Revision, b.service()
	refuse := func(asked bool, at fault.Path, what string) {
		if asked {
			b.problems.Add(at, "needs a Kubernetes group: the local group %q %s", b.Group.Name, what)
		}
	}
	refuse(*r.Cluster.Size > 1, "clusterConfig.size", "runs each replica as one process")
	refuse(r.PodTemplate != nil, "podTemplate", "runs no pods")
	refuse(service.Args != nil, b.servicePath().Field("args"), "runs no image whose entrypoint could take them; use startCommand")
	refuse(!b.ownCommand() && b.engine.Program == nil, "modelRuntimeConfig.runtimeVariantId", "runs no images, and "+b.engine.Name+" is one")
	for _, slot := range r.Resources.Slots.Entries {
		name := slot.ResourceType
		known := name == spec.SlotCPU || name == spec.SlotMemory || spec.VendorOf(name) == name
		refuse(!known, fault.Path("resourceConfig.resourceSlots.entries["+name+"]"), "has no such resource")
	}
	if b.engine == engine.Custom && !service.HasCommand() {
		b.problems.Add(b.servicePath().Field("startCommand"), "is missing: on a local group, custom needs a startCommand or commands")
	}
}
