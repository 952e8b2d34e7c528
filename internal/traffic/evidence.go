package traffic

import (
	"time"

	"infergate/internal/rollout"
)

// Sides are the totals of a rollout's two revisions. They are stored as JSON.
type Sides struct {
	From Totals `json:"from"`
	To   Totals `json:"to"`
}

// Add returns the sum on each side.
func (s Sides) Add(other Sides) Sides { return Sides{s.From.Add(other.From), s.To.Add(other.To)} }

// Sub returns what each side has beyond an earlier state of itself.
func (s Sides) Sub(earlier Sides) Sides {
	return Sides{s.From.Sub(earlier.From), s.To.Sub(earlier.To)}
}

// Evidence returns what the totals show of a revision. A failed attempt counts against it, even if another replica then answered.
func (t Totals) Evidence() rollout.Evidence {
	hidden := t.Retries + t.Resumptions
	p95 := func(h Histogram) time.Duration { return time.Duration(h.Quantile(0.95) * float64(time.Second)) }
	return rollout.Evidence{
		Requests: int(t.Judged + hidden), Errors: int(t.Failures + hidden),
		Timing: rollout.Timing{FirstToken: p95(t.FirstToken), TokenTime: p95(t.TokenTime)},
	}
}
