package usage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/project"
	"infergate/ent/usage"
	"infergate/internal/traffic"
)

// keptUnstored is how long usage is kept in memory while it cannot be stored.
const keptUnstored = 24 * time.Hour

// minute is a row of usage that only this process writes. It is written whole each time, so a flush
// whose outcome is unknown can be repeated without counting anything twice.
type minute struct {
	traffic.Minute
	id     uuid.UUID
	totals traffic.Totals
	stored bool
}

func (r *Recorder) flushMinutes(ctx context.Context, now time.Time) error {
	for key, more := range r.deps.Meter.Take() {
		m := r.minutes[key]
		if m == nil {
			m = &minute{Minute: key, id: uuid.Must(uuid.NewV7())}
			r.minutes[key] = m
		}
		m.totals, m.stored = m.totals.Add(*more), false
	}
	var unstored []*minute
	for key, m := range r.minutes {
		if age := now.Sub(time.Unix(key.Start, 0)); age > keptUnstored || m.stored && age > time.Minute {
			delete(r.minutes, key)
		} else if !m.stored {
			unstored = append(unstored, m)
		}
	}
	for some := range slices.Chunk(unstored, batch) {
		if err := r.deps.Store.WriteWithoutLock(ctx, func(db *ent.Client) error { return writeMinutes(ctx, db, some) }); err != nil {
			return fmt.Errorf("store usage: %w", err)
		}
		for _, m := range some {
			m.stored = true
		}
	}
	return nil
}

func writeMinutes(ctx context.Context, db *ent.Client, minutes []*minute) error {
	minutes, err := ownedBy(minutes, func(m *minute) uuid.UUID { return m.Payer }, func(ids []uuid.UUID) ([]uuid.UUID, error) {
		return db.Project.Query().Where(project.IDIn(ids...)).IDs(ctx)
	})
	if err != nil {
		return err
	}
	ids, rows := make([]uuid.UUID, len(minutes)), make([]*ent.UsageCreate, len(minutes))
	for i, m := range minutes {
		t := m.totals
		ids[i], rows[i] = m.id, db.Usage.Create().SetID(m.id).SetMinute(time.Unix(m.Start, 0).UTC()).
			SetProjectID(m.Project).SetDeploymentID(m.Deployment).SetRevisionID(m.Revision).SetAccessTokenID(m.Token).SetAPIKeyID(m.Key).
			SetPayerID(m.Payer).SetModel(m.Model).SetTarget(m.Target).
			SetRequests(t.Requests).SetErrors(t.Failures+t.Refusals).
			SetPromptTokens(t.PromptTokens).SetCachedTokens(t.CachedTokens).SetCompletionTokens(t.CompletionTokens).
			SetEstimatedTokens(t.EstimatedTokens).SetFirstTokenBuckets(pack(t.FirstToken))
	}
	if _, err := db.Usage.Delete().Where(usage.IDIn(ids...)).Exec(ctx); err != nil {
		return err
	}
	return db.Usage.CreateBulk(rows...).Exec(ctx)
}

// pack lists each bucket's number and then its count.
func pack(h traffic.Histogram) []int64 {
	packed := make([]int64, 0, 2*len(h))
	for _, bucket := range slices.Sorted(maps.Keys(h)) {
		packed = append(packed, int64(bucket), h[bucket])
	}
	return packed
}

func unpack(packed []int64, into traffic.Histogram) {
	for ; len(packed) >= 2; packed = packed[2:] {
		into[int(packed[0])] += packed[1]
	}
}
