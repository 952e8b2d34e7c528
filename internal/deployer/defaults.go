package deployer

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"infergate/internal/engine"
	"infergate/internal/spec"
)

// defaults returns the lowest layer of r: what its engine, devices and size imply.
func defaults(e *engine.Engine, r spec.Revision) (d spec.Revision) {
	vendor, devices := r.Resources.Slots.Devices()
	if image := e.ImageFor(vendor); image != "" && patchedMain(r.PodTemplate).Image == "" {
		d.Image.Reference = &image
	}

	pods := impliedSize(e, r.Runtime)
	d.Cluster = spec.Cluster{Size: new(pods), Mode: new(spec.SingleNode)}
	pods = cmp.Or(value(r.Cluster.Size), pods)
	if pods > 1 {
		d.Cluster.Mode = new(spec.MultiNode)
	}

	if !OwnCommand(e, r) && !slices.ContainsFunc(parallelisms, func(o engine.Option) bool { return e.Gives(r.Runtime, o) }) {
		tensor, pipeline := e.Spread(r, devices, pods)
		if tensor > 1 {
			d.Runtime.TensorParallelSize = &tensor
		}
		if pipeline > 1 {
			d.Runtime.PipelineParallelSize = &pipeline
		}
	}
	if size := defaultShmem(e, r.Resources.Slots, pods); size > 0 {
		d.Resources.Opts.Entries = []spec.ResourceOpt{{Name: spec.OptShmem, Value: spec.SizeOf(size)}}
	}

	d.Definition.Models = make([]spec.ModelConfig, r.Definition.Serving()+1)
	d.Definition.Models[r.Definition.Serving()].Service = defaultService(e, r)
	return d
}

var parallelisms = []engine.Option{engine.TensorParallel, engine.PipelineParallel, engine.DataParallel}

// impliedSize returns the pods that data parallelism asks for.
func impliedSize(e *engine.Engine, r spec.Runtime) int {
	if !e.Gives(r, engine.DataParallelLocal) {
		return 1
	}
	return max(1, e.Size(r, engine.DataParallel)/e.Size(r, engine.DataParallelLocal))
}

// defaultShmem is for the engines' processes, which talk through /dev/shm: a container's 64 MiB would
// stop them. What is used of it counts as the pod's memory.
func defaultShmem(e *engine.Engine, slots spec.Slots, pods int) (size int64) {
	switch _, devices := slots.Devices(); {
	case devices > 1 || devices > 0 && pods > 1:
		size = 16 << 30
	case devices > 0 || e.NeedsGPU:
		size = 2 << 30
	}
	if limit := memoryLimit(slots); limit > 0 {
		size = min(size, max(limit>>21<<20, 1<<20)) // half, in whole MiB
	}
	return size
}

func memoryLimit(slots spec.Slots) (bytes int64) {
	for _, slot := range slots.Entries {
		if slot.ResourceType == spec.SlotMemory {
			bytes, _ = slot.Quantity.Bytes()
		}
	}
	return bytes
}

func defaultService(e *engine.Engine, r spec.Revision) spec.Service {
	given := r.Definition.Model().Service
	s := spec.Service{
		Port:        new(e.Port),
		HealthCheck: spec.HealthCheck{Interval: new(10.0), MaxWaitTime: new(15.0), MaxRetries: new(10), InitialDelay: new(60.0)},
	}
	for i, port := range patchedMain(r.PodTemplate).Ports {
		if port.Name == ServingPort || i == 0 && e == engine.Custom {
			s.Port = new(int(port.ContainerPort))
		}
	}
	if given.Commands != nil {
		s.Shell = new(defaultShell)
	}
	if given.HealthCheck.Command == nil && e.HealthPath != "" {
		s.HealthCheck.Path = new(e.HealthPath)
	}
	if s.HealthCheck.Path != nil || given.HealthCheck.Path != nil {
		s.HealthCheck.ExpectedStatusCode = new(200)
	}
	return s
}

// AsBase prepares a resolved spec to be the layer beneath next. It removes the defaults that next makes wrong, so
// that Build fills them in anew: the old engine's image if next changes the engine, the old machine's slots, or the
// parallelism for the old number of devices. A resolved spec does not record which values were given, so a value
// that equals the default counts as a default.
func AsBase(resolved, next spec.Revision) spec.Revision {
	was, ok := engine.Find(value(resolved.Runtime.Variant))
	if !ok {
		return resolved
	}
	var outdated []string
	after, _ := spec.Merge(resolved, next) // the caller's own Merge reports what is wrong with next

	// The slots of a machine and the files of a folder are not known here, so with a new one any
	// default may be out of date.
	unknown := value(resolved.ModelMount.FolderID) != value(after.ModelMount.FolderID)
	if value(resolved.Resources.Machine) != value(after.Resources.Machine) {
		outdated, unknown = append(outdated, "resourceConfig.resourceSlots"), true
	}
	is, chosen := engineAfter(was, resolved, after, next)
	if !chosen {
		outdated = append(outdated, "modelRuntimeConfig.runtimeVariantId")
	}
	if is != was {
		outdated = append(outdated, outdatedByEngine(was, is, resolved)...)
	}
	if value(next.Cluster.Mode) == spec.SingleNode {
		outdated = append(outdated, "clusterConfig.size")
	}

	filled := defaultedPaths(was, resolved)
	given := without(resolved, filled)
	after, _ = spec.Merge(without(given, outdated), next)
	before, now := defaults(was, given), defaults(is, after)
	changes := spec.Diff(before, now)
	// The degrees of parallelism are chosen together, and a degree that was kept would count as given.
	parallelismChanged := !reflect.DeepEqual(before.Runtime, now.Runtime)
	for _, path := range filled {
		changed := slices.ContainsFunc(changes, func(c spec.Change) bool { return c.Path == path })
		if unknown || changed || parallelismChanged && spec.Within(path, "modelRuntimeConfig") {
			outdated = append(outdated, path)
		}
	}

	// A path that next unsets has to stay, since Merge refuses to unset a path that is missing.
	return without(resolved, slices.DeleteFunc(outdated, func(path string) bool {
		return slices.ContainsFunc(next.Unset, func(unset string) bool {
			unset = spec.CanonicalPath(unset)
			return spec.Within(path, unset) || spec.Within(unset, path)
		})
	}))
}

// engineAfter returns the engine after next, and whether it is the caller's choice. It is not if a new model implies it.
func engineAfter(was *engine.Engine, resolved, after, next spec.Revision) (_ *engine.Engine, chosen bool) {
	if e, ok := engine.Find(value(next.Runtime.Variant)); ok {
		return e, true
	}
	implied := func(r spec.Revision) *engine.Engine {
		source, _ := spec.ParseAddress(value(r.Model))
		return impliedEngine(r, source)
	}
	is := implied(after)
	if after.Runtime.Variant == nil {
		return is, true
	}
	newModel := value(resolved.Model) != value(after.Model) || value(resolved.ModelMount.FolderID) != value(after.ModelMount.FolderID)
	wasImplied := implied(resolved) == was || resolved.ModelMount.FolderID != nil && was == engine.LlamaCpp
	if !wasImplied || is == engine.Custom || !newModel && is == implied(resolved) {
		return was, true
	}
	return is, false
}

// outdatedByEngine returns what cannot pass from one engine to another, even if an older release of
// Infergate filled it in.
func outdatedByEngine(was, is *engine.Engine, resolved spec.Revision) (paths []string) {
	image := repository(value(resolved.Image.Reference))
	if was == engine.Simulator || slices.ContainsFunc(was.Images, func(i engine.Image) bool { return repository(i.Reference) == image }) {
		paths = append(paths, "image")
	}
	name := value(resolved.Runtime.ServedModelName)
	if is != engine.Custom && (!is.Takes(engine.ServedName) || is.ServedName(name) != name) {
		paths = append(paths, string(engine.ServedName.Path()))
	}
	return paths
}

// repository returns an image's reference without its tag and digest.
func repository(reference string) string {
	reference, _, _ = strings.Cut(reference, "@")
	if i := strings.LastIndexAny(reference, ":/"); i >= 0 && reference[i] == ':' {
		return reference[:i]
	}
	return reference
}

// defaultedPaths returns the paths at which a resolved spec has its defaults.
func defaultedPaths(e *engine.Engine, resolved spec.Revision) (paths []string) {
	bare, has := resolved, flatten(resolved)
	bare.Runtime.TensorParallelSize, bare.Runtime.PipelineParallelSize = nil, nil
	filled := defaults(e, bare)
	// An earlier release's default image is a default too.
	if had := e.OwnImage(value(resolved.Image.Reference)); had.Variant != "" && had.Variant == e.OwnImage(value(filled.Image.Reference)).Variant {
		filled.Image = resolved.Image
	}
	for path, v := range flatten(filled) {
		if reflect.DeepEqual(has[path], v) {
			paths = append(paths, path)
		}
	}
	return paths
}

// flatten returns the values of r by their paths.
func flatten(r spec.Revision) map[string]any {
	values := map[string]any{}
	for _, change := range spec.Diff(nil, r) {
		values[change.Path] = change.To
	}
	return values
}

func without(r spec.Revision, paths []string) spec.Revision {
	r, _ = spec.Merge(r, spec.Revision{Unset: paths}) // a path that r lacks is as good as dropped
	return r
}
