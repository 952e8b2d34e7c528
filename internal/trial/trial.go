// Package trial sends a trial's requests to the current revision and the new one, and stores what each request shows.
// The controller reads those samples, and gives the verdict.
//
// Every instance mirrors its own live requests. The leader alone replays captures and files. A sample's ID follows from
// its request, so a new leader goes on where the last one stopped.
package trial

import (
	"context"
	"log/slog"
	"sync"

	"github.com/google/uuid"

	"infergate/internal/batch"
	"infergate/internal/gateway"
	"infergate/internal/gateway/catalog"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// Deps is what trials are made of.
type Deps struct {
	Store    *store.Store
	Gateway  *gateway.Gateway
	Catalog  *catalog.Catalog
	Files    *batch.Service
	DiskFull func() bool
	Log      *slog.Logger
}

// Runner has a run for each trial that this instance takes part in.
type Runner struct {
	deps Deps
	all  sync.WaitGroup

	mu sync.RWMutex
	// trying has the deployments whose trials want requests.
	trying map[uuid.UUID]bool
	runs   map[uuid.UUID]*run
	// serving is set during Run, and leading during Lead.
	serving, leading context.Context
}

// New returns a runner. A feed has to call Follow, after the catalog's loader.
func New(deps Deps) *Runner {
	return &Runner{deps: deps, trying: map[uuid.UUID]bool{}, runs: map[uuid.UUID]*run{}}
}

// Follow starts and stops the runs of the deployments that have changed.
func (r *Runner) Follow(_ context.Context, changes store.Changes) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range changes.Deployments {
		r.reconcile(id)
	}
	return nil
}

// Run mirrors requests until ctx ends.
func (r *Runner) Run(ctx context.Context) {
	r.during(ctx, &r.serving)
	r.all.Wait()
}

// Lead replays captures and files until ctx ends.
func (r *Runner) Lead(ctx context.Context) { r.during(ctx, &r.leading) }

func (r *Runner) during(ctx context.Context, role *context.Context) {
	set := func(ctx context.Context) {
		r.mu.Lock()
		defer r.mu.Unlock()
		*role = ctx
		for id := range r.trying {
			r.reconcile(id)
		}
	}
	set(ctx)
	<-ctx.Done()
	set(nil)
}

// reconcile needs the lock.
func (r *Runner) reconcile(id uuid.UUID) {
	var trial *catalog.Trial
	var within context.Context
	d := r.deps.Catalog.ByID(id)
	if d != nil {
		trial = d.Snapshot().Trial
	}
	if delete(r.trying, id); trial != nil {
		if r.trying[id], within = true, r.leading; trial.Settings.Source == spec.Mirror {
			within = r.serving
		}
	}
	if old := r.runs[id]; old != nil && (within == nil || old.trial.Rollout != trial.Rollout) {
		old.stop()
		delete(r.runs, id)
	}
	if within != nil && r.runs[id] == nil {
		ctx, stop := context.WithCancel(within)
		started := newRun(r.deps, d, trial, stop)
		r.runs[id] = started
		r.all.Go(func() { started.run(ctx) })
	}
}

// Mirror is told of each live request to a deployment whose trial mirrors them. It never waits.
func (r *Runner) Mirror(target catalog.Target, req *gateway.Request, renamed bool) {
	if !r.mu.TryRLock() {
		return
	}
	defer r.mu.RUnlock()
	if run := r.runs[target.ID()]; run != nil {
		run.mirror(target, req, renamed)
	}
}
