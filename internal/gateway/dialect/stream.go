package dialect

import (
	"bytes"
	"encoding/json"
	"fmt"

	"infergate/internal/gateway/refusal"
	"infergate/internal/rawjson"
)

// maxEvent is the most that is held back of an event until it ends. A longer one passes in pieces.
const maxEvent = 16 << 20

// Stream reads server-sent events, and lets only whole ones through.
type Stream struct {
	Dialect *Dialect
	// KnownEngine is true if the engine can be held to its dialect.
	KnownEngine bool
	// HideUsage drops the chunk that AskUsage adds.
	HideUsage bool

	progress Progress
	// pending is the beginning of an event, and line where its last line begins.
	pending []byte
	line    int
	// last is a copy of the latest event.
	last event
	// midEvent is true if what has been passed on does not end with a blank line.
	midEvent bool
}

// Feed implements Reader.
func (s *Stream) Feed(p []byte) []byte {
	data, at := p, len(s.pending)
	if at > 0 {
		data = append(s.pending, p...)
	}
	joined := at > 0
	out, start := data[:0], 0
	for {
		length := bytes.IndexByte(data[at:], '\n') + 1
		if length == 0 {
			break
		}
		at += length
		line := data[s.line:at]
		s.line = at
		blank := len(line) == 1 || string(line) == "\r\n"
		// Some custom engines leave out the blank lines, so their data does not wait for one.
		if !blank && (s.KnownEngine || !bytes.HasPrefix(line, []byte("data:"))) {
			continue
		}
		if s.read(data[start:at]) {
			out, s.midEvent = append(out, data[start:at]...), !blank
		}
		start = at
	}
	if len(data)-start > maxEvent {
		s.read(data[start:])
		out, start, s.line, s.midEvent = append(out, data[start:]...), len(data), len(data), true
	}
	s.line -= start
	if joined {
		s.pending = data[start:]
	} else {
		s.pending = append(s.pending, data[start:]...)
	}
	return out
}

// read notes what an event says, and reports whether to pass it on.
func (s *Stream) read(raw []byte) bool {
	e := parseEvent(raw)
	if e.data == nil {
		return true // a comment
	}
	s.last = event{append(s.last.name[:0], e.name...), append(s.last.data[:0], e.data...)}
	p := &s.progress
	if mayHaveUsage(e.data) {
		var outline rawjson.Outline
		outline.Write(e.data)
		p.Usage = larger(p.Usage, s.Dialect.usage(outline.Bytes()))
		if s.HideUsage && isUsageChunk(e.data) {
			return false
		}
	}
	switch s.Dialect.classify(e, p.Started) {
	case tokenEvent:
		p.Started = true
		p.SeemingTokens++
	case lastEvent:
		p.Whole = true
	case refusalEvent:
		p.Whole, p.Refused = true, true
	case failureEvent:
		p.Failed = true
	}
	return true
}

func parseEvent(raw []byte) (e event) {
	for line := range bytes.Lines(raw) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			e.data = bytes.TrimLeft(data, " ")
		} else if name, ok := bytes.CutPrefix(line, []byte("event:")); ok {
			e.name = bytes.TrimSpace(name)
		}
	}
	return e
}

// End implements Reader. An event that lacks only its blank line still counts, and half a one is dropped.
func (s *Stream) End() []byte {
	rest := s.pending
	s.pending = nil
	if data := parseEvent(rest).data; bytes.HasPrefix(data, []byte("{")) && !json.Valid(data) {
		return nil
	}
	passed := s.read(rest)
	p := &s.progress
	p.Whole = p.Whole || !p.Failed && !s.Dialect.cutShort(s.last, s.KnownEngine)
	if !passed || !p.Whole && !p.Failed {
		return nil
	}
	return rest
}

// Progress implements Reader.
func (s *Stream) Progress() Progress { return s.progress }

// ErrorEvent returns the event that tells the caller why the stream ends here.
func (s *Stream) ErrorEvent(e *refusal.Error, requestID string) (out []byte) {
	if s.midEvent {
		out = append(out, "\n\n"...)
	}
	if name := s.Dialect.errorEvent; name != "" {
		out = fmt.Appendf(out, "event: %s\n", name)
	}
	return fmt.Appendf(out, "data: %s\n", s.Dialect.ErrorBody(e, requestID))
}
