package rollout

import (
	"github.com/shopspring/decimal"

	"infergate/internal/spec"
)

// budget is how far a track may be above and below its wanted count while replicas are replaced.
type budget struct{ surge, unavailable int }

func budgetFor(r spec.RollingUpdate, want int) budget {
	b := budget{resolve(r.MaxSurge, want, decimal.Decimal.Ceil), resolve(r.MaxUnavailable, want, decimal.Decimal.Floor)}
	if b.surge == 0 && b.unavailable == 0 {
		b.unavailable = 1 // A tenth of 3 rounds down to none, and nothing could move.
	}
	return b
}

func resolve(v spec.IntOrPercent, of int, round func(decimal.Decimal) decimal.Decimal) int {
	switch {
	case v.Count != nil:
		return *v.Count
	case v.Percent != nil:
		return int(round(times(*v.Percent, of)).IntPart())
	}
	return 0
}

// times multiplies as the caller wrote it: 0.28 of 25 is 7, where floating point has a hair more.
func times(fraction float64, n int) decimal.Decimal {
	return decimal.NewFromFloat(fraction).Mul(decimal.NewFromInt(int64(n)))
}

// part returns a fraction of a count, rounded up, and at least one of any.
func part(fraction float64, of int) int {
	return min(of, max(1, int(times(fraction, of).Ceil().IntPart())))
}

// Peak returns the most replicas that a rollout holds at once, old and new, where want are wanted.
func Peak(strategy spec.Strategy, want int) int {
	extra := min(want, budgetFor(strategy.Rolling, want).surge)
	if strategy.Trial != nil {
		extra = max(extra, part(0, want))
	}
	for _, step := range steps(strategy) {
		extra = max(extra, part(step.Size, want))
	}
	return want + extra
}

// LeastSurge returns how many replicas beyond want a rollout cannot do without.
func LeastSurge(strategy spec.Strategy, want int) int {
	extra := min(want, max(0, 1-budgetFor(strategy.Rolling, want).unavailable))
	for _, step := range steps(strategy) {
		extra = max(extra, part(step.Size, want))
	}
	return extra
}
