package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/admit/queue"
	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/upstream"
	"infergate/internal/share"
	"infergate/internal/spec"
)

// placement gets a request onto a deployment's replicas, for one attempt after another. It has the request held while
// there is no replica for it, and queued while those have no free place.
type placement struct {
	g          *Gateway
	req        *Request
	call       *upstream.Call
	deployment *catalog.Deployment
	owner      share.Owner
	priority   spec.Priority
	want       balance.Want
	// tried lists what has failed the request, or could not be reached.
	tried upstream.Unreached

	// upstream is what it has leased now, and ticket its place in the queue if the deployment has one.
	upstream upstream.Upstream
	ticket   *queue.Ticket
	// queued is how long it has waited for places. It is above 0 once it has been through the queue.
	queued time.Duration
	// stranded is when the replicas that it was waiting for went away. It is zero if they have not.
	stranded time.Time
	// failure is the last one here. doubtful has the errors that count against their replicas only if another replica answers the request.
	failure  *failure
	doubtful []*failure
}

// acquire leases the replicas that the request needs. After a failure it waits until the deadline at most, and if it
// gets no replica, that failure is what the caller is told.
func (p *placement) acquire(ctx context.Context, after *failure, deadline time.Time) (upstream.Upstream, error) {
	wait := ctx
	if after != nil {
		var cancel context.CancelFunc
		wait, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	for {
		err := p.takePlace(wait, after != nil)
		if p.upstream == nil && err == nil {
			err = p.awaitReplica(wait, after)
		}
		switch {
		case p.upstream != nil:
			return p.upstream, nil
		case err != nil && after != nil && ctx.Err() == nil:
			return nil, after.because("No other replica could take it over.")
		case err != nil:
			return nil, err
		}
	}
}

func (p *placement) lease(offer queue.Offer) bool {
	want := p.want
	want.Offer = offer
	p.upstream = upstream.Acquire(p.deployment, want, p.call, p.tried)
	return p.upstream != nil
}

// hasReplica reports whether a replica would do, if it had a free place.
func (p *placement) hasReplica() bool {
	want := p.want
	want.Exclude = p.tried.Replicas
	return p.deployment.Pool.Has(want)
}

// takePlace leases nothing, and returns no error, if there is no replica for the request.
func (p *placement) takePlace(ctx context.Context, again bool) error {
	d := p.deployment
	s := d.Snapshot()
	if p.call.Queued = s.Options.MaxConcurrency != nil; !p.call.Queued || p.want.Incidental {
		p.lease(queue.Offer{})
		return nil
	}
	if !p.hasReplica() {
		return nil
	}
	if s.Split != nil && p.want.Draw == 0 {
		p.want.Draw = d.Pool.Draw()
	}
	began := time.Now()
	defer func() { p.queued += max(1, time.Since(began)) }()
	p.ticket = &queue.Ticket{Priority: p.priority, Owner: p.owner, Tokens: 1 + p.req.Body.Tokens(), Again: again, Take: p.lease}
	if d.Queue.Enter(p.ticket, p.g.config.Limits.QueuedRequests) {
		return nil
	}
	err := p.awaitPlace(ctx, s)
	if d.Queue.Withdraw(p.ticket) {
		return nil
	}
	p.ticket = nil
	return err
}

// awaitPlace returns why the wait ended, in case it ended without a place.
func (p *placement) awaitPlace(ctx context.Context, s *catalog.Snapshot) error {
	p.deployment.Pool.CountQueued(1)
	defer p.deployment.Pool.CountQueued(-1)
	seconds := s.Options.QueueTimeoutSeconds()
	timeout := time.NewTimer(time.Duration(seconds) * time.Second)
	defer timeout.Stop()
	for ; p.hasReplica(); s = p.deployment.Snapshot() {
		select {
		case <-s.Stale():
		case <-p.ticket.Decided():
			return refusal.TooMany(refusal.Soon, "queue_full", "The queue of %q is full (limits.queued-requests), and this credential has the most "+
				"requests in it of the lowest priority. Send fewer at once, or add replicas.", s.Name)
		case <-timeout.C:
			return refusal.TooMany(refusal.Soon, "queue_timeout",
				"No place on %q came free within its queueTimeoutSeconds (%d). Try again shortly, or add replicas.", s.Name, seconds)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	p.stranded = time.Now()
	return nil
}

// awaitReplica returns nil once there is a replica for the request. It waits only if one is on its way.
func (p *placement) awaitReplica(ctx context.Context, after *failure) error {
	d := p.deployment
	since, expects := p.req.Received, func(s *catalog.Snapshot) bool { return s.Holds }
	if after != nil && after.kind != errored {
		since, expects = after.at, func(s *catalog.Snapshot) bool { return s.Replaces(after.needs) }
	} else if after == nil && !p.stranded.IsZero() {
		since, expects = p.stranded, func(s *catalog.Snapshot) bool { return s.Replaces(uuid.Nil) }
	}
	if !expects(d.Snapshot()) {
		p.g.config.Sync(ctx)
	}
	s := d.Snapshot()
	if !expects(s) {
		if p.hasReplica() { // the sync, or the end of a wake, has brought one
			return nil
		}
		return unavailable(p.req, s, p.want.Revision, len(p.tried.Replicas) > 0)
	}
	if err := p.call.Check(s.Latest, ""); err != nil {
		return err // what would be refused wakes nothing
	}
	waited := false
	err := p.g.holder.Hold(ctx, d, since, expects, func() bool {
		if waited {
			p.tried.Replicas = nil // they may have come up meanwhile
		}
		waited = true
		return p.hasReplica()
	})
	if errors.Is(err, admit.ErrNotHeld) {
		err = unavailable(p.req, d.Snapshot(), p.want.Revision, false)
	}
	return err
}

func (p *placement) exclude(more *upstream.Unreached) {
	p.tried.Replicas, p.tried.Routers = append(p.tried.Replicas, more.Replicas...), append(p.tried.Routers, more.Routers...)
}

// excludeAnswerer keeps the next attempt from the replica whose answer or failure this one had.
func (p *placement) excludeAnswerer() {
	if lease := p.upstream.Lease(); lease != nil {
		p.exclude(&upstream.Unreached{Replicas: []uuid.UUID{lease.ID}})
	}
}

// release gives back what has been leased, if anything. The request has used so many tokens on it.
func (p *placement) release(tokens int64) {
	switch {
	case p.ticket != nil:
		p.deployment.Queue.Leave(p.ticket, tokens, p.upstream.Release)
	case p.upstream != nil:
		p.upstream.Release()
	}
	p.upstream, p.ticket = nil, nil
}
