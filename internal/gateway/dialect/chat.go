package dialect

import (
	"bytes"
	"slices"

	"infergate/internal/rawjson"
)

// Chat is OpenAI's chat completions, and its text completions.
var Chat = &Dialect{ErrorBody: openAIError, classify: classifyChunk, cutShort: chatCutShort, transcribe: (*Transcript).addChunk}

func classifyChunk(e event, started bool) eventKind {
	kind := classifyData(e, started)
	if kind == tokenEvent && !started && onlyOpens(e.data) {
		return otherEvent
	}
	return kind
}

// onlyOpens reports whether a chunk has nothing but the role, as the first often has.
func onlyOpens(data []byte) bool {
	chunk, _ := rawjson.Parse(data)
	for _, choice := range rawjson.Objects(chunk.Raw("choices")) {
		delta := choice.Object("delta")
		filled := func(name string) bool { return len(delta.Raw(name)) > len(`""`) && string(delta.Raw(name)) != "null" }
		return delta.Raw("role") != nil &&
			!slices.ContainsFunc([]string{"content", "reasoning", "reasoning_content", "refusal", "tool_calls"}, filled)
	}
	return false
}

func chatCutShort(last event, knownEngine bool) bool {
	chunk, _ := rawjson.Parse(last.data)
	for _, choice := range rawjson.Objects(chunk.Raw("choices")) {
		if string(choice.Raw("finish_reason")) == "null" {
			return true
		}
	}
	return knownEngine
}

// AskUsage returns the edit that makes a stream end with a chunk of usage, unless it will already or is no stream.
func AskUsage(body rawjson.Object) (rawjson.Edit, bool) {
	const name = "stream_options"
	raw, options := body.Raw(name), body.Object(name)
	malformed := !options.Valid() && raw != nil && string(raw) != "null" // for the engine to refuse
	if !body.True("stream") || options.True("include_usage") || malformed {
		return rawjson.Edit{}, false
	}
	return body.Set(name, "include_usage", true), true
}

// isUsageChunk reports whether a chunk is the one that AskUsage adds.
func isUsageChunk(data []byte) bool {
	chunk, _ := rawjson.Parse(data)
	return chunk.Object("usage").Valid() && string(bytes.Join(bytes.Fields(chunk.Raw("choices")), nil)) == "[]"
}
