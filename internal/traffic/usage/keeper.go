package usage

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"infergate/ent"
	"infergate/ent/capture"
	"infergate/ent/devicespan"
	"infergate/ent/spend"
	"infergate/ent/trialsample"
	"infergate/ent/usage"
	"infergate/ent/usagesum"
	"infergate/internal/store"
	"infergate/internal/upkeep"
)

// Retention is how long usage is kept at least. It goes by whole days, so that a sum never outlasts its minutes.
const Retention = 90 * 24 * time.Hour

const (
	keepEvery  = time.Minute
	purgeEvery = 5 * time.Second
	// sumAfter is the age at which a minute's rows are summed. Their instances have long stopped writing them by then.
	sumAfter = 5 * time.Minute
	// These are how many rows one transaction deletes.
	rowsPerStep     = 500
	capturesPerStep = 20
)

// Keep sums usage, and removes what has expired or belonged to something deleted, until ctx ends. It is for the leader.
func Keep(ctx context.Context, s *store.Store, log *slog.Logger) {
	var all sync.WaitGroup
	all.Go(func() {
		upkeep.Repeat(ctx, keepEvery, log, "usage cannot be summed", func(ctx context.Context) error { return sumUp(ctx, s, time.Now().Add(-sumAfter)) })
	})
	all.Go(func() {
		upkeep.Repeat(ctx, keepEvery, log, "old usage and captures cannot be removed", func(ctx context.Context) error { return expire(ctx, s, time.Now()) })
	})
	all.Go(func() {
		upkeep.Repeat(ctx, purgeEvery, log, "the usage and captures of what was deleted cannot be removed", func(ctx context.Context) error { return purge(ctx, s) })
	})
	all.Wait()
}

func expire(ctx context.Context, s *store.Store, now time.Time) error {
	cutoff := time.Unix(floor(now.Add(-Retention).Unix(), daySpan), 0)
	return errors.Join(
		s.DeleteInSteps(ctx, capture.Table, capturesPerStep, "expires_at <= $1", now),
		s.DeleteInSteps(ctx, trialsample.Table, capturesPerStep, "expires_at <= $1", now),
		s.DeleteInSteps(ctx, usage.Table, rowsPerStep, "minute < $1", cutoff),
		s.DeleteInSteps(ctx, usagesum.Table, rowsPerStep, "start < $1", cutoff.Unix()),
		s.DeleteInSteps(ctx, spend.Table, rowsPerStep, "day < $1", cutoff),
		s.DeleteInSteps(ctx, devicespan.Table, rowsPerStep, "ended_at < $1", cutoff),
	)
}

// purge removes the usage that deleted projects paid for, and the captures of deleted deployments.
func purge(ctx context.Context, s *store.Store) error {
	ids, err := s.Read().Purge.Query().IDs(ctx)
	for i := 0; i < len(ids) && err == nil; i++ {
		id := ids[i]
		// The minutes go first, or some could be summed after the sums have gone.
		err = errors.Join(
			s.DeleteInSteps(ctx, capture.Table, capturesPerStep, "deployment_id = $1", id),
			s.DeleteInSteps(ctx, trialsample.Table, capturesPerStep, "deployment_id = $1", id),
			s.DeleteInSteps(ctx, usage.Table, rowsPerStep, "payer_id = $1", id),
			s.DeleteInSteps(ctx, usagesum.Table, rowsPerStep, "payer_id = $1", id),
		)
		if err == nil {
			err = s.WriteWithoutLock(ctx, func(db *ent.Client) error { return ent.MaskNotFound(db.Purge.DeleteOneID(id).Exec(ctx)) })
		}
	}
	return err
}
