package openai

import (
	"bytes"
	"encoding/json"
	"net/http"
)

// Error is a refusal that OpenAI's clients understand.
type Error struct {
	Status int
	// Code is for programs, and Message for people.
	Code, Message string
	// RetryAfter is in seconds. It is 0 where waiting would not help.
	RetryAfter int
}

func (e *Error) Error() string { return e.Message }

// Body returns the error as JSON.
func (e *Error) Body() []byte {
	kind := "invalid_request_error"
	switch {
	case e.Status == http.StatusUnauthorized:
		kind = "authentication_error"
	case e.Status == http.StatusForbidden:
		kind = "permission_error"
	case e.Status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case e.Status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(map[string]any{"error": map[string]any{"message": e.Message, "type": kind, "param": nil, "code": e.Code}})
	return body.Bytes()
}

// LeadError puts what diagnose makes of an error's message ahead of that message, unless it returns "".
func LeadError(answer []byte, diagnose func(message string) string) []byte {
	o, _ := Parse(answer)
	within, message := "error", o.Object("error").String("message")
	if message == "" {
		within, message = "", o.String("message") // SGLang's shape
	}
	diagnosis := diagnose(message)
	if diagnosis == "" {
		return answer
	}
	return o.With(o.Set(within, "message", diagnosis+" The engine says: "+message))
}
