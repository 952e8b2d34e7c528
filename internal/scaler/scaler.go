// Package scaler sets the deployments' counts, and puts them to sleep and wakes them.
//
// One loop runs on the leader. Each second it loads the deployments that have changed, and starts a step for
// each that has rules, schedules or an idle limit. A step reads the metrics, asks the autoscale package, and
// saves the answer. The controller then starts and stops the replicas.
package scaler

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/internal/config"
	"infergate/internal/platform"
	"infergate/internal/scaler/metrics"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

const tickInterval = time.Second

// Gateways tells of the requests on all instances.
type Gateways interface {
	// Activity has the requests under way, by deployment. It reports false if some instance cannot be heard.
	Activity() (map[uuid.UUID]traffic.Activity, bool)
	// Totals has counters that only rise.
	Totals() map[traffic.Source]traffic.Totals
}

// Lease lets an instance write only while it leads.
type Lease interface {
	Check() error
	Write(ctx context.Context, write func(*store.Tx) error) error
}

// Deps are what the scaler works with.
type Deps struct {
	Store    *store.Store
	Gateways Gateways
	Config   config.Config
	// Platforms has one for each resource group, by its name.
	Platforms map[string]platform.Platform
	Log       *slog.Logger
}

// loop is the scaler during one term as leader.
type loop struct {
	Deps
	lease Lease
	// loaded is the number of the last change that deployments includes.
	loaded      int64
	deployments map[uuid.UUID]*scaled
	// latest is the last tick. Steps take their time from it.
	latest atomic.Pointer[moment]
	steps  sync.WaitGroup
}

// moment is a tick's time, and what the gateways had seen by then. It is never changed.
type moment struct {
	at time.Time
	// known is false while the other instances cannot be heard.
	known    bool
	activity map[uuid.UUID]traffic.Activity
	totals   map[uuid.UUID]traffic.Totals
}

func (m *moment) requests(deployment uuid.UUID) metrics.Requests {
	return metrics.Requests{At: m.at, Known: m.known, Activity: m.activity[deployment], Totals: m.totals[deployment]}
}

func newLoop(deps Deps, lease Lease) *loop {
	return &loop{Deps: deps, lease: lease, loaded: store.Beginning, deployments: map[uuid.UUID]*scaled{}}
}

// Lead scales the deployments until ctx ends, which it must when the lease does.
func Lead(ctx context.Context, deps Deps, lease Lease) {
	l := newLoop(deps, lease)
	defer l.steps.Wait()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	var failing bool
	for {
		err := l.loadChanges(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			l.Log.WarnContext(ctx, "the scaler cannot read the deployments; trying on", "error", err)
		}
		failing = err != nil
		l.tick(ctx, time.Now())
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// tick starts a step for each deployment whose last step has ended. It waits for none, so that a slow metric
// delays only its own deployment.
func (l *loop) tick(ctx context.Context, now time.Time) {
	if len(l.deployments) == 0 {
		return
	}
	m := &moment{at: now, totals: map[uuid.UUID]traffic.Totals{}}
	m.activity, m.known = l.Gateways.Activity()
	for key, totals := range l.Gateways.Totals() {
		m.totals[key.Deployment] = m.totals[key.Deployment].Add(totals)
	}
	l.latest.Store(m)

	for _, d := range l.deployments {
		if !d.stepping.TryLock() {
			continue
		}
		l.steps.Go(func() {
			defer d.stepping.Unlock()
			err := recovered(func() error { return l.step(ctx, d) })
			l.reportFailure(ctx, d, err)
		})
	}
}
