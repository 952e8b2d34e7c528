package usage

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/usage"
	"infergate/internal/store"
)

// stretch is a time in seconds since 1970, which ends before to.
type stretch struct{ from, to int64 }

// noSpan stands for the rows of usage themselves, where no sum fits.
const noSpan = 0

// cover has, for each span, the stretches that are read from its sums.
type cover map[int64][]stretch

// coverOf divides each point of a grid into the longest spans that fit it.
func coverOf(g grid, spans []int64) cover {
	c := cover{}
	for i := range int(g.points()) {
		c.add(stretch{g.start(i).Unix(), g.start(i + 1).Unix()}, spans)
	}
	return c
}

func (c cover) add(s stretch, spans []int64) {
	span, whole := int64(noSpan), s
	if len(spans) > 0 {
		span, spans = spans[0], spans[1:]
		whole = stretch{floor(s.from+span-1, span), floor(s.to, span)}
	}
	switch earlier := c[span]; {
	case s.from >= s.to:
		return
	case whole.from >= whole.to:
		c.add(s, spans)
		return
	case len(earlier) > 0 && earlier[len(earlier)-1].to == whole.from:
		earlier[len(earlier)-1].to = whole.to
	default:
		c[span] = append(earlier, whole)
	}
	c.add(stretch{s.from, whole.from}, spans)
	c.add(stretch{whole.to, s.to}, spans)
}

// tally adds up a selection's usage for each point of a grid.
type tally struct {
	db        *ent.Client
	selection selection
	grid      grid
	points    []counts
}

// read counts each row once: in a sum, as a summed row where no sum fits, or as a row that is not summed yet.
func (t *tally) read(ctx context.Context, unsummed string) error {
	for span, stretches := range coverOf(t.grid, t.selection.spans()) {
		for _, s := range stretches {
			var err error
			if span == noSpan {
				err = t.addRows(ctx, usage.Table+" WHERE summed", s)
			} else {
				err = t.addSums(ctx, span, s)
			}
			if err != nil {
				return err
			}
		}
	}
	return t.addRows(ctx, unsummed+" WHERE NOT summed", stretch{t.grid.from, t.grid.to})
}

func (t *tally) addSums(ctx context.Context, span int64, s stretch) error {
	var start int64
	var encoded []byte
	return store.Scan(ctx, t.db, "SELECT start, counts FROM usage_sums WHERE subject = $1 AND span = $2 AND start >= $3 AND start < $4",
		[]any{t.selection.subject(), span, s.from, s.to}, func(rows store.Rows) error {
			if err := rows.Scan(&start, &encoded); err != nil {
				return err
			}
			t.points[t.grid.index(time.Unix(start, 0))].addEncoded(encoded)
			return nil
		})
}

func (t *tally) addRows(ctx context.Context, from string, s stretch) error {
	query := "SELECT minute, requests, errors, prompt_tokens, cached_tokens, completion_tokens, estimated_tokens, first_token_buckets FROM " +
		from + " AND minute >= $1 AND minute < $2"
	args := []any{time.Unix(s.from, 0), time.Unix(s.to, 0)}
	for column, id := range t.selection.columns() {
		args = append(args, id)
		query += fmt.Sprintf(" AND %s = $%d", column, len(args))
	}
	return store.Scan(ctx, t.db, query, args, func(rows store.Rows) error {
		var row ent.Usage
		var buckets []byte
		err := rows.Scan(&row.Minute, &row.Requests, &row.Errors, &row.PromptTokens, &row.CachedTokens, &row.CompletionTokens, &row.EstimatedTokens, &buckets)
		if err == nil && len(buckets) > 0 {
			err = json.Unmarshal(buckets, &row.FirstTokenBuckets)
		}
		if err == nil {
			t.points[t.grid.index(row.Minute)].add(countsOfRow(&row), 1)
		}
		return err
	})
}

// columns yields the IDs that are set, each with its column.
func (s selection) columns() iter.Seq2[string, uuid.UUID] {
	return func(yield func(string, uuid.UUID) bool) {
		columns := []string{usage.FieldProjectID, usage.FieldDeploymentID, usage.FieldRevisionID, usage.FieldAccessTokenID, usage.FieldAPIKeyID}
		for i, id := range []uuid.UUID{s.project, s.deployment, s.revision, s.token, s.key} {
			if id != uuid.Nil && !yield(columns[i], id) {
				return
			}
		}
	}
}
