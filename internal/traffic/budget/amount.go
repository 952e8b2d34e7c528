package budget

import (
	"github.com/shopspring/decimal"

	"infergate/internal/spec"
)

// Amount is money and tokens. A budget bounds either or both.
type Amount struct {
	Cost   decimal.Decimal
	Tokens int64
}

// endless stands for a bound that a budget does not have. It is above any that one can have.
var endless = Amount{decimal.New(1, 30), 1 << 61}

func limitOf(b *spec.Budget) Amount {
	limit := endless
	if b.MaxCost != nil {
		limit.Cost = *b.MaxCost
	}
	if b.MaxTokens != nil {
		limit.Tokens = *b.MaxTokens
	}
	return limit
}

// AmountOf returns what some tokens come to at a price, which may be nil.
func AmountOf(price *spec.Price, prompt, cached, completion int64) Amount {
	return Amount{price.Cost(prompt, cached, completion), prompt + completion}
}

func (a Amount) add(b Amount) Amount { return Amount{a.Cost.Add(b.Cost), a.Tokens + b.Tokens} }
func (a Amount) sub(b Amount) Amount { return Amount{a.Cost.Sub(b.Cost), a.Tokens - b.Tokens} }

func (a Amount) min(b Amount) Amount {
	return Amount{decimal.Min(a.Cost, b.Cost), min(a.Tokens, b.Tokens)}
}
func (a Amount) max(b Amount) Amount {
	return Amount{decimal.Max(a.Cost, b.Cost), max(a.Tokens, b.Tokens)}
}

// Covers reports whether a is at least b, in money and in tokens.
func (a Amount) Covers(b Amount) bool { return a.Tokens >= b.Tokens && a.Cost.Cmp(b.Cost) >= 0 }

func (a Amount) equal(b Amount) bool { return a.Tokens == b.Tokens && a.Cost.Equal(b.Cost) }

// part returns so many 32nds of an amount.
func (a Amount) part(n int64) Amount {
	const digits = 24 // those of the smallest price, for one token
	return Amount{a.Cost.Mul(decimal.New(n*3125, -5)).Truncate(digits), a.Tokens/32*n + a.Tokens%32*n/32}
}

// ShareOf returns how much of a budget an amount is, in money or in tokens, whichever is more. Any is all of a budget of 0.
func (a Amount) ShareOf(b *spec.Budget) float64 {
	limit := limitOf(b)
	if limit.Tokens == 0 || limit.Cost.IsZero() {
		return 1
	}
	return max(float64(a.Tokens)/float64(limit.Tokens), a.Cost.Div(limit.Cost).InexactFloat64())
}
