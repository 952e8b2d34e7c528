// Package feed tells the parts of an instance what any instance has committed.
package feed

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"infergate/internal/store"
)

const (
	// pollInterval bounds how long another instance's change goes unseen.
	pollInterval = 500 * time.Millisecond
	roundTimeout = 30 * time.Second
	// tryTimeout is how long TryCatchUp waits, and how long after a failure it does not try again.
	tryTimeout = 2 * time.Second
)

// A Follower is told what has changed. If it fails, it is told again. It must not wait for a client, or call CatchUp.
type Follower func(context.Context, store.Changes) error

// Feed tells followers of the changes that any instance commits.
type Feed struct {
	store *store.Store
	log   *slog.Logger
	wake  chan struct{}
	seen  atomic.Int64
	// tryFailedAt is in nanoseconds since 1970.
	tryFailedAt atomic.Int64

	mu        sync.Mutex
	followers map[int]Follower
	lastID    int
	next      *round
}

// round is one reading of the changes, which any number of callers can wait for.
type round struct {
	done chan struct{}
	err  error
}

// New returns a feed whose first round, once it runs, is from store.Beginning.
func New(s *store.Store, log *slog.Logger) *Feed {
	f := &Feed{store: s, log: log, wake: make(chan struct{}, 1), followers: map[int]Follower{}, next: &round{done: make(chan struct{})}}
	f.seen.Store(store.Beginning)
	return f
}

// Follow has a follower told of changes from the next round on, after those that were added before it.
func (f *Feed) Follow(follower Follower) (stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastID++
	id := f.lastID
	f.followers[id] = follower
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.followers, id)
	}
}

// Seen returns the number of the last change that every follower has been told of.
func (f *Feed) Seen() int64 { return f.seen.Load() }

// Wake asks for a round, without waiting for it.
func (f *Feed) Wake() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// CatchUp waits until the followers know of all that was committed before the call.
func (f *Feed) CatchUp(ctx context.Context) error {
	f.mu.Lock()
	r := f.next
	f.mu.Unlock()
	f.Wake()
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// TryCatchUp is CatchUp for a caller that goes on regardless, and so must not wait long for a database that is down.
func (f *Feed) TryCatchUp(ctx context.Context) {
	if time.Since(time.Unix(0, f.tryFailedAt.Load())) < tryTimeout {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	if f.CatchUp(bounded) != nil && ctx.Err() == nil {
		f.tryFailedAt.Store(time.Now().UnixNano())
	}
}

// Run follows the changes until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	var failing bool
	for {
		err := f.round(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			f.log.WarnContext(ctx, "changes cannot be read; serving from what is known", "error", err)
		} else if err == nil && failing {
			f.log.InfoContext(ctx, "changes can be read again")
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			f.end(context.Cause(ctx))
			return
		case <-f.wake:
		case <-f.store.Committed():
		case <-poll.C:
		}
	}
}

// end fails the waits for rounds that will not come.
func (f *Feed) end(cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next.err = cause
	close(f.next.done)
}

func (f *Feed) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	f.mu.Lock()
	r := f.next
	f.next = &round{done: make(chan struct{})}
	f.mu.Unlock()
	defer close(r.done)

	changes, err := f.store.Changes(ctx, f.Seen())
	if r.err = err; err != nil || changes.Number == f.Seen() {
		return err
	}
	for _, follower := range f.following() {
		r.err = errors.Join(r.err, follower(ctx, changes))
	}
	if r.err == nil {
		f.seen.Store(changes.Number)
	}
	return r.err
}

func (f *Feed) following() []Follower {
	f.mu.Lock()
	defer f.mu.Unlock()
	var followers []Follower
	for _, id := range slices.Sorted(maps.Keys(f.followers)) {
		followers = append(followers, f.followers[id])
	}
	return followers
}
