package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/internal/engine"
	"infergate/internal/simulator"
)

// cutting is an engine that breaks off its next streams after so many bytes each.
type cutting struct {
	engine http.Handler
	cuts   chan int
}

func (c *cutting) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	whole := httptest.NewRecorder()
	c.engine.ServeHTTP(whole, r)
	if r.URL.Path == "/tokenize" {
		_, _ = w.Write(whole.Body.Bytes())
		return
	}
	select {
	case n := <-c.cuts:
		sendEvent(w, whole.Body.String()[:min(n, whole.Body.Len()-3)])
		panic(http.ErrAbortHandler)
	default:
		sendEvent(w, whole.Body.String())
	}
}

// told is what a client makes of a stream.
type told struct {
	text, finish       string
	ids, roles, ends   int
	prompt, completion int64
	// shape names a message's events, without those of text.
	shape string
}

func readStream(body string) (s told) {
	ids := map[string]bool{}
	for line := range strings.Lines(body) {
		data, ok := strings.CutPrefix(strings.TrimSpace(line), "data: ")
		if !ok {
			continue
		}
		e := gjson.Parse(data)
		s.text += e.Get("choices.0.delta.content").Str + e.Get("choices.0.text").Str + e.Get("delta.text").Str
		s.finish += e.Get("choices.0.finish_reason").Str + e.Get("delta.stop_reason").Str + e.Get("error.code").String()
		if id := e.Get("id").Str + e.Get("message.id").Str; id != "" {
			ids[id] = true
		}
		if e.Get("choices.0.delta.role").Exists() {
			s.roles++
		}
		if data == "[DONE]" {
			s.ends++
		}
		if u := e.Get("usage"); u.IsObject() {
			s.prompt += u.Get("prompt_tokens").Int() + u.Get("input_tokens").Int() + u.Get("cache_read_input_tokens").Int()
			s.completion += u.Get("completion_tokens").Int() + u.Get("output_tokens").Int()
		}
		if kind := e.Get("type").Str; kind != "" && kind != "content_block_delta" {
			s.shape += fmt.Sprint(kind, e.Get("index"), " ")
		}
	}
	s.ids = len(ids)
	return s
}

func TestAStreamIsTheSameWhereverItIsCut(t *testing.T) {
	const messages = `"messages":[{"role":"user","content":"Hello"}]`
	for _, c := range []struct{ path, fields string }{
		{chatPath, `"max_tokens":20,"stream_options":{"include_usage":true},` + messages},
		{chatPath, `"max_completion_tokens":3,` + messages},
		{"/v1/completions", `"stream_options":{"include_usage":true},"prompt":"Hello "`},
		{"/v1/messages", `"max_tokens":5,"system":"Be brief.",` + messages},
	} {
		engine := &cutting{simulate(simulator.Settings{}), make(chan int, 2)}
		body := `{"model":"m","stream":true,` + c.fields + `}`
		whole := newRetryingRig(t, engine).do(c.path, body).body
		want := readStream(whole)
		require.NotEmpty(t, want.text)
		for cut := 0; cut < len(whole)+300; cut += 61 {
			r := newRetryingRig(t, engine, engine)
			engine.cuts <- cut
			require.Equal(t, want, readStream(r.do(c.path, body).body), "%s, cut at %d", body, cut)
			sum := r.totals(1)
			assert.Equal(t, []int64{int64(strings.Count(want.text, " ")), 0, 0}, []int64{sum.CompletionTokens, sum.EstimatedTokens, sum.Failures}, cut)
		}
	}
}

func chunk(delta, finish string) string {
	return `data: {"id":"a","choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finish + `}]}` + "\n\n"
}

func text(pieces ...string) (events string) {
	for _, piece := range pieces {
		events += chunk(fmt.Sprintf(`{"content":%q}`, piece), "null")
	}
	return events
}

var ending = chunk(`{}`, `"stop"`) + `data: {"choices":[],"usage":{"prompt_tokens":20,"completion_tokens":2}}` + "\n\ndata: [DONE]\n\n"

// scripted is an engine that gives each stream in turn. It breaks off those that do not end with a blank line.
func scripted(streams ...string) *recorder {
	var next atomic.Int64
	return &recorder{next: func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tokenize" {
			http.NotFound(w, r)
			return
		}
		stream := streams[next.Add(1)-1]
		if sendEvent(w, stream); !strings.HasSuffix(stream, "\n\n") {
			panic(http.ErrAbortHandler)
		}
	}}
}

const broken = "data: {"

func TestWhatHappensAtTheSeam(t *testing.T) {
	for name, c := range map[string]struct {
		fields       string
		streams      []string
		text, finish string
		// prefix is what the last replica is asked to go on from.
		prefix string
	}{
		"a build that repeats the prefix": {"", []string{text("One", " two") + broken, text("One two three", " four") + ending}, "One two three four", "stop", "One two"},
		"a token that happens to repeat":  {"", []string{text("ha") + broken, text("ha", "!") + ending}, "haha!", "stop", "ha"},
		"white space is made again":       {"", []string{text("One.", "\n", "\n") + broken, text("\n", "\nTwo") + ending}, "One.\n\nTwo", "stop", "One."},
		"a stop string spans it":          {`"stop":["THE END"],`, []string{text("So", " THE") + broken, text(" E", "ND", " more") + ending, text("x") + ending}, "So THE", "stop", "So THE"},
		"a stop string nearly does":       {`"stop":"THE END",`, []string{text("So", " THE") + broken, text(" E", "ARTH") + ending}, "So THE EARTH", "stop", "So THE"},
		"the engine's core dies":          {"", []string{text("One") + `data: {"error":{"code":500}}` + "\n\ndata: [DONE]\n\n", text(" two") + ending}, "One two", "stop", "One"},
		"the engine shuts down":           {"", []string{text("One") + chunk(`{}`, `"abort"`) + "data: [DONE]\n\n", text(" two") + ending}, "One two", "stop", "One"},
		"chunks differ beside the text":   {"", []string{text("a", "b", `\`, `"`) + chunk(`{"content":"c","refusal":""}`, "null") + text("d") + broken, text("!") + ending}, `ab\"cd!`, "stop", `ab\"cd`},
		"it is resumed twice":             {"", []string{text("é") + broken, text(`"`) + `data: {"error":{"code":500}}` + "\n\n", text("!") + ending}, `é"!`, "stop", `é"`},
	} {
		script := scripted(c.streams...)
		r := newRetryingRig(t, script, script, script)
		r.revision.Requests = engine.LlamaCpp.Requests
		got := readStream(r.do(chatPath, `{`+c.fields+streamBody[1:]).body)
		assert.Equal(t, told{text: c.text, finish: c.finish, ids: 1, ends: 1}, got, name)
		_, asked := script.last()
		assert.Equal(t, c.prefix, gjson.Get(asked, "messages.1.content").Str, name)
		assert.True(t, gjson.Get(asked, "continue_final_message").Bool(), name)
	}
}

func TestWhatCannotBeContinuedTruthfullyEndsInAnError(t *testing.T) {
	for name, c := range map[string][3]string{
		"several choices": {`"n":2,`, text("a")},
		"a grammar":       {`"response_format":{"type":"json_object"},`, text("{")},
		"a forced tool":   {`"tool_choice":"required",`, text("a")},
		"a tool call":     {"", chunk(`{"tool_calls":[{"index":0}]}`, "null")},
		"reasoning":       {"", chunk(`{"reasoning_content":"Hm"}`, "null")},
		"a parser that takes the rest for reasoning": {"", text("a"), chunk(`{"reasoning":"b"}`, "null") + ending},
	} {
		script := scripted(c[1]+broken, c[2])
		r := newRetryingRig(t, script, script)
		body, err := io.ReadAll(r.open(t.Context(), chatPath, `{`+c[0]+streamBody[1:]).Body)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, name)
		rest, _ := bytes.CutPrefix(body, []byte(c[1]))
		assert.Regexp(t, `^data: \{"error":\{"code":"replica_failed".*\}\n\n$`, string(rest), name)
	}

	own := text("a") + `data: {"error":{"message":"its own words","code":500}}` + "\n\ndata: [DONE]\n\n"
	r := newRetryingRig(t, scripted(own))
	assert.Equal(t, own, r.do(chatPath, streamBody).body, "with no other replica")
	assert.EqualValues(t, 1, r.totals(1).Failures)
}

func TestAMessageGoesOnIntoAToolCall(t *testing.T) {
	event := func(name, fields string) string {
		return "event: " + name + "\ndata: {\"type\":\"" + name + "\"," + fields + "}\n\n"
	}
	script := scripted(
		event("message_start", `"message":{"id":"m"}`)+event("content_block_start", `"index":0,"content_block":{"type":"text","text":""}`)+
			event("content_block_delta", `"index":0,"delta":{"type":"text_delta","text":"I"}`)+broken,
		text(" look.")+chunk(`{"tool_calls":[{"id":"c2","function":{"name":"ls","arguments":"{"}}]}`, "null")+
			chunk(`{"tool_calls":[{"function":{"arguments":"}"}}]}`, `"tool_calls"`)+"data: [DONE]\n\n")
	body := newRetryingRig(t, script, script).do("/v1/messages", `{"model":"m","stream":true,"max_tokens":9,"stop_sequences":["X"],
		"system":[{"type":"text","text":"x-anthropic-billing-header: 1"},{"type":"text","text":"Help."}],"tools":[{"name":"ls","input_schema":{"type":"object"}}],
		"messages":[{"role":"user","content":"Go"},{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"ls","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"a.go"}]}]}`).body
	got := readStream(body)
	assert.Equal(t, []string{"I look.", "tool_use"}, []string{got.text, got.finish})
	assert.Equal(t, "message_start content_block_start0 content_block_stop0 content_block_start1 content_block_stop1 message_delta message_stop ", got.shape)
	assert.Contains(t, body, `"partial_json":"}"`)

	req, asked := script.last()
	assert.Equal(t, chatPath, req.URL.Path)
	assert.JSONEq(t, `{"model":"served","stream":true,"stream_options":{"include_usage":true},"max_tokens":8,"stop":["X"],
		"continue_final_message":true,"add_generation_prompt":false,"tool_choice":"auto",
		"tools":[{"type":"function","function":{"name":"ls","description":"","parameters":{"type":"object"}}}],
		"messages":[{"role":"system","content":"Help."},{"role":"user","content":"Go"},
		{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"ls","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"c1","content":"a.go"},{"role":"assistant","content":"I"}]}`, asked)
}

func TestAStalledStreamMovesButASlowFirstTokenDoesNot(t *testing.T) {
	stalling := &recorder{next: func(w http.ResponseWriter, r *http.Request) {
		sendEvent(w, text("This "))
		<-r.Context().Done()
	}}
	r := newRetryingRig(t, stalling, simulate(simulator.Settings{FirstTokenDelay: 1500 * time.Millisecond}))
	r.d.Options.StallTimeoutSeconds = new(1)
	r.apply()
	assert.Equal(t, "This answer comes ", readStream(r.do(chatPath, `{"max_tokens":3,`+streamBody[1:]).body).text)
	assert.EqualValues(t, 1, r.totals(1).Resumptions)
}

func TestABodyIsKeptOnlyWhileItsStreamCouldBeResumed(t *testing.T) {
	next := make(chan string)
	r := newRetryingRig(t, &recorder{next: func(w http.ResponseWriter, _ *http.Request) {
		for sendEvent(w, text("a")); ; {
			event, more := <-next
			if sendEvent(w, event); !more {
				return
			}
		}
	}})
	defer close(next)
	_, err := io.ReadFull(r.open(t.Context(), chatPath, streamBody).Body, make([]byte, len(text("a"))))
	require.NoError(t, err)
	assert.EqualValues(t, len(streamBody), r.memory.Used())
	next <- chunk(`{"reasoning":"Hm"}`, "null")
	r.await("the body is let go", func() bool { return r.memory.Used() == 0 })
}

func TestAnEventThatLacksOnlyItsBlankLineReachesTheCaller(t *testing.T) {
	script := scripted(text(" three") + ending)
	closing := &recorder{next: func(w http.ResponseWriter, _ *http.Request) { sendEvent(w, strings.TrimSpace(text("One", " two"))) }}
	assert.Equal(t, "One two three", readStream(newRetryingRig(t, closing, script).do(chatPath, streamBody).body).text)
}
