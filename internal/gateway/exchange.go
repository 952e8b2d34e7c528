package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"infergate/internal/access"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/upstream"
	"infergate/internal/spec"
)

// exchange is one request, from its admission to the end of its answer.
type exchange struct {
	g   *Gateway
	req *Request
	out output

	// model is the name that was asked for. target has no deployment until the request has passed the access check.
	model     string
	target    catalog.Target
	allowance access.Allowance
	admitted  bool
	// memory is for what is kept of the answer.
	memory admit.Reservation
	call   upstream.Call
	place  placement

	// attempt is the last that reached an engine, or is trying to. past is what came of those before it.
	attempt *attempt
	past    history
	// deadline is zero until the first attempt.
	deadline time.Time
}

// A delivery passes an attempt's answer on. Its error is a *failure if the replica broke off.
type delivery func(ctx context.Context, a *attempt, res *http.Response, out *output) error

func (g *Gateway) serve(ctx context.Context, req *Request, sink Sink, deliver delivery) error {
	x := &exchange{g: g, req: req, out: output{sink: sink}}
	defer x.finish()
	err := x.admit(ctx)
	if err == nil {
		err = x.makeAttempts(ctx, deliver)
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok && (ctx.Err() == nil || req.unreadable != nil) { // a stalled body ends ctx too
		return x.out.refuse(req, refused)
	}
	return err
}

// admit finds the request's target, and checks all that needs no replica.
func (x *exchange) admit(ctx context.Context) error {
	req := x.req
	model, err := resolve(x.g.config.Catalog, req)
	if err != nil {
		return err
	}
	x.model, x.target = model.Name, model.Targets[0]
	s := x.target.Deployment.Snapshot()
	if req.unreadable != nil {
		return req.unreadable
	}
	owner := req.Credential.Owner(&s.Resource)
	x.memory.Open(x.g.memory, owner)
	x.out.capture = beginCapture(req, s.Options.Capture)

	renames := req.byModel()
	if !renames {
		if x.target, renames, err = x.target.Deployment.Target(req.Body.Model); err != nil {
			return err
		}
		x.model = x.target.Name()
	}
	x.call = upstream.Call{
		Route: req.Route, Port: req.Port, Query: req.Query, Header: req.Header, Body: req.Body, Upload: req.upload,
		Adapter: x.target.Adapter, Renames: renames, Memory: x.memory.Grow,
	}
	x.allowance = req.Credential.Allowance(s.ID)
	x.place = placement{g: x.g, req: req, call: &x.call, deployment: x.target.Deployment, owner: owner, priority: x.allowance.Priority}
	if req.Body.Object.String("service_tier") == "flex" {
		x.place.priority = spec.Low
	}
	if x.place.want, err = wantedReplicas(req, s, x.target.Adapter); err != nil {
		return err
	}
	x.place.want.Caller = owner.Credential
	x.out.header, err = x.g.Limiter.Admit(ctx, x.allowance.Limits, req.Received)
	x.admitted = err == nil
	return err
}

// makeAttempts tries one replica after another, until the answer is whole or mayRetry says no.
func (x *exchange) makeAttempts(ctx context.Context, deliver delivery) error {
	x.target.Deployment.Retries.Earn()
	for {
		up, err := x.place.acquire(ctx, x.past.failure, x.deadline)
		if err != nil {
			return err
		}
		s := x.target.Deployment.Snapshot()
		keepBodies(x.out.capture, x.req, s.Options.Capture)
		if err := x.call.Check(up.Replica().Revision, up.Replica().Address); err != nil {
			return err
		}
		previous := x.attempt
		x.attempt = x.newAttempt(up, s)
		err = x.attempt.run(ctx, deliver)
		if unreached, ok := errors.AsType[*upstream.Unreached](err); ok { // that was no attempt
			x.attempt, x.out.attempts = previous, x.past.attempts
			if previous == nil {
				x.deadline = time.Time{}
			}
			x.place.exclude(unreached)
			x.place.release(0)
			continue
		}
		x.countRetry(previous)
		f, failed := errors.AsType[*failure](err)
		switch stopped := errors.Is(err, dialect.ErrStopped); {
		case stopped && x.prepareResumption():
		case stopped:
			return x.past.failure.refusal
		case !failed || ctx.Err() != nil || !f.retries && !x.mayRetry(f):
			return err
		}
		x.past.end(x.attempt)
		x.place.release(0)
	}
}
