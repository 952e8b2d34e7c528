package openai

import (
	"bytes"
	"iter"
)

// Usage counts the tokens of one request. Prompt includes Cached.
type Usage struct {
	Prompt, Cached, Completion int64
}

// Reading is what an answer has shown of itself so far.
type Reading struct {
	Usage
	// Events counts the events of a stream.
	Events int64
	// Failed is true once a stream has carried an error.
	Failed bool
	// Done is true once a stream's last event has come, at which clients may hang up.
	Done bool
}

// note takes the counts from any piece of an answer, and reports whether it had a usage object. A stream
// may give them bit by bit, or again and again as they grow.
func (u *Usage) note(piece []byte) bool {
	o, timings := findCounts(piece)
	if timings.Valid() { // llama.cpp's, which it sends unasked
		u.raise(timings.Int("prompt_n")+timings.Int("cache_n"), timings.Int("cache_n"), timings.Int("predicted_n"))
	}
	if !o.Valid() && !timings.Valid() {
		u.noteNative(piece)
	}
	if !o.Valid() {
		return false
	}
	// Only /v1/messages has these two, and it leaves them out of input_tokens.
	read, written := o.Int("cache_read_input_tokens"), o.Int("cache_creation_input_tokens")
	u.raise(
		max(o.Int("prompt_tokens"), o.Int("input_tokens")+read+written, o.Int("total_tokens")-o.Int("completion_tokens")-o.Int("output_tokens")),
		max(read, o.Object("prompt_tokens_details").Int("cached_tokens"), o.Object("input_tokens_details").Int("cached_tokens")),
		max(o.Int("completion_tokens"), o.Int("output_tokens")),
	)
	return true
}

// noteNative takes the counts of routes that have no usage: SGLang's /generate, which has a meta_info for each
// prompt of a batch, and Cohere's /v2/embed, which vLLM serves.
func (u *Usage) noteNative(piece []byte) {
	var sum Usage
	for o := range objectsCalled(piece, `"meta_info"`) {
		sum = Usage{sum.Prompt + o.Int("prompt_tokens"), sum.Cached + o.Int("cached_tokens"), sum.Completion + o.Int("completion_tokens")}
	}
	for o := range objectsCalled(piece, `"billed_units"`) {
		sum.Prompt += o.Int("input_tokens")
	}
	u.raise(sum.Prompt, sum.Cached, sum.Completion)
}

// objectsCalled yields the objects in a piece of JSON that are the values of a quoted key.
func objectsCalled(piece []byte, key string) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		for s := (scanner{data: piece}); ; s.depth = 0 {
			// Quotes are everywhere in JSON, so a search that began with one would be slow.
			i := bytes.Index(piece[s.at:], []byte(key[1:]))
			if i < 0 {
				return
			}
			s.at += i + len(key[1:])
			if !bytes.HasSuffix(piece[:s.at], []byte(key)) || !s.take(':') || s.peek() != '{' {
				continue
			}
			if o, ok := s.index(); ok && !yield(o) {
				return
			}
		}
	}
}

// mostTokens keeps a replica that reports nonsense from overflowing the sums.
const mostTokens = 1 << 32

func (u *Usage) raise(prompt, cached, completion int64) {
	u.Prompt = min(max(u.Prompt, prompt), mostTokens)
	u.Cached = min(max(u.Cached, cached), mostTokens)
	u.Completion = min(max(u.Completion, completion), mostTokens)
}

// findCounts returns the last objects in a piece of JSON that are the values of "usage" and "timings". Inside
// strings every quote is escaped, so the model's words cannot pass for either. It runs on every event, so it
// looks for the g that both have, which is rare in the rest of one.
func findCounts(piece []byte) (usage, timings Object) {
	s := scanner{data: piece}
	for {
		i := bytes.IndexByte(piece[s.at:], 'g')
		if i < 0 {
			return usage, timings
		}
		s.at += i + 1
		var into *Object
		switch before := piece[:s.at]; {
		case bytes.HasSuffix(before, []byte(`"usag`)) && s.word(`e"`):
			into = &usage
		case bytes.HasSuffix(before, []byte(`"timing`)) && s.word(`s"`):
			into = &timings
		}
		if into == nil || !s.take(':') || s.peek() != '{' {
			continue
		}
		s.depth = 0
		if o, ok := s.index(); ok {
			*into = o
		}
	}
}

// edgeSize is how much is kept of each end of something long. Engines put usage at one or the other.
const edgeSize = 8 << 10

// edges keeps both ends of what is written to it, and all of it up to twice edgeSize.
type edges struct {
	kept []byte
	size int
}

func (e *edges) write(p []byte) {
	e.size += len(p)
	n := min(len(p), 2*edgeSize-len(e.kept))
	e.kept, p = append(e.kept, p[:n]...), p[n:]
	if len(p) > 0 {
		tail := e.kept[edgeSize:]
		p = p[max(0, len(p)-edgeSize):]
		copy(tail[copy(tail, tail[len(p):]):], p)
	}
}

func (e *edges) reset() { e.kept, e.size = e.kept[:0], 0 }

// Plain reads an answer that is not a stream, in bounded memory.
type Plain struct{ edges edges }

// Feed takes the next bytes of the answer.
func (a *Plain) Feed(p []byte) { a.edges.write(p) }

// Usage returns the counts in what has been fed.
func (a *Plain) Usage() Usage { return UsageOf(a.edges.kept) }

// UsageOf returns the counts in a whole answer.
func UsageOf(answer []byte) (u Usage) {
	u.note(answer)
	return u
}
