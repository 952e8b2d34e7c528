package gateway

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/gateway/dialect"
	"infergate/internal/simulator"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

func TestLargeBodiesPassUnchanged(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":3,"completion_tokens":4}}`
	text := strings.Repeat(`é\n<`+" x ", 1<<20)
	event := `data: {"choices":[{"text":"` + text[:2<<20] + `"}]}` + "\n\n"
	plain := `{"data":"` + text + text[:4<<20] + `",` + usage
	engine := &recorder{next: func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == chatPath {
			sendEvent(w, event+`data: {"choices":[],`+usage+"\n\ndata: [DONE]\n\n")
		} else {
			_, _ = io.WriteString(w, plain)
		}
	}}
	r := newRig(t, engine)

	request := `{ "input" : "` + text + `", "n": 1.0, "model" : "m" }`
	assert.True(t, r.do("/v1/embeddings", request).body == plain)
	_, got := engine.last()
	assert.True(t, got == strings.Replace(request, `"m"`, `"served"`, 1))
	assert.True(t, r.do(chatPath, streamBody).body == event+"data: [DONE]\n\n")
	assert.EqualValues(t, 8, r.totals(2).CompletionTokens)
}

func TestEveryDialectIsRoutedAndMetered(t *testing.T) {
	r := newRig(t, simulate(simulator.Settings{}))
	words := strings.Repeat("word", 32)
	var requests, completion int64
	for path, field := range map[string]string{chatPath: "messages", "/v1/completions": "prompt", "/v1/responses": "input", "/v1/messages": "messages"} {
		for _, stream := range []string{"false", "true"} {
			got := r.do(path, `{"model":"m","stream":`+stream+`,"`+field+`":"`+words+`"}`)
			require.Equal(t, 200, got.status, got.body)
			if stream == "true" && dialect.FindRoute(http.MethodPost, path).Dialect == dialect.Chat {
				assert.NotContains(t, got.body, "usage")
			}
			requests, completion = requests+1, completion+16
		}
	}
	assert.Equal(t, 200, r.do("/v1/embeddings", `{"model":"m","input":"`+words+`"}`).status)
	sum := r.totals(requests + 1)
	assert.Equal(t, []int64{9 * 32, 7 * 32, completion, 9}, []int64{sum.PromptTokens, sum.CachedTokens, sum.CompletionTokens, sum.FirstToken.Count()})
	assert.Contains(t, r.do(chatPath, `{"stream_options":{"include_usage":true},`+streamBody[1:]).body, `"completion_tokens":16`)
	assert.Equal(t, 200, r.do("/v1/rerank", `{"model":"m","query":"a","documents":["a"]}`).status)

	var form bytes.Buffer
	w := multipart.NewWriter(&form)
	file, _ := w.CreateFormFile("file", "a.wav")
	_, _ = file.Write(make([]byte, 100_000))
	_, _ = w.WriteField("model", "m"), w.Close()
	assert.Contains(t, r.do("/v1/audio/transcriptions", form.String(), "Content-Type", w.FormDataContentType()).body, "got 100000 bytes")

	problems, err := testutil.CollectAndLint(r)
	require.NoError(t, err)
	assert.Empty(t, problems)
	assert.Equal(t, 4, testutil.CollectAndCount(r, "infergate_requests_total"))
}

func TestEachEventArrivesAsItIsSent(t *testing.T) {
	read := make(chan struct{})
	engine := &recorder{next: func(w http.ResponseWriter, _ *http.Request) {
		for range 3 {
			sendEvent(w, "data: {}\n\n")
			<-read
		}
	}}
	r := newRig(t, engine)
	const trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	res := r.open(t.Context(), chatPath, streamBody, "Accept-Encoding", "gzip", "Traceparent", trace, headerRequestID, "mine")
	assert.Equal(t, []string{"no", "mine"}, []string{res.Header.Get("X-Accel-Buffering"), res.Header.Get(headerRequestID)})
	for range 3 {
		_, err := io.ReadFull(res.Body, make([]byte, len("data: {}\n\n")))
		require.NoError(t, err)
		read <- struct{}{}
	}
	req, _ := engine.last()
	assert.Equal(t, []string{"", trace, "mine"}, []string{req.Header.Get("Accept-Encoding"), req.Header.Get("Traceparent"), req.Header.Get(headerRequestID)})
}

func TestOnlyWhatReachedNoEngineIsRetried(t *testing.T) {
	engine := &recorder{}
	r := newRig(t, nil, nil, engine)
	r.revision.Known = false
	upload := strings.Repeat("x", 2*smallBody)
	assert.Equal(t, 200, r.do(r.direct("/upload"), upload).status)
	_, got := engine.last()
	assert.Len(t, got, len(upload))
	assert.Equal(t, 200, r.do(chatPath, chatBody).status)
	assert.Zero(t, r.totals(2).Failures)

	assert.Contains(t, newRig(t, nil, nil).do(chatPath, chatBody).body, "replicas_unreachable")

	crashing := &recorder{next: func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Idempotency-Key") != "" {
			panic(http.ErrAbortHandler)
		}
	}}
	r = newRig(t, crashing, crashing)
	r.do(chatPath, chatBody)
	r.do(chatPath, chatBody)
	assert.Equal(t, 502, r.do(chatPath, chatBody, "Idempotency-Key", "1").status, "on a connection that has been used before")
	assert.Equal(t, 3, crashing.count())
}

func TestBrokenStreamIsBrokenForTheClientToo(t *testing.T) {
	r := newRig(t, simulate(simulator.Settings{BreakRate: 1}))
	body, err := io.ReadAll(r.open(t.Context(), chatPath, streamBody).Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Contains(t, string(body), `data: {"error":{"code":"replica_failed"`)
	assert.EqualValues(t, 1, r.totals(1).Failures)
}

func TestHangUpReachesTheEngine(t *testing.T) {
	for _, body := range []string{chatBody, streamBody} {
		noticed := make(chan struct{})
		engine := &recorder{next: func(w http.ResponseWriter, r *http.Request) {
			if body == streamBody {
				sendEvent(w, "data: {}\n\n")
			}
			<-r.Context().Done()
			close(noticed)
		}}
		r := newRig(t, engine, engine)
		token := r.addToken("token", access.Token{Limits: access.Limits{Rate: traffic.Spent{Tokens: 1000}}})
		ctx, hangUp := context.WithCancel(t.Context())
		go func() {
			if res, err := client.RoundTrip(r.request(ctx, chatPath, body, "Authorization", "Bearer token")); err == nil {
				_, _ = io.Copy(io.Discard, res.Body)
			}
		}()
		r.await("the engine has the request", func() bool { return engine.count() == 1 })
		hangUp()
		<-noticed
		r.awaitRest()
		assert.Zero(t, r.totals(1).Judged, "it is not the revision's fault")
		assert.Equal(t, 1, engine.count())
		assert.Positive(t, r.Limiter.Spent()[token].Tokens, "and no way around a limit")
	}
}

func TestRequestTimeout(t *testing.T) {
	r := newRig(t, &recorder{next: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }})
	r.d.Options.RequestTimeoutSeconds = 1
	r.apply()
	got := r.do(chatPath, chatBody)
	assert.Equal(t, 504, got.status)
	assert.Contains(t, got.body, "requestTimeoutSeconds")
	assert.Equal(t, "false", got.header.Get("X-Should-Retry"))
}

func TestBodyLimits(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, &recorder{next: func(http.ResponseWriter, *http.Request) { <-release }})
	r.limitBodies(config.KiB, 2*config.KiB, 100)
	full := chatBody + strings.Repeat(" ", 1024-len(chatBody))
	assert.Contains(t, r.do(chatPath, full+" ").body, "larger than 1 KiB")
	chunked := r.request(t.Context(), chatPath, full+" ")
	chunked.ContentLength = -1
	res, err := client.RoundTrip(chunked)
	require.NoError(t, err)
	res.Body.Close()
	assert.Equal(t, 413, res.StatusCode)
	r.awaitRest()

	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() { assert.Equal(t, 200, r.do(chatPath, full).status) })
	}
	r.await("both are running", func() bool { return r.activity().Running == 2 })
	assert.Contains(t, r.do(chatPath, chatBody).body, "inference-buffer-bytes")
	close(release)
	wg.Wait()
}

func TestCustomEngineTakesUploadsOfAnySize(t *testing.T) {
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		_, _ = io.Copy(w, r.Body)
	}))
	r.revision.Known, r.config.Limits.InferenceBodyBytes = false, config.KiB
	upload := strings.Repeat("\x00\xff", 8<<20)
	assert.True(t, r.do(r.direct("/classify"), upload).body == upload, "it is echoed while it is still being sent")
}

func TestClientThatStopsReadingIsGivenUp(t *testing.T) {
	r := newRig(t, simulate(simulator.Settings{}))
	r.d.Options.RequestTimeoutSeconds = 1
	r.apply()
	r.open(t.Context(), chatPath, `{"max_tokens":1000000,`+streamBody[1:])
	r.awaitRest()
}

func TestWebSocket(t *testing.T) {
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: yes\r\n\r\nhello\n")
		_, _ = io.Copy(conn, buffered)
	}))
	res := r.open(t.Context(), "/v1/realtime?model=m", "", "Connection", "keep-alive, Upgrade", "Upgrade", "websocket")
	require.Equal(t, 101, res.StatusCode)
	assert.Equal(t, "yes", res.Header.Get("Sec-WebSocket-Accept"))
	_, err := res.Body.(io.Writer).Write([]byte("echo\n"))
	require.NoError(t, err)
	lines := bufio.NewScanner(res.Body)
	for _, want := range []string{"hello", "echo"} {
		require.True(t, lines.Scan())
		assert.Equal(t, want, lines.Text())
	}
	assert.Equal(t, 1, r.activity().Running, "it keeps the replica from being stopped")
	res.Body.Close()
	r.awaitRest()
}

func TestCaptures(t *testing.T) {
	r := newRig(t, simulate(simulator.Settings{}))
	r.do(chatPath, chatBody)
	r.totals(1)
	assert.Empty(t, r.Captures.Take())

	capture := func(bodies bool, body string) (answer, *traffic.Capture) {
		r.d.Options.Capture = &spec.Capture{SampleRate: 1, Bodies: bodies, RetentionDays: 2}
		r.apply()
		got := r.do(chatPath+"?key=secret", body)
		r.awaitRest()
		taken := r.Captures.Take()
		require.Len(t, taken, 1)
		return got, taken[0]
	}
	got, c := capture(true, streamBody)
	assert.Equal(t, []string{chatPath, streamBody, got.body}, []string{c.Path, string(c.Request.Data), string(c.Response.Data)})
	assert.Equal(t, []uuid.UUID{r.d.Replicas[0].ID, r.revision.ID}, []uuid.UUID{c.Replica, c.Revision})
	_, c = capture(false, chatBody)
	assert.Equal(t, traffic.Excerpt{Size: int64(len(chatBody))}, c.Request)
}

func TestAWebSocketEndsWithoutItsClient(t *testing.T) {
	for _, replicaCloses := range []bool{true, false} {
		r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, buffered, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			for err := buffered.Flush(); err == nil && !replicaCloses; {
				_, err = conn.Write(make([]byte, 1<<20))
			}
		}))
		if !replicaCloses {
			r.d.Options.RequestTimeoutSeconds = 1
			r.apply()
		}
		require.Equal(t, 101, r.open(t.Context(), "/v1/realtime?model=m", "", "Connection", "Upgrade", "Upgrade", "websocket").StatusCode)
		r.awaitRest()
	}
}

func TestACustomEnginesStreamOfPlainTextPassesAsItComes(t *testing.T) {
	r := newRig(t, &recorder{next: func(w http.ResponseWriter, r *http.Request) { sendEvent(w, "Once upon"); <-r.Context().Done() }})
	r.revision.Known = false
	res := r.open(t.Context(), chatPath, streamBody)
	_, err := io.ReadFull(res.Body, make([]byte, len("Once upon")))
	require.NoError(t, err)
}
