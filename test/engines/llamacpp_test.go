package engines

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLlamaCppServesARealModelWithAnAdapter(t *testing.T) {
	mainTest(t)
	s := serve(t, "llama", "LLAMA_API_KEY=for-another-server")
	id := s.deploy("chat", `{model: %q, modelRuntimeConfig: {maxModelLen: 8192, inferenceRuntimeConfig: {parallel: 4}, loraAdapters: [{name: noise, model: %q}]}}`,
		chatGGUF(), fixture(t, "lora.gguf"))
	assert.Contains(t, s.logs(id), "id  3 | task -1 | new slot, n_ctx = 8192")

	assert.Contains(t, s.answer("chat"), "Paris")
	assert.NotContains(t, s.answer("chat:noise"), "Paris", "the adapter spoils the model")
	assert.Contains(t, s.answer("chat"), "Paris", "and only for the request that asks for it")
	response := s.post("/v1/responses", object{"model": "chat:noise", "input": question, "temperature": 0, "max_output_tokens": 16})
	assert.NotContains(t, response.Get("output").Raw, "Paris")
	assert.Equal(t, "adapter_unsupported", s.Fetch(http.MethodPost, "/v1/messages", chat("chat:noise")).Get("error.code").Str)
	s.record("llama.cpp", id, "chat")
}

func TestLlamaCppSeesImages(t *testing.T) {
	mainTest(t)
	s := serve(t, "llama")
	s.cli("deploy", "--", "llama-server", "-m", chatGGUF(), "--mmproj", fixture(t, "mmproj.gguf"), "--alias", "eyes")
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	content := []object{
		{"type": "image_url", "image_url": object{"url": "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())}},
		{"type": "text", "text": question},
	}
	plain := s.post(chatPath, chat("eyes"))
	seen := s.post(chatPath, chat("eyes", object{"messages": []object{{"role": "user", "content": content}}}))
	assert.GreaterOrEqual(t, seen.Get("usage.prompt_tokens").Int(), plain.Get("usage.prompt_tokens").Int()+16, "the projector makes 16 tokens of it")
}

func TestLlamaCppsOwnRoutesAreOpen(t *testing.T) {
	mainTest(t)
	s := serve(t, "llama")
	id := s.deploy("m", `{model: %q, modelRuntimeConfig: {extraArgs: [--reranking]}}`, chatGGUF())
	assert.EqualValues(t, 2, s.post("/v1/reranking", object{"model": "m", "query": "a", "documents": []string{"a", "b"}}).Get("results.#").Int())
	assert.True(t, s.post("/d/"+id+"/embedding", object{"content": "a"}).Get("0.embedding").IsArray())
}

func TestLlamaCppsUsualFailuresBeginWithTheirFix(t *testing.T) {
	mainTest(t)
	s := serve(t, "llama")
	s.fails("path", "There is no model at /no/such.gguf", `model: /no/such.gguf`)
	s.fails("flag", "The engine has no flag --bogus", `{model: %q, modelRuntimeConfig: {extraArgs: [--bogus]}}`, chatGGUF())
	s.fails("hub", "Hugging Face does not give out the model",
		`{model: org/gated-GGUF, modelRuntimeConfig: {environ: {entries: [{name: MODEL_ENDPOINT, value: "%s/"}]}}}`, refusingHub(t))
}

func TestLlamaCppSaysThatAContextIsTooLong(t *testing.T) {
	longTest(t)
	serve(t, "llama").fails("context", "The context is too long for the memory",
		`{model: %q, modelRuntimeConfig: {maxModelLen: 20000000, inferenceRuntimeConfig: {fit: "off"}}}`, chatGGUF())
}
