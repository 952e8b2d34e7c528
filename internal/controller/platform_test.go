package controller_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/rollout"
)

// brokenName is the template whose replicas crash.
const brokenName = "broken"

var errCrashed = errors.New("the controller has crashed")

// fake is a platform for one deployment, whose replicas take one observation to start and one to end.
type fake struct {
	mu       sync.Mutex
	changed  func(uuid.UUID)
	desired  deployer.Desired
	replicas []*rollout.ObservedReplica
	started  int
	writes   int
	// down makes it unknown, and stuck makes Observe wait until its context ends.
	down, stuck bool
	panics      bool
	// onWrite is called before the first write of each Apply, and after every write. Once it has
	// returned false, nothing is written until crashed is cleared.
	onWrite func() bool
	crashed bool
	// onObserve is called after a pass has read the database, and before it writes.
	onObserve func(deployment uuid.UUID)
}

func (f *fake) with(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fake) Run(ctx context.Context, changed func(uuid.UUID)) error {
	f.with(func() { f.changed = changed })
	<-ctx.Done()
	return nil
}

func (f *fake) notify(id uuid.UUID) {
	if f.changed != nil {
		f.changed(id)
	}
}

func (f *fake) Observe(ctx context.Context, owner deployer.Owner) (platform.Observation, error) {
	f.mu.Lock()
	if f.stuck {
		f.mu.Unlock()
		<-ctx.Done()
		return platform.Observation{}, platform.ErrUnknown
	}
	defer f.mu.Unlock()
	if f.panics {
		panic("a fault")
	}
	if f.onObserve != nil {
		f.onObserve(owner.Deployment)
	}
	if f.down || f.crashed {
		return platform.Observation{}, platform.ErrUnknown
	}
	seen := platform.Observation{Empty: len(f.replicas) == 0 && len(f.desired.Workloads) == 0}
	for _, r := range f.replicas {
		seen.Replicas = append(seen.Replicas, *r)
		if !r.Ready {
			f.notify(owner.Deployment)
		}
		switch {
		case r.Stopping:
		case strings.HasPrefix(r.Name, brokenName):
			r.Exits, r.Problem = r.Exits+1, "It exited with code 3.\nno such file"
		default:
			r.Ready = true
		}
	}
	f.replicas = slices.DeleteFunc(f.replicas, func(r *rollout.ObservedReplica) bool { return r.Stopping })
	return seen, nil
}

func (f *fake) Apply(_ context.Context, desired deployer.Desired, remove []uuid.UUID) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var writes []func()
	for _, r := range f.replicas {
		if slices.Contains(remove, r.ID) && !r.Stopping {
			writes = append(writes, func() { r.Stopping, r.Ready = true, false })
		}
	}
	if !slices.EqualFunc(desired.Workloads, f.desired.Workloads, func(a, b deployer.Workload) bool { return a.Name == b.Name && a.Count == b.Count }) {
		writes = append(writes, func() { f.desired = desired })
	}
	defer func() {
		// A ReplicaSet goes on by the counts that it has, whether or not the controller does.
		if f.keepCounts() || len(writes) > 0 {
			f.notify(desired.Owner.Deployment)
		}
	}()
	for i := 0; ; i++ {
		if f.crashed = f.crashed || (f.onWrite != nil && !f.onWrite()); f.crashed {
			return errCrashed
		}
		if i == len(writes) {
			return nil
		}
		writes[i]()
		f.writes++
	}
}

func (f *fake) keepCounts() (changed bool) {
	missing := map[uuid.UUID]int{}
	for _, w := range f.desired.Workloads {
		missing[w.Revision] = w.Count
	}
	// The newest stay, which is the worst choice.
	for _, r := range slices.Backward(f.replicas) {
		if r.Stopping {
			continue
		}
		if missing[r.Revision]--; missing[r.Revision] < 0 {
			r.Stopping, r.Ready, changed = true, false, true
		}
	}
	for _, w := range f.desired.Workloads {
		for range missing[w.Revision] {
			f.started++
			changed = true
			f.replicas = append(f.replicas, &rollout.ObservedReplica{
				ID: uuid.New(), Name: fmt.Sprintf("%s-%d", w.Name, f.started), Revision: w.Revision, Role: w.Role,
				Address: "127.0.0.1:0", CreatedAt: time.Now(),
			})
		}
	}
	return changed
}

func (f *fake) Logs(context.Context, deployer.Owner, uuid.UUID, platform.LogOptions) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader("2026-01-01T00:00:00Z last \x00words\n")), nil
}

func (f *fake) Check(context.Context, deployer.Owner, []deployer.Template) error { return nil }

func (f *fake) Transport() http.RoundTripper { return nil }

func (f *fake) running() (ids []uuid.UUID) {
	f.with(func() {
		for _, r := range f.replicas {
			ids = append(ids, r.ID)
		}
	})
	return ids
}
