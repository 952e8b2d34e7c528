package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/usage"
	"infergate/ent/usagesum"
	"infergate/internal/store"
)

// The spans of sums, in seconds. A day begins at midnight in UTC.
const (
	minuteSpan = 60
	hourSpan   = 60 * minuteSpan
	daySpan    = 24 * hourSpan
)

// selection is the IDs by which a query selects rows. One that is Nil selects any.
type selection struct{ project, deployment, revision, token, key uuid.UUID }

// selectionsOf returns those that a row is summed for: all that the API offers with one filter or none.
func selectionsOf(row *ent.Usage) []selection {
	project, deployment := row.ProjectID, row.DeploymentID
	if project == uuid.Nil { // no deployment answered
		return nil
	}
	all := []selection{{project: project}}
	if row.APIKeyID != uuid.Nil {
		all = append(all, selection{project: project, key: row.APIKeyID})
	}
	if deployment == uuid.Nil {
		return all
	}
	all = append(all, selection{project: project, deployment: deployment})
	for _, filter := range []selection{{revision: row.RevisionID}, {token: row.AccessTokenID}, {key: row.APIKeyID}} {
		if filter != (selection{}) {
			filter.project, filter.deployment = project, deployment
			all = append(all, filter)
		}
	}
	return all
}

// spans returns those of the selection's sums, the longest first. With a filter, a sum for each minute would be about
// as many rows as it stands for.
func (s selection) spans() []int64 {
	row := &ent.Usage{ProjectID: s.project, DeploymentID: s.deployment, RevisionID: s.revision, AccessTokenID: s.token, APIKeyID: s.key}
	filtered := s != selection{project: s.project, deployment: s.deployment}
	switch {
	case s.project == uuid.Nil || !slices.Contains(selectionsOf(row), s):
		return nil
	case filtered:
		return []int64{daySpan, hourSpan}
	}
	return []int64{daySpan, hourSpan, minuteSpan}
}

// subject is how sums name their selection.
func (s selection) subject() uuid.UUID {
	return uuid.NewSHA1(s.project, slices.Concat(s.deployment[:], s.revision[:], s.token[:], s.key[:]))
}

type sumKey struct {
	subject, payer uuid.UUID
	span, start    int64
}

func floor(seconds, span int64) int64 { return seconds - (seconds%span+span)%span }

// sumsOf adds rows up.
func sumsOf(rows []*ent.Usage) map[sumKey]*counts {
	sums := map[sumKey]*counts{}
	for _, row := range rows {
		more := countsOfRow(row)
		for _, s := range selectionsOf(row) {
			subject := s.subject()
			for _, span := range s.spans() {
				key := sumKey{subject, row.PayerID, span, floor(row.Minute.Unix(), span)}
				if sums[key] == nil {
					sums[key] = &counts{}
				}
				sums[key].add(more, 1)
			}
		}
	}
	return sums
}

// errOverlap rolls back a step whose rows another writer has changed. The next round does it again.
var errOverlap = errors.New("another instance is summing the same rows")

// unsummedRows is the table, for a statement that has NOT summed among its conditions. SQLite keeps no statistics,
// and might take an index of all rows.
func unsummedRows(s *store.Store) string {
	if s.Shared() {
		return usage.Table
	}
	return usage.Table + " INDEXED BY usage_unsummed"
}

// sumUp adds the rows from before a time to the sums, a batch in each transaction.
func sumUp(ctx context.Context, s *store.Store, before time.Time) error {
	for {
		var ids []uuid.UUID
		err := store.Scan(ctx, s.Read(), "SELECT id FROM "+unsummedRows(s)+" WHERE NOT summed AND minute < $1 ORDER BY project_id, minute LIMIT $2",
			[]any{before, batch}, func(rows store.Rows) error {
				ids = append(ids, uuid.Nil)
				return rows.Scan(&ids[len(ids)-1])
			})
		if err == nil && len(ids) > 0 {
			err = s.WriteWithoutLock(ctx, func(db *ent.Client) error { return sumRows(ctx, db, ids) })
		}
		if err != nil {
			return fmt.Errorf("sum usage: %w", err)
		}
		if len(ids) < batch {
			return nil
		}
	}
}

// sumRows marks the rows before it reads them, so that it reads what stays.
func sumRows(ctx context.Context, db *ent.Client, ids []uuid.UUID) error {
	marked, err := db.Usage.Update().Where(usage.IDIn(ids...), usage.Summed(false)).SetSummed(true).Save(ctx)
	if err != nil || marked != len(ids) {
		return cmp.Or(err, errOverlap)
	}
	rows, err := db.Usage.Query().Where(usage.IDIn(ids...)).All(ctx)
	if err != nil {
		return err
	}
	sums := sumsOf(rows)
	for _, span := range []int64{daySpan, hourSpan, minuteSpan} {
		if err := takeStoredSums(ctx, db, sums, span); err != nil {
			return err
		}
	}
	for keys := range slices.Chunk(slices.Collect(maps.Keys(sums)), batch) {
		err := db.UsageSum.MapCreateBulk(keys, func(row *ent.UsageSumCreate, i int) {
			key := keys[i]
			row.SetSubject(key.subject).SetPayerID(key.payer).SetSpan(key.span).SetStart(key.start).SetCounts(sums[key].encode())
		}).Exec(ctx)
		if err != nil {
			return err
		}
	}
	return nil
}

// takeStoredSums moves the stored sums of one span into the new ones with the same keys. Two instances that add a key
// at once leave two rows of it, which is no harm: readers add up all.
func takeStoredSums(ctx context.Context, db *ent.Client, sums map[sumKey]*counts, span int64) error {
	subjects, first, last := map[uuid.UUID]bool{}, int64(math.MaxInt64), int64(math.MinInt64)
	for key := range sums {
		if key.span == span {
			subjects[key.subject], first, last = true, min(first, key.start), max(last, key.start)
		}
	}
	stored, err := db.UsageSum.Query().
		Where(usagesum.SubjectIn(slices.Collect(maps.Keys(subjects))...), usagesum.Span(span), usagesum.StartGTE(first), usagesum.StartLTE(last)).All(ctx)
	var taken []int64
	for _, row := range stored {
		if sum := sums[sumKey{row.Subject, row.PayerID, span, row.Start}]; sum != nil {
			sum.addEncoded(row.Counts)
			taken = append(taken, row.ID)
		}
	}
	if err != nil || len(taken) == 0 {
		return err
	}
	deleted, err := db.UsageSum.Delete().Where(usagesum.IDIn(taken...)).Exec(ctx)
	if err == nil && deleted != len(taken) {
		return errOverlap
	}
	return err
}
