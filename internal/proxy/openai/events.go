package openai

import "bytes"

// longLine is the length past which only the ends of a line are read. No event that is hidden is so long.
const longLine = 2 * edgeSize

// Events reads a stream of server-sent events as it passes, in bounded memory. What it finds and what it
// lets through do not depend on how the bytes were split.
type Events struct {
	Reading
	// HideUsage drops the event that has usage and no choices, for a client that did not ask for it.
	HideUsage bool

	partial edges // of a line that has not ended yet
	hiding  bool  // the line before was dropped, so the blank one that ends its event goes too
}

// Feed takes the next bytes of the stream, and returns those to pass on. It may write over p.
func (e *Events) Feed(p []byte) []byte {
	if !e.HideUsage {
		for line := range bytes.Lines(p) {
			e.read(line)
		}
		return p
	}
	out := p[:0]
	for line := range bytes.Lines(p) {
		// Half a line is of no use to a client, so it can wait until it is known to stay.
		var waiting []byte
		if e.partial.size > 0 && e.partial.size <= longLine {
			waiting = e.partial.kept
			if line[len(line)-1] == '\n' || e.partial.size+len(line) > longLine {
				out = append(make([]byte, 0, len(waiting)+len(p)), waiting...)
			}
		}
		switch e.read(line) {
		case pass:
			out = append(out, line...)
		case drop:
			if waiting != nil {
				out = out[:0]
			}
		}
	}
	return out
}

// Rest returns what was still waiting when the stream ended.
func (e *Events) Rest() []byte {
	e.note(e.partial.kept)
	if e.HideUsage && e.partial.size <= longLine {
		return e.partial.kept
	}
	return nil
}

type verdict int

const (
	pass verdict = iota
	drop
	wait
)

// read takes a line, or a part of one.
func (e *Events) read(line []byte) verdict {
	size, ended := e.partial.size+len(line), line[len(line)-1] == '\n'
	if !ended || e.partial.size > 0 || size > longLine {
		e.partial.write(line)
		line = e.partial.kept
	}
	if !ended {
		if size > longLine {
			return pass
		}
		return wait
	}
	e.partial.reset()

	afterHidden := e.hiding
	e.hiding = false
	if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		e.Events++
		data = bytes.TrimLeft(data, " ")
		e.Failed = e.Failed || isError(data)
		e.Done = e.Done || bytes.HasPrefix(data, []byte("[DONE]"))
		e.hiding = e.note(data) && size <= longLine && hasNoChoices(data)
	} else if name, ok := bytes.CutPrefix(line, []byte("event:")); ok {
		switch string(bytes.TrimSpace(name)) {
		case "message_stop", "response.completed", "response.incomplete":
			e.Done = true
		case "error", "response.failed":
			e.Failed = true
		}
	}
	if e.hiding || afterHidden && (string(line) == "\n" || string(line) == "\r\n") {
		return drop
	}
	return pass
}

func isError(data []byte) bool {
	if !bytes.HasPrefix(data, []byte(`{"error":`)) {
		return false
	}
	o, _ := Parse(data)
	// An engine that has sent its headers can refuse a request in no other way, and that is not its fault.
	code := o.Object("error").Int("code")
	return string(o.Raw("error")) != "null" && (code < 400 || code > 499)
}

func hasNoChoices(data []byte) bool {
	o, _ := Parse(data)
	s := scanner{data: o.Raw("choices")}
	return s.take('[') && s.take(']')
}
