package openai

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	tokenEvent = `data: {"choices":[{"delta":{"content":"\"usage\":{\"prompt_tokens\":99}"}}],"usage":null}` + "\n\n"
	usageEvent = `data: {"choices":[ ],"usage":{"prompt_tokens":7,"completion_tokens":2,"total_tokens":9,"prompt_tokens_details":{"cached_tokens":4}}}` + "\n\n"
	doneEvent  = "data: [DONE]\n\n"
)

var long = strings.Repeat("x", 3*longLine)

var streams = []struct {
	in, hidden string
	want       Reading
}{
	{tokenEvent + usageEvent + doneEvent, usageEvent, Reading{Usage{7, 4, 2}, 3, false, true}},
	{strings.ReplaceAll(tokenEvent+usageEvent+doneEvent, "\n", "\r\n"), strings.ReplaceAll(usageEvent, "\n", "\r\n"), Reading{Usage{7, 4, 2}, 3, false, true}},
	{`data: {"choices":[{"text":"a"}],"usage":{"prompt_tokens":1,"completion_tokens":1}}` + "\n\n: ping\n\ndata: {", "", Reading{Usage: Usage{1, 0, 1}, Events: 1}},
	{`data: {"choices":[{}],"timings":{"cache_n":5,"prompt_n":1,"predicted_n":8}}` + "\n\n", "", Reading{Usage: Usage{6, 5, 8}, Events: 1}},
	{"event: response.completed\n" + `data: {"response":{"text":"` + long + `","usage":{"input_tokens":3,"output_tokens":1,"input_tokens_details":{"cached_tokens":2}}}}` + "\n\n",
		"", Reading{Usage{3, 2, 1}, 1, false, true}},
	{`data: {"message":{"usage":{"input_tokens":3,"cache_read_input_tokens":2}}}` + "\n\n" + `data: {"usage":{"output_tokens":6}}` + "\n\n",
		"", Reading{Usage: Usage{5, 2, 6}, Events: 2}},
	{`data: {"error":{"code":500}}` + "\n\n", "", Reading{Events: 1, Failed: true}},
	{`data: {"error": {"code":400}}` + "\n\n" + `data: {"error":null}` + "\n\n", "", Reading{Events: 2}},
}

// feed passes a stream in pieces of the sizes that next gives.
func feed(stream []byte, hide bool, next func() int) (string, Reading) {
	e := Events{HideUsage: hide}
	var out []byte
	for len(stream) > 0 {
		n := min(len(stream), next())
		out, stream = append(out, e.Feed(slices.Clone(stream[:n]))...), stream[n:]
	}
	return string(append(out, e.Rest()...)), e.Reading
}

func whole() int { return 1 << 30 }

func TestEvents(t *testing.T) {
	for _, s := range streams {
		out, reading := feed([]byte(s.in), true, whole)
		assert.Equal(t, strings.Replace(s.in, s.hidden, "", 1), out)
		assert.Equal(t, s.want, reading)
	}
}

// checkSplits holds the scanner to what it makes of the same bytes in one piece.
func checkSplits(t *testing.T, stream []byte, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	most := 1 << random.IntN(16)
	for _, hide := range []bool{false, true} {
		wantOut, wantReading := feed(stream, hide, whole)
		out, reading := feed(stream, hide, func() int { return 1 + random.IntN(most) })
		require.Equal(t, wantOut, out)
		require.Equal(t, wantReading, reading)
		if !hide || !bytes.Contains(stream, []byte("usage")) {
			require.Equal(t, string(stream), out)
		}
	}
}

func FuzzEvents(f *testing.F) {
	for i, s := range streams {
		f.Add([]byte(s.in), uint64(i))
	}
	f.Fuzz(checkSplits)
}

func TestEventsIgnoreHowBytesAreSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for seed := range uint64(200) {
		var stream []byte
		for range 1 + random.IntN(4) {
			piece := streams[random.IntN(len(streams))].in
			if random.IntN(4) == 0 { // a line just about as long as can be hidden
				piece = strings.Replace(usageEvent, "[ ]", "["+strings.Repeat(" ", longLine-len(usageEvent)+random.IntN(5))+"]", 1)
			}
			stream = append(stream, piece[:len(piece)-random.IntN(3)]...)
		}
		checkSplits(t, stream, seed)
	}
}

func TestPlainFindsUsageAtEitherEnd(t *testing.T) {
	const usage = `"usage":{"total_tokens":5}`
	for _, body := range []string{`{` + usage + `,"data":"` + long + `"}`, `{"data":"` + long + `",` + usage + `}`} {
		var answer Plain
		for piece := range slices.Chunk([]byte(body), 1001) {
			answer.Feed(piece)
		}
		assert.Equal(t, Usage{Prompt: 5}, answer.Usage())
	}
}
