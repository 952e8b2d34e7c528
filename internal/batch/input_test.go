package batch

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const endpoint = "/v1/completions"

func request(id, prompt string) string {
	return fmt.Sprintf(`{"custom_id": %q, "method": "POST", "url": %q, "body": {"model": "m", "prompt": %q}}`, id, endpoint, prompt)
}

func read(t testing.TB, file string) *input {
	in, err := readInput(strings.NewReader(file), endpoint)
	require.NoError(t, err)
	return in
}

func TestAFileAsPeopleSaveItHasTheSameLines(t *testing.T) {
	a, b := request("a", "é"), request("b", strings.Repeat("x", 200))
	for _, file := range []string{a + "\n" + b + "\n", a + "\n" + b, "\uFEFF" + a + "\r\n\r\n \t\r\n  " + b + " \r\n\n", "\uFEFF" + a + "\n\uFEFF" + b} {
		in := read(t, file)
		require.Empty(t, in.problems)
		var bodies []string
		for _, l := range in.lines {
			bodies = append(bodies, l.customID+file[l.offset:][:l.length])
		}
		assert.Equal(t, []string{`a{"model": "m", "prompt": "é"}`, `b{"model": "m", "prompt": "` + strings.Repeat("x", 200) + `"}`}, bodies)
	}
}

func TestEachProblemHasItsLineAndReason(t *testing.T) {
	change := func(id, from, to string) string { return strings.Replace(request(id, "p"), from, to, 1) }
	problems := func(lines ...string) (all []string) {
		for _, p := range read(t, strings.Join(lines, "\n")).problems {
			if all = append(all, p.Code); p.Line != nil {
				all[len(all)-1] += fmt.Sprint(" ", *p.Line)
			}
		}
		return all
	}
	assert.Equal(t, []string{
		"duplicate_custom_id 3", "invalid_json_line 4", "invalid_method 5", "mismatched_endpoint 6", "mismatched_model 7", "invalid_request 8",
		"unknown_parameter 9", "missing_required_parameter 9", "invalid_custom_id 10", "invalid_encoding 11",
	}, problems(
		request("a", "p"), "", request("a", "p"), request("b", "p")+",", change("c", "POST", "GET"), change("d", endpoint, "/v1/embeddings"), change("e", `"m"`, `"n"`),
		change("f", `"prompt"`, `"stream": true, "prompt"`), change("g", "body", "bdy"), change("h", `"h"`, "8"), change("i", `"p"`, "\"\xe9\"")))
	assert.Equal(t, []string{"empty_file"}, problems("", " "))
	assert.Equal(t, []string{"invalid_encoding 1"}, problems("\xff\xfe{\x00", "\x00"))
	assert.Equal(t, []string{"line_too_long 2"}, problems("", request("a", strings.Repeat("x", int(mostLineBytes)))))
	many := problems(strings.Repeat("x\n", 5000))
	assert.Equal(t, "too_many_problems", many[len(many)-1])
	assert.LessOrEqual(t, len(many), mostProblems+1)
}

func TestLinesWithACommonPrefixRunTogether(t *testing.T) {
	var file strings.Builder
	for i := range 30 {
		fmt.Fprintln(&file, request(fmt.Sprint(i), strings.Repeat(fmt.Sprint(i%3), 300)+fmt.Sprint(i)))
	}
	changes, lines := 0, read(t, file.String()).lines
	for i := 1; i < len(lines); i++ {
		if lines[i].number%3 != lines[i-1].number%3 {
			changes++
		}
	}
	assert.Equal(t, 2, changes)
}

func FuzzALinesBodyIsWhereItsIndexSays(f *testing.F) {
	f.Add("\uFEFF" + request("a", "p") + "\r\n\n" + request("{}", "q"))
	f.Fuzz(func(t *testing.T, file string) {
		for _, l := range read(t, file).lines {
			assert.True(t, json.Valid([]byte(file[l.offset:][:l.length])))
		}
	})
}
