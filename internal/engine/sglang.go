package engine

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/rawjson"
	"infergate/internal/spec"
)

// SGLang is SGLang.
var SGLang = &Engine{
	ID:          uuid.MustParse("2b8e6d14-57a9-4c30-9f62-a1c4e8d07b22"),
	Name:        "sglang",
	Description: "SGLang, for models on GPUs.",
	Images: []Image{
		{"cuda", "lmsysorg/sglang:v0.5.18", spec.SlotCUDA},
		{"cuda12", "lmsysorg/sglang:v0.5.18-cu129", spec.SlotCUDA},
		{"rocm", "lmsysorg/sglang:v0.5.18-rocm700-mi30x", spec.SlotROCm},
		{"rocm-mi35x", "lmsysorg/sglang:v0.5.18-rocm700-mi35x", spec.SlotROCm},
	},
	Port:       30000,
	HealthPath: "/health",
	OpenAI:     true,
	Metrics: Metrics{Path: "/metrics", Series: map[string][]string{
		MetricRunning: {"sglang:num_running_reqs", "sglang_num_running_reqs"},
		MetricWaiting: {"sglang:num_queue_reqs", "sglang_num_queue_reqs"},
		MetricKVCache: {"sglang:token_usage", "sglang_token_usage"},
	}, Extra: map[string][]string{
		// With prefill and decode apart, requests also wait for their transfer.
		MetricWaiting: {
			"sglang:num_prefill_bootstrap_queue_reqs", "sglang:num_prefill_inflight_queue_reqs",
			"sglang:num_decode_prealloc_queue_reqs", "sglang:num_decode_transfer_queue_reqs",
		},
	}, Breakdown: "priority"},
	Requests: Requests{
		Routes: []Route{{Path: "/generate", Generates: true}},
		UsageFields: map[string]func(rawjson.Object) Usage{"meta_info": func(o rawjson.Object) Usage {
			return Usage{o.Int("prompt_tokens"), o.Int("cached_tokens"), o.Int("completion_tokens")}
		}},
		Reserved:     Reserved{Fields: []string{"bootstrap_host", "bootstrap_port", "bootstrap_room"}},
		Priority:     Reserved{Fields: []string{"priority"}, Headers: []string{"X-Override-Priority"}},
		Continuation: &Continuation{ChatFields: continueFinalMessage, CompletionTokens: 16, TokenizeField: "prompt"},
		Handshake:    &Handshake{Meet: sglangRooms},
		NoHandover:   []string{"/v1/responses", "/v1/messages"},
		PickAdapter:  pickSGLangAdapter,
	},
	Handover:   Concurrent,
	Program:    []string{"python3", "-m", "sglang.launch_server"},
	Install:    "pip install sglang",
	NeedsModel: true,
	NeedsGPU:   true,
	Features:   []Feature{ModelVersion, Adapters, WeightReload, MultiNode, Buckets},
	flags: map[Option][]string{
		ServedName:       {"--served-model-name"},
		TensorParallel:   {"--tp-size", "--tensor-parallel-size", "--tp"},
		PipelineParallel: {"--pp-size", "--pipeline-parallel-size", "--pp"},
		DataParallel:     {"--dp-size", "--data-parallel-size", "--dp"},
		MaxModelLen:      {"--context-length"},
		GPUMemory:        {"--mem-fraction-static"},
		Quantization:     {"--quantization"},
		Dtype:            {"--dtype"},
	},
	abbreviates: true,
	reserved:    ":", // it separates an adapter's name
	launch:      launchSGLang,
	stages: []sign{
		newSign(`server_args=`, startingUp),
		newSign(`Load weight begin`, loading),
		newSign(`Load weight end`, warmingUp),
	},
	failures: []sign{
		newSign(`No module named '?sglang'?(?:\)|\n|$)`, "SGLang is not installed for the python3 on the server's PATH: pip install sglang."),
		newSign(`No accelerator \(.*\) (?:or platform plugin )?is available`, "SGLang finds no GPU: add the slot cuda.device, or pass --device cpu."),
		newSign(`Not enough memory\. Please try to increase --mem-fraction-static`, outOfMemory),
		newSign(`User-specified context_length \((\d+)\) is greater than the derived context_length \((\d+)\)`, beyondModelContext),
	},
	refusals: []sign{
		newSign(`tokenizer\.chat_template is not set`, noChatTemplate),
	},
}

const sglangBootstrapPort = 8998

func launchSGLang(c *Command, l Launch) {
	c.flag("--model-path", l.Model.Location)
	c.repository(l, "--revision")
	c.listen("--host", l)
	c.prefer("--enable-metrics")
	c.prefer("--enable-cache-report") // for the cached tokens in usage
	// Otherwise each health check generates a token, and waits behind real requests.
	c.env("SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION", "false")

	c.readBucket(l)
	for _, a := range c.loadAdapters(l, "--lora-paths") {
		c.serveAdapter(a.Name, c.Serving.Model+":"+a.Name)
	}
	if isOn(l.Runtime.EnableWeightReload) {
		c.Serving.Reload = []Call{{"/update_weights_from_disk", word(map[string]string{"model_path": l.Model.Location})}}
	}
	if l.Role != spec.RoleAggregate {
		c.needsPods(l, "prefill")
		c.flag("--disaggregation-mode", strings.ToLower(string(l.Role)))
		c.Serving.BootstrapPort = sglangBootstrapPort
		if flag, ok := c.engine.FindFlag(l.Runtime, "--disaggregation-bootstrap-port"); ok {
			port, err := strconv.ParseUint(flag.Value(), 10, 16)
			if err != nil || port == 0 {
				c.problems.Add(flag.Path, "must be a port from 1 to 65535")
			}
			c.Serving.BootstrapPort = int(port)
		}
	}
	if l.Role == spec.RolePrefill {
		c.prefer("--disaggregation-bootstrap-port", strconv.Itoa(sglangBootstrapPort))
		c.port("bootstrap", int32(c.Serving.BootstrapPort))
	}
	if l.Pods > 1 {
		joinSGLang(c, l)
	}
}

// joinSGLang makes the pods of a replica one engine.
func joinSGLang(c *Command, l Launch) {
	c.prefer("--dist-init-addr", leaderRef+":20000")
	c.prefer("--nnodes", podsRef)
	c.prefer("--node-rank", rankRef)

	e, r := c.engine, l.Runtime
	if _, attention := e.FindFlag(r, "--enable-dp-attention"); e.Size(r, DataParallel) > 1 && !attention {
		c.problems.Add(DataParallel.Path(), "is %d, but sglang spreads data parallelism over pods only with --enable-dp-attention: "+
			"add that flag, or use more replicas instead", e.Size(r, DataParallel))
	}
}

// SGLang reads an adapter from the model only on OpenAI's older routes, and on Messages, which it turns into chat.
func pickSGLangAdapter(route, adapter string) (Field, bool) {
	switch route {
	case "/v1/chat/completions", "/v1/completions", "/v1/embeddings", "/v1/messages":
		return Field{}, true
	case "/generate":
		_, name, _ := strings.Cut(adapter, ":")
		return Field{Name: "lora_path", Value: name}, true
	}
	return Field{}, readsNoWeights(route)
}

// maxRooms bounds the rooms of one request, each of which adds to its body.
const maxRooms = 4096

// sglangRooms gives each sequence of a request a new room on the prefill replica, where decode finds its cache.
func sglangRooms(body rawjson.Object, host string, port int) ([]rawjson.Edit, error) {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	batch := batchSize(body)
	if batch > maxRooms {
		return nil, fmt.Errorf("has a batch of %d, but the limit is %d", batch, maxRooms)
	}
	each := func(name string, value func() any) rawjson.Edit {
		if batch == 0 {
			return body.Set("", name, value())
		}
		values := make([]any, batch)
		for i := range values {
			values[i] = value()
		}
		return body.Set("", name, values)
	}
	return []rawjson.Edit{
		each("bootstrap_host", func() any { return host }),
		each("bootstrap_port", func() any { return port }),
		each("bootstrap_room", func() any { return rand.Int64() }),
	}, nil
}
