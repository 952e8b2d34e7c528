package gateway

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"infergate/internal/gateway/dialect"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

// statusHungUp is nginx's code for a client that left before it had an answer. Only captures show it.
const statusHungUp = 499

// finish gives back all that the exchange holds, and counts it if it passed the access check.
func (x *exchange) finish() {
	req, a := x.req, x.attempt
	req.Body.Release()
	req.upload.End()
	x.memory.Release()
	if x.target.Deployment == nil {
		return
	}
	d := x.target.Deployment.Snapshot()
	s := traffic.Sample{Ended: time.Now(), Outcome: outcome(&x.out, a), Unadmitted: !x.admitted, Account: traffic.Account{
		Source: traffic.Source{Deployment: d.ID}, Project: d.Project, Model: x.model, Target: x.target.Name(),
		Payer: req.Credential.Payer(&d.Resource), Key: req.Credential.KeyID,
	}}
	if a != nil {
		// The count comes first, so that a drained replica's requests are all in the totals.
		defer a.upstream.Release()
		a.measure(&s, x.out.status)
	}
	if token := req.Credential.Token(d.ID); token != nil {
		s.Token = token.ID
		if token.Limit.Tokens > 0 && a != nil {
			x.g.Limiter.Charge(token.ID, s.PromptTokens+s.CompletionTokens, s.Ended)
		}
	}
	x.g.Meter.Record(&s)

	if c := x.out.capture; c != nil {
		c.Source, c.Project, c.Status, c.Latency = s.Source, s.Project, x.out.status, s.Ended.Sub(req.Received)
		if c.Status == 0 {
			c.Status = statusHungUp
		}
		if a != nil {
			c.Replica = a.upstream.Replica().ID
		}
		x.g.Captures.Offer(c)
	}
}

func outcome(out *output, a *attempt) traffic.Outcome {
	switch {
	case out.cut:
		return traffic.Failed
	case !out.whole:
		return traffic.Abandoned
	case out.status >= http.StatusInternalServerError, a.progress().Failed:
		return traffic.Failed
	case out.status >= http.StatusBadRequest, a.progress().Refused:
		return traffic.Refused
	}
	return traffic.Answered
}

// progress is zero for a nil attempt, or one that has had no answer.
func (a *attempt) progress() dialect.Progress {
	if a == nil || a.reader == nil {
		return dialect.Progress{}
	}
	return a.reader.Progress()
}

// measure adds the attempt's revision, times and tokens to a sample. The status is 0 if the caller left before any.
func (a *attempt) measure(s *traffic.Sample, status int) {
	route, progress := a.req.Route, a.progress()
	s.Revision, s.Busy = a.upstream.Replica().Revision.ID, s.Ended.Sub(a.sent)
	if probe := route.Allowed && !route.Inference(); !probe && status < http.StatusMultipleChoices {
		s.FirstToken = a.firstToken
	}
	usage := progress.Usage
	if route.Generates && status < http.StatusBadRequest && !progress.Refused {
		usage, s.EstimatedTokens = progress.Estimate(a.req.Body.TextSize)
	}
	s.PromptTokens, s.CachedTokens, s.CompletionTokens = usage.Prompt, usage.Cached, usage.Completion
}

// beginCapture returns the capture of a request that is in the sample, or else nil.
func beginCapture(req *Request, options *spec.Capture) *traffic.Capture {
	if options == nil || rand.Float64() >= options.SampleRate {
		return nil
	}
	c := &traffic.Capture{
		ReceivedAt: req.Received, ExpiresAt: req.Received.AddDate(0, 0, options.RetentionDays),
		Method: req.Route.Method, Path: strings.Clone(req.Route.Path),
		Request: traffic.Excerpt{Size: req.Body.Size},
	}
	if req.upload != nil {
		req.upload.Excerpt = &c.Request
	}
	return c
}

// keepBodies is called once a request has a replica. So requests past a limit cannot fill the disk.
func keepBodies(c *traffic.Capture, req *Request, options *spec.Capture) {
	if c != nil && options != nil && options.Bodies && !c.Request.Keep {
		c.Request, c.Response = traffic.Excerpt{Keep: true}, traffic.Excerpt{Keep: true}
		c.Request.Add(req.Body.Data)
	}
}
