// Package usage stores what the gateway has metered and captured, off the path of any request, and answers
// questions about it.
package usage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/capture"
	"infergate/ent/devicespan"
	"infergate/ent/usage"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

// Retention is how long usage is kept.
const Retention = 90 * 24 * time.Hour

const (
	flushEvery  = 2 * time.Second
	expireEvery = time.Minute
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
	Log      *slog.Logger
}

// Recorder writes one instance's usage and captures. Every instance runs one, and none waits for another.
type Recorder struct {
	deps      Deps
	minutes   map[traffic.Minute]*minute
	expiredAt time.Time

	mu sync.Mutex
	// changed has the deployments whose replicas may have come or gone.
	changed map[uuid.UUID]struct{}
}

// NewRecorder returns a recorder, which needs a feed to call Follow.
func NewRecorder(deps Deps) *Recorder {
	return &Recorder{deps: deps, minutes: map[traffic.Minute]*minute{}, changed: map[uuid.UUID]struct{}{}}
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

// round expires rows whether or not it can add any: a full disk is when that matters most.
func (r *Recorder) round(ctx context.Context, now time.Time) (err error) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if now.Sub(r.expiredAt) >= expireEvery {
		r.expiredAt, err = now, r.expire(ctx, now)
	}
	return errors.Join(err, r.flush(ctx, now))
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

// expire deletes what is past its time, and forgets deleted deployments.
func (r *Recorder) expire(ctx context.Context, now time.Time) error {
	r.deps.Meter.Prune(now, r.deps.InUse)
	db, now := r.deps.Store.Read(), now.UTC()
	cutoff := now.Add(-Retention)
	return errors.Join(
		sweep(ctx, r.deps.Store, db.Capture.Query().Where(capture.ExpiresAtLTE(now)), func(db *ent.Client, ids []uuid.UUID) (int, error) {
			return db.Capture.Delete().Where(capture.IDIn(ids...)).Exec(ctx)
		}),
		sweep(ctx, r.deps.Store, db.Usage.Query().Where(usage.MinuteLT(cutoff)), func(db *ent.Client, ids []uuid.UUID) (int, error) {
			return db.Usage.Delete().Where(usage.IDIn(ids...)).Exec(ctx)
		}),
		sweep(ctx, r.deps.Store, db.DeviceSpan.Query().Where(devicespan.EndedAtLT(cutoff)), func(db *ent.Client, ids []uuid.UUID) (int, error) {
			return db.DeviceSpan.Delete().Where(devicespan.IDIn(ids...)).Exec(ctx)
		}),
	)
}

// query is one of Ent's, which can be run only once.
type query[Q any] interface {
	Clone() Q
	Limit(int) Q
	IDs(context.Context) ([]uuid.UUID, error)
}

// sweep removes a batch at a time, until none is found.
func sweep[Q query[Q]](ctx context.Context, s *store.Store, expired Q, remove func(*ent.Client, []uuid.UUID) (int, error)) error {
	for {
		ids, err := expired.Clone().Limit(batch).IDs(ctx)
		if err == nil && len(ids) > 0 {
			err = s.WriteWithoutLock(ctx, func(db *ent.Client) error {
				_, err := remove(db, ids)
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("delete what has expired: %w", err)
		}
		if len(ids) < batch {
			return nil
		}
	}
}
