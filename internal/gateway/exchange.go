package gateway

import (
	"context"
	"errors"
	"net/http"

	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/upstream"
)

// exchange is one request, from its admission to the end of its answer.
type exchange struct {
	g   *Gateway
	req *Request
	out output

	// model is the name that was asked for. target has no deployment until the request has passed the access check.
	model    string
	target   catalog.Target
	admitted bool
	// memory is for what is kept of the answer.
	memory admit.Reservation
	call   upstream.Call
	want   balance.Want
	// attempt is the one that reached an engine, or is trying to.
	attempt *attempt
}

// A delivery passes an attempt's answer on. It returns what Do does.
type delivery func(ctx context.Context, a *attempt, res *http.Response, out *output) error

func (g *Gateway) serve(ctx context.Context, req *Request, sink Sink, deliver delivery) error {
	x := &exchange{g: g, req: req, out: output{sink: sink}}
	defer x.finish()
	err := x.admit()
	if err == nil {
		err = x.makeAttempts(ctx, deliver)
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok && (ctx.Err() == nil || req.unreadable != nil) { // a stalled body ends ctx too
		return x.out.refuse(req, refused)
	}
	return err
}

// admit finds the request's target, and checks all that needs no replica.
func (x *exchange) admit() error {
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
	x.memory.Open(x.g.memory, req.Credential.Owner(&s.Resource))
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
	if x.want, err = wantedReplicas(req, s, x.target.Adapter); err != nil {
		return err
	}
	x.out.header, err = x.g.Limiter.Admit(req.Credential.Token(s.ID), req.Received)
	x.admitted = err == nil
	return err
}

// makeAttempts tries one replica after another. It tries again only if no engine that would answer has got the request.
func (x *exchange) makeAttempts(ctx context.Context, deliver delivery) error {
	var unreached upstream.Unreached
	for {
		up, err := x.acquire(ctx, &unreached)
		if err != nil {
			return err
		}
		keepBodies(x.out.capture, x.req, x.target.Deployment.Snapshot().Options.Capture)
		if err := x.call.Check(up.Replica().Revision, up.Replica().Address); err != nil {
			up.Release()
			return err
		}
		x.attempt = &attempt{req: x.req, call: &x.call, upstream: up, deployment: x.target.Deployment.Snapshot(), log: x.g.config.Log}
		err = x.attempt.run(ctx, &x.out, deliver)
		failed, again := errors.AsType[*upstream.Unreached](err)
		if !again {
			return err
		}
		up.Release()
		x.attempt = nil
		unreached.Replicas = append(unreached.Replicas, failed.Replicas...)
		unreached.Routers = append(unreached.Routers, failed.Routers...)
	}
}

// acquire leases the replicas that the request needs, and waits for them if the deployment holds requests.
func (x *exchange) acquire(ctx context.Context, unreached *upstream.Unreached) (up upstream.Upstream, err error) {
	d := x.target.Deployment
	try := func() bool {
		up = upstream.Acquire(d, x.want, &x.call, *unreached)
		return up != nil
	}
	if try() {
		return up, nil
	}
	if !d.Snapshot().Holds {
		x.g.config.Sync(ctx)
	}
	s := d.Snapshot()
	if !s.Holds {
		if try() { // the sync, or the end of a wake, may have brought a replica
			return up, nil
		}
		return nil, unavailable(x.req, s, x.want.Revision, len(unreached.Replicas) > 0)
	}
	if err := x.call.Check(s.Latest, ""); err != nil {
		return nil, err // what would be refused wakes nothing
	}
	waited := false
	err = x.g.holder.Hold(ctx, d, x.req.Received, func() bool {
		if waited {
			unreached.Replicas = nil // they may have come up meanwhile
		}
		waited = true
		return try()
	})
	if errors.Is(err, admit.ErrNotHeld) {
		err = unavailable(x.req, d.Snapshot(), x.want.Revision, false)
	}
	return up, err
}
