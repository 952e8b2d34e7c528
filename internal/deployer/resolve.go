package deployer

import (
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"infergate/internal/config"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// resolve fills in every default, and reports whether the revision is clear enough to go on with.
func (b *builder) resolve() bool {
	b.Revision.Unset, b.Revision.PresetID = nil, nil
	b.Revision = b.merge(b.machineLayer(), b.Revision)
	r := &b.Revision
	r.Resources.Group.Name = b.Group.Name
	b.resolveFiles()
	if !b.chooseEngine() {
		return false
	}
	b.chooseImage()

	lowest := defaults(b.engine, *r)
	lowest.Image = spec.Image{}
	if b.Group.Local() {
		lowest.Resources.Opts = spec.ResourceOpts{}
		lowest.Definition.Models[len(lowest.Definition.Models)-1].Service.Port = nil
	}
	if b.engine.Takes(engine.ServedName) || b.ownCommand() {
		lowest.Runtime.ServedModelName = new(b.engine.ServedName(b.DeploymentName))
	}
	*r = b.merge(lowest, *r).Sorted()
	normalize(r)
	return true
}

// normalize gives each amount its one spelling, so that "16g" in place of "16Gi" is no change.
func normalize(r *spec.Revision) {
	sizes := []spec.Resources{r.Resources}
	if r.Prefill != nil {
		sizes = append(sizes, r.Prefill.Resources)
	}
	for _, resources := range sizes {
		for i := range resources.Slots.Entries {
			slot := &resources.Slots.Entries[i]
			slot.Quantity = slot.Quantity.Canonical(slot.ResourceType)
			if slot.Request != nil {
				slot.Request = new(slot.Request.Canonical(slot.ResourceType))
			}
		}
		for i, opt := range resources.Opts.Entries {
			resources.Opts.Entries[i].Value = opt.Value.Canonical(spec.SlotMemory)
		}
	}
	// Probes count whole seconds.
	check := r.Definition.Model().Service.HealthCheck
	for _, seconds := range []*float64{check.Interval, check.MaxWaitTime, check.InitialDelay} {
		*seconds = math.Ceil(*seconds)
	}
}

func (b *builder) machine() (config.Machine, bool) {
	for _, m := range b.Group.Machines {
		if m.Name == value(b.Revision.Resources.Machine) {
			return m, true
		}
	}
	return config.Machine{}, false
}

// machineLayer has the slots of the revision's machine.
func (b *builder) machineLayer() (layer spec.Revision) {
	name := b.Revision.Resources.Machine
	if name == nil {
		return layer
	}
	machine, ok := b.machine()
	if !ok {
		known := []string{}
		for _, m := range b.Group.Machines {
			known = append(known, m.Name)
		}
		b.problems.Add("resourceConfig.machine", "is %q, but the resource group %q has %s", *name, b.Group.Name, choices("machines", known))
	}
	for _, resourceType := range slices.Sorted(maps.Keys(machine.Slots)) {
		slot := spec.Slot{ResourceType: resourceType, Quantity: spec.Quantity(machine.Slots[resourceType])}
		if err := slot.Validate(); err != nil {
			b.problems.Add("resourceConfig.machine", "is %q, whose slot %q is wrong in the server's configuration: %v", *name, resourceType, err)
		}
		layer.Resources.Slots.Entries = append(layer.Resources.Slots.Entries, slot)
	}
	return layer
}

// choices words a list of choices for the end of a message.
func choices(plural string, names []string) string {
	if len(names) == 0 {
		return "no " + plural
	}
	return "only " + fault.List("and", names)
}

func (b *builder) chooseEngine() bool {
	r := &b.Revision
	if r.Runtime.Variant == nil {
		b.engine = impliedEngine(*r, b.files.source)
	} else {
		b.engine, _ = engine.Find(*r.Runtime.Variant)
	}
	if b.engine == nil {
		b.problems.Add("modelRuntimeConfig.runtimeVariantId", "is %q, but must be %s",
			*r.Runtime.Variant, fault.List("or", engine.Names(func(*engine.Engine) bool { return true })))
		return false
	}
	r.Runtime.Variant = new(b.engine.Name)
	return true
}

// impliedEngine returns the engine of a revision that names none, given the address of its model.
func impliedEngine(r spec.Revision, source spec.Address) *engine.Engine {
	model := r.Definition.Model()
	switch {
	case model.Service.HasCommand():
		return engine.Custom
	case source.Scheme == spec.SchemeOllama:
		return engine.Ollama
	case source.GGUF() || strings.EqualFold(path.Ext(value(model.ModelPath)), ".gguf"):
		return engine.LlamaCpp
	case !hasModel(r) && (!isZero(r.Image) || r.PodTemplate != nil):
		return engine.Custom
	}
	return engine.VLLM
}

// chooseImage leaves the image as a reference, unless a pod template has it or there is none to run.
func (b *builder) chooseImage() {
	image, e := &b.Revision.Image, b.engine
	vendor, _ := b.Revision.Resources.Slots.Devices()
	switch {
	case b.Group.Local():
		if !isZero(*image) {
			b.problems.Add("image", "needs a Kubernetes group: the local group %q runs programs of this machine, not images", b.Group.Name)
		}
	case image.ID != nil:
		b.problems.Add("image.id", "is %q, but there is no such image", *image.ID)
	case image.Reference != nil:
	case image.Variant != nil:
		i := slices.Index(e.ImageVariants(), *image.Variant)
		if i < 0 {
			b.problems.Add("image.variant", "is %q, but %s has %s", *image.Variant, e.Name, choices("variants", e.ImageVariants()))
			return
		}
		*image = spec.Image{Reference: new(b.groupImage(e.Images[i].Reference))}
	case patchedMain(b.Revision.PodTemplate).Image != "":
	case e.ImageFor(vendor) != "":
		image.Reference = new(b.groupImage(e.ImageFor(vendor)))
	case len(e.Images) > 0:
		b.problems.Add("image", "is missing, and %s has no image of its own for %s: give image.reference", e.Name, vendor)
	case b.Revision.PodTemplate != nil:
		b.problems.Add("image", "is missing: give image.reference, or an image for the pod template's container %q", MainContainer)
	default:
		b.problems.Add("image", "is missing, and %s has none of its own: give image.reference", e.Name)
	}
}

// groupImage returns the group's simulator image in place of the built-in one.
func (b *builder) groupImage(reference string) string {
	if b.engine == engine.Simulator && b.Group.SimulatorImage != "" {
		return b.Group.SimulatorImage
	}
	return reference
}

// ownCommand reports whether the revision, and not the engine, says how to start.
func (b *builder) ownCommand() bool {
	return OwnCommand(b.engine, b.Revision)
}

// OwnCommand reports whether a resolved revision runs a command of the caller's, and not the engine's.
func OwnCommand(e *engine.Engine, r spec.Revision) bool {
	// A patch's args replace all of the engine's. Its command alone only says where the program is.
	main := patchedMain(r.PodTemplate)
	return e == engine.Custom || r.Definition.Model().Service.HasCommand() || main.Args != nil || main.Command != nil && !hasModel(r)
}

func hasModel(r spec.Revision) bool {
	return r.Model != nil || r.ModelMount.FolderID != nil
}
