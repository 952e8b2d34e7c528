package engines

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

// sglangOnCPU are the flags without which SGLang looks for a GPU, or takes all the memory.
const sglangOnCPU = `runtimeVariantId: sglang, inferenceRuntimeConfig: {
  device: cpu, max-total-tokens: 8192, disable-cuda-graph: true, disable-overlap-schedule: true, enable-priority-scheduling: true, default-priority-value: 0}`

func TestSGLangOnTheCPU(t *testing.T) {
	longTest(t)
	s := serve(t, "sglang")
	id := s.deploy("chat", `{model: %s, modelRuntimeConfig: {enableWeightReload: true, %s}}`, smolLM, sglangOnCPU)

	batch := s.post("/d/"+id+"/generate", object{"text": []string{"One, two,", "A"}, "sampling_params": object{"max_new_tokens": 3, "ignore_eos": true}})
	prompts := batch.Get("0.meta_info.prompt_tokens").Int() + batch.Get("1.meta_info.prompt_tokens").Int()
	assert.Equal(t, tokens{1, prompts, 6}, s.usage(id, 1))
	s.askWithClients("chat")
	s.record("sglang", id, "chat")

	s.Act("reloadWeights", id)
	s.AwaitStatus(id, "READY")
	assert.Contains(t, s.answer("chat"), "Paris")
	assert.Contains(t, s.logs(id), `"POST /update_weights_from_disk HTTP/1.1" 200`)

	s.fails("gpu", "SGLang finds no GPU", `{model: %s, modelRuntimeConfig: {runtimeVariantId: sglang}}`, smolLM)
}

func TestMAXOnTheCPU(t *testing.T) {
	longTest(t)
	s := serve(t, "max")
	id := s.deploy("chat", `{model: %s, modelVersion: main, modelRuntimeConfig: {runtimeVariantId: max, gpuMemoryUtilization: 0.2}}`, smolLM)
	assert.Contains(t, s.answer("chat"), "Paris")
	s.record("modular-max", id, "chat")

	s.Scale(id, 2)
	s.AwaitField(id, `replicaState { running }`, "replicaState.running", "2")
	for _, address := range s.addresses(id) {
		assert.Equal(t, http.StatusOK, s.As("").Fetch(http.MethodPost, address+chatPath, chat("chat")).Status)
	}
	assert.NotContains(t, s.logs(id), "address already in use")
	s.fails("flag", "The engine has no flag --bogus", `{model: %s, modelRuntimeConfig: {runtimeVariantId: max, extraArgs: [--bogus]}}`, smolLM)
}
