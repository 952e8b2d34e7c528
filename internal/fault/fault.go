// Package fault has the errors that callers get to read: each has a code, and says what is wrong and
// what would be right. Any other error is internal, and only the server's log shows it.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Code tells a program what kind of failure it met.
type Code string

// The codes of the API.
const (
	BadInput       Code = "BAD_USER_INPUT"
	NotFound       Code = "NOT_FOUND"
	Conflict       Code = "CONFLICT"
	Unauthorized   Code = "UNAUTHENTICATED"
	Forbidden      Code = "FORBIDDEN"
	Unacknowledged Code = "UNACKNOWLEDGED_WARNINGS"
	LimitExceeded  Code = "LIMIT_EXCEEDED"
	Unavailable    Code = "UNAVAILABLE"
	Internal       Code = "INTERNAL"
)

// Error is a failure that is fit to be shown to whoever caused it.
type Error struct {
	Code     Code
	Message  string
	Fields   []Field
	Warnings []Warning
}

// Field is one problem with one part of an input.
type Field struct {
	Path    Path   `json:"path"`
	Message string `json:"message"`
}

// Warning is a doubt about a change that is valid. A blocking one refuses the change until the caller
// acknowledges its code.
type Warning struct {
	Code     string `json:"code"`
	Message  string `json:"message"`
	Blocking bool   `json:"-"`
}

// New returns an error that is about no particular field.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// At returns an error that is about one field. The message continues a sentence that the path begins.
func At(code Code, path Path, format string, args ...any) *Error {
	return &Error{Code: code, Fields: []Field{{path, fmt.Sprintf(format, args...)}}}
}

func (e *Error) Error() string {
	if e.Message != "" {
		return e.Message
	}
	lines := make([]string, len(e.Fields))
	for i, f := range e.Fields {
		lines[i] = f.Message
		if f.Path != "" {
			lines[i] = string(f.Path) + ": " + f.Message
		}
	}
	return strings.Join(lines, "; ")
}

// CodeOf returns the code of err: Internal if it has none, and nothing if it is nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Internal
}
