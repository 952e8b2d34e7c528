package gateway

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/internal/engine"
	"infergate/internal/gateway/balance"
	"infergate/internal/spec"
)

func answering(status int, body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func TestAnAdapterIsUsedOrRefused(t *testing.T) {
	for _, c := range []struct {
		engine           *engine.Engine
		name, path, want string
	}{
		{engine.VLLM, "sql", "/v1/responses", `{"model":"sql","parameters":{"a":1}}`},
		{engine.SGLang, "served:sql", chatPath, `{"model":"served:sql","parameters":{"a":1}}`},
		{engine.SGLang, "served:sql", "/generate", `{"model":"served:sql","parameters":{"a":1},"lora_path":"sql"}`},
		{engine.SGLang, "served:sql", "/v1/responses", ""},
		{engine.TGI, "org/sql", "/generate", `{"model":"org/sql","parameters":{"a":1,"adapter_id":"org/sql"}}`},
		{engine.LlamaCpp, "1", chatPath, `{"model":"1","parameters":{"a":1},"lora":[{"id":1,"scale":1}]}`},
		{engine.LlamaCpp, "1", "/v1/messages", ""},
	} {
		t.Run(c.engine.Name+c.path, func(t *testing.T) {
			replica := &recorder{}
			r := newRig(t, replica)
			r.revision.Requests, r.revision.Adapters["sql"] = c.engine.Requests, c.name
			got := r.do(r.direct(c.path), `{"model":"m:sql","parameters":{"a":1}}`)
			if c.want == "" {
				assert.Equal(t, 400, got.status)
				assert.Contains(t, got.body, "adapter_unsupported")
				assert.Zero(t, replica.count())
				return
			}
			_, body := replica.last()
			assert.Equal(t, c.want, body)
		})
	}
}

func TestARouteThatCannotBeHandedOverIsRefusedUnsent(t *testing.T) {
	replica := &recorder{}
	r := newRig(t)
	r.revision.Handshake, r.revision.Requests = atOnce, engine.SGLang.Requests
	r.add(spec.RolePrefill, replica)
	r.add(spec.RoleDecode, replica)
	r.apply()
	for _, path := range []string{"/v1/responses", "/v1/messages"} {
		got := r.do(path, chatBody)
		assert.Equal(t, 400, got.status)
		assert.Contains(t, got.body, "with prefill and decode apart")
	}
	assert.Zero(t, replica.count())
}

func TestTheEnginesOwnRoutesAreOpenAndCounted(t *testing.T) {
	for path, answer := range map[string]string{
		"/generate":     `[{"text":"\"meta_info\":{\"prompt_tokens\":9}","meta_info":{"prompt_tokens":3}},{"meta_info":{"prompt_tokens":4}}]`,
		"/v2/embed":     `{"meta":{"billed_units":{"input_tokens":7}}}`,
		"/v1/reranking": `{"usage":{"prompt_tokens":7}}`,
		"/embedding":    `{"usage":{"prompt_tokens":7}}`,
	} {
		r := newRig(t, answering(200, answer))
		require.Equal(t, 200, r.do(r.direct(path), `{"model":"m"}`).status, path)
		assert.EqualValues(t, 7, r.totals(1).PromptTokens, path)
	}
}

func TestEveryPodThatServesGetsItsShare(t *testing.T) {
	pods := []*recorder{{}, {}, {}}
	r := newRig(t, pods[0])
	workers := newRig(t, pods[1], pods[2]).d.Replicas
	r.d.Replicas = []balance.Replica{r.d.Replicas[0]}
	r.d.Replicas[0].Workers = []string{workers[0].Address, workers[1].Address}
	r.apply()
	for range 30 {
		require.Equal(t, 200, r.do(chatPath, chatBody).status)
	}
	for _, pod := range pods {
		assert.Equal(t, 10, pod.count())
	}
}

func TestAUsualRefusalBeginsWithItsFix(t *testing.T) {
	const said = "As of transformers v4.44, default chat template is no longer allowed"
	got := newRig(t, answering(400, `{"error":{"message":"`+said+`","code":400}}`)).do(chatPath, chatBody)
	assert.Equal(t, 400, got.status)
	assert.Regexp(t, `^The model has no chat template: use /v1/completions.* The engine says: `+said+`$`, gjson.Get(got.body, "error.message").Str)

	for _, other := range []string{`{"error": {"message": "too long"}}`, "not JSON"} {
		assert.Equal(t, other, newRig(t, answering(400, other)).do(chatPath, chatBody).body)
	}
}
