package deployer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// The codes of warnings. Callers acknowledge them by name, so they never change.
const (
	WarnNoGPU             = "NO_GPU"
	WarnRemoteCode        = "REMOTE_CODE"
	WarnImageNotPinned    = "IMAGE_NOT_PINNED"
	WarnImageMismatch     = "IMAGE_MISMATCH"
	WarnModelNotPinned    = "MODEL_NOT_PINNED"
	WarnSecretInVariable  = "SECRET_IN_VARIABLE"
	WarnEngineAPIKey      = "ENGINE_API_KEY"
	WarnParallelism       = "PARALLELISM_MISMATCH"
	WarnOptionOverridden  = "OPTION_OVERRIDDEN"
	WarnLimitsNotEnforced = "LIMITS_NOT_ENFORCED"
	WarnPathNotMounted    = "PATH_NOT_MOUNTED"
	WarnArgumentNotSplit  = "ARGUMENT_NOT_SPLIT"
	WarnListensOnLoopback = "LISTENS_ON_LOOPBACK"
	WarnBelowMinimum      = "BELOW_MIN_RESOURCE"
	WarnNoKVEvents        = "NO_KV_EVENTS"
	WarnComponentNeeds    = "COMPONENT_NEEDS"
	WarnPrivileged        = "PRIVILEGED_COMPONENT"
)

var (
	commitHash  = regexp.MustCompile(`^[0-9a-f]{40}$`)
	secretWord  = regexp.MustCompile(`(?i)(^|[_.-])(token|secret|password|passwd|credentials?|(api|access|private|secret)_?key)$`)
	secretValue = regexp.MustCompile(`^(hf_|sk-|nvapi-|ghp_|AKIA)[\w-]{16,}$|-----BEGIN [A-Z ]*PRIVATE KEY|://[^/:@\s]+:[^/@\s]+@`)
	plainValue  = regexp.MustCompile(`(?i)^(|\d{1,4}|true|false)$`)
)

// warn records a warning. The prefill role repeats none of the decode role's.
func (b *builder) warn(code string, blocking bool, format string, args ...any) {
	w := fault.Warning{Code: code, Message: fmt.Sprintf(format, args...), Blocking: blocking}
	if slices.Contains(b.built.Warnings, w) {
		return
	}
	if b.role == spec.RolePrefill {
		w.Message = "For prefill: " + w.Message
	}
	b.built.Warnings = append(b.built.Warnings, w)
}

// review warns of what is valid but probably not meant. A warning blocks only if the revision would fail
// or do harm.
func (b *builder) review(t Template) {
	b.reviewDevices()
	b.reviewMinimum()
	b.reviewVersions()
	b.reviewSecrets()
	for _, a := range b.Revision.Runtime.LoraAdapters {
		if t.Serving.Adapters[a.Name] == "" {
			b.warn(WarnOptionOverridden, false, "The engine's own flag for adapters overrides loraAdapters: list them all in loraAdapters.")
		}
	}
	if b.Group.Local() {
		b.reviewLocal()
	} else {
		b.reviewHost()
		b.reviewPaths(t.Pod.Spec.Containers[0])
	}
}

func (b *builder) reviewDevices() {
	r, e := b.Revision, b.engine
	vendor, devices := r.Resources.Slots.Devices()
	image := b.engine.OwnImage(value(b.Revision.Image.Reference))
	patched := false
	for name := range patchedMain(r.PodTemplate).Resources.Limits {
		patched = patched || spec.VendorOf(string(name)) != ""
	}

	forCPU := image.Reference != "" && image.Vendor == ""
	switch {
	case patched:
	case devices == 0 && e.NeedsGPU && b.Host.NoDevices:
		b.warn(WarnNoGPU, false, "This machine has no GPU, so %s has to be a build for the CPU, and will be slow with all but small models.", e.Name)
	case devices == 0 && e.NeedsGPU && !forCPU:
		otherwise := ""
		if slices.Contains(e.ImageVariants(), "cpu") && !b.Group.Local() {
			otherwise = " To run on the CPU, set image.variant: cpu."
		}
		// A local process, or an image of the caller's, may well run on the CPU.
		b.warn(WarnNoGPU, image.Vendor != "", "%s needs a GPU, but the revision asks for none. Add the slot %s, or choose a machine.%s",
			e.Name, spec.SlotCUDA, otherwise)
	case devices > 0 && image.Vendor != "" && image.Vendor != vendor:
		b.warn(WarnImageMismatch, true, "The image %s is built for %s, but the revision asks for %s. Leave the image out.",
			image.Reference, image.Vendor, vendor)
	case devices > 0 && e.Takes(engine.TensorParallel) && !b.ownCommand():
		if uses, has := e.Devices(r.Runtime), devices**r.Cluster.Size; uses != has {
			b.warn(WarnParallelism, uses > has, "The parallelism uses %d of a replica's %d devices. Make the product of its sizes %d, or leave them out.",
				uses, has, has)
		}
	}
}

// reviewMinimum compares the slots with what the definition says that its model needs.
func (b *builder) reviewMinimum() {
	needs, slots := b.Revision.Definition.Model().Metadata.MinResource, Amounts(b.Revision.Resources.Slots)
	for _, key := range slices.Sorted(maps.Keys(needs)) {
		name, written := spec.SlotName(key), spec.Quantity(fmt.Sprint(needs[key]))
		least, err := written.Amount(name)
		i := slices.IndexFunc(slots, func(a Amount) bool { return a.ResourceType == name })
		// Without a slot, a replica has no limit of CPU or memory, but no device either.
		if err == nil && (i >= 0 && slots[i].Quantity.LessThan(least) || i < 0 && spec.VendorOf(name) != "" && least.IsPositive()) {
			b.warn(WarnBelowMinimum, false, "The model's definition asks for at least %s of %s, which is more than the revision has.", written, name)
		}
	}
}

func (b *builder) reviewVersions() {
	r, model := b.Revision, b.files.model
	images := []string{value(r.Image.Reference), patchedMain(r.PodTemplate).Image}
	if b.files.source.Scheme == spec.SchemeImage {
		images = append(images, b.files.source.Name)
	}
	for _, image := range images {
		if image != "" && image != b.Group.SimulatorImage && !spec.ImageIsFixed(image) {
			b.warn(WarnImageNotPinned, false, "The image %s has no fixed version, so replicas may differ. Give a version or a digest.", image)
		}
	}
	moves := model.Hub && !commitHash.MatchString(model.Version) && b.engine != engine.Simulator
	if moves {
		fix := "Set modelVersion to a commit."
		if !b.engine.Has(engine.ModelVersion) {
			fix = "To fix it, download the model and give its path."
		}
		b.warn(WarnModelNotPinned, false, "The model %s has no fixed version, so replicas may differ. %s", model.Location, fix)
	}
	if b.passes("--trust-remote-code") {
		message := "--trust-remote-code runs the model's own code in every replica."
		if moves {
			message += " Without a commit in modelVersion, that is whatever its owner publishes next."
		}
		b.warn(WarnRemoteCode, moves, "%s", message)
	}
}

func (b *builder) reviewSecrets() {
	hasKey := b.passes("--api-key") || b.passes("--api-key-file")
	for _, v := range b.Revision.Runtime.Environ.Entries {
		hasKey = hasKey || v.Name == "VLLM_API_KEY" || v.Name == "LLAMA_API_KEY" || slices.Contains(b.engine.KeyVariables, v.Name)
		if text := value(v.Value); secretValue.MatchString(text) || secretWord.MatchString(v.Name) && !plainValue.MatchString(text) {
			b.warn(WarnSecretInVariable, false,
				"The variable %s looks like a secret, but is stored and shown as plain text. Use setProjectSecret, and name it in `secret`.", v.Name)
		}
	}
	if hasKey && b.engine != engine.Custom {
		b.warn(WarnEngineAPIKey, true, "The engine would ask for an API key of its own, which Infergate does not send. Use access tokens instead.")
	}
}

func (b *builder) reviewLocal() {
	r := b.Revision
	limits := len(r.Resources.Opts.Entries) > 0 || slices.ContainsFunc(r.Resources.Slots.Entries, func(s spec.Slot) bool {
		return s.ResourceType == spec.SlotCPU || s.ResourceType == spec.SlotMemory
	})
	if limits {
		b.warn(WarnLimitsNotEnforced, false, "A local group counts cpu, mem and shmem, but does not hold a replica to them.")
	}
	for _, name := range b.engine.KeyVariables {
		if slices.Contains(b.Host.Variables, name) {
			b.warn(WarnEngineAPIKey, false, "The server has the variable %s. Replicas of %s do not get it, "+
				"as they would ask for a key that Infergate does not send.", name, b.engine.Name)
		}
	}
	mounted := func(word string) bool { return strings.HasPrefix(word, modelDir+"/") || word == modelDir }
	if location := b.files.model.Location; location != "" && !mounted(location) && slices.ContainsFunc(b.commandWords(), mounted) {
		b.warn(WarnPathNotMounted, false, "The command names %s, but a local group mounts nothing there. Write {model_path} instead.", modelDir)
	}
}
