package engine

import (
	"strconv"
	"strings"

	"github.com/google/uuid"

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
	Metrics: Metrics{"/metrics", map[string][]string{
		MetricRunning: {"sglang:num_running_reqs", "sglang_num_running_reqs"},
		MetricWaiting: {"sglang:num_queue_reqs", "sglang_num_queue_reqs"},
		MetricKVCache: {"sglang:token_usage", "sglang_token_usage"},
	}},
	Handover:   Concurrent,
	Program:    []string{"python3", "-m", "sglang.launch_server"},
	Install:    "pip install sglang",
	NeedsModel: true,
	NeedsGPU:   true,
	Features:   []Feature{ModelVersion, Adapters, WeightReload, MultiNode},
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
	reserved: ":", // it separates an adapter's name
	launch:   launchSGLang,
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

	if len(l.Adapters) > 0 {
		c.prefer("--enable-lora")
		c.flag("--lora-paths", l.adapterPairs()...)
	}
	for _, a := range l.Adapters {
		c.Serving.Adapters[a.Name] = c.Serving.Model + ":" + a.Name
	}
	if isOn(l.Runtime.EnableWeightReload) {
		c.Serving.Reload = []Call{{"/update_weights_from_disk", word(map[string]string{"model_path": l.Model.Location})}}
	}
	if l.Role != spec.RoleAggregate {
		c.needsPods(l, "prefill")
		c.flag("--disaggregation-mode", strings.ToLower(string(l.Role)))
		c.Serving.BootstrapPort = sglangBootstrapPort
		if flag, ok := FindFlag(l.Runtime, "--disaggregation-bootstrap-port"); ok {
			port, err := strconv.ParseUint(flag.Value, 10, 16)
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
		c.prefer("--dist-init-addr", leaderRef+":20000")
		c.prefer("--nnodes", podsRef)
		c.prefer("--node-rank", rankRef)
	}
}
