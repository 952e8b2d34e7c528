package gateway

import (
	"bytes"
	"maps"
	"net/http"
	"strconv"

	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/rawjson"
	"infergate/internal/traffic"
)

// shortestSecret keeps a placeholder for a key, such as EMPTY, from being blanked out of what a model says.
const shortestSecret = 16

// output is a sink, and a record of what it has been given.
type output struct {
	sink Sink
	// header is added to that of any answer.
	header  http.Header
	capture *traffic.Capture
	// attempts counts those made so far, for the answer's head.
	attempts int
	// reader is nil until a replica has begun to answer. A stream keeps its reader from one attempt to the next.
	reader dialect.Reader
	// renamer, if set, gives the answer a virtual model's name, and renamed is its buffer.
	renamer *rawjson.Replacer
	renamed []byte
	// secret is the key of the provider that answers, which an error within its answer may quote.
	secret []byte

	// status is 0 until the answer begins. whole is true once all of it has been given, and cut if it broke off.
	status     int
	whole, cut bool
	// refusalCode is set if the gateway has refused the request, or broken its answer off.
	refusalCode string
}

func (o *output) begin(head Head) {
	maps.Copy(head.Header, o.header)
	o.status, head.Attempts = head.Status, o.attempts
	o.sink.Begin(head)
}

func (o *output) write(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	if o.renamer != nil {
		o.renamed = o.renamer.Append(o.renamed[:0], p)
		p = o.renamed
	}
	if len(o.secret) >= shortestSecret && bytes.Contains(p, o.secret) {
		p = bytes.ReplaceAll(p, o.secret, bytes.Repeat([]byte("*"), len(o.secret)))
	}
	o.keep(p)
	return o.sink.Write(p)
}

func (o *output) keep(p []byte) {
	if o.capture != nil {
		o.capture.Response.Add(p)
	}
}

func (o *output) begun() bool { return o.status != 0 }

// stream returns nil unless the answer is a stream of events.
func (o *output) stream() *dialect.Stream {
	stream, _ := o.reader.(*dialect.Stream)
	return stream
}

func (o *output) progress() dialect.Progress {
	if o.reader == nil {
		return dialect.Progress{}
	}
	return o.reader.Progress()
}

// breakOff ends an answer that has begun, and cannot be finished.
func (o *output) breakOff(req *Request, e *refusal.Error) error {
	stream := o.stream()
	if stream != nil && stream.HoldsFailure() { // the engine has said why in its own words
		o.whole = true
		return o.write(stream.ReleaseFailure())
	}
	if stream != nil {
		_ = o.write(stream.ErrorEvent(e, req.ID))
		_ = o.sink.Flush()
	}
	o.cut = true
	return ErrCut
}

func (o *output) refuse(req *Request, e *refusal.Error) error {
	if o.refusalCode = e.Code; o.begun() {
		return o.breakOff(req, e)
	}
	o.renamer = nil
	body := req.Route.Dialect.ErrorBody(e, req.ID)
	// With its length, a client has the whole refusal even while it is still sending.
	header := http.Header{"Content-Type": {"application/json"}, "Content-Length": {strconv.Itoa(len(body))}, "X-Content-Type-Options": {"nosniff"}}
	if e.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(e.RetryAfter))
	}
	if e.Futile() {
		header.Set("X-Should-Retry", "false") // OpenAI's and Anthropic's clients heed it
	}
	if e.Allow != "" {
		header.Set("Allow", e.Allow)
	}
	o.begin(Head{Status: e.Status, Header: header})
	o.whole = true
	return o.write(body)
}
