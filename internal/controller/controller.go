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
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"infergate/ent"
	"infergate/internal/feed"
	"infergate/internal/platform"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

// Gateways tells of the requests on all instances.
type Gateways interface {
	// Drained returns those of the replicas that no instance sends requests to or has any running on. It is given,
	// for each, the number of a change that took it out of the gateway's catalog, or a later one.
	Drained(replicas map[uuid.UUID]int64, drainTimeout time.Duration) map[uuid.UUID]bool
	// Ejections returns the replicas that any instance passes over, by their IDs.
	Ejections() map[uuid.UUID]traffic.Ejection
	// News signals that Drained or Ejections may have another answer.
	News() <-chan struct{}
	// Totals has counters that only rise.
	Totals() map[traffic.Source]traffic.Totals
}

// Rations grants replicas to the deployments that have a quota, or take turns at their group's devices.
type Rations interface {
	Applies(ctx context.Context, d *ent.Deployment) (bool, error)
	// Notify says that a deployment waits for replicas, or for room for them.
	Notify()
}

// Lease lets an instance write only while it leads.
type Lease interface {
	Check() error
	Write(ctx context.Context, write func(*store.Tx) error) error
}

// Deps are what a controller works with.
type Deps struct {
	Store    *store.Store
	Feed     *feed.Feed
	Gateways Gateways
	// Platforms has one for each resource group, by its name.
	Platforms map[string]platform.Platform
	// Rations, if set, decides when the replicas of some deployments start.
	Rations Rations
	Log     *slog.Logger
}

// Controller runs on every instance, and acts on the one that leads.
type Controller struct {
	Deps
	leader    atomic.Pointer[leader]
	passTimes *prometheus.HistogramVec
}

// New returns a controller that follows the feed.
func New(deps Deps) *Controller {
	c := &Controller{Deps: deps, passTimes: newPassTimes()}
	deps.Feed.Follow(func(_ context.Context, changes store.Changes) error {
		for _, id := range changes.Deployments {
			c.enqueue(id)
		}
		return nil
	})
	return c
}

// RunPlatforms runs the platforms until ctx ends or one fails, and leaves the replicas running. Every instance
// calls it, so that a new leader need not wait for the platforms' caches to fill.
func (c *Controller) RunPlatforms(ctx context.Context) error {
	all, ctx := errgroup.WithContext(ctx)
	for name, p := range c.Platforms {
		all.Go(func() error {
			if err := p.Run(ctx, c.enqueue); err != nil && ctx.Err() == nil {
				return fmt.Errorf("resource group %q: %w", name, err)
			}
			return nil
		})
	}
	return all.Wait()
}

// Lead reconciles the deployments until ctx ends, which it must when the lease does.
func (c *Controller) Lead(ctx context.Context, lease Lease) {
	l := newLeader(c, lease)
	c.leader.Store(l)
	defer c.leader.Store(nil)
	l.run(ctx)
}

// enqueue asks for a pass over a deployment, if this instance leads.
func (c *Controller) enqueue(deployment uuid.UUID) {
	if l := c.leader.Load(); l != nil {
		l.enqueue(deployment)
	}
}
