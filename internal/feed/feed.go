// Package feed tells the parts of an instance what any instance has committed.
package feed

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"infergate/internal/store"
)

const (
	// pollInterval bounds how long another instance's change goes unseen.
	pollInterval = 500 * time.Millisecond
	roundTimeout = 30 * time.Second
	// tryTimeout is how long TryCatchUp waits, and how long after a failure it does not try again.
	tryTimeout = 2 * time.Second
	// After a burst, TryCatchUp starts no more than one round in each tryPause, however many requests ask for one.
	tryBurst = 10
	tryPause = 100 * time.Millisecond
	// staleAfter is the age from which what the followers know is called stale in the log.
	staleAfter = 5 * time.Second
)

// A Follower is told what has changed. If it fails, it is told again, and the followers after it wait until then.
// It must not wait for a client, or call CatchUp.
type Follower func(context.Context, store.Changes) error

// Feed tells followers of the changes that any instance commits.
type Feed struct {
	store *store.Store
	log   *slog.Logger
	wake  chan struct{}
	seen  atomic.Int64
	// tryFailedAt is in nanoseconds since 1970.
	tryFailedAt atomic.Int64
	tryPace     *rate.Limiter
	// readAt is when the last good round began.
	readAt atomic.Pointer[time.Time]

	mu        sync.Mutex
	followers []Follower
	next      *round
}

// round is one reading of the changes, which any number of callers can wait for.
type round struct {
	done chan struct{}
	err  error
	// booked is true once TryCatchUp has asked for it.
	booked atomic.Bool
}

// New returns a feed whose first round, once it runs, is from store.Beginning.
func New(s *store.Store, log *slog.Logger) *Feed {
	f := &Feed{store: s, log: log, wake: make(chan struct{}, 1), next: &round{done: make(chan struct{})}}
	f.seen.Store(store.Beginning)
	f.readAt.Store(new(time.Now()))
	f.tryPace = rate.NewLimiter(rate.Every(tryPause), tryBurst)
	return f
}

// Follow has a follower told of changes from the next round on, after those that were added before it.
func (f *Feed) Follow(follower Follower) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.followers = append(f.followers, follower)
}

// Age returns how long ago the followers last knew of all that was committed.
func (f *Feed) Age() time.Duration { return time.Since(*f.readAt.Load()) }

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
	r := f.nextRound()
	f.Wake()
	return r.wait(ctx)
}

func (f *Feed) nextRound() *round {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.next
}

func (r *round) wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// TryCatchUp is CatchUp for a caller that goes on regardless, and who may have no credential. It neither waits long
// for a database that is down, nor lets a flood of requests reach one that is up.
func (f *Feed) TryCatchUp(ctx context.Context) {
	if time.Since(time.Unix(0, f.tryFailedAt.Load())) < tryTimeout {
		return
	}
	r := f.nextRound()
	if !r.booked.Swap(true) {
		time.AfterFunc(min(f.tryPace.Reserve().Delay(), tryPause), f.Wake)
	}
	bounded, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	if r.wait(bounded) != nil && ctx.Err() == nil {
		f.tryFailedAt.Store(time.Now().UnixNano())
	}
}

// Run follows the changes until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	// A round that hangs reports nothing, so a timer does.
	stale := time.AfterFunc(staleAfter, func() {
		f.log.WarnContext(ctx, "this instance's view of credentials and deployments is stale, so a revoked credential may still work here")
	})
	defer stale.Stop()
	var failing bool
	for {
		began := time.Now()
		err := f.round(ctx)
		if err == nil {
			f.readAt.Store(&began)
			if wasFresh := stale.Reset(staleAfter); failing || !wasFresh {
				f.log.InfoContext(ctx, "changes can be read again")
			}
		} else if !failing && ctx.Err() == nil {
			f.log.WarnContext(ctx, "changes cannot be read; serving from what is known", "error", err)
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
	r, followers := f.next, f.followers
	f.next = &round{done: make(chan struct{})}
	f.mu.Unlock()
	defer close(r.done)

	changes, err := f.store.Changes(ctx, f.Seen())
	if r.err = err; err != nil || changes.Number == f.Seen() {
		return err
	}
	for _, follower := range followers {
		if r.err = follower(ctx, changes); r.err != nil {
			return r.err
		}
	}
	f.seen.Store(changes.Number)
	return nil
}
