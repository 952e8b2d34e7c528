package engine

import (
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/fault"
	"infergate/internal/rawjson"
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
	Metrics: Metrics{Path: "/metrics", Series: map[string][]string{
		MetricRunning: {"llamacpp:requests_processing"},
		MetricWaiting: {"llamacpp:requests_deferred"},
		MetricKVCache: {"llamacpp:kv_cache_usage_ratio"}, // only in builds before May 2025
	}},
	Program:       []string{"llama-server"},
	Entrypoint:    []string{"/app/llama-server"},
	Install:       "brew install llama.cpp, or conda install -c conda-forge llama.cpp",
	CacheVariable: "LLAMA_CACHE",
	KeyVariables:  []string{"LLAMA_API_KEY", "LLAMA_ARG_API_KEY_FILE"},
	Requests:      llamaCppRequests,
	NeedsModel:    true,
	Features:      []Feature{Adapters},
	flags: map[Option][]string{
		ServedName:  {"--alias", "-a"},
		MaxModelLen: {"--ctx-size", "-c"},
	},
	otherFlags: map[string][]string{"--parallel": {"-np"}, "--kv-unified": {"-kvu", "-no-kvu"}},
	reserved:   ",", // it separates aliases
	launch:     launchLlamaCpp,
	stages: []sign{
		newSign(`common_download_file|downloading from`, Downloading),
		newSign(`main: loading model`, loading),
		newSign(`warming up the model`, warmingUp),
	},
	failures: []sign{
		newSign(`error: invalid argument: (\S+)`, unknownFlag),
		newSign(`failed to open GGUF file '([^']+)' \(No such file`, NoSuchPath("$1")),
		newSign(`invalid magic characters`, "The model is not a GGUF file, or was not downloaded whole: give a .gguf file, or choose another engine."),
		newSign(`GET failed \((?:401|403|404)\)`, "Hugging Face does not give out the model: "+
			"check its name, and if it is gated or private, name a secret with your token in hfTokenSecret."),
		newSign(`failed to allocate buffer for kv cache`, contextTooLong),
		newSign(`unable to allocate \w+ buffer`, outOfMemory),
		newSign(`failed to allocate \w+ buffer`, contextTooLong), // the weights are in by then, or the line above would follow
	},
}

var llamaCppRequests = Requests{
	Routes: []Route{
		{Path: "/completion", Generates: true}, {Path: "/infill", Generates: true},
		{Path: "/embedding"}, {Path: "/embeddings"}, {Path: "/rerank"}, {Path: "/reranking"}, {Path: "/v1/reranking"},
		{Path: "/tokenize"}, {Path: "/detokenize"}, {Path: "/apply-template"},
	},
	UsageFields: map[string]func(rawjson.Object) Usage{"timings": func(o rawjson.Object) Usage {
		return Usage{o.Int("prompt_n") + o.Int("cache_n"), o.Int("cache_n"), o.Int("predicted_n")}
	}},
	UsageUnasked:  true,
	ClosingServer: "llama.cpp",
	PickAdapter:   pickLlamaCppAdapter,
	Continuation:  &Continuation{ChatFields: continueFinalMessage, MayRepeat: true, TokenizeField: "content"},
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
	// Given a number of slots, it divides the context between them. In one shared cache each can use all of it.
	if l.Runtime.MaxModelLen != nil && (c.callerDecides("--parallel") || l.sets("LLAMA_ARG_N_PARALLEL")) {
		c.prefer("--kv-unified")
	}

	// Each adapter is loaded with a scale of 0, so that it changes only the requests that ask for it.
	var scaled []string
	for i, a := range l.Adapters {
		if !path.IsAbs(a.Model) || !strings.EqualFold(path.Ext(a.Model), ".gguf") || strings.ContainsAny(a.Model, `,:"`) {
			c.problems.Add(fault.Path(Adapters).Index(i).Field("model"),
				`must be a .gguf file for llama.cpp, without ",", ":" or quotes in its path: its convert_lora_to_gguf.py makes one`)
		}
		scaled = append(scaled, a.Model+":0")
		c.serveAdapter(a.Name, strconv.Itoa(i))
	}
	if len(scaled) > 0 {
		c.flag("--lora-scaled", strings.Join(scaled, ","))
		// It would answer for the base model from what it cached of a prompt under an adapter.
		c.prefer("--no-cache-prompt")
	}
}

// llama.cpp knows an adapter by its place among those that it loaded.
func pickLlamaCppAdapter(route, adapter string) (Field, bool) {
	id, _ := strconv.Atoi(adapter)
	switch route {
	case "/v1/chat/completions", "/v1/completions", "/v1/responses", "/completion", "/infill":
		return Field{Name: "lora", Value: []map[string]int{{"id": id, "scale": 1}}}, true
	}
	return Field{}, readsNoWeights(route)
}
