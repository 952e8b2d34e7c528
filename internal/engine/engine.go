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
	Images []Image
	// formerImages were Images in earlier releases, and are still in stored revisions.
	formerImages []Image
	Port         int
	HealthPath   string
	// loadingStatus is what HealthPath answers while the model loads, if that is not 503.
	loadingStatus int
	// OpenAI is true if it is known to take OpenAI-style requests.
	OpenAI  bool
	Metrics Metrics
	// Handover is empty if it cannot run prefill and decode apart.
	Handover Handover
	Requests Requests

	// Program starts it. It is empty if only an image can.
	Program []string
	// Entrypoint is its images' own, if pods are to use that instead of Program.
	Entrypoint []string
	// Install says how to get Program.
	Install string
	// CacheVariable says where it keeps downloads, if HF_HOME does not.
	CacheVariable string
	// KeyVariables make it ask its callers for an API key.
	KeyVariables []string

	NeedsModel, NeedsGPU bool
	// Features lists what it can do besides taking the options that it has flags for.
	Features []Feature

	// flags has each option's flag, and then the flag's other names.
	flags map[Option][]string
	// otherFlags has the other names of flags that are no option's, by the name that Infergate uses.
	otherFlags map[string][]string
	// abbreviates is true if its parser takes the start of a long flag for the flag, as Python's argparse does.
	abbreviates bool
	// wholeFlags look like the start of a flag that Infergate knows, but are flags of their own in some release.
	wholeFlags []string
	// variables has the variable of each option that is not a flag.
	variables map[Option]string
	// reserved has the characters that a served name cannot hold.
	reserved string
	// pipelines reports whether the pods of a replica are by default the stages of a pipeline. Without
	// it, tensor parallelism spans them.
	pipelines func(*Engine, spec.Revision) bool
	// launch adds what the tables above do not say.
	launch func(*Command, Launch)

	// stages are what it prints on its way to being ready, and failures what it prints when it cannot start.
	stages, failures []sign
	// refusals are the errors with which it answers requests that need another revision.
	refusals []sign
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
	// Buckets is asked for by the scheme of the model's address.
	Buckets Feature = "s3://, gs://"
)

// Metrics says where an engine reports its load.
type Metrics struct {
	// Path is on the serving port. It is empty if there is none.
	Path string
	// Series has, for each portable name, the series that may hold it, the newest first.
	Series map[string][]string
	// Extra has, for a portable name, further series that are added to it where the engine reports them.
	Extra map[string][]string
	// Breakdown is a label whose values divide a total, which the engine reports too, with the label empty.
	Breakdown string
}

// The portable names of metrics.
const (
	MetricRunning = "running"
	MetricWaiting = "waiting"
	// MetricKVCache is a fraction from 0 to 1.
	MetricKVCache = "kv_cache_usage"
)

// All returns every engine.
func All() []*Engine {
	return []*Engine{VLLM, SGLang, LlamaCpp, Ollama, TGI, NIM, ModularMAX, Custom, Simulator}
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

// MeansLoading reports whether a health check's answer is that of an engine that only needs more time.
func MeansLoading(path string, status int) bool {
	const unavailable = 503
	return status == unavailable || slices.ContainsFunc(All(), func(e *Engine) bool { return e.HealthPath == path && e.loadingStatus == status })
}

// DefaultImage returns the pinned image, or "" if there is none.
func (e *Engine) DefaultImage() string {
	if len(e.Images) == 0 {
		return ""
	}
	return e.Images[0].Reference
}

// OwnImage returns the engine's image with a reference, of this release or an earlier one. It is zero for any other.
func (e *Engine) OwnImage(reference string) Image {
	for _, image := range slices.Concat(e.Images, e.formerImages) {
		if image.Reference == reference {
			return image
		}
	}
	return Image{}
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
func (e *Engine) Spread(r spec.Revision, devicesPerPod, pods int) (tensor, pipeline int) {
	switch devices := max(1, devicesPerPod); {
	case !e.Takes(TensorParallel):
		return 1, 1
	case e.pipelines != nil && e.pipelines(e, r):
		return devices, pods
	default:
		return devices * pods, 1
	}
}

// Devices returns how many devices a replica uses with these settings.
func (e *Engine) Devices(r spec.Runtime) int {
	n := e.Size(r, TensorParallel) * e.Size(r, PipelineParallel)
	// With this flag SGLang's data-parallel ranks share the tensor-parallel devices.
	if _, shared := e.FindFlag(r, "--enable-dp-attention"); !shared {
		n *= e.Size(r, DataParallel)
	}
	return n
}
