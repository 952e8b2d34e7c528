package usage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/internal/fault"
	"infergate/internal/share"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// Dimension is something that a report can be divided by.
type Dimension string

// The dimensions.
const (
	ByProject    Dimension = "PROJECT"
	ByCredential Dimension = "CREDENTIAL"
	ByModel      Dimension = "MODEL"
	ByTarget     Dimension = "TARGET"
	ByDay        Dimension = "DAY"
)

// otherCredentials names the callers past limits.usage-rows, and those of whom the first release kept no name.
const otherCredentials = "others"

// ReportQuery selects what some projects have paid for.
type ReportQuery struct {
	// Payers is nil for every project.
	Payers []uuid.UUID
	// From and To are widened to whole minutes. To is now if it is zero.
	From, To time.Time
	GroupBy  []Dimension
	MaxRows  int
}

// Row is the usage of one combination of a report's dimensions. Those that were not asked for are nil.
type Row struct {
	Project, Credential, Model, Target *string
	Day                                *time.Time

	Requests, Errors                                              int64
	PromptTokens, CachedTokens, CompletionTokens, EstimatedTokens int64
	Cost                                                          decimal.Decimal
}

// groupKey has a row's dimensions in the order of GroupBy.
type groupKey [5]string

// Report returns the rows in the order of their dimensions. It checks no access.
//
// The database adds up tokens for each price, and the cost is worked out from those sums, so it is exact.
func Report(ctx context.Context, s *store.Store, q ReportQuery) ([]*Row, error) {
	g, err := Query{From: q.From, To: q.To}.grid(time.Now())
	if err != nil {
		return nil, err
	}
	for i, d := range q.GroupBy {
		if slices.Index(q.GroupBy, d) < i {
			return nil, fault.At(fault.BadInput, fault.Path("groupBy").Index(i), "repeats %s; list it once", d)
		}
	}
	if q.Payers != nil && len(q.Payers) == 0 {
		return []*Row{}, nil
	}
	groups := map[groupKey]*Row{}
	statement, args := q.statement(s.Shared(), g)
	err = store.Scan(share.WithBudget(ctx, nil), s.Read(), statement, args, func(rows store.Rows) error {
		var key groupKey
		var price string
		var more Row
		into := []any{&more.Requests, &more.Errors, &more.PromptTokens, &more.CachedTokens, &more.CompletionTokens, &more.EstimatedTokens, &price}
		for i := range q.GroupBy {
			into = append(into, &key[i])
		}
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if groups[key] == nil {
			groups[key] = q.newRow(key)
		}
		if groups[key].add(more, spec.ParsePrice(price)); len(groups) > q.MaxRows {
			return fault.New(fault.LimitExceeded, "the report has over %d rows, which is the limit (limits.report-rows); take fewer dimensions or a shorter span", q.MaxRows)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("report usage: %w", err)
	}
	report := make([]*Row, 0, len(groups))
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b groupKey) int { return slices.Compare(a[:], b[:]) }) {
		report = append(report, groups[key])
	}
	return report, nil
}

// statement groups by the stored columns first, and only then looks up names, once for each group.
func (q ReportQuery) statement(postgres bool, g grid) (string, []any) {
	const counts = "requests, errors, prompt_tokens, cached_tokens, completion_tokens, estimated_tokens"
	day, dayAsText := "substr(minute, 1, 10)", "day"
	if postgres {
		day, dayAsText = "date_trunc('day', minute AT TIME ZONE 'UTC')", "to_char(day, 'YYYY-MM-DD')"
	}
	outer, inner, groups := []string{counts, "price"}, []string{"price"}, []string{"price"}
	for _, count := range strings.Split(counts, ", ") {
		inner = append(inner, fmt.Sprintf("CAST(SUM(%s) AS bigint) AS %[1]s", count))
	}
	add := func(shown string, columns ...string) {
		outer, inner, groups = append(outer, shown), append(inner, columns...), append(groups, columns...)
	}
	for _, d := range q.GroupBy {
		switch d {
		case ByProject:
			add("COALESCE((SELECT name FROM projects WHERE id = payer_id), '')", "payer_id")
		case ByCredential:
			add("COALESCE(NULLIF(credential, ''), (SELECT COALESCE(name, prefix) FROM access_tokens WHERE id = access_token_id), "+
				"(SELECT user_name FROM keys WHERE id = api_key_id), '"+otherCredentials+"')", "credential", "access_token_id", "api_key_id")
		case ByModel:
			add("model", "model")
		case ByTarget:
			add("target", "target")
		case ByDay:
			outer, inner, groups = append(outer, dayAsText), append(inner, day+" AS day"), append(groups, day)
		}
	}
	where, args := "minute >= $1 AND minute < $2", []any{g.start(0), g.end()}
	if q.Payers != nil {
		var marks []string
		for _, id := range q.Payers {
			args = append(args, id)
			marks = append(marks, fmt.Sprint("$", len(args)))
		}
		where += " AND payer_id IN (" + strings.Join(marks, ", ") + ")"
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM usages WHERE %s GROUP BY %s) AS sums",
		strings.Join(outer, ", "), strings.Join(inner, ", "), where, strings.Join(groups, ", ")), args
}

func (q ReportQuery) newRow(key groupKey) *Row {
	row := &Row{}
	for i, d := range q.GroupBy {
		switch value := &key[i]; d {
		case ByProject:
			row.Project = value
		case ByCredential:
			row.Credential = value
		case ByModel:
			row.Model = value
		case ByTarget:
			row.Target = value
		case ByDay:
			day, _ := time.Parse(time.DateOnly, *value)
			row.Day = &day
		}
	}
	return row
}

func (r *Row) add(more Row, price *spec.Price) {
	r.Requests, r.Errors, r.EstimatedTokens = r.Requests+more.Requests, r.Errors+more.Errors, r.EstimatedTokens+more.EstimatedTokens
	r.PromptTokens, r.CachedTokens = r.PromptTokens+more.PromptTokens, r.CachedTokens+more.CachedTokens
	r.CompletionTokens += more.CompletionTokens
	r.Cost = r.Cost.Add(price.Cost(more.PromptTokens, more.CachedTokens, more.CompletionTokens))
}
