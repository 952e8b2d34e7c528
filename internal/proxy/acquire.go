package proxy

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"infergate/internal/proxy/route"
	"infergate/internal/spec"
)

const (
	// recheckEvery is how often a held request tries again without news: to wake its deployment, or to
	// reach the replicas that refused it.
	recheckEvery = time.Second
	wakeTimeout  = 10 * time.Second
)

// acquire leases the replicas that the request needs, waiting for them if the deployment holds requests.
func (c *call) acquire() error {
	if c.tryAcquire() {
		return nil
	}
	if !c.pool.View().Holds {
		c.config.Directory.CatchUp(c.r.Context())
		if c.tryAcquire() {
			return nil
		}
	}
	return c.hold()
}

func (c *call) tryAcquire() bool {
	c.router = c.chooseRouter()
	for {
		c.lease, c.prefill = c.pool.Acquire(c.want), nil
		if c.lease == nil || c.lease.Role != spec.RoleDecode || !c.endpoint.generates || c.router != "" {
			return c.lease != nil
		}
		// This handshake hands over one cache. Given several prompts or choices, decode computes its own.
		if c.lease.Revision.Handshake == route.InTurn && c.body.object.Several() {
			return true
		}
		want := c.want
		want.Prefill, want.Revision = true, c.lease.Revision.Number
		if c.prefill = c.pool.Acquire(want); c.prefill != nil {
			return true
		}
		c.lease.Release() // the revision's last prefill replica left just now
	}
}

// chooseRouter returns the address of a router to send the request to, or "". Such a request is still counted
// on a replica, which shows that one is there to answer it. A router knows nothing of revisions, so it is
// passed by while they matter.
func (c *call) chooseRouter() string {
	d := c.pool.View()
	if d.Split != nil || c.want.Revision != 0 || c.port != "" {
		return ""
	}
	routers := slices.DeleteFunc(slices.Clone(d.Routers), func(router string) bool { return slices.Contains(c.deadRouters, router) })
	if len(routers) == 0 {
		return ""
	}
	return routers[rand.IntN(len(routers))]
}

func (c *call) hold() error {
	view := c.pool.View()
	if !view.Holds {
		if c.tryAcquire() { // it may have finished waking since the last try
			return nil
		}
		return c.unavailable(view.Deployment)
	}
	if err := c.allowed(view.Latest, ""); err != nil {
		return err
	}
	if limit := c.config.Limits.HeldRequests; !c.pool.Hold(limit) {
		return notNow("too_many_held", "The deployment %q is waking, and %d requests wait for it already, which is limits.held-requests. Try again shortly.", view.Name, limit)
	}
	defer c.pool.Unhold()

	patience := time.Duration(view.Options.HoldTimeoutSeconds) * time.Second
	timeout, recheck := time.NewTimer(time.Until(c.received.Add(patience))), time.NewTicker(recheckEvery)
	defer timeout.Stop()
	defer recheck.Stop()
	for !c.tryAcquire() {
		if !view.Holds {
			return c.unavailable(view.Deployment)
		}
		if view.Asleep {
			c.wake(view)
		}
		select {
		case <-view.Stale():
		case <-recheck.C:
		case <-timeout.C:
			return notNow("hold_timeout", "The deployment %q did not wake within its holdTimeoutSeconds (%d). It goes on starting; try again shortly.",
				view.Name, view.Options.HoldTimeoutSeconds)
		case <-c.r.Context().Done():
			return c.r.Context().Err()
		}
		view, c.want.Not = c.pool.View(), nil
	}
	return nil
}

// wake has many requests wake a deployment once. It goes on if the one that began it hangs up.
func (p *Proxy) wake(view *route.View) {
	if _, begun := p.waking.LoadOrStore(view, nil); begun {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), wakeTimeout)
		defer cancel()
		if err := p.config.Wake(ctx, view.ID); err != nil {
			p.config.Log.Warn("cannot wake a deployment", "deployment", view.ID, "error", err)
		}
		time.AfterFunc(recheckEvery/2, func() { p.waking.Delete(view) })
	}()
}
