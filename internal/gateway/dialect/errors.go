package dialect

import (
	"bytes"
	"encoding/json"
	"net/http"

	"infergate/internal/gateway/refusal"
	"infergate/internal/rawjson"
)

func openAIError(e *refusal.Error, _ string) []byte {
	kind := errorType(e.Status, "server_error")
	if e.Code == refusal.InsufficientQuota {
		kind = e.Code
	}
	return encode(map[string]any{"error": errorFields(e, kind)})
}

func errorFields(e *refusal.Error, kind string) map[string]any {
	return map[string]any{"message": e.Message, "type": kind, "param": nil, "code": e.Code}
}

// errorType returns the types that OpenAI and Anthropic share.
func errorType(status int, serverError string) string {
	switch {
	case status == http.StatusUnauthorized:
		return "authentication_error"
	case status == http.StatusForbidden:
		return "permission_error"
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status >= http.StatusInternalServerError:
		return serverError
	}
	return "invalid_request_error"
}

func encode(value any) []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return body.Bytes()
}

// PrefixError puts what diagnose makes of an engine's error message ahead of that message, unless it returns "".
func PrefixError(answer []byte, diagnose func(message string) string) []byte {
	o, _ := rawjson.Parse(answer)
	within, message := errorMessage(o)
	diagnosis := diagnose(message)
	if diagnosis == "" {
		return answer
	}
	return o.With(o.Set(within, "message", diagnosis+" The engine says: "+message))
}

// ErrorMessage returns the message of an error answer, or "".
func ErrorMessage(answer []byte) string {
	o, _ := rawjson.Parse(answer)
	_, message := errorMessage(o)
	return message
}

func errorMessage(o rawjson.Object) (within, message string) {
	if message = o.Object("error").String("message"); message != "" {
		return "error", message
	}
	return "", o.String("message") // some engines do not nest it
}
