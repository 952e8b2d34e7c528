package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"infergate/internal/access"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/telemetry"
	"infergate/internal/gateway/upstream"
	"infergate/internal/share"
)

// exchange is one request, from its admission to the end of its answer.
type exchange struct {
	g     *Gateway
	req   *Request
	out   output
	trace *telemetry.Request

	// model is what was asked for. resource says who may call that, and is nil until the request has passed the access check.
	model     catalog.Model
	resource  *access.Resource
	owner     share.Owner
	allowance access.Allowance
	// counted is true once the request counts against its credential's limits, and admitted once its budgets allow it too.
	counted, admitted bool
	charge            admit.Charge
	// memory is for what is kept of the answer.
	memory admit.Reservation

	// place is at the target that has the request now. It is nil until a virtual model has found one.
	place *placement
	// background has the pools that count the request as a batch's line.
	background []*balance.Pool
	// fallback is nil unless the model is virtual.
	fallback *fallback

	// attempt is the last that reached an engine, or is trying to. past is what came of those before it.
	attempt *attempt
	past    history
	// deadline is zero until the first attempt at a target, and then timeout seconds after that.
	timeout  int
	deadline time.Time
}

// A delivery passes an attempt's answer on. Its error is a *failure if the replica broke off.
type delivery func(ctx context.Context, a *attempt, res *http.Response, out *output) error

func (g *Gateway) serve(ctx context.Context, req *Request, sink Sink, deliver delivery) error {
	x := &exchange{g: g, req: req, out: output{sink: sink}}
	if req.Trial == nil {
		x.trace = g.config.Telemetry.Begin(req.Header, req.Received)
	}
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

// admit finds the request's model, and checks all that needs no replica.
func (x *exchange) admit(ctx context.Context) error {
	req := x.req
	var err error
	if x.model, err = resolve(x.g.config.Catalog, req); err != nil {
		return err
	}
	x.resource = x.model.Resource()
	x.owner, x.allowance = req.Credential.Owner(x.resource), req.Credential.Allowance(x.resource)
	x.memory.Open(x.g.memory, x.owner)
	if x.model.Virtual != nil {
		x.fallback, err = x.newFallback()
	} else {
		err = x.admitToDeployment()
	}
	if err != nil {
		return err
	}
	if x.out.header, err = x.g.Limiter.Admit(ctx, x.allowance.Limits, req.Received); err != nil {
		return err
	}
	x.counted = true
	err = x.reserve(ctx)
	x.admitted = err == nil
	return err
}

func (x *exchange) admitToDeployment() (err error) {
	req, d := x.req, x.model.Target.Deployment
	if req.unreadable != nil {
		return req.unreadable
	}
	x.out.capture = beginCapture(req, d.Snapshot().Options.Capture)
	renames := req.byModel()
	if !renames {
		if x.model.Target, renames, err = d.Target(req.Body.Model); err != nil {
			return err
		}
	}
	x.place = x.newPlacement(x.model.Target)
	x.place.call.Renames = renames
	x.place.want.Revision, err = wantedRevision(req, d.Snapshot())
	return err
}

// makeAttempts tries one replica after another, until the answer is whole or mayRetry says no.
func (x *exchange) makeAttempts(ctx context.Context, deliver delivery) error {
	for {
		if err := x.acquire(ctx); err != nil {
			return err
		}
		place, replica := x.place, x.place.upstream.Replica()
		keepBodies(x.out.capture, x.req, place.target.Options().Capture)
		if err := place.call.Check(replica.Revision, replica.Address); err != nil {
			return err
		}
		place.mirror()
		previous := x.attempt
		x.attempt = x.newAttempt()
		err := x.runAttempt(ctx, deliver)
		if unreached, ok := errors.AsType[*upstream.Unreached](err); ok || errors.Is(err, errLimitRefused) { // that was no attempt
			if x.attempt, x.out.attempts = previous, x.past.attempts; previous == nil {
				x.deadline = time.Time{}
			}
			place.release(0)
			place.notReached(unreached)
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
		place.release(0)
	}
}

// acquire leases what the next attempt needs. An answer that has begun stays with its target.
func (x *exchange) acquire(ctx context.Context) error {
	if x.fallback == nil || x.out.begun() {
		return x.place.acquire(ctx, x.deadline)
	}
	place, err := x.fallback.acquire(ctx)
	if err == nil && place != x.place {
		x.place, x.deadline, x.out.capture = place, time.Time{}, beginCapture(x.req, place.target.Options().Capture)
	}
	return err
}
