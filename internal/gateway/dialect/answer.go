package dialect

import (
	"bytes"

	"infergate/internal/engine"
	"infergate/internal/rawjson"
)

// Progress is what an answer has shown of itself so far.
type Progress struct {
	// Usage is what the engine has reported.
	Usage engine.Usage
	// SeemingTokens is how many tokens the answer seems to have, for when its engine does not say.
	SeemingTokens int64
	// Started is true once the first token has come, and Whole once all of the answer has.
	Started, Whole bool
	// Failed is true once a stream has said that its engine failed, and Refused once it has blamed the request.
	Failed, Refused bool
}

// Reader reads an answer on its way to the caller, in bounded memory. What it finds and what it lets through do
// not depend on how the bytes were split.
type Reader interface {
	// Feed takes the next bytes, and returns those to pass on. It may write over p.
	Feed(p []byte) []byte
	// End is for an answer that has closed cleanly. It returns the last bytes to pass on.
	End() []byte
	Progress() Progress
}

// Answer reads an answer that is not a stream of events.
type Answer struct {
	// Dialect is nil if the answer is not one of inference, and so has no usage to look for.
	Dialect *Dialect
	// Length is that of the whole answer, if it is known.
	Length int64

	outline rawjson.Outline
	size    int64
	ended   bool
	usage   engine.Usage
}

// Feed implements Reader.
func (a *Answer) Feed(p []byte) []byte {
	a.size += int64(len(p))
	switch {
	case a.Dialect == nil || len(p) == 0:
	case int64(len(p)) == a.Length: // most answers come in one piece, and need no outline
		a.usage = a.Dialect.usage(bytes.TrimSpace(p))
	default:
		a.outline.Write(p)
	}
	return p
}

// End implements Reader.
func (a *Answer) End() []byte {
	a.ended = true
	if outline := a.outline.Bytes(); outline != nil {
		a.usage = a.Dialect.usage(outline)
	}
	return nil
}

// Progress implements Reader.
func (a *Answer) Progress() Progress {
	return Progress{Usage: a.usage, SeemingTokens: a.size / bytesPerToken, Started: a.size > 0, Whole: a.ended}
}
