package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"k8s.io/client-go/util/workqueue"

	"infergate/ent"
	"infergate/internal/cluster"
	"infergate/internal/store"
)

const (
	// workers is how many deployments of one resource group are looked at together.
	workers = 4
	// passTimeout bounds a pass that a platform or the database does not answer.
	passTimeout = 2 * time.Minute
	// resync is how long a missed notice can go unnoticed.
	resync = 5 * time.Minute
	// unplaced is the queue of deployments without a resource group, or whose group is not known yet.
	unplaced = ""
)

// leader is the controller during one term. What it remembers ends with the term.
type leader struct {
	Deps
	lease *cluster.Lease
	// queues has one for each resource group, so that a group that is down delays no other.
	queues map[string]workqueue.TypedRateLimitingInterface[uuid.UUID]
	tasks  sync.WaitGroup

	mu       sync.Mutex
	memories map[uuid.UUID]*memory
	draining map[uuid.UUID]bool

	trafficMu   sync.Mutex
	lastTraffic *trafficSnapshot
}

// memory is what passes over one deployment hand on. Losing it costs time and nothing else.
type memory struct {
	// queue is guarded by the leader's lock. The rest is guarded by turn, which a pass holds.
	queue string
	turn  sync.Mutex

	revisions map[uuid.UUID]*ent.Revision
	// drains has, for each draining replica, a change that includes its leaving the routing table.
	drains  map[uuid.UUID]int64
	reloads map[uuid.UUID]*reload
	trial   trial
	trouble trouble
	scaler  *scaler
}

func newLeader(deps Deps, lease *cluster.Lease) *leader {
	l := &leader{
		Deps: deps, lease: lease, memories: map[uuid.UUID]*memory{}, draining: map[uuid.UUID]bool{},
		queues: map[string]workqueue.TypedRateLimitingInterface[uuid.UUID]{unplaced: newQueue()},
	}
	for name := range deps.Platforms {
		l.queues[name] = newQueue()
	}
	return l
}

func newQueue() workqueue.TypedRateLimitingInterface[uuid.UUID] {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[uuid.UUID](50*time.Millisecond, 10*time.Second))
}

func (l *leader) run(ctx context.Context) {
	for name := range l.queues {
		for range workers {
			l.tasks.Go(func() { l.work(ctx, name) })
		}
	}
	l.tasks.Go(func() { l.enqueueAll(ctx) })
	l.tasks.Go(func() { l.tidy(ctx) })
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-l.Peers.News():
			l.mu.Lock()
			for id := range l.draining {
				l.queueOf(id).Add(id)
			}
			l.mu.Unlock()
		}
	}
	for _, queue := range l.queues {
		queue.ShutDown()
	}
	l.tasks.Wait()
}

// enqueueAll looks at every deployment once, since the term knows nothing of what came before it.
func (l *leader) enqueueAll(ctx context.Context) {
	for {
		changes, err := l.Store.Changes(ctx, store.Beginning)
		for _, id := range changes.Deployments {
			l.enqueue(id)
		}
		if err == nil || !sleep(ctx, time.Second) {
			return
		}
	}
}

func (l *leader) enqueue(id uuid.UUID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queueOf(id).Add(id)
}

// queueOf needs the leader's lock.
func (l *leader) queueOf(id uuid.UUID) workqueue.TypedRateLimitingInterface[uuid.UUID] {
	if m := l.memories[id]; m != nil {
		return l.queues[m.queue]
	}
	return l.queues[unplaced]
}

func (l *leader) work(ctx context.Context, name string) {
	queue := l.queues[name]
	for {
		id, shutDown := queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		next, err := l.visit(ctx, name, id)
		switch {
		case errors.Is(err, errOvertaken):
			queue.Add(id)
		case err != nil:
			// The first failure is mostly a conflict or a cache that is behind, and later ones are no news.
			if queue.NumRequeues(id) == 3 && ctx.Err() == nil {
				l.Log.WarnContext(ctx, "a deployment cannot be brought up to date; trying on", "deployment", id, "error", err)
			}
			queue.AddRateLimited(id)
		default:
			queue.Forget(id)
		}
		if !next.IsZero() {
			queue.AddAfter(id, time.Until(next))
		}
		queue.Done(id)
	}
}

// visit makes a pass over a deployment if it belongs in this queue, and returns when the next is due.
func (l *leader) visit(ctx context.Context, queue string, id uuid.UUID) (next time.Time, err error) {
	term := ctx
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	m := l.remember(id)
	if !m.turn.TryLock() {
		// It has just moved to its group's queue. Waiting here would tie this queue to that group.
		return time.Now().Add(10 * time.Millisecond), nil
	}
	defer m.turn.Unlock()

	d, err := l.Store.Read().Deployment.Get(ctx, id)
	if ent.IsNotFound(err) {
		l.forget(id)
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	p := &pass{leader: l, memory: m, term: term, d: d, platform: l.Platforms[groupOf(d)]}
	if p.platform != nil && queue != groupOf(d) {
		l.mu.Lock()
		defer l.mu.Unlock()
		m.queue = groupOf(d)
		l.queueOf(id).AddAfter(id, time.Millisecond)
		return time.Time{}, nil
	}
	next, err = p.runContained(ctx)

	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.draining, id); len(m.drains) > 0 {
		l.draining[id] = true
	}
	if err == nil && d.DestroyedAt != nil {
		delete(l.memories, id)
	}
	return next, err
}

func (l *leader) remember(id uuid.UUID) *memory {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.memories[id] == nil {
		l.memories[id] = &memory{drains: map[uuid.UUID]int64{}, reloads: map[uuid.UUID]*reload{}}
	}
	return l.memories[id]
}

func (l *leader) forget(id uuid.UUID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.memories, id)
	delete(l.draining, id)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
