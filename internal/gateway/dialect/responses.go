package dialect

import "bytes"

// Responses is OpenAI's Responses API.
var Responses = &Dialect{ErrorBody: openAIError, classify: classifyResponse, cutShort: namedCutShort, usageWithin: "response"}

func classifyResponse(e event, started bool) eventKind {
	switch name := e.kindName(); {
	case bytes.HasSuffix(name, []byte(".delta")):
		return tokenEvent
	case string(name) == "response.completed", string(name) == "response.incomplete":
		return lastEvent
	case string(name) == "response.failed", string(name) == "error":
		return failureEvent
	case len(name) > 0:
		return otherEvent
	}
	return classifyData(e, started)
}
