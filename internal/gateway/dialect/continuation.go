package dialect

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"infergate/internal/engine"
	"infergate/internal/rawjson"
)

// obstacles are the fields of a request whose answer cannot be continued truthfully. A grammar would begin again
// at its root, and the rest make an answer more than its text.
var obstacles = []string{
	"guided_json", "guided_regex", "guided_choice", "guided_grammar", "structured_outputs", "structural_tag",
	"grammar", "json_schema", "regex", "ebnf", "output_format",
	"use_beam_search", "echo", "suffix", "logprobs", "n_probs", "return_token_ids", "prompt_embeds", "input_ids", "truncate_prompt_tokens",
}

// limitFields are those that bound an answer's tokens. Of several, the first counts.
var limitFields = []string{"max_completion_tokens", "max_tokens", "n_predict"}

// Continuation asks a replica for the rest of an answer.
type Continuation struct {
	// Route is the one to ask on. A message is continued as a chat, since most engines cannot do it on its own route.
	Route Route
	// Prefix is the text to go on from.
	Prefix string

	request  rawjson.Object
	engine   *engine.Continuation
	messages bool
	// had is the transcript as it was at the break.
	had        Transcript
	transcript *Transcript
	// overlap is the white space that the caller has beyond Prefix. Some chat templates would drop it, so the
	// engine makes it again.
	overlap string
	// limit is the most tokens of the whole answer, or 0. prefixTokens is what Prefix adds to the prompt, and given
	// how many tokens the first engine made of it, as far as can be told.
	limit, prefixTokens, given int64
}

// Continue returns how to ask for the rest of an answer, or nil if it cannot be continued truthfully.
func Continue(route Route, request rawjson.Object, t *Transcript, e *engine.Continuation) *Continuation {
	if !t.opened || !plainText(request) {
		return nil
	}
	c := &Continuation{Route: route, request: request, engine: e, had: *t, transcript: t, messages: route.Dialect == Messages, limit: e.ChatTokens}
	c.Prefix, c.overlap, c.given = unescape(t.text[:t.solid]), unescape(t.text[t.solid:]), t.solidEvents
	if c.messages {
		c.Route, c.request = FindRoute(http.MethodPost, chatPath), chatOfMessages(request)
	}
	if c.Route.Path == completionsPath {
		c.limit = e.CompletionTokens
		if !bytes.HasPrefix(c.request.Raw("prompt"), []byte(`"`)) {
			return nil
		}
	} else if !awaitsAssistant(c.request) {
		return nil
	}
	for _, name := range slices.Backward(limitFields) {
		if n := c.request.Int(name); n > 0 {
			c.limit = n
		} else if c.request.Raw(name) != nil && name == "max_tokens" {
			c.limit = 0 // null lifts the default too
		}
	}
	if t.finished || t.stopped != "" {
		c.Prefix, c.overlap, c.given = c.Prefix+c.overlap, "", t.events
	}
	return c
}

// plainText reports whether a request asks for one choice, whose text the model may write freely.
func plainText(request rawjson.Object) bool {
	is := func(raw []byte, allowed ...string) bool { return !filled(raw) || slices.Contains(allowed, string(raw)) }
	choice := request.Raw("tool_choice")
	return !slices.ContainsFunc(obstacles, func(name string) bool { return filled(request.Raw(name)) }) &&
		is(request.Raw("n"), "1") && is(request.Raw("n_cmpl"), "1") && is(request.Raw("best_of"), "1") &&
		is(request.Object("response_format").Raw("type"), `"text"`) && is(request.Object("output_config").Raw("format")) &&
		(is(choice, `"auto"`, `"none"`) || slices.Contains([]string{"auto", "none"}, request.Object("tool_choice").String("type"))) &&
		!slices.ContainsFunc(limitFields, func(name string) bool { return unclearNumber(request.Raw(name)) })
}

// unclearNumber is true of such as "20" and 20.0, which some engines take for a limit.
func unclearNumber(raw []byte) bool {
	_, err := strconv.ParseInt(string(raw), 10, 64)
	return filled(raw) && err != nil
}

// awaitsAssistant reports whether a chat's answer is a new message. Engines differ in what they make of a last
// message that is the assistant's.
func awaitsAssistant(chat rawjson.Object) bool {
	role := ""
	for _, message := range rawjson.Objects(chat.Raw("messages")) {
		role = message.String("role")
	}
	return role != "" && role != "assistant" && string(chat.Raw("add_generation_prompt")) != "false"
}

// closing reports whether the answer has all its text, and lacks only its last events. The engine is then asked for
// one token, which is dropped, as that is the way to learn the prompt's length.
func (c *Continuation) closing() bool {
	return c.had.finished || c.had.stopped != "" || c.limit > 0 && c.given >= c.limit
}

// Body returns the request for the rest, given how many tokens the engine counts in Prefix, or 0 if it does not say.
func (c *Continuation) Body(prefixTokens int64) []byte {
	// An event has one token or more, and a text may have been made of more tokens than it needs.
	c.given = max(c.given, prefixTokens)
	if c.prefixTokens = prefixTokens; prefixTokens == 0 {
		c.prefixTokens = c.given
	}
	put := func(name string, n int64) rawjson.Edit { return rawjson.Put(name, strconv.FormatInt(n, 10)) }
	edits := []rawjson.Edit{c.request.Set("stream_options", "include_usage", true)}
	if rest := c.limit - c.given; c.closing() || rest > 0 {
		if c.closing() {
			rest = 1
		}
		for _, name := range limitFields {
			if name == "max_tokens" || filled(c.request.Raw(name)) {
				edits = append(edits, put(name, rest))
			}
		}
	}
	if least := c.request.Int("min_tokens"); least > 0 {
		edits = append(edits, put("min_tokens", max(0, least-c.given)))
	}
	switch {
	case c.Prefix == "":
	case c.Route.Path == completionsPath:
		edits = append(edits, rawjson.Edit{Name: "prompt", Value: rawjson.Quote(c.request.String("prompt") + c.Prefix)})
	default:
		list := bytes.TrimSuffix(c.request.Raw("messages"), []byte("]"))
		list = slices.Concat(list, []byte(`,{"role":"assistant","content":`), rawjson.Quote(c.Prefix), []byte("}]"))
		edits = append(append(edits, rawjson.Edit{Name: "messages", Value: list}), c.engine.ChatFields...)
	}
	return c.request.With(edits...)
}

// stops returns the request's stop strings.
func (c *Continuation) stops() (all []string) {
	if one := c.request.String("stop"); one != "" {
		return []string{one}
	}
	_ = json.Unmarshal(c.request.Raw("stop"), &all) // the engine has accepted it
	return all
}

// wholeUsage turns the usage of the continuation into that of the whole answer.
func (c *Continuation) wholeUsage(u engine.Usage) engine.Usage {
	u.Prompt = max(0, u.Prompt-c.prefixTokens)
	u.Cached = min(u.Cached, u.Prompt)
	if c.closing() {
		u.Completion = 0
	}
	if u.Completion += c.given; c.limit > 0 {
		u.Completion = min(u.Completion, c.limit)
	}
	return u
}
