package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"infergate/internal/engine"
	"infergate/internal/spec"
)

// Clients and stored revisions hold these.
func TestNamesAndIDsNeverChange(t *testing.T) {
	got := map[string]string{}
	for _, e := range engine.All() {
		got[e.Name] = e.ID.String()
		for _, key := range []string{e.Name, e.ID.String()} {
			found, _ := engine.Find(key)
			assert.Same(t, e, found)
		}
	}
	assert.Equal(t, map[string]string{
		"vllm":        "7c1f0a52-93d4-4b6e-8a01-5e2d7b9c3f11",
		"sglang":      "2b8e6d14-57a9-4c30-9f62-a1c4e8d07b22",
		"llama.cpp":   "d94a3e70-1c68-4f25-b7d3-06f9a2e5c833",
		"ollama":      "4d2c7b18-6a95-4f03-8e7c-d1b09f3a5e99",
		"tgi":         "58f2c9b6-e03d-47a1-8c54-3d7e1b6a9044",
		"nim":         "a6037fd8-4b92-4e1c-95b8-c2f04d1e7a55",
		"modular-max": "31bd85e2-7f06-4a9b-a3e7-94c8f5026d66",
		"custom":      "e5749c0a-28d1-4d83-b106-7fa3c96e4b77",
		"simulator":   "9f60b3c4-d5e7-4128-8e49-b05a1d7f2c88",
	}, got)
	_, found := engine.Find("")
	assert.False(t, found)
}

func TestEveryImageIsPinned(t *testing.T) {
	for _, e := range engine.All() {
		for _, image := range e.Images {
			assert.True(t, spec.ImageIsFixed(image.Reference), image.Reference)
		}
	}
	for _, moving := range []string{"a", "localhost:5000/a", "a:latest", "a:latest-cu129", "a:server-cuda"} {
		assert.False(t, spec.ImageIsFixed(moving), moving)
	}
}

func TestTheLastFlagCounts(t *testing.T) {
	r := spec.Runtime{TensorParallelSize: new(2)}
	assert.Equal(t, 2, engine.VLLM.Size(r, engine.TensorParallel))
	r.Flags = spec.Object{"tensor_parallel_size": 4}
	assert.Equal(t, 4, engine.VLLM.Size(r, engine.TensorParallel))
	r.ExtraArgs = []string{"--tensor-parallel-size=8", "-tp", "16"}
	assert.Equal(t, 16, engine.VLLM.Size(r, engine.TensorParallel))
}

func TestTGICallsAnAdapterFromTheHubByItsRepository(t *testing.T) {
	c, err := engine.TGI.Start(engine.Launch{
		Role: spec.RoleAggregate, Model: engine.Model{Location: "org/m", Hub: true},
		Adapters: []spec.Adapter{{Name: "sql", Model: "org/sql"}, {Name: "legal", Model: "/adapters/1"}},
	})
	assert.NoError(t, err)
	assert.Contains(t, c.Args, "org/sql,legal=/adapters/1")
	assert.Equal(t, map[string]string{"sql": "org/sql", "legal": "legal"}, c.Serving.Adapters)
}
