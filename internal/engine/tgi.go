package engine

import (
	"path"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// TGI is Hugging Face's Text Generation Inference.
var TGI = &Engine{
	ID:          uuid.MustParse("58f2c9b6-e03d-47a1-8c54-3d7e1b6a9044"),
	Name:        "tgi",
	Description: "Hugging Face's Text Generation Inference, which its makers only maintain.",
	Images: []Image{
		{"cuda", "ghcr.io/huggingface/text-generation-inference:3.3.5", spec.SlotCUDA},
		{"rocm", "ghcr.io/huggingface/text-generation-inference:3.3.5-rocm", spec.SlotROCm},
		{"gaudi", "ghcr.io/huggingface/text-generation-inference:3.3.5-gaudi", spec.SlotGaudi},
		{"intel", "ghcr.io/huggingface/text-generation-inference:3.3.5-intel-xpu", spec.SlotIntel},
	},
	Port:       3000,
	HealthPath: "/health",
	OpenAI:     true,
	Metrics: Metrics{Path: "/metrics", Series: map[string][]string{
		MetricRunning: {"tgi_batch_current_size"},
		MetricWaiting: {"tgi_queue_size"},
	}},
	Program:    []string{"text-generation-launcher"},
	Entrypoint: []string{"/tgi-entrypoint.sh"},
	Install:    "build it as github.com/huggingface/text-generation-inference describes",
	Requests: Requests{
		Routes:      []Route{{Path: "/generate", Generates: true}, {Path: "/generate_stream", Generates: true}, {Path: "/tokenize"}},
		PickAdapter: pickTGIAdapter,
	},
	KeyVariables: []string{"API_KEY"},
	NeedsModel:   true,
	NeedsGPU:     true,
	Features:     []Feature{ModelVersion, Adapters},
	flags: map[Option][]string{
		TensorParallel: {"--num-shard"},
		MaxModelLen:    {"--max-total-tokens"},
		GPUMemory:      {"--cuda-memory-fraction"},
		Quantization:   {"--quantize"},
		Dtype:          {"--dtype"},
	},
	launch: launchTGI,
	failures: []sign{
		newSign(`error: unexpected argument '([^']+)' found`, unknownFlag),
	},
}

// TGI's own routes have no model. They take the adapter among their parameters.
func pickTGIAdapter(route, adapter string) (Field, bool) {
	if route == "/generate" || route == "/generate_stream" {
		return Field{Within: "parameters", Name: "adapter_id", Value: adapter}, true
	}
	return Field{}, true
}

func launchTGI(c *Command, l Launch) {
	c.flag("--model-id", l.Model.Location)
	c.repository(l, "--revision")
	c.listen("--hostname", l)
	// Any other model in a request is taken for an adapter.
	c.Serving.Model = "tgi"

	if dtype := l.Runtime.Dtype; dtype != nil && *dtype != "float16" && *dtype != "bfloat16" {
		c.problems.Add(Dtype.Path(), `is %q, but tgi takes only "float16" or "bfloat16"`, *dtype)
	} else if dtype != nil && l.Runtime.Quantization != nil {
		c.problems.Add(Dtype.Path(), "is given beside quantization, but tgi takes only one of the two")
	}

	var adapters []string
	for i, a := range l.Adapters {
		if strings.ContainsAny(a.Model, ",=@") {
			c.problems.Add(fault.Path(Adapters).Index(i).Field("model"), `must not hold ",", "=" or "@", which tgi reads as separators`)
		}
		if path.IsAbs(a.Model) {
			adapters = append(adapters, a.Name+"="+a.Model)
			continue
		}
		// An adapter from the Hub goes by its repository.
		adapters = append(adapters, a.Model)
		c.serveAdapter(a.Name, a.Model)
	}
	if len(adapters) > 0 {
		c.flag("--lora-adapters", strings.Join(adapters, ","))
	}
}
