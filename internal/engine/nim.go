package engine

import "github.com/google/uuid"

// NIM is NVIDIA's inference microservice. It is set up by variables.
var NIM = &Engine{
	ID:          uuid.MustParse("a6037fd8-4b92-4e1c-95b8-c2f04d1e7a55"),
	Name:        "nim",
	Description: "An NVIDIA NIM. Name its image, which usually brings the model, and set NGC_API_KEY from a secret.",
	Port:        8000,
	HealthPath:  "/v1/health/ready",
	OpenAI:      true,
	Metrics: Metrics{Path: "/v1/metrics", Series: map[string][]string{
		MetricRunning: {"vllm:num_requests_running", "num_requests_running"},
		MetricWaiting: {"vllm:num_requests_waiting", "num_requests_waiting"},
		MetricKVCache: {"vllm:kv_cache_usage_perc", "gpu_cache_usage_perc"},
	}},
	CacheVariable: "NIM_CACHE_PATH",
	NeedsGPU:      true,
	variables: map[Option]string{
		ServedName:       "NIM_SERVED_MODEL_NAME",
		TensorParallel:   "NIM_TENSOR_PARALLEL_SIZE",
		PipelineParallel: "NIM_PIPELINE_PARALLEL_SIZE",
		MaxModelLen:      "NIM_MAX_MODEL_LEN",
	},
	launch: launchNIM,
}

func launchNIM(c *Command, l Launch) {
	c.env("NIM_SERVER_PORT", PortRef)
	c.repository(l, "")
	switch m := l.Model; {
	case m.Hub:
		c.env("NIM_MODEL_PATH", "hf://"+m.Location)
	case m.Location != "":
		c.env("NIM_MODEL_PATH", Literal(m.Location))
	}

	// Arguments would replace the image's own command.
	c.takesNoFlags("is not passed to nim, which runs its image's own command: set NIM_PASSTHROUGH_ARGS or its other variables in environ")
}
