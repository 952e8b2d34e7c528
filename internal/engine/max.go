package engine

import (
	"strconv"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// ModularMAX is Modular's MAX.
var ModularMAX = &Engine{
	ID:          uuid.MustParse("31bd85e2-7f06-4a9b-a3e7-94c8f5026d66"),
	Name:        "modular-max",
	Description: "Modular's MAX, for models on GPUs and CPUs.",
	Images: []Image{
		{"cuda", "modular/max-nvidia-full:26.6.0", spec.SlotCUDA},
		{"rocm", "modular/max-amd:26.6.0", spec.SlotROCm},
	},
	Port:       8000,
	HealthPath: "/v1/health",
	OpenAI:     true,
	Program:    []string{"max", "serve"},
	Install:    "pip install modular",
	NeedsModel: true,
	Features:   []Feature{ModelVersion},
	flags: map[Option][]string{
		ServedName:   {"--served-model-name"},
		MaxModelLen:  {"--max-length"},
		GPUMemory:    {"--device-memory-utilization"},
		Quantization: {"--quantization-encoding"},
	},
	launch: launchMAX,
	stages: []sign{
		newSign(`Starting download of model`, Downloading),
		newSign(`Initializing model pipeline`, loading),
		newSign(`Building, compiling, and initializing model`, "is compiling the model, which takes minutes the first time"),
	},
	failures: []sign{
		newSign(`Error: No such option:? '?(-[\w-]+)`, unknownFlag),
		newSign(`compatible weights cannot be found for '(\w+)'`, "The model has no weights in the encoding $1: set quantization to one that it has."),
	},
}

func launchMAX(c *Command, l Launch) {
	c.flag("--model", l.Model.Location)
	c.repository(l, "--huggingface-model-revision")
	if l.Model.Version != "" && !c.callerDecides("--huggingface-weight-revision", "--weight-path") {
		c.flag("--huggingface-weight-revision", l.Model.Version)
	}
	c.env("MAX_SERVE_HOST", l.ListenHost())
	c.Args = append(c.Args, "--port", PortRef)
	if l.Local {
		c.preferEnv(l, "MAX_SERVE_METRICS_ENDPOINT_PORT", "0") // any free one, or all replicas would want 8001
	}
	// On the CPU it looks for GGUF weights unless it is told otherwise, and of safetensors it runs only float32.
	gguf := spec.Address{Scheme: spec.SchemeHub, Name: l.Model.Location}.GGUF()
	if l.CPU && l.Model.Hub && !gguf && l.Runtime.Quantization == nil && !c.callerDecides("--weight-path") {
		c.prefer("--quantization-encoding", "float32")
	}

	// It has no degree of parallelism: it spreads over the devices that it is given.
	if l.Devices > 0 {
		ids := make([]string, min(l.Devices, 1024))
		for i := range ids {
			ids[i] = strconv.Itoa(i)
		}
		c.prefer("--devices", "gpu:"+strings.Join(ids, ","))
	}
}
