// Package dialect knows the APIs that callers speak: their routes, bodies, events, token counts and errors.
// Each dialect has one file, and its routes are in routes.go.
package dialect

import (
	"infergate/internal/gateway/refusal"
	"infergate/internal/rawjson"
)

// Dialect is one API's way to answer.
type Dialect struct {
	// IDHeader is a header other than X-Request-Id in which its clients look for a request's ID.
	IDHeader string
	// ErrorBody returns a refusal as one line of JSON.
	ErrorBody func(e *refusal.Error, requestID string) []byte
	// errorEvent is the name of the event that carries an error within a stream, if it has one.
	errorEvent string

	// classify says what an event is. After the first token it need not parse events to tell tokens from the rest.
	classify func(e event, started bool) eventKind
	// cutShort reports whether a stream that closed after this event, and had no lastEvent, is incomplete.
	// A known engine always sends the lastEvent, where a custom one may not.
	cutShort func(last event, knownEngine bool) bool
	// usageWithin names the field of an event that holds the whole answer, and so its usage.
	usageWithin string
	// transcribe, if set, notes in a transcript what an event says. It reports false if the event is the engine's way to give up.
	transcribe func(*Transcript, event) bool
}

// Renamer returns what gives an answer another name as its model.
func (d *Dialect) Renamer(name string, events bool) *rawjson.Replacer {
	return &rawjson.Replacer{Name: "model", Within: d.usageWithin, Value: rawjson.Quote(name), Lines: events}
}

// event is a server-sent event, of which only the last line of data is read.
type event struct{ name, data []byte }

type eventKind int

const (
	otherEvent eventKind = iota
	tokenEvent
	// lastEvent ends an answer. Clients may hang up once they have it.
	lastEvent
	// failureEvent says that the engine has failed.
	failureEvent
	// refusalEvent says that the request was at fault. An engine that has sent its headers has no other way to.
	refusalEvent
)
