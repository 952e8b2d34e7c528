package gateway

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/engine"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

// statusHungUp is nginx's code for a client that left before it had an answer. Only captures, logs and metrics show it.
const statusHungUp = 499

// finish gives back all that the exchange holds, and counts it if it passed the access check.
func (x *exchange) finish() {
	req, a := x.req, x.attempt
	req.Body.Release()
	req.upload.End()
	x.memory.Release()
	defer func() {
		for _, pool := range x.background {
			pool.CountBackground(-1)
		}
	}()
	if x.resource == nil {
		x.report(nil)
		return
	}
	s := traffic.Sample{Ended: time.Now(), Outcome: outcome(&x.out), Unadmitted: !x.admitted}
	var price *spec.Price
	s.Account, price = x.account()
	if x.place != nil {
		s.Queued = x.place.queued
	}
	if a != nil {
		x.measure(&s)
		a.judge(s.Outcome)
	}
	tokens := s.PromptTokens + s.CompletionTokens
	if x.counted {
		x.g.Limiter.Done(x.allowance.Limits, tokens, s.Ended)
	}
	x.charge.Settle(price, engine.Usage{Prompt: s.PromptTokens, Cached: s.CachedTokens, Completion: s.CompletionTokens})
	if x.place != nil {
		// The count comes first, so that a drained replica's requests are all in the totals.
		defer x.place.release(tokens)
	}
	if req.Trial != nil {
		req.Trial.Measured(new(s))
		return
	}
	x.g.Meter.Record(&s)
	x.report(&s)
	status := cmp.Or(x.out.status, statusHungUp)
	if s.Project != uuid.Nil {
		key := splitKey{payer: s.Payer, deployment: s.Deployment, status: status}
		if a != nil {
			key.revision = a.upstream.Replica().Revision.Number
		}
		x.g.split.add(key, x.g.config.Limits.MetricSeries)
	}

	if c := x.out.capture; c != nil && s.Project != uuid.Nil {
		c.Source, c.Project, c.Status, c.Latency = s.Source, s.Project, status, s.Ended.Sub(req.Received)
		c.RequestID, c.Caller, c.Outcome = strings.Clone(req.ID), s.Credential, s.Outcome
		if a != nil {
			c.Replica = a.upstream.Replica().ID
		}
		x.g.Captures.Offer(c)
	}
}

// account says who pays for the request, and for what at which price. It names no target if none of a virtual model's had the request.
func (x *exchange) account() (_ traffic.Account, price *spec.Price) {
	credential, target := x.req.Credential, x.model.Target
	a := traffic.Account{Model: x.model.Name(), Payer: credential.Payer(x.resource), Key: credential.KeyID, Credential: credential.NameFor(x.resource)}
	if token := credential.Token(x.resource); token != nil {
		a.Token = token.ID
	}
	if x.attempt != nil {
		target = x.attempt.place.target
	} else if x.model.Virtual != nil {
		return a, nil
	}
	if target.Deployment != nil {
		a.Project = x.resource.Project
	}
	price = target.Price()
	a.Deployment, a.Target, a.Price = target.ID(), target.Name(), price.String()
	return a, price
}

func outcome(out *output) traffic.Outcome {
	switch {
	case out.cut:
		return traffic.Failed
	case !out.whole:
		return traffic.Abandoned
	case out.status >= http.StatusInternalServerError, out.progress().Failed:
		return traffic.Failed
	case out.status >= http.StatusBadRequest, out.progress().Refused:
		return traffic.Refused
	}
	return traffic.Answered
}

// judge tells the pool how the replica of the last attempt did, if the attempt has not.
func (a *attempt) judge(outcome traffic.Outcome) {
	switch lease := a.upstream.Lease(); {
	case lease == nil || a.failure != nil:
	case outcome == traffic.Answered:
		a.place.succeed(lease)
	case a.x.out.progress().Failed:
		lease.Failed("an error event")
	}
}

// measure adds the revision of the last attempt, and the times and tokens of all, to a sample.
func (x *exchange) measure(s *traffic.Sample) {
	a, route, progress := x.attempt, x.req.Route, x.out.progress()
	status := x.out.status // 0 if the caller left before any
	s.Revision, s.Busy = a.upstream.Replica().Revision.ID, x.past.busy
	if a.place.upstream == a.upstream { // or else the history has its time
		s.Busy += s.Ended.Sub(a.sent)
	}
	if first := cmp.Or(x.past.firstToken, a.firstToken); first > 0 && !x.req.Background && (route.Inference() || !route.Allowed) && status < http.StatusMultipleChoices {
		s.FirstToken = first + s.Queued
	}
	usage := progress.Usage
	switch {
	case status >= http.StatusBadRequest || progress.Refused || status == 0 && a.failure != nil:
	case route.Generates:
		usage, s.EstimatedTokens = progress.Estimate(x.req.Body.TextSize)
	case route.Reads() && usage == (engine.Usage{}) && a.place.target.Price() != nil: // or else it would be free
		usage.Prompt, s.EstimatedTokens = x.req.Body.Tokens(), x.req.Body.Tokens()
	}
	s.PromptTokens, s.CachedTokens, s.CompletionTokens = usage.Prompt, usage.Cached, usage.Completion
	if d := a.place.deployment; d != nil && d.Snapshot().RollsOut && s.Outcome == traffic.Answered && x.past.attempts == 0 && usage.Completion > 1 {
		if x.out.stream() != nil {
			s.TokenTime = (s.Busy - a.firstToken) / time.Duration(usage.Completion-1)
		} else { // all of its tokens come at once
			s.TokenTime = s.Busy / time.Duration(usage.Completion)
		}
	}
}

// beginCapture returns the capture of a request that is in the sample, or else nil.
func beginCapture(req *Request, options *spec.Capture) *traffic.Capture {
	if options == nil || req.Trial != nil || rand.Float64() >= options.SampleRate {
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
