package dialect

import (
	"bytes"
	"net/http"

	"infergate/internal/rawjson"
)

// Plain is every other route: embeddings, reranking, audio and the engines' own. Their streams have no last event
// in common, so a stream is whole if it closes cleanly.
var Plain = &Dialect{ErrorBody: openAIError, classify: classifyData, cutShort: func(event, bool) bool { return false }}

// classifyData reads the two conventions that OpenAI's streams have set for all: [DONE], and an object with an error.
func classifyData(e event, _ bool) eventKind {
	switch {
	case bytes.HasPrefix(e.data, []byte("[DONE]")):
		return lastEvent
	case string(e.name) == "error":
		return failureEvent
	case !bytes.HasPrefix(e.data, []byte(`{"error":`)):
		return tokenEvent
	}
	o, _ := rawjson.Parse(e.data)
	if string(o.Raw("error")) == "null" {
		return tokenEvent
	}
	if code := o.Object("error").Int("code"); code >= http.StatusBadRequest && code < http.StatusInternalServerError {
		return refusalEvent
	}
	return failureEvent
}

// kindName returns an event's name, or else the type in its data, which repeats the name.
func (e event) kindName() []byte {
	if len(e.name) > 0 {
		return e.name
	}
	o, _ := rawjson.Parse(e.data)
	return []byte(o.String("type"))
}

// namedCutShort expects the last event of any engine that names its events as the dialect does.
func namedCutShort(last event, knownEngine bool) bool { return knownEngine || len(last.name) > 0 }
