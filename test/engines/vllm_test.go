package engines

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// streams is a steady load of streamed chats, and the sum of the usage that they were told.
type streams struct {
	stop    context.CancelFunc
	callers sync.WaitGroup

	mu       sync.Mutex
	reported tokens
	// revisions and replicas count the streams that each finished.
	revisions, replicas map[string]int
	failures            []error
}

func (s site) startStreams(model string, callers int) *streams {
	ctx, stop := context.WithCancel(context.Background())
	l := &streams{stop: stop, revisions: map[string]int{}, replicas: map[string]int{}}
	request := chat(model, object{"stream": true, "stream_options": object{"include_usage": true}, "max_tokens": 24, "ignore_eos": true})
	for range callers {
		l.callers.Go(func() {
			for ctx.Err() == nil && l.ask(s.Client, request) {
				continue
			}
		})
	}
	s.t.Cleanup(l.finish)
	return l
}

func (l *streams) ask(c *harness.Client, request object) (ok bool) {
	var body []byte
	response, err := c.Send(context.Background(), http.MethodPost, chatPath, request)
	if err == nil {
		body, err = io.ReadAll(response.Body)
		response.Body.Close()
	}
	events := strings.Split(strings.TrimSpace(string(body)), "\n\n")
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || len(events) < 3 || events[len(events)-1] != "data: [DONE]" || bytes.Contains(body, []byte(`"error"`)) {
		l.failures = append(l.failures, fmt.Errorf("a stream was cut: %v: %s", err, body)) //nolint:errorlint // It may be nil.
		return false
	}
	usage := gjson.Get(strings.TrimPrefix(events[len(events)-2], "data: "), "usage")
	l.reported = tokens{l.reported.requests + 1, l.reported.prompt + usage.Get("prompt_tokens").Int(), l.reported.completion + usage.Get("completion_tokens").Int()}
	l.revisions[response.Header.Get("X-Infergate-Revision")]++
	l.replicas[response.Header.Get("X-Infergate-Replica")]++
	return true
}

// await waits until the counts show a stream from someone.
func (l *streams) await(t *testing.T, from string, counted func() bool) {
	harness.Eventually(t, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		require.Empty(t, l.failures)
		if !counted() {
			return fmt.Errorf("no stream has come from %s", from)
		}
		return nil
	})
}

func (l *streams) finish() {
	l.stop()
	l.callers.Wait()
}

// askWithClients asks through OpenAI's and Anthropic's own clients, in six requests.
func (s site) askWithClients(model string) {
	s.t.Helper()
	answers := gjson.Parse(python(s.t, "vllm", s.Key, "clients.py", s.URL, model, question)).Map()
	assert.Len(s.t, answers, 6)
	for way, answer := range answers {
		assert.Contains(s.t, answer.Str, "Paris", way)
	}
}

func TestVLLMFromItsNameToARollout(t *testing.T) {
	mainTest(t)
	s := serve(t, "vllm", "HF_HOME="+t.TempDir())

	_, progress := s.cli("deploy", smolLM)
	assert.Regexp(t, `(?s)is starting its engine.*(loading|downloading) the model`, progress)
	answer, _ := s.cli("chat", smolLM, "--temperature", "0", question)
	assert.Contains(t, answer, "The capital of France is Paris.")
	s.askWithClients(smolLM)

	city := object{"type": "object", "properties": object{"city": object{"enum": []string{"Paris", "Rome"}}}, "required": []string{"city"}, "additionalProperties": false}
	structured := s.post(chatPath, chat(smolLM, object{
		"max_tokens": 40, "response_format": object{"type": "json_schema", "json_schema": object{"name": "city", "schema": city}},
	}))
	assert.JSONEq(t, `{"city": "Paris"}`, structured.Get("choices.0.message.content").Str)
	tools := object{"max_tokens": 150, "tools": []object{{"type": "function", "function": object{"name": "visit", "parameters": city, "strict": true}}}}
	assert.Contains(t, s.Fetch(http.MethodPost, chatPath, chat(smolLM, tools)).Get("error.message").Str, "The deployment cannot call tools")
	s.record("vllm", smolLM, smolLM)

	before := s.usage(smolLM, 9)
	load := s.startStreams(smolLM, 2)
	load.await(t, "revision 1", func() bool { return load.revisions["1"] > 0 })
	s.Must(`mutation($id: ID!, $revision: CreateRevisionInput!) {
		addRevision(input: {deploymentId: $id, baseRevisionId: "1", revision: $revision, options: {autoActivate: true}}) { revision { id } } }`,
		object{"id": smolLM, "revision": parseYAML(t, `modelRuntimeConfig: {enableWeightReload: true, loraAdapters: [{name: noise, model: %q}],
  inferenceRuntimeConfig: {enable-auto-tool-choice: true, tool-call-parser: hermes}}`, fixture(t, "peft"))})
	require.Equal(t, "READY", s.AwaitStatus(smolLM, "READY").Get("status").Str)
	require.Equal(t, "SUCCEEDED", s.Deployment(smolLM, `rollout { phase }`).Get("rollout.phase").Str, s.logs(smolLM))
	load.await(t, "revision 2", func() bool { return load.revisions["2"] > 0 })
	load.finish()
	require.Empty(t, load.failures)
	after := s.usage(smolLM, before.requests+load.reported.requests)
	assert.Equal(t, load.reported, tokens{after.requests - before.requests, after.prompt - before.prompt, after.completion - before.completion})
	t.Logf("streams by revision: %v, with %+v", load.revisions, load.reported)

	tools["tool_choice"] = object{"type": "function", "function": object{"name": "visit"}}
	choice := s.post(chatPath, chat(smolLM, tools)).Get("choices.0")
	call := choice.Get("message.tool_calls.0.function")
	assert.Equal(t, "visit", call.Get("name").Str, choice.Raw)
	assert.Contains(t, []string{"Paris", "Rome"}, gjson.Get(call.Get("arguments").Str, "city").Str)
	assert.NotContains(t, s.answer(smolLM+":noise"), "Paris", "the adapter, of rank 64, spoils the model")

	const replicas = `replicas { nodes { id restartCount } }`
	same := s.Deployment(smolLM, replicas).Raw
	s.Act("reloadWeights", smolLM)
	s.AwaitStatus(smolLM, "READY")
	assert.Contains(t, s.answer(smolLM), "Paris")
	assert.Equal(t, same, s.Deployment(smolLM, replicas).Raw, "it reloads in place")
	assert.Contains(t, s.logs(smolLM), `"POST /collective_rpc HTTP/1.1" 200`)
}

func TestVLLMScalesOnItsOwnQueue(t *testing.T) {
	longTest(t)
	s := serve(t, "vllm")
	s.cli("deploy", "--", "vllm", "serve", smolLM, "--served-model-name", "chat", "--port", "8000", "--max-num-seqs", "1")
	s.Must(`mutation { createAutoScalingRule(input: {
		deploymentId: "chat", metricSource: INFERENCE_FRAMEWORK, metricName: "waiting", target: 1, maxReplicas: 2, timeWindow: 10}) { rule { id } } }`)
	load := s.startStreams("chat", 4)
	load.await(t, "two replicas", func() bool { return len(load.replicas) == 2 })
	load.finish()
	assert.Empty(t, load.failures)
	assert.Regexp(t, `from 1 to 2\. waiting is [1-3]`, s.Deployment("chat", `events { nodes { message } }`).Raw)
}

func TestVLLMEmbeds(t *testing.T) {
	longTest(t)
	s := serve(t, "vllm")
	id := s.deploy("m", `model: sentence-transformers/all-MiniLM-L6-v2`)
	answer := s.post("/v1/embeddings", object{"model": "m", "input": []string{"a small cat", "a kitten", "tax law"}})
	similarity := func(i, j int) (sum float64) {
		other := answer.Get(fmt.Sprintf("data.%d.embedding", j)).Array()
		for k, x := range answer.Get(fmt.Sprintf("data.%d.embedding", i)).Array() {
			sum += x.Num * other[k].Num
		}
		return sum
	}
	assert.Greater(t, similarity(0, 1), similarity(0, 2)+0.3)

	cohere := s.post("/d/"+id+"/v2/embed", object{"model": "m", "texts": []string{"a kitten"}})
	assert.Equal(t, answer.Get("usage.prompt_tokens").Int()+cohere.Get("meta.billed_units.input_tokens").Int(), s.usage(id, 2).prompt)
}

func TestVLLMReranks(t *testing.T) {
	longTest(t)
	s := serve(t, "vllm")
	s.deploy("m", `model: cross-encoder/ms-marco-MiniLM-L6-v2`)
	answer := s.post("/v1/rerank", object{"model": "m", "query": question, "documents": []string{"Cats sleep a lot.", "Paris is the capital of France."}})
	assert.EqualValues(t, 1, answer.Get("results.0.index").Int())
	assert.Equal(t, answer.Get("usage.total_tokens").Int(), s.usage("m", 1).prompt)
}

func TestVLLMTranscribes(t *testing.T) {
	longTest(t)
	s := serve(t, "vllm")
	s.deploy("m", `{model: openai/whisper-tiny, modelRuntimeConfig: {servedModelName: other}}`)
	speech, err := os.ReadFile("testdata/hello.wav") // espeak-ng -s 130 -w hello.wav "Hello world"
	require.NoError(t, err)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	require.NoError(t, form.WriteField("model", "m"))
	require.NoError(t, form.WriteField("language", "en"))
	file, err := form.CreateFormFile("file", "hello.wav")
	require.NoError(t, err)
	_, _ = file.Write(speech)
	require.NoError(t, form.Close())
	reply := s.Fetch(http.MethodPost, "/v1/audio/transcriptions", body.Bytes(), "Content-Type", form.FormDataContentType())
	assert.Contains(t, strings.ToLower(reply.Get("text").Str), "hello", reply.Body)
}

// A local group refuses prefill for vLLM, whose replicas would want one port for NIXL. With a command of its
// own, each role can be given another.
func TestVLLMHandsOverFromPrefillToDecode(t *testing.T) {
	longTest(t)
	// NIXL crashes if it is imported after conda-forge's PyTorch.
	first := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(first, "sitecustomize.py"), []byte("import nixl_cu12._bindings\n"), 0o644))
	s := serve(t, "vllm", "PYTHONPATH="+first, "UCX_NET_DEVICES=lo", "VLLM_CPU_KVCACHE_SPACE=1", "VLLM_CPU_OMP_THREADS_BIND=nobind", "OMP_WAIT_POLICY=PASSIVE")
	role := func(name string) string {
		return fmt.Sprintf(`{runtimeVariantId: vllm, environ: {entries: [{name: VLLM_NIXL_SIDE_CHANNEL_PORT, value: "%d"}]},
  inferenceRuntimeConfig: {kv-transfer-config: {kv_connector: NixlConnector, kv_role: %s, kv_buffer_device: cpu}}}`, freePort(t), name)
	}
	id := s.deploy("chat", `{modelRuntimeConfig: %s, prefill: {modelRuntimeConfig: %s}, modelDefinition: {models: [{service: {startCommand:
  [vllm, serve, %s, --host, 127.0.0.1, --port, "{port}", --served-model-name, chat, --enforce-eager]}}]}}`, role("kv_consumer"), role("kv_producer"), smolLM)

	long := []object{{"role": "user", "content": strings.Repeat("Geography is the study of places. ", 40) + question}}
	assert.Contains(t, s.post(chatPath, chat("chat", object{"messages": long})).Get("choices.0.message.content").Str, "Paris")
	var transferred float64
	for _, address := range s.addresses(id) {
		transferred += metric(s.Fetch(http.MethodGet, address+"/metrics", nil).Body, "vllm:external_prefix_cache_hits_total")
	}
	assert.Greater(t, transferred, 200.0, "decode got the prompt's cache from prefill")

	both := s.post("/v1/completions", object{
		"model": "chat", "prompt": []string{"The capital of France is", "The capital of Japan is"}, "temperature": 0, "max_tokens": 12,
	})
	assert.Regexp(t, `(?s)Paris.*Tokyo`, both.Get("choices.#.text").Raw)
	forged := chat("chat", object{"n": 2, "temperature": 1, "vllm_xargs": object{"kv_transfer_params": 1}})
	assert.EqualValues(t, 2, s.post(chatPath, forged).Get("choices.#").Int())
	assert.Contains(t, s.answer("chat"), "Paris", "the engines live")
}
