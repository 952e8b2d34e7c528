package engine

import (
	"strings"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Simulator is Infergate's own stand-in for an engine. A resource group can set its image.
var Simulator = &Engine{
	ID:          uuid.MustParse("9f60b3c4-d5e7-4128-8e49-b05a1d7f2c88"),
	Name:        "simulator",
	Description: "A simulator that runs no model and answers with made-up text, for demos, tests and benchmarks.",
	Images:      []Image{{"cpu", "infergate:0.1.0", ""}},
	Port:        8000,
	HealthPath:  "/health",
	OpenAI:      true,
	Metrics:     vllmMetrics,
	Handover:    Sequential,
	Requests: Requests{
		Routes:       []Route{{Path: "/v1/simulator", Get: true}},
		Continuation: &Continuation{ChatFields: continueFinalMessage, ChatTokens: 16, CompletionTokens: 16, TokenizeField: "prompt"},
	},
	Program:    []string{"infergate"},
	Entrypoint: []string{"/infergate"},
	Features:   []Feature{ModelVersion, Adapters, WeightReload, MultiNode},
	flags:      map[Option][]string{ServedName: {"--served-model-name"}},
	launch:     launchSimulator,
}

func launchSimulator(c *Command, l Launch) {
	c.literal("simulate")
	c.listen("--host", l)
	for _, a := range l.Adapters {
		c.flag("--lora", a.Name)
	}
	if l.Worker && !WorkersServe(CallerFlags(l.Runtime)) {
		c.prefer("--headless")
	}
	if isOn(l.Runtime.EnableWeightReload) {
		c.Serving.Reload = vllmReload
	}
	if l.Role != spec.RoleAggregate {
		c.flag("--role", strings.ToLower(string(l.Role)))
		if flag, ok := c.engine.FindFlag(l.Runtime, "--handshake"); ok && Handover(flag.Value()) == Concurrent {
			c.Serving.Handover = Concurrent
		}
	}
}
