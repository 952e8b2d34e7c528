package dialect

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"infergate/internal/engine"
	"infergate/internal/rawjson"
)

// maxChunk bounds an event of a continuation. The first may repeat the whole answer so far.
const maxChunk = 4 << 20

var (
	// ErrStopped ends a continuation whose text has completed a stop string that began before it. The text is
	// whole then, and one more continuation gives it its last events.
	ErrStopped = errors.New("the answer has met a stop string")
	// ErrDiverged means that a continuation began with something that cannot follow the text so far.
	ErrDiverged = errors.New("the answer did not go on as text")
)

// piece is what one chunk of a continuation adds to the answer.
type piece struct {
	// chunk is as the engine sent it. choice is its one choice, if it has any.
	chunk, choice rawjson.Object
	text          string
	toolCalls     []byte
	reasons       bool
	// finish is the finish_reason, if the answer ends here, and stop the stop string that it ends with.
	finish, stop string
	// usage is that of the whole answer, or nil.
	usage *engine.Usage
}

// writer puts a continuation into the events of the caller's dialect.
type writer interface {
	piece(out []byte, p piece) []byte
	failure(out, data []byte) []byte
	done(out []byte) []byte
}

// splice reads a continuation's events, and yields those that follow on from what the caller has.
type splice struct {
	c      *Continuation
	lines  *bufio.Scanner
	seam   seam
	writer writer
	// said is true once the continuation has had any text.
	said bool

	out []byte
	err error
}

// Splice returns the rest of the caller's stream, given the engine's answer to Body.
func (c *Continuation) Splice(answer io.Reader) io.Reader {
	s := &splice{c: c, lines: bufio.NewScanner(answer), seam: newSeam(c), writer: chunkWriter{c}}
	s.lines.Buffer(nil, maxChunk)
	s.lines.Split(wholeLines)
	if c.messages {
		s.writer = &messageWriter{blocks: c.had.blocks, inText: c.had.inBlock, finished: c.had.finished}
	}
	return s
}

// wholeLines drops a last line that was cut short.
func wholeLines(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) }

func (s *splice) Read(p []byte) (int, error) {
	for len(s.out) == 0 && s.err == nil {
		if !s.lines.Scan() {
			if s.err = s.lines.Err(); s.err == nil {
				s.err = io.EOF
			}
		} else if data := parseEvent(s.lines.Bytes()).data; data != nil {
			s.err = s.add(data)
		}
	}
	if len(s.out) == 0 {
		return 0, s.err
	}
	n := copy(p, s.out)
	s.out = s.out[n:]
	return n, nil
}

func (s *splice) add(data []byte) error {
	chunk, err := rawjson.Parse(data)
	switch {
	case bytes.HasPrefix(data, []byte("[DONE]")):
		s.out = s.writer.done(s.out)
		return nil
	case err != nil:
		return fmt.Errorf("an event %w", err)
	case filled(chunk.Raw("error")):
		s.out = s.writer.failure(s.out, data)
		return nil
	}
	p := piece{chunk: chunk}
	for choice := range rawjson.Items(chunk.Raw("choices")) {
		p.choice, _ = rawjson.Parse(choice)
	}
	if aborted(p.choice.Raw("finish_reason")) {
		return errors.New("its engine gave the request up")
	}
	if err := s.readChoice(&p); err != nil {
		return err
	}
	if s.seam.stopped != "" {
		s.c.transcript.stopped = s.seam.stopped
		return ErrStopped
	}
	if usage := chunk.Raw("usage"); filled(usage) && !s.c.had.gaveUsage {
		p.usage = new(s.c.wholeUsage(standardUsage(usage)))
	}
	s.out = s.writer.piece(s.out, p)
	return nil
}

func (s *splice) readChoice(p *piece) error {
	delta := p.choice.Object("delta")
	p.finish, p.stop = p.choice.String("finish_reason"), p.choice.String("stop_reason")+p.choice.String("matched_stop")
	if s.c.closing() {
		switch p.stop = s.c.had.stopped; {
		case p.finish == "" || s.c.had.finished:
			p.finish = ""
		case p.stop != "":
			p.finish = "stop"
		default:
			p.finish = "length"
		}
		return nil
	}
	// A parser that expects an answer to begin with reasoning takes the rest of the text for that.
	p.reasons = slices.ContainsFunc([]string{"reasoning", "reasoning_content"}, func(name string) bool { return filled(delta.Raw(name)) })
	if p.reasons && (s.c.messages || s.c.Prefix != "" && !s.said) {
		return ErrDiverged
	}
	if calls := delta.Raw("tool_calls"); filled(calls) {
		p.toolCalls = calls
	}
	text := delta.String("content") + p.choice.String("text")
	s.said = s.said || text != ""
	p.text = s.seam.pass(text, p.finish != "" || p.toolCalls != nil)
	return nil
}

// chunkWriter continues a chat or a completion. Its chunks are the engine's own, under the first answer's ID.
type chunkWriter struct{ c *Continuation }

func (w chunkWriter) piece(out []byte, p piece) []byte {
	edits := []rawjson.Edit{{Name: "id", Value: w.c.had.id}, {Name: "created", Value: w.c.had.created}}
	for _, name := range engineUsageNames { // their counts are those of the continuation alone
		edits = append(edits, rawjson.Remove(name))
	}
	choices := w.choices(p)
	if p.usage != nil {
		edits = append(edits, rawjson.Edit{Name: "usage", Value: chunkUsage(p.chunk.Object("usage"), *p.usage)})
	} else if choices == "[]" {
		return out
	} else if filled(p.chunk.Raw("usage")) {
		edits = append(edits, rawjson.Remove("usage"))
	}
	return fmt.Appendf(out, "data: %s\n\n", p.chunk.With(append(edits, rawjson.Put("choices", choices))...))
}

// choices is an empty list if the choice has nothing to add.
func (w chunkWriter) choices(p piece) string {
	delta := p.choice.Object("delta")
	if p.text == "" && p.finish == "" && p.toolCalls == nil && !p.reasons {
		return "[]"
	}
	edits := []rawjson.Edit{rawjson.Put("finish_reason", "null"), {Name: "text", Value: rawjson.Quote(p.text)}}
	if p.finish != "" {
		edits[0].Value = rawjson.Quote(p.finish)
	}
	if delta.Valid() {
		edits[1] = rawjson.Edit{Name: "delta", Value: delta.With(
			rawjson.Remove("role"), rawjson.Edit{Name: "content", Value: rawjson.Quote(p.text)}, rawjson.Edit{Name: "tool_calls", Value: p.toolCalls})}
	}
	return "[" + string(p.choice.With(edits...)) + "]"
}

func chunkUsage(usage rawjson.Object, u engine.Usage) []byte {
	edits := []rawjson.Edit{
		usage.Set("", "prompt_tokens", u.Prompt), usage.Set("", "completion_tokens", u.Completion), usage.Set("", "total_tokens", u.Prompt+u.Completion),
	}
	if usage.Object("prompt_tokens_details").Valid() {
		edits = append(edits, usage.Set("prompt_tokens_details", "cached_tokens", u.Cached))
	}
	return usage.With(edits...)
}

func (chunkWriter) failure(out, data []byte) []byte { return fmt.Appendf(out, "data: %s\n\n", data) }
func (chunkWriter) done(out []byte) []byte          { return append(out, "data: [DONE]\n\n"...) }
