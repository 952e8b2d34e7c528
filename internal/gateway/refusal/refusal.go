// Package refusal has the errors with which the gateway answers a request itself.
package refusal

import (
	"fmt"
	"net/http"
)

// Soon is the Retry-After, in seconds, of a refusal whose end cannot be foreseen.
const Soon = 5

// InsufficientQuota is the code of a spent budget. OpenAI gives it as the type too.
const InsufficientQuota = "insufficient_quota"

// Error is an answer that says what is wrong, and what to do. A dialect gives it its shape.
type Error struct {
	Status int
	// Code is for programs, and Message for people.
	Code, Message string
	// RetryAfter is in seconds. It is 0 where waiting would not help.
	RetryAfter int
	// Allow is the method that the route takes, for a 405.
	Allow string
	// Final is true if the request must not be sent again, whatever its status would have a client do.
	Final bool
}

func (e *Error) Error() string { return e.Message }

// New returns a refusal that the same request would meet again.
func New(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Temporary returns a refusal that may pass by itself.
func Temporary(code, format string, args ...any) *Error {
	e := New(http.StatusServiceUnavailable, code, format, args...)
	e.RetryAfter = Soon
	return e
}

// TooMany returns a refusal that tells the caller to send less, and to wait for so many seconds.
func TooMany(retryAfter int, code, format string, args ...any) *Error {
	e := New(http.StatusTooManyRequests, code, format, args...)
	e.RetryAfter = retryAfter
	return e
}

// Futile reports whether a client that repeats failed requests by itself should be told not to.
func (e *Error) Futile() bool {
	return e.Final || e.Status == http.StatusGatewayTimeout || e.Status == http.StatusServiceUnavailable && e.RetryAfter == 0
}

// Clip shortens a caller's text for a message.
func Clip(text string) string {
	const most = 300
	if len(text) > most {
		return text[:most] + "…"
	}
	return text
}
