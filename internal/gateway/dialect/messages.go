package dialect

import (
	"net/http"

	"infergate/internal/gateway/refusal"
)

// Messages is Anthropic's Messages API.
var Messages = &Dialect{
	IDHeader: "Request-Id", ErrorBody: anthropicError, errorEvent: "error",
	classify: classifyMessage, cutShort: namedCutShort, usageWithin: "message", transcribe: (*Transcript).addMessageEvent,
}

// classifyMessage does not count an error in OpenAI's shape as a failure. Anthropic's clients skip such an event,
// so the stream has to end with an error of the gateway's own.
func classifyMessage(e event, _ bool) eventKind {
	switch string(e.kindName()) {
	case "content_block_delta":
		return tokenEvent
	case "message_stop":
		return lastEvent
	case "error":
		return failureEvent
	}
	return otherEvent
}

func anthropicError(e *refusal.Error, requestID string) []byte {
	kind := errorType(e.Status, "api_error")
	switch e.Status {
	case http.StatusNotFound:
		kind = "not_found_error"
	case http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case http.StatusGatewayTimeout:
		kind = "timeout_error"
	}
	return encode(map[string]any{"type": "error", "error": errorFields(e, kind), "request_id": requestID})
}
