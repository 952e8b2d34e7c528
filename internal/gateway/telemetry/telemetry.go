// Package telemetry follows single requests: a line in the access log, and a trace. Neither has a prompt or a credential.
//
// Every method may be called on nil, which is what there is when both are off.
package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Telemetry has where requests are reported. Either may be nil.
type Telemetry struct {
	Log    *AccessLog
	Tracer trace.Tracer
}

// Summary is how a request went. Its JSON is a line of the access log.
type Summary struct {
	Time    time.Time `json:"time"`
	ID      string    `json:"request_id"`
	TraceID string    `json:"trace_id,omitzero"`
	Method  string    `json:"method"`
	Path    string    `json:"path"`
	// Caller names the key's user or the access token, and Project is the one that pays.
	Caller       string `json:"caller,omitzero"`
	CredentialID string `json:"credential_id,omitzero"`
	Project      string `json:"project,omitzero"`
	Model        string `json:"model,omitzero"`
	Target       string `json:"target,omitzero"`
	Revision     int    `json:"revision,omitzero"`
	Replica      string `json:"replica,omitzero"`
	Batch        bool   `json:"batch,omitzero"`
	Stream       bool   `json:"stream,omitzero"`

	Status  int    `json:"status"`
	Outcome string `json:"outcome"`
	// Error is the code of the gateway's own refusal.
	Error    string `json:"error,omitzero"`
	Attempts int    `json:"attempts"`

	Seconds           float64 `json:"seconds"`
	QueueSeconds      float64 `json:"queue_seconds"`
	FirstTokenSeconds float64 `json:"first_token_seconds,omitzero"`
	PromptTokens      int64   `json:"prompt_tokens"`
	CachedTokens      int64   `json:"cached_tokens"`
	CompletionTokens  int64   `json:"completion_tokens"`
}

// Request is one that is being followed.
type Request struct {
	*Telemetry
	// span is nil unless traces are on. within has it.
	span   trace.Span
	within context.Context
}

// Begin follows a request, within the caller's own trace if its header names one.
func (t *Telemetry) Begin(header http.Header, received time.Time) *Request {
	if t == nil {
		return nil
	}
	r := &Request{Telemetry: t}
	if t.Tracer != nil {
		parent := propagation.TraceContext{}.Extract(context.Background(), propagation.HeaderCarrier(header))
		r.within, r.span = t.Tracer.Start(parent, "request", trace.WithTimestamp(received), trace.WithSpanKind(trace.SpanKindServer))
	}
	return r
}

func (r *Request) traced() bool { return r != nil && r.span != nil }

// Waited adds a span for a wait that has just ended. The reason is "queue" or "replica".
func (r *Request) Waited(reason string, since time.Time) {
	if r.traced() {
		_, span := r.Tracer.Start(r.within, "wait", trace.WithTimestamp(since), trace.WithAttributes(waitKey.String(reason)))
		span.End()
	}
}

// Attempt is the span of one try.
type Attempt struct{ span trace.Span }

// BeginAttempt returns the attempt, and the header for the replica, whose own spans then lie within it.
func (r *Request) BeginAttempt(header http.Header, target, replica string, revision int, resumes bool) (*Attempt, http.Header) {
	if !r.traced() {
		return nil, header
	}
	ctx, span := r.Tracer.Start(r.within, "attempt", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(targetKey.String(target), replicaKey.String(replica), revisionKey.Int(revision), resumesKey.Bool(resumes)))
	header = header.Clone()
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
	return &Attempt{span}, header
}

// End takes why the attempt failed, or "".
func (a *Attempt) End(failure string) {
	if a == nil {
		return
	}
	if failure != "" {
		a.span.SetStatus(codes.Error, failure)
	}
	a.span.End()
}

// End reports the request.
func (r *Request) End(s Summary) {
	if r.traced() {
		s.TraceID = r.span.SpanContext().TraceID().String()
		r.span.SetName(spanName(s))
		r.span.SetAttributes(attributes(s)...)
		if s.Outcome == "failed" {
			r.span.SetStatus(codes.Error, s.Error)
			r.span.SetAttributes(attribute.String("error.type", cmp.Or(s.Error, strconv.Itoa(s.Status))))
		}
		r.span.End()
	}
	if r != nil && r.Log != nil {
		r.Log.add(s)
	}
}
