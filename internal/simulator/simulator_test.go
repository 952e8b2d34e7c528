package simulator

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func start(t *testing.T, settings Settings) string {
	settings.Model = "m"
	server := httptest.NewServer(New(settings))
	t.Cleanup(server.Close)
	return server.URL
}

// call posts a body, or gets if there is none.
func call(t *testing.T, url, body string) (int, string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("X-Request-Id", "r1")
	res, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	return res.StatusCode, string(text)
}

func TestRoutes(t *testing.T) {
	url := start(t, Settings{Label: "blue", Adapters: []string{"sql"}})
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/v1/chat/completions", `{"model":"m","messages":[{"content":"hi"}],"max_tokens":2}`, 200, `"content":"This answer "`},
		{"/v1/completions", `{"model":"sql","prompt":"hi"}`, 200, `"system_fingerprint":"blue"`},
		{"/v1/completions", `{"prompt":"hi","stream":true}`, 200, "\"text_completion\",\"system_fingerprint\":\"blue\"}\n\ndata: [DONE]\n\n"},
		{"/v1/completions", `{"prompt":"hi","stream":true,"stream_options":{"include_usage":true}}`, 200, `"completion_tokens":16`},
		{"/v1/responses", `{"input":"hi","stream":true}`, 200, "event: response.completed\n"},
		{"/v1/messages", `{"messages":[{"content":[{"text":"hi"}]}],"max_tokens":3}`, 200, `"output_tokens":3`},
		{"/v1/embeddings", `{"input":["a","b"]}`, 200, `"index":1`},
		{"/v1/rerank", `{"query":"cat","documents":["dog","cat"]}`, 200, `"results":[{"index":1,"relevance_score":1}`},
		{"/v1/models", "", 200, `"id":"sql"`},
		{"/metrics", "", 200, `vllm:num_requests_running{engine="0",model_name="m"} 0`},
		{"/v1/completions", `{"model":"other","prompt":"hi"}`, 404, "does not exist"},
		{"/v1/completions", `{"prompt":"hi","max_tokens":0}`, 400, "max_tokens"},
		{"/v1/completions", `{"prompt":"hi","stream_options":{}}`, 400, "stream_options"},
		{"/v1/completions", `{"prompt":"hi","bootstrap_room":1}`, 400, "no --role"},
	} {
		status, body := call(t, url+c.path, c.body)
		assert.Equal(t, c.status, status, c.body)
		assert.Contains(t, body, c.want)
	}
}

func TestHealthIsApartFromErrors(t *testing.T) {
	status, _ := call(t, start(t, Settings{LoadTime: time.Hour})+"/health", "")
	assert.Equal(t, 503, status)

	url := start(t, Settings{ErrorRate: 0.25})
	statuses := map[int]int{}
	for range 20 {
		status, _ := call(t, url+"/v1/completions", `{"prompt":"hi"}`)
		statuses[status]++
	}
	assert.Equal(t, map[int]int{200: 15, 500: 5}, statuses)
	status, _ = call(t, url+"/health", "")
	assert.Equal(t, 200, status)
}

func TestPrefixCacheEvictsEndsFirst(t *testing.T) {
	cache := newPrefixCache(4 * tokensPerBlock)
	a, b := strings.Repeat("a", 3*bytesPerBlock), strings.Repeat("b", 2*bytesPerBlock)
	assert.Zero(t, cache.read(a))
	assert.Equal(t, 3*tokensPerBlock, cache.read(a+"more"))
	assert.Zero(t, cache.read(b))
	assert.Equal(t, 2*tokensPerBlock, cache.read(a))
}

func TestVLLMHandshakeIsStrict(t *testing.T) {
	prefill := start(t, Settings{Role: RolePrefill}) + "/v1/completions"
	decode := start(t, Settings{Role: RoleDecode}) + "/v1/completions"
	offer := func() string {
		_, body := call(t, prefill, `{"prompt":"hi","max_tokens":1,"kv_transfer_params":{"do_remote_decode":true}}`)
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(body), &fields))
		return `"kv_transfer_params":` + string(fields["kv_transfer_params"])
	}
	once := offer()
	for _, c := range []struct {
		url, body string
		status    int
	}{
		{prefill, `{"prompt":"hi","max_tokens":1}`, 400},
		{prefill, `{"prompt":"hi","kv_transfer_params":{"do_remote_decode":true}}`, 400},
		{decode, `{"prompt":"hi"}`, 400},
		{decode, `{"prompt":"other",` + offer() + `}`, 400},
		{decode, `{"prompt":"hi",` + once + `}`, 200},
		{decode, `{"prompt":"hi",` + once + `}`, 500},
	} {
		status, body := call(t, c.url, c.body)
		assert.Equal(t, c.status, status, "%s: %s", c.body, body)
	}
}

func TestSGLangHandshakeIsStrict(t *testing.T) {
	prefill := start(t, Settings{Role: RolePrefill, Handshake: HandshakeSGLang})
	decode := start(t, Settings{Role: RoleDecode, Handshake: HandshakeSGLang})
	port := prefill[strings.LastIndex(prefill, ":")+1:]
	body := `{"prompt":%s,"bootstrap_host":"127.0.0.1","bootstrap_port":` + port + `,"bootstrap_room":%s}`
	for _, bad := range []string{`{"prompt":"hi"}`, fmt.Sprintf(body, `"hi"`, "9.2e18"), fmt.Sprintf(body, `["a","b"]`, "1")} {
		status, _ := call(t, decode+"/v1/completions", bad)
		assert.Equal(t, 400, status, bad)
	}

	good := fmt.Sprintf(body, `"hi"`, "9223372036854775807")
	statuses := make(chan int)
	for _, url := range []string{prefill, decode} {
		go func() {
			status, _ := call(t, url+"/v1/completions", good)
			statuses <- status
		}()
	}
	assert.Equal(t, []int{200, 200}, []int{<-statuses, <-statuses})
}

func TestCommandCutsStreamsWhenItStops(t *testing.T) {
	t.Setenv("SIMULATOR_LABEL", "green")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, log := io.Pipe()
	cmd := Command()
	cmd.SetArgs([]string{"--port", "0", "--token-delay", "1h"})
	cmd.SetOut(log)
	ended := make(chan error)
	go func() { ended <- cmd.ExecuteContext(ctx) }()
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	go func() { _, _ = io.Copy(io.Discard, output) }()

	url := strings.TrimSpace(line[strings.Index(line, "http://"):])
	res, err := http.Post(url+"/v1/completions", "application/json", strings.NewReader(`{"prompt":"hi","stream":true}`))
	require.NoError(t, err)
	defer res.Body.Close()
	assert.Equal(t, "green", res.Header.Get("X-Simulator-Label"))
	stop()
	_, err = io.ReadAll(res.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.NoError(t, <-ended)
}

func TestCommandNamesEveryBadSetting(t *testing.T) {
	t.Setenv("SIMULATOR_LOAD_TIME", "soon")
	cmd := Command()
	cmd.SetArgs([]string{"--error-rate", "2", "--role", "both"})
	cmd.SetErr(io.Discard)
	err := cmd.Execute()
	for _, want := range []string{"SIMULATOR_LOAD_TIME", "--error-rate is 2", "--role is both"} {
		assert.ErrorContains(t, err, want)
	}
}
