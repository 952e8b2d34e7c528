// Package agreement judges whether two revisions answer a request alike, without another model. It is pure.
package agreement

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Answer is what is compared of one answer. Of several choices, it has the first.
type Answer struct {
	Finish string
	// Text is the reasoning if the answer has no other text.
	Text  string
	Calls []Call
	// Vectors are embeddings, and Order is the documents of a rerank, the best first.
	Vectors [][]float32
	Order   []int64
}

// Call is a call of a tool.
type Call struct{ Name, Arguments string }

// reader puts an answer together from its events. An answer that is not streamed is one event.
type reader struct {
	Answer
	text, reasoning strings.Builder
	// calls has the place in Calls of each index of a stream.
	calls map[int64]int
}

// routes has the way to read each path whose answers can be compared.
var routes = map[string]func(*reader, gjson.Result){
	"/v1/chat/completions": (*reader).chat,
	"/v1/completions":      (*reader).chat,
	"/v1/responses":        (*reader).response,
	"/v1/messages":         (*reader).message,
	"/v1/embeddings":       (*reader).embeddings,
	"/v1/rerank":           (*reader).rerank,
}

// Paths lists the routes whose answers can be compared.
func Paths() (paths []string) {
	for path := range routes {
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}

// Knows reports whether a path is one of those.
func Knows(path string) bool { return routes[path] != nil }

// Read reads an answer to one of those paths: a JSON value, or a stream of server-sent events.
func Read(path string, body []byte, stream bool) Answer {
	r, read := reader{calls: map[int64]int{}}, routes[path]
	if !stream {
		read(&r, gjson.ParseBytes(body))
	}
	for line := range bytes.Lines(body) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && stream {
			read(&r, gjson.ParseBytes(data))
		}
	}
	r.Text = cmp.Or(strings.TrimSpace(r.text.String()), strings.TrimSpace(r.reasoning.String()))
	return r.Answer
}

func (r *reader) addToCall(index int64, name, arguments string) {
	i, begun := r.calls[index]
	if !begun {
		i, r.Calls = len(r.Calls), append(r.Calls, Call{})
		r.calls[index] = i
	}
	r.Calls[i].Name = cmp.Or(r.Calls[i].Name, name)
	r.Calls[i].Arguments += arguments
}

func (r *reader) chat(event gjson.Result) {
	choice := event.Get("choices.0")
	if choice.Get("index").Int() != 0 {
		return
	}
	r.Finish = cmp.Or(choice.Get("finish_reason").Str, r.Finish)
	r.text.WriteString(choice.Get("text").Str)
	for _, message := range []gjson.Result{choice.Get("message"), choice.Get("delta")} {
		r.text.WriteString(message.Get("content").Str)
		r.reasoning.WriteString(cmp.Or(message.Get("reasoning").Str, message.Get("reasoning_content").Str))
		for i, call := range message.Get("tool_calls").Array() {
			r.addToCall(cmp.Or(call.Get("index").Int(), int64(i)), call.Get("function.name").Str, call.Get("function.arguments").Str)
		}
	}
}

// response reads only the last event of a stream, which has the whole answer.
func (r *reader) response(event gjson.Result) {
	if kind := event.Get("type").Str; kind == "response.completed" || kind == "response.incomplete" {
		event = event.Get("response")
	}
	r.Finish = cmp.Or(event.Get("incomplete_details.reason").Str, event.Get("status").Str, r.Finish)
	for i, item := range event.Get("output").Array() {
		to := &r.text
		switch item.Get("type").Str {
		case "function_call":
			r.addToCall(int64(i), item.Get("name").Str, item.Get("arguments").Str)
		case "reasoning":
			to = &r.reasoning
		}
		for _, text := range item.Get("content.#.text").Array() {
			to.WriteString(text.Str)
		}
	}
}

func (r *reader) message(event gjson.Result) {
	r.Finish = cmp.Or(event.Get("stop_reason").Str, event.Get("delta.stop_reason").Str, r.Finish)
	add := func(index int64, block gjson.Result, arguments string) {
		r.text.WriteString(block.Get("text").Str)
		r.reasoning.WriteString(block.Get("thinking").Str)
		if kind := block.Get("type").Str; kind == "tool_use" || kind == "input_json_delta" {
			r.addToCall(index, block.Get("name").Str, arguments)
		}
	}
	for i, block := range event.Get("content").Array() {
		add(int64(i), block, block.Get("input").Raw)
	}
	add(event.Get("index").Int(), event.Get("content_block"), "")
	add(event.Get("index").Int(), event.Get("delta"), event.Get("delta.partial_json").Str)
}

func (r *reader) embeddings(answer gjson.Result) {
	for _, embedding := range answer.Get("data.#.embedding").Array() {
		var vector []float32
		if embedding.IsArray() {
			for _, x := range embedding.Array() {
				vector = append(vector, float32(x.Num))
			}
		} else if raw, err := base64.StdEncoding.DecodeString(embedding.Str); err == nil { // as OpenAI's clients ask for by default
			vector = make([]float32, len(raw)/4)
			_, _ = binary.Decode(raw, binary.LittleEndian, vector) // it has the bytes for each
		}
		r.Vectors = append(r.Vectors, vector)
	}
}

func (r *reader) rerank(answer gjson.Result) {
	if answer.IsObject() {
		answer = answer.Get("results")
	}
	results := answer.Array()
	score := func(result gjson.Result) float64 {
		return cmp.Or(result.Get("relevance_score").Num, result.Get("score").Num)
	}
	slices.SortStableFunc(results, func(a, b gjson.Result) int { return cmp.Compare(score(b), score(a)) })
	for _, result := range results {
		r.Order = append(r.Order, result.Get("index").Int())
	}
}

// String writes the answer for a person to read.
func (a Answer) String() string {
	lines := []string{a.Text}
	for _, call := range a.Calls {
		lines = append(lines, fmt.Sprintf("%s(%s)", call.Name, call.Arguments))
	}
	for _, vector := range a.Vectors {
		lines = append(lines, fmt.Sprintf("%d dimensions, beginning %.4f", len(vector), vector[:min(len(vector), 4)]))
	}
	if a.Order != nil {
		lines = append(lines, fmt.Sprint(a.Order))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
