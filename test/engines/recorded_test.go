package engines

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/internal/engine"
	"infergate/internal/gateway/dialect"
	"infergate/internal/rollout"
	"infergate/internal/scaler/metrics"
	"infergate/internal/simulator"
	"infergate/internal/spec"
	"infergate/test/harness"
)

// The tests of this file need no engine. They read what real ones answered, which -record saved.

func recorded(t *testing.T, pattern string) map[string]string {
	files, err := filepath.Glob(filepath.Join("testdata", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	texts := map[string]string{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		texts[file] = string(data)
	}
	return texts
}

// values returns the JSON of an answer, or of each event of a stream.
func values(answer string) (all []gjson.Result) {
	if gjson.Valid(answer) {
		return []gjson.Result{gjson.Parse(answer)}
	}
	for line := range strings.Lines(answer) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && gjson.Valid(data) {
			all = append(all, gjson.Parse(data))
		}
	}
	return all
}

// declaredUsage reads an answer's counts the slow and obvious way.
func declaredUsage(answer string) (u engine.Usage) {
	for _, value := range values(answer) {
		for _, usage := range []gjson.Result{value.Get("usage"), value.Get("message.usage"), value.Get("response.usage")} {
			number := func(paths ...string) (sum int64) {
				for _, path := range paths {
					sum += usage.Get(path).Int()
				}
				return sum
			}
			u.Prompt = max(u.Prompt, number("prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"))
			u.Cached = max(u.Cached, number("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "cache_read_input_tokens"))
			u.Completion = max(u.Completion, number("completion_tokens", "output_tokens"))
		}
	}
	return u
}

func dialectOf(file string) *dialect.Dialect {
	switch strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) {
	case "messages":
		return dialect.Messages
	case "responses":
		return dialect.Responses
	}
	return dialect.Chat
}

func TestUsageIsReadFromRealAnswers(t *testing.T) {
	for file, answer := range recorded(t, "*/*.json") {
		want := declaredUsage(answer)
		reader := dialect.Answer{Dialect: dialectOf(file)}
		reader.Feed([]byte(answer))
		reader.End()
		assert.Equal(t, want, reader.Progress().Usage, file)
		assert.Equal(t, strings.HasSuffix(file, "error.json"), want.Prompt == 0 || want.Completion == 0, file)
	}
	for file, stream := range recorded(t, "*/*.sse") {
		events := dialect.Stream{Dialect: dialectOf(file), KnownEngine: true}
		for piece := range slices.Chunk([]byte(stream), 7) {
			events.Feed(bytes.Clone(piece))
		}
		events.End()
		got := events.Progress()
		assert.Equal(t, declaredUsage(stream), got.Usage, file)
		assert.Positive(t, got.Usage.Completion, file)
		assert.True(t, got.Started && got.Whole && !got.Failed, file)
	}
}

func TestRealErrorsHaveAMessageToLead(t *testing.T) {
	for file, answer := range recorded(t, "*/error.json") {
		led := dialect.PrefixError([]byte(answer), func(message string) string {
			assert.NotEmpty(t, message, file)
			return "Fix it."
		})
		assert.Contains(t, string(led), `"Fix it. The engine says: `, file)
	}
}

func TestPortableMetricsAreOnRealPages(t *testing.T) {
	for file, page := range recorded(t, "*/metrics.txt") {
		e, _ := engine.Find(filepath.Base(filepath.Dir(file)))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
		target := metrics.Target{
			Transport: http.DefaultTransport, Engines: map[uuid.UUID]engine.Metrics{uuid.Nil: e.Metrics},
			Replicas: []rollout.Replica{{ID: uuid.New(), Address: server.Listener.Addr().String()}},
		}
		for name := range e.Metrics.Series {
			value, err := (&metrics.Reader{Source: spec.SourceEngine, Name: name}).Read(t.Context(), target)
			if e == engine.LlamaCpp && name == engine.MetricKVCache {
				assert.Error(t, err, "its later builds have none")
			} else if assert.NoError(t, err, file) {
				assert.LessOrEqual(t, value, 1.0, "%s of %s, after one request at a time", name, file)
			}
		}
		server.Close()
	}
}

// shape lists the path and type of each value that is not null.
func shape(at string, value gjson.Result) (fields []string) {
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			fields = append(fields, shape(at+"[]", item)...)
		}
	case value.IsObject():
		for key, item := range value.Map() {
			fields = append(fields, shape(at+"."+key, item)...)
		}
	case value.Type != gjson.Null:
		fields = append(fields, at+": "+strings.NewReplacer("True", "Bool", "False", "Bool").Replace(value.Type.String()))
	}
	return fields
}

func TestTheSimulatorSaysOnlyWhatVLLMDoes(t *testing.T) {
	server := httptest.NewServer(simulator.New(simulator.Settings{Model: "m", Label: "a"}))
	defer server.Close()
	client, real := harness.NewClient(t, server.URL, ""), recorded(t, "vllm/*")
	fields := func(answer string) (all []string) {
		for _, value := range values(answer) {
			all = append(all, shape(value.Get("type").Str, value)...)
		}
		return all
	}
	eventNames := func(answer string) []string {
		return slices.Compact(regexp.MustCompile(`(?m)^event: .*|^data: \[DONE\]`).FindAllString(answer, -1))
	}
	for _, e := range exchanges("m") {
		simulated, vllm := client.Fetch(http.MethodPost, e.path, e.body).Body, real["testdata/vllm/"+e.name]
		require.NotEmpty(t, fields(simulated), e.name)
		for _, field := range slices.Compact(slices.Sorted(slices.Values(fields(simulated)))) {
			assert.True(t, slices.Contains(fields(vllm), field), "in %s, vLLM has no %s", e.name, field)
		}
		assert.Equal(t, eventNames(vllm), eventNames(simulated), e.name)
	}
	for _, declared := range regexp.MustCompile(`# TYPE .*`).FindAllString(client.Fetch(http.MethodGet, "/metrics", nil).Body, -1) {
		assert.True(t, strings.Contains(real["testdata/vllm/metrics.txt"], declared+"\n"), declared)
	}
}
