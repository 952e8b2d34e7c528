package dialect

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/engine"
)

const (
	roleChunk  = `data: {"choices":[{"delta":{"role":"assistant","content":""}}]}` + "\n\n"
	tokenChunk = `data: {"choices":[{"delta":{"content":"\"usage\":{\"prompt_tokens\":99}"}}],"usage":null}` + "\n\n"
	usageChunk = `data: {"choices":[ ],"usage":{"prompt_tokens":7,"completion_tokens":2,"total_tokens":9,"prompt_tokens_details":{"cached_tokens":4}}}` + "\n\n"
	doneChunk  = "data: [DONE]\n\n"
)

var long = strings.Repeat("x", 200<<10)

func usage(prompt, cached, completion int64) engine.Usage {
	return engine.Usage{Prompt: prompt, Cached: cached, Completion: completion}
}

func named(name, data string) string { return "event: " + name + "\ndata: " + data + "\n\n" }

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

var streams = []struct {
	name       string
	dialect    *Dialect
	in, hidden string
	want       Progress
}{
	{"whole", Chat, roleChunk + tokenChunk + usageChunk + doneChunk, usageChunk, Progress{Usage: usage(7, 4, 2), SeemingTokens: 1, Started: true, Whole: true}},
	{"CRLF", Chat, crlf(tokenChunk + usageChunk + doneChunk), crlf(usageChunk), Progress{Usage: usage(7, 4, 2), SeemingTokens: 1, Started: true, Whole: true}},
	{"the role is no token", Chat, roleChunk, "", Progress{}},
	{"no last event", Chat, tokenChunk, "", Progress{SeemingTokens: 1, Started: true}},
	{"half an event", Chat, `data: {"choices":[{"text":"a"}],"usage":{"prompt_tokens":1,"completion_tokens":1}}` + "\n\n: ping\n\n" + `data: {"cut`, `data: {"cut`,
		Progress{Usage: usage(1, 0, 1), SeemingTokens: 1, Started: true}},
	{"an engine's own field", Chat, `data: {"choices":[{}],"timings":{"cache_n":5,"prompt_n":1,"predicted_n":8}}` + "\n\n", "",
		Progress{Usage: usage(6, 5, 8), SeemingTokens: 1, Started: true}},
	{"a failure", Chat, `data: {"error":{"code":500}}` + "\n\n", "", Progress{Failed: true}},
	{"a refusal", Chat, `data: {"error": {"code":400}}` + "\n\n", "", Progress{Whole: true, Refused: true}},
	{"a null error", Chat, `data: {"error":null}` + "\n\n", "", Progress{SeemingTokens: 1, Started: true}},
	{"a response that was only created", Responses, named("response.created", `{"response":{}}`), "", Progress{}},
	{"a long response", Responses, named("response.output_text.delta", `{}`) +
		named("response.completed", `{"response":{"text":"`+long+`","usage":{"input_tokens":3,"output_tokens":1,"input_tokens_details":{"cached_tokens":2}}}}`), "",
		Progress{Usage: usage(3, 2, 1), SeemingTokens: 1, Started: true, Whole: true}},
	{"a message", Messages, named("message_start", `{"message":{"usage":{"input_tokens":3,"cache_read_input_tokens":2}}}`) +
		named("content_block_start", `{"content_block":{"input":{"usage":{"input_tokens":1000000},"timings":{"prompt_n":1000000}}}}`) +
		named("message_delta", `{"usage":{"output_tokens":6}}`) + named("message_stop", `{}`), "", Progress{Usage: usage(5, 2, 6), Whole: true}},
}

// feed passes a stream in pieces of the sizes that next gives.
func feed(s Stream, stream []byte, next func() int) (string, Progress) {
	var out []byte
	for len(stream) > 0 {
		n := min(len(stream), next())
		out, stream = append(out, s.Feed(slices.Clone(stream[:n]))...), stream[n:]
	}
	out = append(out, s.End()...)
	return string(out), s.Progress()
}

func whole() int { return 1 << 30 }

func TestStreams(t *testing.T) {
	for _, s := range streams {
		out, progress := feed(Stream{Dialect: s.dialect, KnownEngine: true, HideUsage: true}, []byte(s.in), whole)
		assert.Equal(t, strings.Replace(s.in, s.hidden, "", 1), out, s.name)
		assert.Equal(t, s.want, progress, s.name)
	}
}

func TestACustomEngineNeedsNeitherBlankLinesNorALastEvent(t *testing.T) {
	s := Stream{Dialect: Chat}
	const line = `data: {"choices":[{"text":"a"}]}` + "\n"
	assert.Equal(t, line, string(s.Feed([]byte(line))))
	assert.Empty(t, s.End())
	assert.True(t, s.Progress().Whole)
}

// checkSplits holds the reader to what it makes of the same bytes in one piece.
func checkSplits(t *testing.T, stream []byte, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	most := 1 << random.IntN(16)
	s := Stream{Dialect: []*Dialect{Chat, Responses, Messages, Plain}[random.IntN(4)], KnownEngine: random.IntN(2) == 0}
	for _, s.HideUsage = range []bool{false, true} {
		wantOut, wantProgress := feed(s, stream, whole)
		out, progress := feed(s, stream, func() int { return 1 + random.IntN(most) })
		require.Equal(t, wantOut, out)
		require.Equal(t, wantProgress, progress)
		if !s.HideUsage || !bytes.Contains(stream, []byte("usage")) {
			require.True(t, bytes.HasPrefix(stream, []byte(out)))
			require.NotContains(t, string(stream[len(out):]), "\n\n", "only an unfinished event is dropped")
		}
	}
}

func FuzzStream(f *testing.F) {
	for i, s := range streams {
		f.Add([]byte(s.in), uint64(i))
	}
	f.Fuzz(checkSplits)
}

func TestStreamsIgnoreHowBytesAreSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for seed := range uint64(200) {
		var stream []byte
		for range 1 + random.IntN(4) {
			piece := streams[random.IntN(len(streams))].in
			stream = append(stream, piece[:len(piece)-random.IntN(3)]...)
		}
		checkSplits(t, stream, seed)
	}
}

func TestOnlyAnAnswersOwnUsageCountsWhereverItStands(t *testing.T) {
	const own = `"usage":{"total_tokens":5}`
	other := `"content":[{"input":{"timings":{"prompt_n":1000000},"usage":{"prompt_tokens":1000000}}}],"data":"` + long + `"`
	for _, fields := range [][]string{{own, other}, {other, own}, {other, own, `"more":"` + long + `"`}} {
		body := []byte("{" + strings.Join(fields, ",") + "}")
		for _, size := range []int{1001, len(body)} {
			answer := Answer{Dialect: Messages, Length: int64(len(body))}
			for piece := range slices.Chunk(body, size) {
				answer.Feed(piece)
			}
			answer.End()
			assert.Equal(t, usage(5, 0, 0), answer.Progress().Usage)
		}
	}
}
