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
}

func launchMAX(c *Command, l Launch) {
	c.flag("--model", l.Model.Location)
	c.repository(l, "--huggingface-model-revision")
	c.env("MAX_SERVE_HOST", l.Host())
	c.Args = append(c.Args, "--port", PortRef)

	// It has no degree of parallelism: it spreads over the devices that it is given.
	if l.Devices > 0 {
		ids := make([]string, min(l.Devices, 1024))
		for i := range ids {
			ids[i] = strconv.Itoa(i)
		}
		c.prefer("--devices", "gpu:"+strings.Join(ids, ","))
	}
}
