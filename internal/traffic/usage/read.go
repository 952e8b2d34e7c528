package usage

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"entgo.io/ent/dialect/sql"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/ent/devicespan"
	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/share"
	"infergate/internal/store"
)

// Query selects usage. An ID that is Nil selects any.
type Query struct {
	ProjectID, DeploymentID, RevisionID, AccessTokenID, APIKeyID uuid.UUID
	// From and To are widened to whole minutes. To is now if it is zero.
	From, To time.Time
	// Step is whole minutes, or 0 for one point.
	Step time.Duration
	// MaxPoints is the default limit if it is 0.
	MaxPoints int
	// DeviceHourPrice is nil if it is not known.
	DeviceHourPrice *decimal.Decimal
}

// Point is the usage of one step.
type Point struct {
	Start time.Time
	// Errors counts answers of 4xx and 5xx, and broken streams.
	Requests, Errors                             int64
	PromptTokens, CachedTokens, CompletionTokens int64
	// EstimatedTokens counts those of the prompt and completion tokens that no engine reported.
	EstimatedTokens int64
	// DeviceSeconds is nil for one token or key, which holds no device of its own.
	DeviceSeconds *float64
	// DeviceCost is DeviceSeconds at the Query's price. It is nil if either is not known.
	DeviceCost *decimal.Decimal
	// The quantiles are nil if no request was answered.
	TtftP50Seconds, TtftP95Seconds *float64
}

// CostPerMillionTokens is what the devices cost for each million tokens read or generated. It is nil if there were none.
func (p *Point) CostPerMillionTokens() *decimal.Decimal {
	tokens := p.PromptTokens + p.CompletionTokens
	if p.DeviceCost == nil || tokens == 0 {
		return nil
	}
	return new(p.DeviceCost.Shift(6).DivRound(decimal.NewFromInt(tokens), costDigits))
}

// costDigits is how many digits after the point the cost of devices is rounded to.
const costDigits = 6

// grid divides time into points. It counts in seconds since 1970, as a Duration ends at 292 years.
type grid struct{ from, to, step int64 }

func (q Query) grid(now time.Time) (grid, error) {
	var p fault.Problems
	to := cmp.Or(q.To, now)
	switch {
	case q.To.IsZero() && q.From.After(now):
		p.Add("from", "is in the future; give an earlier time")
	case q.From.After(to):
		p.Add("to", "is before from; give a later time, or leave it out for now")
	}
	if q.Step < 0 || q.Step%time.Minute != 0 {
		p.Add("stepSeconds", "is %.0f, but must be whole minutes: 60, 120 and so on", q.Step.Seconds())
	}
	if err := p.Err(); err != nil {
		return grid{}, err
	}
	g := grid{from: q.From.Truncate(time.Minute).Unix(), to: to.Add(time.Minute - 1).Truncate(time.Minute).Unix()}
	g.step = cmp.Or(int64(q.Step/time.Second), g.to-g.from, 1)
	if most := cmp.Or(q.MaxPoints, config.DefaultLimits().UsagePoints); g.points() > int64(most) {
		return grid{}, fault.New(fault.LimitExceeded,
			"usage would have %d points, but the limit is %d (limits.usage-points); take a longer step or a shorter span", g.points(), most)
	}
	return g, nil
}

func (g grid) points() int64 { return max(1, (g.to-g.from+g.step-1)/g.step) }

// index returns the point that a time within the grid belongs to.
func (g grid) index(t time.Time) int { return int((t.Unix() - g.from) / g.step) }

// start returns when a point begins. That of the one after the last is the grid's end.
func (g grid) start(i int) time.Time { return time.Unix(min(g.to, g.from+int64(i)*g.step), 0).UTC() }

func (g grid) end() time.Time { return time.Unix(g.to, 0).UTC() }

// Read returns a point for each step, also for those without traffic. It checks no access.
func Read(ctx context.Context, s *store.Store, q Query) ([]Point, error) {
	now := time.Now()
	g, err := q.grid(now)
	if err != nil {
		return nil, err
	}
	points := make([]Point, g.points())
	for i := range points {
		points[i].Start = g.start(i)
	}
	err = s.Consistent(ctx, func(ctx context.Context, db *ent.Client) error {
		if err := q.addTraffic(ctx, db, unsummedRows(s), g, points); err != nil || q.AccessTokenID != uuid.Nil || q.APIKeyID != uuid.Nil {
			return err
		}
		return q.addDevices(ctx, db, g, points, now)
	})
	if err != nil {
		return nil, fmt.Errorf("read usage: %w", err)
	}
	return points, nil
}

// selects tests the IDs that are set. Both tables have the same names for their columns.
func (q Query) selects(s *sql.Selector) {
	for column, id := range q.selection().columns() {
		s.Where(sql.EQ(s.C(column), id))
	}
}

func (q Query) selection() selection {
	return selection{q.ProjectID, q.DeploymentID, q.RevisionID, q.AccessTokenID, q.APIKeyID}
}

func (q Query) addTraffic(ctx context.Context, db *ent.Client, unsummed string, g grid, points []Point) error {
	t := tally{db: db, selection: q.selection(), grid: g, points: make([]counts, len(points))}
	// Its rows are added up as they come, so they take no memory to charge for.
	if err := t.read(share.WithBudget(ctx, nil), unsummed); err != nil {
		return err
	}
	for i, c := range t.points {
		p, n := &points[i], c.numbers
		p.Requests, p.Errors, p.EstimatedTokens = n[requests], n[failedOrRefused], n[estimatedTokens]
		p.PromptTokens, p.CachedTokens, p.CompletionTokens = n[promptTokens], n[cachedTokens], n[completionTokens]
		if h := c.firstTokens; len(h) > 0 {
			p.TtftP50Seconds, p.TtftP95Seconds = new(h.Quantile(0.5)), new(h.Quantile(0.95))
		}
	}
	return nil
}

func (q Query) addDevices(ctx context.Context, db *ent.Client, g grid, points []Point, now time.Time) error {
	spans, err := db.DeviceSpan.Query().
		Where(q.selects, devicespan.StartedAtLT(g.end()), devicespan.Or(devicespan.EndedAtIsNil(), devicespan.EndedAtGT(g.start(0)))).All(ctx)
	if err != nil {
		return err
	}
	for i := range points {
		points[i].DeviceSeconds = new(0.0)
	}
	for _, span := range spans {
		end := *cmp.Or(span.EndedAt, &now)
		for i := max(0, g.index(span.StartedAt)); i < len(points) && g.start(i).Before(end); i++ {
			from, to := max(g.start(i).UnixMicro(), span.StartedAt.UnixMicro()), min(g.start(i+1).UnixMicro(), end.UnixMicro())
			*points[i].DeviceSeconds += float64(span.Devices) * float64(max(0, to-from)) / 1e6
		}
	}
	for i := 0; i < len(points) && q.DeviceHourPrice != nil; i++ {
		points[i].DeviceCost = new(q.DeviceHourPrice.Mul(decimal.NewFromFloat(*points[i].DeviceSeconds)).DivRound(decimal.NewFromInt(hourSpan), costDigits))
	}
	return nil
}
