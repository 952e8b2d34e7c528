package dialect

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"infergate/internal/engine"
	"infergate/internal/rawjson"
)

const (
	// mostTokens keeps a replica that reports nonsense from overflowing the sums.
	mostTokens = 1 << 32
	// bytesPerToken is a common figure for English text.
	bytesPerToken = 4
)

var (
	engineUsageFields = engine.Combined().UsageFields
	engineUsageNames  = slices.Sorted(maps.Keys(engineUsageFields))
)

// mayHaveUsage spares nearly all events of a stream from being parsed. Counts are always in an object, and an event
// has few of those, so it looks at the key before each.
func mayHaveUsage(data []byte) bool {
	for {
		brace := bytes.IndexByte(data, '{')
		if brace < 0 {
			return false
		}
		end := brace
		for end > 0 && (data[end-1] == ':' || data[end-1] <= ' ') {
			end--
		}
		if end > 0 && data[end-1] == '"' {
			name := data[bytes.LastIndexByte(data[:end-1], '"')+1 : end-1]
			if string(name) == "usage" || slices.Contains(engineUsageNames, string(name)) {
				return true
			}
		}
		data = data[brace+1:]
	}
}

// usage returns the counts in the outline of an answer or an event. A list is a batch, whose counts add up.
func (d *Dialect) usage(outline []byte) (sum engine.Usage) {
	if !bytes.HasPrefix(outline, []byte("[")) || !json.Valid(outline) {
		answer, _ := rawjson.Parse(outline)
		return d.ownUsage(answer)
	}
	for _, answer := range rawjson.Objects(outline) {
		u := d.ownUsage(answer)
		sum = engine.Usage{Prompt: sum.Prompt + u.Prompt, Cached: sum.Cached + u.Cached, Completion: sum.Completion + u.Completion}
	}
	return sum
}

// ownUsage reads only the answer's own fields. Deeper ones, such as a tool call's arguments, are the model's to write.
func (d *Dialect) ownUsage(answer rawjson.Object) engine.Usage {
	u := larger(standardUsage(answer.Object("usage")), engine.Usage{})
	if d.usageWithin != "" {
		u = larger(u, standardUsage(answer.Object(d.usageWithin).Object("usage")))
	}
	for _, name := range engineUsageNames {
		if field := answer.Object(name); field.Valid() {
			u = larger(u, engineUsageFields[name](field))
		}
	}
	return u
}

// standardUsage reads a usage object under any of the names that OpenAI and Anthropic give its fields.
func standardUsage(o rawjson.Object) engine.Usage {
	// Anthropic leaves these two out of input_tokens.
	read, written := o.Int("cache_read_input_tokens"), o.Int("cache_creation_input_tokens")
	completion := max(o.Int("completion_tokens"), o.Int("output_tokens"))
	return engine.Usage{
		Prompt:     max(o.Int("prompt_tokens"), o.Int("input_tokens")+read+written, o.Int("total_tokens")-completion),
		Cached:     max(read, o.Object("prompt_tokens_details").Int("cached_tokens"), o.Object("input_tokens_details").Int("cached_tokens")),
		Completion: completion,
	}
}

// larger returns the larger of each count. A stream may give them bit by bit, or again and again as they grow.
func larger(a, b engine.Usage) engine.Usage {
	return engine.Usage{
		Prompt:     min(max(a.Prompt, b.Prompt), mostTokens),
		Cached:     min(max(a.Cached, b.Cached), mostTokens),
		Completion: min(max(a.Completion, b.Completion), mostTokens),
	}
}

// Estimate returns the usage of a request that generates, with estimates for the counts that its engine did not
// give, and how many tokens those are. Without them, hanging up before the last event would be free.
func (p Progress) Estimate(requestBytes int64) (_ engine.Usage, estimated int64) {
	u := p.Usage
	if p.Whole && u != (engine.Usage{}) {
		return u, 0
	}
	if u.Prompt == 0 {
		u.Prompt = requestBytes / bytesPerToken
	}
	u.Completion = max(u.Completion, p.SeemingTokens)
	return u, u.Prompt - p.Usage.Prompt + u.Completion - p.Usage.Completion
}

const (
	// mediaRun is the length from which a run of base64 is taken for an image or a recording, and mediaTokens about
	// what a model makes of one.
	mediaRun    = 16 << 10
	mediaTokens = 1000
)

// textSize looks at one place in each mediaRun bytes, so that a long text costs next to nothing.
func textSize(body []byte) int64 {
	notBase64 := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '+' && r != '/'
	}
	size := len(body)
	for at := mediaRun; at < len(body); at += mediaRun {
		start, length := bytes.LastIndexFunc(body[:at], notBase64)+1, bytes.IndexFunc(body[at:], notBase64)
		if length < 0 {
			break
		}
		if at += length; at-start >= mediaRun {
			size -= at - start - mediaTokens*bytesPerToken
		}
	}
	return int64(size)
}
