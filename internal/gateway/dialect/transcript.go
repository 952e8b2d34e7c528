package dialect

import (
	"bytes"
	"encoding/json"

	"infergate/internal/rawjson"
)

// Transcript is what the caller has had of a streamed answer: enough for another replica to go on from.
type Transcript struct {
	// Reserve, if set, is asked for the memory of a long text. If it fails, the answer cannot be resumed.
	Reserve func(bytes int64) error

	// id and created are the answer's own, as JSON.
	id, created []byte
	// text is the inside of a JSON string, and came in so many events.
	text   []byte
	events int64
	// solid and solidEvents are the same two, without the events of only white space at the end.
	solid       int
	solidEvents int64
	reserved    int

	opened, finished, gaveUsage bool
	// blocks counts a message's content blocks that have ended. inBlock is true while the next is open.
	blocks  int64
	inBlock bool
	// stopped is a stop string that the text has met across a seam.
	stopped string
	// spoiled is true once the answer has more than plain text, such as a tool call or reasoning.
	spoiled bool
	// frame is what stood around the text in the last chunk that had nothing else to say.
	frame frame
}

// frame is the bytes before and after a chunk's text. Most chunks of a stream differ in nothing else.
type frame struct{ before, after []byte }

// set takes a chunk, and the part of it that is its text.
func (f *frame) set(data, text []byte) {
	start := cap(data) - cap(text)
	f.before, f.after = append(f.before[:0], data[:start]...), append(f.after[:0], data[start+len(text):]...)
}

// text returns the JSON string within the frame, or nil if the chunk has to be parsed.
func (f *frame) text(data []byte) []byte {
	rest, begins := bytes.CutPrefix(data, f.before)
	text, ends := bytes.CutSuffix(rest, f.after)
	if !begins || !ends || len(text) < 2 || text[0] != '"' || bytes.IndexByte(text[1:], '"') != len(text)-2 || bytes.IndexByte(text, '\\') >= 0 {
		return nil
	}
	return text
}

// addChunk runs for every token, so it copies only the text, and parses as few chunks as it can.
func (t *Transcript) addChunk(e event) (goesOn bool) {
	if text := t.frame.text(e.data); text != nil && !t.finished {
		t.addText(text)
		return true
	}
	var text, finish []byte
	for name, value := range rawjson.Fields(e.data) {
		switch string(name) {
		case "id":
			t.id = firstOf(t.id, value)
		case "created":
			t.created = firstOf(t.created, value)
		case "choices":
			for choice := range rawjson.Items(value) {
				text, finish = t.readChoice(choice)
			}
		case "usage":
			t.gaveUsage = t.gaveUsage || t.finished && filled(value)
		}
	}
	if aborted(finish) {
		return false
	}
	if t.addText(text); text != nil && !filled(finish) && len(e.data) <= smallEvent {
		t.frame.set(e.data, text)
	}
	t.opened, t.finished = true, t.finished || filled(finish)
	return true
}

func (t *Transcript) readChoice(choice []byte) (text, finish []byte) {
	for name, value := range rawjson.Fields(choice) {
		switch string(name) {
		case "text":
			text = value
		case "finish_reason":
			finish = value
		case "delta":
			for name, value := range rawjson.Fields(value) {
				if string(name) == "content" {
					text = value
				} else if string(name) != "role" && filled(value) {
					t.spoiled = true
				}
			}
		}
	}
	return text, finish
}

// aborted reports whether a finish_reason is that of an engine which is shutting down, or has failed.
func aborted(finish []byte) bool { return string(finish) == `"abort"` || string(finish) == `"error"` }

// SaysAborted reports whether the event that a stream has kept back is that of an engine which is shutting down.
func SaysAborted(held []byte) bool { return bytes.Contains(held, []byte(`"abort"`)) }

func (t *Transcript) addMessageEvent(e event) (goesOn bool) {
	switch string(e.kindName()) {
	case "message_start":
		t.opened = true
	case "content_block_start":
		block := rawjson.Field(e.data, "content_block")
		t.inBlock, t.spoiled = true, t.spoiled || string(rawjson.Field(block, "type")) != `"text"`
		t.addText(rawjson.Field(block, "text"))
	case "content_block_delta":
		t.addText(rawjson.Field(rawjson.Field(e.data, "delta"), "text"))
	case "content_block_stop":
		t.inBlock, t.blocks = false, t.blocks+1
	case "message_delta":
		if reason := rawjson.Field(rawjson.Field(e.data, "delta"), "stop_reason"); !filled(reason) || aborted(reason) {
			return false
		}
		t.finished, t.gaveUsage = true, true
	}
	return true
}

// addText takes a JSON string.
func (t *Transcript) addText(quoted []byte) {
	if !filled(quoted) || t.spoiled {
		return
	}
	if quoted[0] != '"' || !t.canHold(len(t.text)+len(quoted)) {
		t.spoiled, t.text = true, nil
		return
	}
	inside := quoted[1 : len(quoted)-1]
	t.text, t.events = append(t.text, inside...), t.events+1
	if !blank(inside) {
		t.solid, t.solidEvents = len(t.text), t.events
	}
}

func (t *Transcript) canHold(size int) bool {
	if size <= max(smallEvent, t.reserved) || t.Reserve == nil {
		return true
	}
	err := t.Reserve(int64(2*size - t.reserved))
	t.reserved = 2 * size
	return err == nil
}

// blank reports whether the inside of a JSON string is only white space.
func blank(inside []byte) bool {
	for len(inside) > 0 {
		switch {
		case inside[0] == ' ':
			inside = inside[1:]
		case inside[0] == '\\' && (inside[1] == 'n' || inside[1] == 't' || inside[1] == 'r'):
			inside = inside[2:]
		default:
			return false
		}
	}
	return true
}

// filled reports whether a field has a value that says something.
func filled(raw []byte) bool {
	switch string(raw) {
	case "", "null", `""`, "[]", "{}", "false":
		return false
	}
	return true
}

func firstOf(kept, value []byte) []byte {
	if kept != nil || len(value) > smallEvent {
		return kept
	}
	return bytes.Clone(value)
}

func unescape(inside []byte) (text string) {
	_ = json.Unmarshal([]byte(`"`+string(inside)+`"`), &text) // it was valid in its event
	return text
}
