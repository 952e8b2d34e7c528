package engine

import (
	"bytes"
	"cmp"
	_ "embed" // for the script that reads adapters' ranks
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/rawjson"
	"infergate/internal/spec"
)

// VLLM is vLLM.
var VLLM = &Engine{
	ID:          uuid.MustParse("7c1f0a52-93d4-4b6e-8a01-5e2d7b9c3f11"),
	Name:        "vllm",
	Description: "vLLM, for most models on GPUs. The default for a model that is not GGUF.",
	Images: []Image{
		{"cuda", "vllm/vllm-openai:v0.32.0", spec.SlotCUDA},
		{"rocm", "vllm/vllm-openai-rocm:v0.32.0", spec.SlotROCm},
		{"ascend", "quay.io/ascend/vllm-ascend:v0.18.0", spec.SlotAscend},
		{"cpu", "vllm/vllm-openai-cpu:v0.32.0", ""},
	},
	formerImages: []Image{
		{"cuda", "vllm/vllm-openai:v0.24.0", spec.SlotCUDA},
		{"rocm", "vllm/vllm-openai-rocm:v0.24.0", spec.SlotROCm},
		{"cpu", "vllm/vllm-openai-cpu:v0.24.0", ""},
	},
	Port:         8000,
	HealthPath:   "/health",
	OpenAI:       true,
	Metrics:      vllmMetrics,
	Handover:     Sequential,
	Requests:     vllmRequests,
	Program:      []string{"vllm", "serve"},
	Install:      "pip install vllm",
	KeyVariables: []string{"VLLM_API_KEY"},
	NeedsModel:   true,
	NeedsGPU:     true,
	Features:     []Feature{ModelVersion, Adapters, WeightReload, KVEvents, MultiNode, Buckets},
	flags: map[Option][]string{
		ServedName:        {"--served-model-name"},
		TensorParallel:    {"--tensor-parallel-size", "-tp"},
		PipelineParallel:  {"--pipeline-parallel-size", "-pp"},
		DataParallel:      {"--data-parallel-size", "-dp"},
		DataParallelLocal: {"--data-parallel-size-local", "-dpl"},
		MaxModelLen:       {"--max-model-len"},
		GPUMemory:         {"--gpu-memory-utilization", "--device-memory-utilization"},
		Quantization:      {"--quantization", "-q"},
		Dtype:             {"--dtype"},
	},
	otherFlags: map[string][]string{
		"--nnodes": {"-n"}, "--node-rank": {"-r"}, "--compilation-config": {"-cc"},
		"--data-parallel-address": {"-dpa"}, "--data-parallel-start-rank": {"-dpr"},
	},
	abbreviates: true,
	wholeFlags:  []string{"--device"},
	// Tensor parallelism needs the fast links within a node, but NIXL hands over no pipeline's cache.
	pipelines: func(e *Engine, r spec.Revision) bool {
		_, ownConnector := e.FindFlag(r.Runtime, "--kv-transfer-config")
		return r.Prefill == nil || ownConnector
	},
	launch: launchVLLM,
	stages: []sign{
		newSign(`non-default args:`, startingUp),
		newSign(`Starting to load model`, "is fetching and loading the model"),
		newSign(`Time spent downloading weights`, loading),
		newSign(`Loading \w+ (?:checkpoint shards|using Runai Model Streamer):\s+(\d+)%`, loading+" ($1%)"),
		newSign(`Loading weights took|Model loading took|KV cache size`, warmingUp),
	},
	failures: []sign{
		newSign(`Failed to infer device type`,
			"This build of vLLM finds no GPU: add the slot cuda.device, or use its build for the CPU, which on Kubernetes is image.variant cpu."),
		newSign(`is larger than the available KV cache memory.*?estimated maximum model length is (\d+)`,
			"The context is too long for the memory: set maxModelLen to $1 or less, or give the replica more memory."),
		newSign(`is larger than the available KV cache memory`, contextTooLong),
		newSign(`User-specified max_model_len \((\d+)\) is greater than the derived max_model_len \(\w+=(\d+)`, beyondModelContext),
		newSign(`is less than desired [CG]PU memory utilization|is less than requested memory for kv`,
			"Too little memory is free for what vLLM reserves: stop what else uses it, or lower gpuMemoryUtilization."),
		newSign(`No available memory for the cache blocks|Cannot auto-fit max_model_len`, outOfMemory),
		newSign(`LoRA rank (\d+) is greater than max_lora_rank`, "An adapter has rank $1, which is above vLLM's limit: pass --max-lora-rank $1 or more."),
		newSign(`Please install vllm\[(\w+)\]`, "vLLM lacks a part that this model needs: pip install 'vllm[$1]'."),
	},
	refusals: []sign{
		newSign(`default chat template is no longer allowed`, noChatTemplate),
		newSign(`tool.choice.* requires .*--tool-call-parser`,
			"The deployment cannot call tools: give it the flags --enable-auto-tool-choice and --tool-call-parser, with the parser for its model."),
	},
}

var vllmMetrics = Metrics{Path: "/metrics", Series: map[string][]string{
	MetricRunning: {"vllm:num_requests_running"},
	MetricWaiting: {"vllm:num_requests_waiting"},
	MetricKVCache: {"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc"},
}}

//go:embed vllm_lora_rank.py
var vllmLoRARank string

// The prefix cache holds what the old weights computed.
var vllmReload = []Call{{"/collective_rpc", `{"method":"reload_weights"}`}, {Path: "/reset_prefix_cache"}}

func launchVLLM(c *Command, l Launch) {
	c.literal(l.Model.Location)
	c.repository(l, "--revision")
	c.listen("--host", l)
	c.prefer("--enable-prompt-tokens-details") // for the cached tokens in usage
	// vLLM gives up after ten minutes by itself, but the deployment's start timeout is to decide.
	c.env("VLLM_ENGINE_READY_TIMEOUT_S", strconv.Itoa(spec.MaxTimeoutSeconds))

	if l.Devices == 0 && !l.OwnCommand {
		fitVLLMToCPU(c, l)
	}
	c.readBucket(l)
	if adapters := c.loadAdapters(l, "--lora-modules"); len(adapters) > 0 {
		if !c.callerDecides("--max-cpu-loras") { // which must not be lower
			c.prefer("--max-loras", strconv.Itoa(min(len(adapters), 8)))
		}
		fitVLLMToRank(c, adapters)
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
		if stages := c.engine.Size(l.Runtime, PipelineParallel); stages > 1 && !c.callerDecides("--kv-transfer-config") {
			c.problems.Add(PipelineParallel.Path(), "is %d, but NIXL cannot hand a pipeline's cache from prefill to decode: "+
				"use tensorParallelSize instead, or give a kv-transfer-config of your own", stages)
		}
		c.prefer("--kv-transfer-config", fmt.Sprintf(`{"kv_connector":"NixlConnector","kv_role":%q}`, role))
		c.env("VLLM_NIXL_SIDE_CHANNEL_HOST", c.podIP(l))
		if !l.sets("VLLM_NIXL_SIDE_CHANNEL_PORT") {
			c.port("nixl", 5600)
		}
	}
	if l.Pods > 1 {
		joinVLLM(c, l)
	}
}

// fitVLLMToCPU lets replicas run side by side on a CPU, where each would reserve nearly all the memory and
// bind its threads to the same cores. A build for GPUs ignores the variables, but would be slowed by the flags.
func fitVLLMToCPU(c *Command, l Launch) {
	if !c.engine.Gives(l.Runtime, GPUMemory) && !c.callerDecides("--kv-cache-memory-bytes") {
		const gib = 1 << 30
		cache := cmp.Or(l.Memory/4, l.Host.Memory/8, 2*gib)
		c.preferEnv(l, "VLLM_CPU_KVCACHE_SPACE", strconv.FormatInt(max(1, cache/gib), 10))
	}
	// Parallel ranks are meant to be bound, each to a NUMA node.
	sharesCores := c.engine.Devices(l.Runtime) == 1 && !l.sets("VLLM_CPU_OMP_THREADS_BIND")
	if sharesCores {
		c.env("VLLM_CPU_OMP_THREADS_BIND", "nobind")
	}
	if !l.CPU {
		return
	}
	if sharesCores {
		c.preferEnv(l, "OMP_WAIT_POLICY", "PASSIVE") // threads that spin take the cores of the next replica
	}
	if sharesCores && l.Cores > 0 {
		c.preferEnv(l, "OMP_NUM_THREADS", strconv.FormatInt(l.Cores, 10))
	}
	if !c.callerDecides("--compilation-config", "--optimization-level") {
		c.prefer("--enforce-eager") // compiling takes a C++ compiler, and minutes
	}
	if l.Runtime.MaxModelLen == nil {
		c.prefer("--max-model-len", "auto") // as much of the model's context as the cache holds
	}
}

// fitVLLMToRank has the replica read its adapters' ranks as it starts, as only there can all of them be read.
func fitVLLMToRank(c *Command, adapters []spec.Adapter) {
	if c.callerDecides("--max-lora-rank") {
		return
	}
	places := make([]string, len(adapters))
	for i, a := range adapters {
		places[i] = a.Model
	}
	c.Program = append([]string{"python3", "-c", Literal(vllmLoRARank), Literal(word(places))}, c.Program...)
}

// WorkersServe reports whether vLLM's flags make every pod of a replica take requests, each for its own
// data-parallel ranks.
func WorkersServe(flags []Flag) bool {
	headless := slices.ContainsFunc(flags, func(f Flag) bool { return f.Name == "--headless" })
	return !headless && slices.ContainsFunc(flags, func(f Flag) bool {
		name := strings.ReplaceAll(f.Name, "_", "-")
		return name == "-dph" || name == "-dpe" || strings.HasPrefix(name, "--data-parallel-h") || strings.HasPrefix(name, "--data-parallel-e")
	})
}

// joinVLLM makes the pods of a replica one engine.
func joinVLLM(c *Command, l Launch) {
	allServe := WorkersServe(CallerFlags(l.Runtime))
	if l.Worker && !allServe {
		c.prefer("--headless")
	}
	ranks := c.engine.Size(l.Runtime, DataParallel)
	if ranks%l.Pods != 0 {
		if allServe {
			c.problems.Add(DataParallel.Path(), "is %d, but must be a multiple of the %d pods if each is to take requests", ranks, l.Pods)
		}
		c.prefer("--nnodes", podsRef)
		c.prefer("--node-rank", rankRef)
		c.prefer("--master-addr", leaderRef)
		return
	}

	// Each pod holds whole data-parallel ranks.
	local := ranks / l.Pods
	if !c.engine.Gives(l.Runtime, DataParallelLocal) {
		c.flag("--data-parallel-size-local", strconv.Itoa(local))
	}
	_, external := c.engine.FindFlag(l.Runtime, "--data-parallel-external-lb", "-dpe")
	if l.Worker {
		c.prefer("--data-parallel-address", leaderRef)
	} else {
		c.prefer("--data-parallel-address", c.podIP(l)) // it binds to this, so a name will not do
	}
	switch {
	case external && local != 1:
		c.problems.Add(DataParallel.Path(), "is %d, but with --data-parallel-external-lb each of the %d pods has one rank: "+
			"use --data-parallel-hybrid-lb instead", ranks, l.Pods)
	case external:
		c.prefer("--data-parallel-rank", rankRef)
	case !l.Worker && !allServe:
	case local == 1 || !l.Worker:
		c.prefer("--data-parallel-start-rank", rankRef)
	default:
		// Kubernetes does no arithmetic.
		c.wrap(fmt.Sprintf(`exec "$@" --data-parallel-start-rank $((LWS_WORKER_INDEX * %d))`, local))
	}
}

// vllmTransfer is the field in which a prefill replica tells where its cache is, and a decode replica is told.
const vllmTransfer = "kv_transfer_params"

var vllmRequests = Requests{
	Routes: []Route{
		{Path: "/rerank"}, {Path: "/v2/rerank"}, {Path: "/v2/embed"}, {Path: "/score"}, {Path: "/v1/score"},
		{Path: "/classify"}, {Path: "/v1/classify"}, {Path: "/pooling"}, {Path: "/tokenize"}, {Path: "/detokenize"},
		{Path: "/version", Get: true},
	},
	UsageFields: map[string]func(rawjson.Object) Usage{"meta": func(o rawjson.Object) Usage { // of /v2/embed
		return Usage{Prompt: o.Object("billed_units").Int("input_tokens")}
	}},
	Reserved: Reserved{
		Fields: []string{vllmTransfer, "ec_transfer_params"}, Within: []string{"vllm_xargs"},
		// The sidecar that llm-d puts beside vLLM reads these.
		Headers: []string{"X-Prefiller-Host-Port", "X-Prefiller-Url", "X-Llm-D-Prefiller-Host-Port", "X-Data-Parallel-Host-Port", "X-Encoder-Hosts-Ports"},
	},
	Priority:     Reserved{Fields: []string{"priority"}, Headers: []string{"X-Vllm-Priority"}},
	DeadWords:    "EngineCore encountered an issue",
	Continuation: &Continuation{ChatFields: continueFinalMessage, CompletionTokens: 16, TokenizeField: "prompt"},
	Handshake:    &Handshake{Skips: hasSeveralSequences, Prefill: vllmPrefill, Decode: vllmDecode},
}

// hasSeveralSequences is true of several prompts or choices. vLLM hands over the cache of only one.
func hasSeveralSequences(body rawjson.Object) bool {
	// It takes "2" and 2.0 for a number too, so only what is surely one counts as one.
	n := string(body.Raw("n"))
	return n != "" && n != "1" && n != "null" || batchSize(body) > 1 ||
		body.True("use_beam_search") || bytes.HasPrefix(body.Raw("prompt_embeds"), []byte("["))
}

// vllmPrefill asks for one token, and for the cache to be kept.
func vllmPrefill(route string, body rawjson.Object) []rawjson.Edit {
	limit := "max_tokens"
	if route == "/v1/responses" {
		limit = "max_output_tokens"
	}
	edits := []rawjson.Edit{
		rawjson.Put("stream", "false"), rawjson.Remove("stream_options"),
		rawjson.Put(limit, "1"), rawjson.Remove("min_tokens"), rawjson.Remove("min_completion_tokens"),
		rawjson.Put(vllmTransfer, `{"do_remote_decode":true,"do_remote_prefill":false,`+
			`"remote_engine_id":null,"remote_block_ids":null,"remote_host":null,"remote_port":null}`),
	}
	if body.Raw("max_completion_tokens") != nil {
		edits = append(edits, rawjson.Put("max_completion_tokens", "1"))
	}
	return edits
}

func vllmDecode(prefilled rawjson.Object) []rawjson.Edit {
	if !prefilled.Object(vllmTransfer).Valid() {
		return nil
	}
	return []rawjson.Edit{{Name: vllmTransfer, Value: prefilled.Raw(vllmTransfer)}}
}
