package engine

import (
	"fmt"
	"strconv"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// VLLM is vLLM.
var VLLM = &Engine{
	ID:          uuid.MustParse("7c1f0a52-93d4-4b6e-8a01-5e2d7b9c3f11"),
	Name:        "vllm",
	Description: "vLLM, for most models on GPUs. The default for a model that is not GGUF.",
	Images: []Image{
		{"cuda", "vllm/vllm-openai:v0.24.0", spec.SlotCUDA},
		{"rocm", "vllm/vllm-openai-rocm:v0.24.0", spec.SlotROCm},
		{"ascend", "quay.io/ascend/vllm-ascend:v0.18.0", spec.SlotAscend},
		{"cpu", "vllm/vllm-openai-cpu:v0.24.0", ""},
	},
	Port:       8000,
	HealthPath: "/health",
	OpenAI:     true,
	Metrics:    Metrics{"/metrics", vllmSeries},
	Handover:   Sequential,
	Program:    []string{"vllm", "serve"},
	Install:    "pip install vllm",
	NeedsModel: true,
	NeedsGPU:   true,
	Features:   []Feature{ModelVersion, Adapters, WeightReload, KVEvents, MultiNode},
	flags:      vllmFlags,
	// Tensor parallelism needs the fast links within a node.
	spread: func(devices, pods int) (int, int) { return devices, pods },
	launch: launchVLLM,
}

var vllmFlags = map[Option][]string{
	ServedName:        {"--served-model-name"},
	TensorParallel:    {"--tensor-parallel-size", "-tp"},
	PipelineParallel:  {"--pipeline-parallel-size", "-pp"},
	DataParallel:      {"--data-parallel-size", "-dp"},
	DataParallelLocal: {"--data-parallel-size-local", "-dpl"},
	MaxModelLen:       {"--max-model-len"},
	GPUMemory:         {"--gpu-memory-utilization"},
	Quantization:      {"--quantization", "-q"},
	Dtype:             {"--dtype"},
}

var vllmSeries = map[string][]string{
	MetricRunning: {"vllm:num_requests_running"},
	MetricWaiting: {"vllm:num_requests_waiting"},
	MetricKVCache: {"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc"},
}

// The prefix cache holds what the old weights computed.
var vllmReload = []Call{{"/collective_rpc", `{"method":"reload_weights"}`}, {Path: "/reset_prefix_cache"}}

func launchVLLM(c *Command, l Launch) {
	c.literal(l.Model.Location)
	c.repository(l, "--revision")
	c.listen("--host", l)
	c.prefer("--enable-prompt-tokens-details") // for the cached tokens in usage
	// vLLM gives up after ten minutes by itself, but the deployment's start timeout is to decide.
	c.env("VLLM_ENGINE_READY_TIMEOUT_S", strconv.Itoa(spec.MaxTimeoutSeconds))

	if len(l.Adapters) > 0 {
		c.prefer("--enable-lora")
		c.flag("--lora-modules", l.adapterPairs()...)
		c.prefer("--max-loras", strconv.Itoa(min(len(l.Adapters), 8)))
	}
	if isOn(l.Runtime.EnableWeightReload) {
		c.env("VLLM_SERVER_DEV_MODE", "1")
		c.Serving.Reload = vllmReload
	}
	if isOn(l.Runtime.PublishKVEvents) {
		c.needsPods(l, "modelRuntimeConfig.publishKvEvents")
		c.prefer("--enable-prefix-caching")
		c.prefer("--prefix-caching-hash-algo", "sha256_cbor")
		c.prefer("--kv-events-config", `{"enable_kv_cache_events":true,"publisher":"zmq","endpoint":"tcp://*:5557","topic":"kv-events"}`)
		c.env("PYTHONHASHSEED", "0")
		c.env("VLLM_KV_EVENTS_USE_INT_BLOCK_HASHES", "1")
		c.port("zmq-pub", 5557)
	}
	if role, apart := map[spec.ReplicaRole]string{spec.RolePrefill: "kv_producer", spec.RoleDecode: "kv_consumer"}[l.Role]; apart {
		c.needsPods(l, "prefill")
		c.prefer("--kv-transfer-config", fmt.Sprintf(`{"kv_connector":"NixlConnector","kv_role":%q}`, role))
		c.env("VLLM_NIXL_SIDE_CHANNEL_HOST", c.podIP(l))
		c.port("nixl", 5600)
	}
	if l.Pods > 1 {
		joinVLLM(c, l)
	}
}

// joinVLLM makes the pods of a replica one engine, which only the leader serves.
func joinVLLM(c *Command, l Launch) {
	if l.Worker {
		c.prefer("--headless")
	}
	options := Engine{flags: vllmFlags}
	ranks := options.Size(l.Runtime, DataParallel)
	if ranks%l.Pods != 0 {
		c.prefer("--nnodes", podsRef)
		c.prefer("--node-rank", rankRef)
		c.prefer("--master-addr", leaderRef)
		return
	}

	// Each pod holds whole data-parallel ranks.
	local := ranks / l.Pods
	if !options.Gives(l.Runtime, DataParallelLocal) {
		c.flag("--data-parallel-size-local", strconv.Itoa(local))
	}
	if !l.Worker {
		c.prefer("--data-parallel-address", c.podIP(l)) // it binds to this, so a name will not do
		return
	}
	c.prefer("--data-parallel-address", leaderRef)
	if local == 1 {
		c.prefer("--data-parallel-start-rank", rankRef)
		return
	}
	// Kubernetes does no arithmetic. The arguments pass the shell as "$@", so it reads none of them.
	script := fmt.Sprintf(`exec "$@" --data-parallel-start-rank $((LWS_WORKER_INDEX * %d))`, local)
	c.Program = append([]string{"/bin/sh", "-c", Literal(script), "sh"}, c.Program...)
}
