// Package usage stores what the gateway has metered and captured, off the path of any request, and answers
// questions about it.
package usage

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/config"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

const (
	flushEvery = 2 * time.Second
	pruneEvery = time.Minute
	// flushTimeout is generous, as nothing waits for a flush. lastFlushTimeout holds up a shutdown.
	flushTimeout     = time.Minute
	lastFlushTimeout = 5 * time.Second
	// batch is how many rows go into one transaction. On SQLite, every other write waits for it.
	batch = 200
)

// Deps are what a Recorder draws on.
type Deps struct {
	Store *store.Store
	// InUse reports whether a deployment exists, and has that revision in use unless the source names none.
	InUse    func(traffic.Source) bool
	Meter    *traffic.Meter
	Captures *traffic.Captures
	Limits   config.Limits
	// DiskFull, if set, reports whether what space is left is for more urgent writes.
	DiskFull func() bool
	Log      *slog.Logger
}

// Recorder writes one instance's usage and captures. Every instance runs one, and none waits for another.
type Recorder struct {
	deps     Deps
	minutes  map[traffic.Minute]*minute
	prunedAt time.Time
	// captured has the bytes of captures that each deployment has been given since its oldest were last removed.
	captured map[uuid.UUID]int64

	mu sync.Mutex
	// changed has the deployments whose replicas may have come or gone.
	changed map[uuid.UUID]struct{}
}

// NewRecorder returns a recorder, which needs a feed to call Follow.
func NewRecorder(deps Deps) *Recorder {
	return &Recorder{deps: deps, minutes: map[traffic.Minute]*minute{}, captured: map[uuid.UUID]int64{}, changed: map[uuid.UUID]struct{}{}}
}

// Run records until ctx ends, and then once more. While nothing happens, it writes nothing.
func (r *Recorder) Run(ctx context.Context) {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastFlushTimeout)
			defer cancel()
			if err := r.flush(last, time.Now()); err != nil {
				r.deps.Log.Warn("the latest usage could not be stored", "error", err)
			}
			return
		case now := <-ticker.C:
			err := r.round(ctx, now)
			if err != nil && !failing && ctx.Err() == nil {
				r.deps.Log.Warn("usage cannot be stored; it is kept in memory meanwhile", "error", err)
			}
			failing = err != nil
		}
	}
}

func (r *Recorder) round(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if now.Sub(r.prunedAt) >= pruneEvery {
		r.prunedAt = now
		r.deps.Meter.Prune(now, r.deps.InUse)
	}
	if r.deps.DiskFull != nil && r.deps.DiskFull() {
		r.takeMinutes(now)
		r.deps.Captures.Drop(len(r.deps.Captures.Take()))
		return errors.New("the disk is full")
	}
	return r.flush(ctx, now)
}

func (r *Recorder) flush(ctx context.Context, now time.Time) error {
	return errors.Join(r.flushMinutes(ctx, now), r.flushSpans(ctx, now), r.flushCaptures(ctx))
}

// ownedBy returns the rows whose owners are among those that exist. The others could never be stored.
func ownedBy[T any](rows []T, owner func(T) uuid.UUID, exist func(owners []uuid.UUID) ([]uuid.UUID, error)) ([]T, error) {
	owners := make([]uuid.UUID, len(rows))
	for i, row := range rows {
		owners[i] = owner(row)
	}
	found, err := exist(owners)
	return slices.DeleteFunc(slices.Clone(rows), func(row T) bool { return !slices.Contains(found, owner(row)) }), err
}
