package engine

import (
	"github.com/google/uuid"

	"infergate/internal/spec"
)

// LlamaCpp is llama.cpp's server.
var LlamaCpp = &Engine{
	ID:          uuid.MustParse("d94a3e70-1c68-4f25-b7d3-06f9a2e5c833"),
	Name:        "llama.cpp",
	Description: "llama.cpp, for GGUF models on CPUs and GPUs.",
	Images: []Image{
		{"cpu", "ghcr.io/ggml-org/llama.cpp:server-b10666", ""},
		{"cuda", "ghcr.io/ggml-org/llama.cpp:server-cuda-b10666", spec.SlotCUDA},
		{"rocm", "ghcr.io/ggml-org/llama.cpp:server-rocm-b10666", spec.SlotROCm},
		{"intel", "ghcr.io/ggml-org/llama.cpp:server-intel-b10666", spec.SlotIntel},
		{"vulkan", "ghcr.io/ggml-org/llama.cpp:server-vulkan-b10666", ""},
	},
	Port:       8080,
	HealthPath: "/health",
	OpenAI:     true,
	Metrics: Metrics{"/metrics", map[string][]string{
		MetricRunning: {"llamacpp:requests_processing"},
		MetricWaiting: {"llamacpp:requests_deferred"},
		MetricKVCache: {"llamacpp:kv_cache_usage_ratio"}, // only in builds before May 2025
	}},
	Program:       []string{"llama-server"},
	Entrypoint:    []string{"/app/llama-server"},
	Install:       "brew install llama.cpp, or conda install -c conda-forge llama.cpp",
	CacheVariable: "LLAMA_CACHE",
	NeedsModel:    true,
	flags: map[Option][]string{
		ServedName:  {"--alias", "-a"},
		MaxModelLen: {"--ctx-size", "-c"},
	},
	reserved: ",", // it separates aliases
	launch:   launchLlamaCpp,
}

func launchLlamaCpp(c *Command, l Launch) {
	switch m := l.Model; {
	case !m.Hub:
		c.flag("--model", m.Location)
	case m.Quant != "":
		c.flag("--hf-repo", m.Location+":"+m.Quant)
	default:
		c.flag("--hf-repo", m.Location)
	}
	if l.Model.File != "" {
		c.flag("--hf-file", l.Model.File)
	}
	c.listen("--host", l)
	c.prefer("--metrics")
}
