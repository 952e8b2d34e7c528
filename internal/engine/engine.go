// Package engine knows the inference engines: their images, flags, health checks and metrics. Each has
// one file, and one line in All.
package engine

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Engine is an inference server that Infergate knows how to start. The API calls it a runtime variant.
type Engine struct {
	ID          uuid.UUID
	Name        string
	Description string
	// Images begins with the default. There are none if the caller has to name the image.
	Images     []Image
	Port       int
	HealthPath string
	// OpenAI is true if it is known to take OpenAI-style requests.
	OpenAI  bool
	Metrics Metrics
	// Handover is empty if it cannot run prefill and decode apart.
	Handover Handover

	// Program starts it. It is empty if only an image can.
	Program []string
	// Entrypoint is its images' own, if pods are to use that instead of Program.
	Entrypoint []string
	// Install says how to get Program.
	Install string
	// CacheVariable says where it keeps downloads, if HF_HOME does not.
	CacheVariable string

	NeedsModel, NeedsGPU bool
	// Features lists what it can do besides taking the options that it has flags for.
	Features []Feature

	// flags has each option's flag, and then the flag's other names.
	flags map[Option][]string
	// variables has the variable of each option that is not a flag.
	variables map[Option]string
	// reserved has the characters that a served name cannot hold.
	reserved string
	// spread divides the devices of a replica between tensor and pipeline parallelism. Without it all
	// go to the first.
	spread func(devices, pods int) (tensor, pipeline int)
	// launch adds what the tables above do not say.
	launch func(*Command, Launch)
}

// Image is one build of an engine.
type Image struct {
	Variant, Reference string
	// Vendor is the slot of the devices that it is built for, and empty for the CPU.
	Vendor string
}

// Feature is something that some engines can do. Its value is the field that asks for it.
type Feature string

// The features.
const (
	ModelVersion Feature = "modelVersion"
	Adapters     Feature = "modelRuntimeConfig.loraAdapters"
	WeightReload Feature = "modelRuntimeConfig.enableWeightReload"
	KVEvents     Feature = "modelRuntimeConfig.publishKvEvents"
	MultiNode    Feature = "clusterConfig.size"
)

// Metrics says where an engine reports its load.
type Metrics struct {
	// Path is on the serving port. It is empty if there is none.
	Path string
	// Series has, for each portable name, the series that may hold it, the newest first.
	Series map[string][]string
}

// The portable names of metrics.
const (
	MetricRunning = "running"
	MetricWaiting = "waiting"
	// MetricKVCache is a fraction from 0 to 1.
	MetricKVCache = "kv_cache_usage"
)

// Handover is how a request passes from a prefill replica to a decode replica.
type Handover string

// The handovers.
const (
	// Sequential is vLLM's: prefill answers with kv_transfer_params, which go to decode.
	Sequential Handover = "vllm"
	// Concurrent is SGLang's: both get the request at once, with a room in which to meet.
	Concurrent Handover = "sglang"
)

// All returns every engine.
func All() []*Engine {
	return []*Engine{VLLM, SGLang, LlamaCpp, TGI, NIM, ModularMAX, Custom, Simulator}
}

var otherNames = map[string]string{
	"llamacpp": "llama.cpp", "llama-cpp": "llama.cpp", "huggingface-tgi": "tgi", "max": "modular-max", "cmd": "custom",
}

// Find returns the engine with this name or ID.
func Find(nameOrID string) (*Engine, bool) {
	key := strings.ToLower(strings.TrimSpace(nameOrID))
	for _, e := range All() {
		if e.Name == key || e.Name == otherNames[key] || e.ID.String() == key {
			return e, true
		}
	}
	return nil, false
}

// Names returns the names of the engines that pass a test.
func Names(test func(*Engine) bool) (names []string) {
	for _, e := range All() {
		if test(e) {
			names = append(names, e.Name)
		}
	}
	return names
}

// Has reports whether the engine has a feature.
func (e *Engine) Has(f Feature) bool {
	return slices.Contains(e.Features, f)
}

// DefaultImage returns the pinned image, or "" if there is none.
func (e *Engine) DefaultImage() string {
	if len(e.Images) == 0 {
		return ""
	}
	return e.Images[0].Reference
}

// ImageVariants returns the names that ImageInput.variant takes.
func (e *Engine) ImageVariants() []string {
	names := []string{}
	for _, image := range e.Images {
		names = append(names, image.Variant)
	}
	return names
}

// ImageFor returns the image for a vendor's devices, or "" if there is none. Without devices that is
// the default one.
func (e *Engine) ImageFor(vendor string) string {
	if vendor == "" || e == Simulator {
		return e.DefaultImage()
	}
	for _, image := range e.Images {
		if image.Vendor == vendor {
			return image.Reference
		}
	}
	return ""
}

// ServedName returns the nearest to name that the engine can call a model.
func (e *Engine) ServedName(name string) string {
	for _, c := range e.reserved {
		name = strings.ReplaceAll(name, string(c), "_")
	}
	if rest, ok := strings.CutPrefix(name, "-"); ok {
		return "_" + rest // it would be read as a flag
	}
	return name
}

// Spread returns the parallelism that uses every device of a replica. Either is 1 if it is not needed.
func (e *Engine) Spread(devicesPerPod, pods int) (tensor, pipeline int) {
	switch devices := max(1, devicesPerPod); {
	case !e.Takes(TensorParallel):
		return 1, 1
	case e.spread != nil:
		return e.spread(devices, pods)
	default:
		return devices * pods, 1
	}
}

// Devices returns how many devices a replica uses with these settings.
func (e *Engine) Devices(r spec.Runtime) int {
	n := e.Size(r, TensorParallel) * e.Size(r, PipelineParallel)
	// With this flag SGLang's data-parallel ranks share the tensor-parallel devices.
	if _, shared := FindFlag(r, "--enable-dp-attention"); !shared {
		n *= e.Size(r, DataParallel)
	}
	return n
}
