package gateway

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/telemetry"
	"infergate/internal/gateway/upstream"
	"infergate/internal/traffic"
)

// summarize says what is known of any request, even one that was refused before it had a model.
func (g *Gateway) summarize(req *Request, out *output) telemetry.Summary {
	s := telemetry.Summary{
		Time: req.Received.UTC(), ID: req.ID, Method: refusal.Clip(req.Route.Method), Path: refusal.Clip(req.Route.Path), Batch: req.Background,
		Status: cmp.Or(out.status, statusHungUp), Outcome: outcome(out).String(), Error: out.refusalCode, Stream: out.stream() != nil,
		Seconds: time.Since(req.Received).Seconds(), Attempts: out.attempts,
	}
	if req.Body != nil {
		s.Model = refusal.Clip(req.Body.Model)
	}
	if c := req.Credential; c != nil {
		owner := c.Owner(nil)
		s.Caller, s.Project = c.NameFor(&access.Resource{Public: true}), g.config.ProjectName(owner.Project)
		if owner.Credential != uuid.Nil {
			s.CredentialID = owner.Credential.String()
		}
	}
	return s
}

// report ends the telemetry of an exchange. The sample is nil if that did not pass the access check.
func (x *exchange) report(sample *traffic.Sample) {
	if x.trace == nil {
		return
	}
	s := x.g.summarize(x.req, &x.out)
	if sample != nil {
		s.Caller, s.Project, s.Model, s.Target = sample.Credential, x.g.config.ProjectName(sample.Payer), sample.Model, sample.Target
		s.QueueSeconds, s.FirstTokenSeconds = sample.Queued.Seconds(), sample.FirstToken.Seconds()
		s.PromptTokens, s.CachedTokens, s.CompletionTokens = sample.PromptTokens, sample.CachedTokens, sample.CompletionTokens
	}
	if x.attempt != nil && x.attempt.place.deployment != nil {
		replica := x.attempt.upstream.Replica()
		s.Revision, s.Replica = replica.Revision.Number, replica.ID.String()
	}
	x.trace.End(s)
}

// runAttempt runs the exchange's attempt within a span.
func (x *exchange) runAttempt(ctx context.Context, deliver delivery) error {
	a := x.attempt
	if x.trace == nil {
		return a.run(ctx, deliver)
	}
	replica := a.upstream.Replica()
	span, header := x.trace.BeginAttempt(x.req.Header, a.place.target.Name(), replica.ID.String(), replica.Revision.Number, x.out.begun())
	a.place.call.Header = header
	err := a.run(ctx, deliver)
	switch _, unreached := errors.AsType[*upstream.Unreached](err); {
	case a.failure != nil:
		span.End(a.failure.reason)
	case unreached:
		span.End("it could not be connected to")
	default:
		span.End("")
	}
	return err
}
