package agreement_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/trial/agreement"
)

type (
	answer = agreement.Answer
	pair   = agreement.Pair
)

func twice(a answer) pair { return pair{a, a} }

func says(text string) answer { return answer{Text: text, Finish: "stop"} }

func calls(name, arguments string) answer {
	return answer{Calls: []agreement.Call{{Name: name, Arguments: arguments}}, Finish: "stop"}
}

func TestWhatCountsAsADifference(t *testing.T) {
	paris, weather := says("The capital of France is Paris."), calls("weather", `{"city":"Paris"}`)
	long := says(paris.Text + " It lies on the Seine, has been the seat of government for most of a thousand years, and draws more visitors than any other city.")
	vector := func(x ...float32) answer { return answer{Vectors: [][]float32{x}} }
	order := func(documents ...int64) answer { return answer{Order: documents} }
	for name, c := range map[string]struct {
		current, candidate pair
		respect            string
	}{
		"the same":                {twice(paris), twice(paris), ""},
		"other words":             {twice(paris), twice(says("Paris is the capital of France.")), ""},
		"another subject":         {twice(paris), twice(says("Bananas grow in bunches.")), "the text"},
		"one sample strays":       {twice(paris), pair{says("Bananas grow in bunches."), paris}, ""},
		"both are all over":       {pair{says("A red fox."), says("Seven ships")}, twice(says("My old hat!")), ""},
		"no spaces":               {twice(says("法国的首都是巴黎，位于塞纳河畔。")), twice(says("法国的首都是巴黎，位于塞纳河边。")), ""},
		"empty":                   {twice(paris), twice(says("")), "the text"},
		"far longer":              {pair{paris, says("Paris")}, twice(long), "the length"},
		"a loop":                  {twice(paris), twice(says(strings.Repeat("France is ", 30))), "repetition"},
		"a loop that was asked":   {twice(says(strings.Repeat("la ", 50))), twice(says(strings.Repeat("la ", 50))), ""},
		"does not stop":           {twice(paris), twice(answer{Text: paris.Text, Finish: "length"}), "the finish reason"},
		"a call left as text":     {twice(weather), twice(says(`<tool_call>weather({"city":"Paris"})`)), "the tools called"},
		"and only in streams":     {twice(weather), pair{weather, says("<tool_call>")}, "the tools called"},
		"a tool called sometimes": {pair{weather, paris}, twice(paris), ""},
		"broken arguments":        {twice(weather), twice(calls("weather", `{"city":"Paris"`)), "valid JSON"},
		"JSON in a fence":         {twice(says(`{"a": 1}`)), twice(says("```{\"a\": 1}```")), "valid JSON"},
		"a rounded embedding":     {twice(vector(0.6, 0.8)), twice(vector(0.61, 0.79)), ""},
		"a turned embedding":      {twice(vector(0.6, 0.8)), twice(vector(0.8, 0.6)), "the embedding"},
		"an embedding of zeros":   {twice(vector(0.6, 0.8)), twice(vector(0, 0)), "the embedding"},
		"fewer dimensions":        {twice(vector(1, 0)), twice(vector(1)), "the embedding"},
		"two ranks swapped":       {twice(order(0, 1, 2, 3, 4, 5)), twice(order(0, 1, 2, 3, 5, 4)), ""},
		"ranks reversed":          {twice(order(0, 1, 2)), twice(order(2, 1, 0)), "the order"},
		"another best":            {twice(order(0)), twice(order(1)), "the order"},
	} {
		difference, _ := agreement.Compare(c.current, c.candidate)
		assert.Equal(t, c.respect, difference.Respect, name)
	}
}

func TestChanceIsTheRateOfDifferencesBetweenEqualRevisions(t *testing.T) {
	outcomes := [2]answer{says("Heads, it is."), calls("toss", "{}")}
	var differences, chances float64
	for tosses := range 16 {
		difference, chance := agreement.Compare(pair{outcomes[tosses&1], outcomes[tosses>>1&1]}, pair{outcomes[tosses>>2&1], outcomes[tosses>>3&1]})
		if chances += chance; difference.Respect != "" {
			differences++
		}
	}
	assert.Positive(t, differences)
	assert.Equal(t, differences, chances)

	_, chance := agreement.Compare(twice(outcomes[0]), twice(outcomes[1]))
	assert.Zero(t, chance, "a revision that is always wrong has no such excuse")
}

func TestRealEnginesAnswersAreReadAlikeWholeAndStreamed(t *testing.T) {
	paths := map[string]string{"chat": "/v1/chat/completions", "completions": "/v1/completions", "messages": "/v1/messages", "responses": "/v1/responses"}
	streams, err := filepath.Glob("../../../test/engines/testdata/*/*.sse")
	require.NoError(t, err)
	require.NotEmpty(t, streams)
	for _, file := range streams {
		base := strings.TrimSuffix(file, ".sse")
		read := func(extension string) answer {
			body, err := os.ReadFile(base + extension)
			require.NoError(t, err)
			return agreement.Read(paths[filepath.Base(base)], body, extension == ".sse")
		}
		whole, streamed := read(".json"), read(".sse")
		assert.NotEmpty(t, whole.Text, file)
		assert.NotEmpty(t, whole.Finish, file)
		assert.Equal(t, whole.Text, streamed.Text, file)
		assert.NotEmpty(t, streamed.Finish, file)
	}
}

func TestCallsEmbeddingsAndRanksAreRead(t *testing.T) {
	const call = `now({"zone":"UTC"})`
	for _, c := range []struct{ path, body, want string }{
		{"/v1/chat/completions", `{"choices":[{"message":{"tool_calls":[{"function":{"name":"now","arguments":"{\"zone\":\"UTC\"}"}}]}}]}`, call},
		{"/v1/chat/completions", `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"now","arguments":"{\"zone\""}}]}}]}
data: {"choices":[{"index":1,"delta":{"content":"another choice"}}]}
data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":\"UTC\"}"}}]}}]}
data: [DONE]`, call},
		{"/v1/messages", `{"content":[{"type":"tool_use","name":"now","input":{"zone":"UTC"}}]}`, call},
		{"/v1/messages", `data: {"index":1,"content_block":{"type":"tool_use","name":"now","input":{}}}
data: {"index":1,"delta":{"type":"input_json_delta","partial_json":"{\"zone\":\"UTC\"}"}}`, call},
		{"/v1/responses", `{"output":[{"type":"function_call","name":"now","arguments":"{\"zone\":\"UTC\"}"}]}`, call},
		{"/v1/embeddings", `{"data":[{"embedding":[1,-2]}]}`, "2 dimensions, beginning [1.0000 -2.0000]"},
		{"/v1/embeddings", `{"data":[{"embedding":"AACAPwAAAMA="}]}`, "2 dimensions, beginning [1.0000 -2.0000]"},
		{"/v1/rerank", `{"results":[{"index":0,"relevance_score":-1},{"index":1,"relevance_score":2}]}`, "[1 0]"},
	} {
		assert.Equal(t, c.want, agreement.Read(c.path, []byte(c.body), strings.HasPrefix(c.body, "data:")).String(), c.body)
	}
}
