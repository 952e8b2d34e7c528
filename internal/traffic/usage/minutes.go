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
	counts counts
	stored bool
}

// takeMinutes adds what the meter has counted to the rows in memory, and returns the rows that have yet to be stored.
func (r *Recorder) takeMinutes(now time.Time) (unstored []*minute) {
	type payerMinute struct {
		payer uuid.UUID
		start int64
	}
	rows := map[payerMinute]int{}
	for key := range r.minutes {
		rows[payerMinute{key.Payer, key.Start}]++
	}
	for key, more := range r.deps.Meter.Take() {
		of := payerMinute{key.Payer, key.Start}
		if r.minutes[key] == nil && rows[of] >= r.deps.Limits.UsageRows {
			key.Token, key.Key, key.Credential = uuid.Nil, uuid.Nil, otherCredentials // it still counts for its deployment and its payer
		}
		m := r.minutes[key]
		if m == nil {
			m = &minute{Minute: key, id: uuid.Must(uuid.NewV7())}
			r.minutes[key] = m
			rows[of]++
		}
		m.counts.add(countsOfTotals(more), 1)
		m.stored = false
	}
	for key, m := range r.minutes {
		if age := now.Sub(time.Unix(key.Start, 0)); age > keptUnstored || m.stored && age > time.Minute {
			delete(r.minutes, key)
		} else if !m.stored {
			unstored = append(unstored, m)
		}
	}
	return unstored
}

func (r *Recorder) flushMinutes(ctx context.Context, now time.Time) error {
	for some := range slices.Chunk(r.takeMinutes(now), batch) {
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
	if err := removeEarlierVersions(ctx, db, minutes); err != nil {
		return err
	}
	return db.Usage.MapCreateBulk(minutes, func(row *ent.UsageCreate, i int) {
		m, n := minutes[i], minutes[i].counts.numbers
		row.SetID(m.id).SetMinute(time.Unix(m.Start, 0).UTC()).
			SetProjectID(m.Project).SetDeploymentID(m.Deployment).SetRevisionID(m.Revision).SetAccessTokenID(m.Token).SetAPIKeyID(m.Key).
			SetPayerID(m.Payer).SetModel(m.Model).SetTarget(m.Target).SetCredential(m.Credential).SetPrice(m.Price).
			SetRequests(n[requests]).SetErrors(n[failedOrRefused]).
			SetPromptTokens(n[promptTokens]).SetCachedTokens(n[cachedTokens]).SetCompletionTokens(n[completionTokens]).
			SetEstimatedTokens(n[estimatedTokens]).SetFirstTokenBuckets(m.counts.buckets())
	}).Exec(ctx)
}

// removeEarlierVersions makes room for the minutes' rows. One that was summed while this instance could not write
// has to stay, and its minute becomes a new row with the rest.
func removeEarlierVersions(ctx context.Context, db *ent.Client, minutes []*minute) error {
	byID := map[uuid.UUID]*minute{}
	for _, m := range minutes {
		byID[m.id] = m
	}
	these := usage.IDIn(slices.Collect(maps.Keys(byID))...)
	if _, err := db.Usage.Delete().Where(these, usage.Summed(false)).Exec(ctx); err != nil {
		return err
	}
	summed, err := db.Usage.Query().Where(these).All(ctx)
	for _, row := range summed {
		m := byID[row.ID]
		m.id = uuid.Must(uuid.NewV7())
		m.counts.add(countsOfRow(row), -1)
	}
	return err
}
