package dialect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"infergate/internal/gateway/refusal"
	"infergate/internal/rawjson"
)

const (
	// maxEvent is the most that is held back of an event until it ends. A longer one passes in pieces.
	maxEvent = 16 << 20
	// smallEvent is the most that is held back without asking for memory, or remembered of the latest event.
	smallEvent = 16 << 10
)

// Stream reads server-sent events, and lets only whole ones through.
type Stream struct {
	Dialect *Dialect
	// KnownEngine is true if the engine can be held to its dialect.
	KnownEngine bool
	// HideUsage drops the chunk that AskUsage adds.
	HideUsage bool
	// Reserve, if set, is asked for the memory to hold back a long event. If it fails, the event passes in pieces.
	Reserve func(bytes int64) error

	// HoldFailure keeps back an event that says that the engine has failed, so that the caller need not learn of it.
	HoldFailure bool
	// Transcript, if set, takes what the stream says.
	Transcript *Transcript

	progress Progress
	// held has that event and those after it.
	held []byte
	// passed is true once any event has been passed on.
	passed bool
	// pending is the beginning of an event, and line where its last line begins.
	pending  []byte
	line     int
	reserved int
	// last is a copy of the latest event.
	last event
	// midEvent is true if what has been passed on does not end with a blank line.
	midEvent bool
	// notEvents is true once a custom engine has sent something else under this content type. The rest passes unread.
	notEvents bool
	unread    int64
}

// Feed implements Reader.
func (s *Stream) Feed(p []byte) []byte {
	if s.notEvents {
		return s.passUnread(p)
	}
	data, at := p, len(s.pending)
	if at > 0 {
		data = append(s.pending, p...)
	}
	joined := at > 0
	out, start := data[:0], 0
	for {
		if s.notEvents = !s.KnownEngine && !mayBeEvent(data[start:]); s.notEvents {
			s.pending = nil
			return append(out, s.passUnread(data[start:])...)
		}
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
	if !s.canHold(len(data) - start) {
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

// mayBeEvent reports whether some bytes begin as an event does, as far as they go.
func mayBeEvent(data []byte) bool {
	return slices.ContainsFunc([]string{"data:", "event:", "id:", "retry:", ":", "\n", "\r\n"}, func(start string) bool {
		n := min(len(start), len(data))
		return string(data[:n]) == start[:n]
	})
}

func (s *Stream) passUnread(p []byte) []byte {
	s.unread += int64(len(p))
	s.progress.Started, s.midEvent = true, true
	return p
}

func (s *Stream) canHold(size int) bool {
	if size <= max(smallEvent, s.reserved) || size > maxEvent || s.Reserve == nil {
		return size <= maxEvent
	}
	// Twice as much allows for how the buffer grows.
	if s.Reserve(int64(2*(size-s.reserved))) != nil {
		return false
	}
	s.reserved = size
	return true
}

// read notes what an event says, and reports whether to pass it on.
func (s *Stream) read(raw []byte) bool {
	e := parseEvent(raw)
	if s.held != nil {
		return s.hold(raw)
	}
	if e.data == nil {
		return true // a comment
	}
	kind := s.Dialect.classify(e, s.progress.Started)
	goesOn := kind != failureEvent && (s.Transcript == nil || s.Dialect.transcribe(s.Transcript, e))
	if !goesOn && s.HoldFailure && !s.midEvent && len(raw) <= smallEvent {
		return s.hold(raw)
	}
	s.last = event{append(s.last.name[:0], e.name[:min(len(e.name), smallEvent)]...), append(s.last.data[:0], e.data[:min(len(e.data), smallEvent)]...)}
	p := &s.progress
	if mayHaveUsage(e.data) {
		var outline rawjson.Outline
		outline.Write(e.data)
		p.Usage = larger(p.Usage, s.Dialect.usage(outline.Bytes()))
		if s.HideUsage && isUsageChunk(e.data) {
			return false
		}
	}
	s.passed = true
	switch kind {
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

func (s *Stream) hold(raw []byte) (pass bool) {
	if len(s.held) <= smallEvent && len(raw) <= smallEvent {
		s.held = append(s.held, raw...)
	}
	return false
}

// HoldsFailure reports whether the engine has said that it failed, and the caller has not been told.
func (s *Stream) HoldsFailure() bool { return s.held != nil }

// Failure returns the events that have been kept back.
func (s *Stream) Failure() []byte { return s.held }

// ReleaseFailure returns the events that were kept back, for a stream that ends with them after all.
func (s *Stream) ReleaseFailure() []byte {
	s.progress.Failed = true
	return s.held
}

// Untouched reports whether nothing has been passed on but comments.
func (s *Stream) Untouched() bool { return !s.passed && !s.midEvent }

// Resumable reports whether other events can follow those that have been passed on, as if nothing had happened.
func (s *Stream) Resumable() bool {
	return s.Transcript != nil && !s.Transcript.spoiled && !s.midEvent && !s.progress.Failed
}

// Resume drops what is left of a replica's bytes, so that the next are another replica's.
func (s *Stream) Resume() { s.pending, s.line, s.held = nil, 0, nil }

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
	if s.notEvents {
		s.progress.Whole = true
		return nil
	}
	rest := s.pending
	s.pending = nil
	if data := parseEvent(rest).data; bytes.HasPrefix(data, []byte("{")) && !json.Valid(data) {
		return nil
	}
	passed := s.read(rest)
	p := &s.progress
	p.Whole = p.Whole || !p.Failed && s.held == nil && !s.Dialect.cutShort(s.last, s.KnownEngine)
	switch {
	case passed && (p.Whole || p.Failed):
		return rest
	case passed && s.Transcript != nil && parseEvent(rest).data != nil: // the next replica will go on after it
		return append(bytes.TrimRight(rest, "\r\n"), "\n\n"...)
	}
	return nil
}

// Progress implements Reader.
func (s *Stream) Progress() Progress {
	p := s.progress
	p.SeemingTokens += s.unread / bytesPerToken
	return p
}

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
