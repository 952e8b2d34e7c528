package catalog

import (
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway/admit/queue"
	"infergate/internal/gateway/balance"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// Deployment lasts while its snapshots come and go, and so do the requests that its pool counts.
type Deployment struct {
	Pool *balance.Pool
	// Queue has the requests that wait for a place in the pool.
	Queue   queue.Queue
	Retries balance.RetryBudget

	snapshot atomic.Pointer[Snapshot]
}

// Snapshot is a deployment at one moment. Once it has been given to a Catalog, it never changes.
type Snapshot struct {
	access.Resource
	Name      string
	CreatedAt time.Time
	Host      string
	Ports     []int
	Price     *spec.Price
	// FormerUsers are the projects that once had a deployment of this name. It is set only if this one is public.
	FormerUsers []uuid.UUID

	Status  spec.DeploymentStatus
	Message string
	// Waits says for which devices or quota it waits, if it does.
	Waits string
	// Holds is true if a request that finds no replica is to wait for one; Asleep, if it must wake one too.
	Holds, Asleep bool
	Options       spec.Options

	// Latest is the revision to describe the deployment by. It is nil if there is none yet.
	Latest         *balance.Revision
	RevisionsInUse []uuid.UUID
	// Replicas are those that may take requests.
	Replicas []balance.Replica
	// Split is nil if all replicas are alike, whatever their revisions.
	Split *rollout.Split
	// RollsOut is true while one revision takes over from another, and Trial is set while a trial wants requests.
	RollsOut bool
	Trial    *Trial
	// Routers has the addresses of a component that takes requests in the replicas' stead, if there is one.
	Routers []string

	stale chan struct{}
}

// Trial compares a rollout's two revisions.
type Trial struct {
	Rollout, From, To uuid.UUID
	StartedAt         time.Time
	Settings          spec.Trial
}

// Snapshot returns the deployment as it is now. Its pool is at least as new.
func (d *Deployment) Snapshot() *Snapshot { return d.snapshot.Load() }

// set needs the catalog's lock.
func (d *Deployment) set(s *Snapshot) {
	d.Pool.Set(balance.Settings{Replicas: s.Replicas, Routing: s.Options.Routing, Split: s.Split, Places: value(s.Options.MaxConcurrency)})
	s.stale = make(chan struct{})
	if old := d.snapshot.Swap(s); old != nil {
		close(old.stale)
	}
	d.Queue.Dispatch()
}

// Replaces reports whether a replica that has failed can be expected to be followed by another: one of a given
// revision, unless that is Nil.
func (s *Snapshot) Replaces(revision uuid.UUID) bool {
	runs := s.Holds || slices.Contains([]spec.DeploymentStatus{spec.Ready, spec.Degraded, spec.Deploying, spec.Rescaling}, s.Status)
	return runs && (revision == uuid.Nil || slices.Contains(s.RevisionsInUse, revision))
}

// Stale is closed once there is a newer snapshot.
func (s *Snapshot) Stale() <-chan struct{} { return s.stale }

// Revisions yields the latest revision and those of the replicas, perhaps more than once each.
func (s *Snapshot) Revisions() iter.Seq[*balance.Revision] {
	return func(yield func(*balance.Revision) bool) {
		last := s.Latest
		if last != nil && !yield(last) {
			return
		}
		for i := range s.Replicas {
			revision := s.Replicas[i].Revision
			if revision != last && !yield(revision) {
				return
			}
			last = revision
		}
	}
}

// Adapters lists the adapters of the revisions that run, or that are about to.
func (s *Snapshot) Adapters() (names []string) {
	for revision := range s.Revisions() {
		for name := range revision.Adapters {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// HasKnownEngine reports whether any of those revisions has an engine whose routes Infergate knows.
func (s *Snapshot) HasKnownEngine() bool {
	for revision := range s.Revisions() {
		if revision.Known {
			return true
		}
	}
	return false
}
