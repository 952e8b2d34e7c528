// Package controller makes what runs match what was asked for.
//
// A pass over a deployment observes its platform, asks the rollout package what to do, records the answer
// and then applies it. Nothing that matters is kept only in memory, so a pass can die at any point, and
// another instance can go on from there.
package controller

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/cluster"
	"infergate/internal/config"
	"infergate/internal/feed"
	"infergate/internal/platform"
	"infergate/internal/store"
)

// Deps are what a controller works with.
type Deps struct {
	Store  *store.Store
	Feed   *feed.Feed
	Peers  *cluster.Member
	Config config.Config
	// Platforms has one for each resource group, by its name.
	Platforms map[string]platform.Platform
	Log       *slog.Logger
}

// Controller runs on every instance, and acts on the one that leads.
type Controller struct {
	Deps
	leader atomic.Pointer[leader]
}

// New returns a controller that follows the feed.
func New(deps Deps) *Controller {
	c := &Controller{Deps: deps}
	deps.Feed.Follow(func(_ context.Context, changes store.Changes) error {
		for _, id := range changes.Deployments {
			c.notice(id)
		}
		return nil
	})
	return c
}

// Run runs the platforms, and leads whenever it can, until ctx ends or a platform fails. It leaves the
// replicas running.
func (c *Controller) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var all sync.WaitGroup
	var failure atomic.Pointer[error]
	// Followers watch too, so that a new leader need not wait for its caches.
	for name, p := range c.Platforms {
		all.Go(func() {
			if err := p.Run(ctx, c.notice); err != nil && ctx.Err() == nil {
				err = fmt.Errorf("resource group %q: %w", name, err)
				failure.CompareAndSwap(nil, &err)
				cancel(err)
			}
		})
	}
	c.Peers.Lead(ctx, func(ctx context.Context, lease *cluster.Lease) {
		l := newLeader(c.Deps, lease)
		c.leader.Store(l)
		defer c.leader.Store(nil)
		l.run(ctx)
	})
	all.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (c *Controller) notice(deployment uuid.UUID) {
	if l := c.leader.Load(); l != nil {
		l.enqueue(deployment)
	}
}

// Wake ends a deployment's sleep, if it is asleep. Any instance can call it, any number of times.
func (c *Controller) Wake(ctx context.Context, id uuid.UUID) error {
	if d, err := c.Store.Read().Deployment.Get(ctx, id); err != nil || !d.State.Asleep {
		return err
	}
	return c.Store.Write(ctx, func(tx *store.Tx) error {
		d, err := tx.Deployment.Get(ctx, id)
		if err != nil || !d.State.Asleep {
			return err
		}
		return update(ctx, tx, d.Update().SetState(d.State.Wake()), store.Event{Reason: "Woken", Message: "A request woke it."})
	})
}

// update changes a deployment outside a pass, and says why.
func update(ctx context.Context, tx *store.Tx, change *ent.DeploymentUpdateOne, why ...store.Event) error {
	d, err := change.Save(ctx)
	if err != nil {
		return err
	}
	tx.Touch(d.ID)
	for _, event := range why {
		if err := tx.Record(ctx, d, event); err != nil {
			return err
		}
	}
	_, err = tx.RefreshStatus(ctx, d)
	return err
}
