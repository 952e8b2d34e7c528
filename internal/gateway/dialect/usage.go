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

// usage returns the counts in an answer or an event, or in its outline. A list is a batch, whose counts add up.
func (d *Dialect) usage(outline []byte) (sum engine.Usage) {
	if !bytes.HasPrefix(outline, []byte("[")) || !json.Valid(outline) {
		return d.ownUsage(outline)
	}
	for answer := range rawjson.Items(outline) {
		u := d.ownUsage(answer)
		sum = engine.Usage{Prompt: sum.Prompt + u.Prompt, Cached: sum.Cached + u.Cached, Completion: sum.Completion + u.Completion}
	}
	return sum
}

// ownUsage reads only the answer's own fields. Deeper ones, such as a tool call's arguments, are the model's to write.
func (d *Dialect) ownUsage(answer []byte) (u engine.Usage) {
	for name, value := range rawjson.Fields(answer) {
		switch {
		case value[0] != '{':
		case string(name) == "usage":
			u = larger(u, standardUsage(value))
		case d.usageWithin != "" && string(name) == d.usageWithin:
			u = larger(u, standardUsage(rawjson.Field(value, "usage")))
		case engineUsageFields[string(name)] != nil:
			field, _ := rawjson.Parse(value)
			u = larger(u, engineUsageFields[string(name)](field))
		}
	}
	return u
}

// standardUsage reads a usage object under any of the names that OpenAI and Anthropic give its fields.
func standardUsage(object []byte) (u engine.Usage) {
	// Anthropic leaves the tokens that it read from its cache, or wrote to it, out of input_tokens.
	var input, total int64
	for name, value := range rawjson.Fields(object) {
		switch string(name) {
		case "prompt_tokens":
			u.Prompt = rawjson.Int(value)
		case "completion_tokens", "output_tokens":
			u.Completion = max(u.Completion, rawjson.Int(value))
		case "total_tokens":
			total = rawjson.Int(value)
		case "input_tokens", "cache_creation_input_tokens":
			input += rawjson.Int(value)
		case "cache_read_input_tokens":
			input, u.Cached = input+rawjson.Int(value), max(u.Cached, rawjson.Int(value))
		case "prompt_tokens_details", "input_tokens_details":
			u.Cached = max(u.Cached, rawjson.Int(rawjson.Field(value, "cached_tokens")))
		}
	}
	u.Prompt = max(u.Prompt, input, total-u.Completion)
	return u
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
