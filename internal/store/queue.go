package store

import (
	"context"
	"sync/atomic"
	"time"

	"infergate/internal/fault"
	"infergate/internal/share"
)

// stuckAfter is how long writes wait while none of them gets the lock.
const stuckAfter = 8 * time.Second

var errStuck = fault.New(fault.Unavailable, "the database has taken no write for 8 s; try again shortly")

// writeQueue orders this instance's writes. Projects take turns, and the server's own writes wait behind one
// caller's write at most. Waiting here, and not in the database, takes no connection.
type writeQueue struct {
	projects         share.Turns
	callers, writers chan struct{}
	// lockedAt is when a write last got the lock, in nanoseconds since 1970.
	lockedAt atomic.Int64
}

func newWriteQueue() *writeQueue {
	return &writeQueue{projects: share.Turns{PerProject: 1, PerCredential: 1}, callers: make(chan struct{}, 1), writers: make(chan struct{}, 1)}
}

// wait returns when no other write of this instance runs. The caller must then call done.
func (q *writeQueue) wait(ctx context.Context) (done func(), err error) {
	owner, forCaller := share.OwnerOf(ctx)
	if !forCaller {
		return func() { <-q.writers }, enter(ctx, q.writers)
	}
	endTurn, err := q.projects.Wait(ctx, owner)
	if err != nil {
		return nil, err
	}
	if err = enter(ctx, q.callers); err == nil {
		if err = enter(ctx, q.writers); err == nil {
			return func() { <-q.writers; <-q.callers; endTurn() }, nil
		}
		<-q.callers
	}
	endTurn()
	return nil, err
}

func enter(ctx context.Context, slot chan struct{}) error {
	select {
	case slot <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// untilStuck returns a context that ends once no write has got the lock for stuckAfter. A long queue that moves is
// no reason to give up.
func (q *writeQueue) untilStuck(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var check func()
	check = func() {
		if left := stuckAfter - time.Since(time.Unix(0, q.lockedAt.Load())); left > 0 && ctx.Err() == nil {
			time.AfterFunc(left, check)
		} else {
			cancel(errStuck)
		}
	}
	first := time.AfterFunc(stuckAfter, check)
	return ctx, func() { first.Stop(); cancel(nil) }
}
