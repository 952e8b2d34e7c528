package share

import (
	"context"
	"sync"
)

// Holding is what one request has taken from a pool, bit by bit. It is safe for concurrent use.
type Holding struct {
	Pool  *Pool
	Owner Owner
	// Step is the least that it takes at a time, which spares the pool's lock.
	Step int64

	mu           sync.Mutex
	taken, spent int64
	closed       bool
}

// Grow adds n to the holding. It fails if the pool refuses, or after Close.
func (h *Holding) Grow(n int64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return context.Canceled
	}
	if lacking := h.spent + n - h.taken; lacking > 0 {
		more := max(lacking, h.Step)
		if err := h.Pool.Take(h.Owner, more); err != nil {
			return err
		}
		h.taken += more
	}
	h.spent += n
	return nil
}

// Shrink gives back all but n, and returns how much that was.
func (h *Holding) Shrink(n int64) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	freed := max(0, h.taken-n)
	if freed > 0 {
		h.Pool.Give(h.Owner, freed)
	}
	h.taken, h.spent = h.taken-freed, min(h.spent, n)
	return freed
}

// Spent returns how much the holding has grown by.
func (h *Holding) Spent() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.spent
}

// Close gives back everything.
func (h *Holding) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.Shrink(0)
}

// A Budget is charged for memory, and fails when there is no more.
type Budget func(bytes int64) error

type budgetKey struct{}

// WithBudget returns a context whose reads are charged to a budget, or to none if that is nil.
func WithBudget(ctx context.Context, b Budget) context.Context {
	return context.WithValue(ctx, budgetKey{}, b)
}

// BudgetOf returns a context's budget, or nil.
func BudgetOf(ctx context.Context) Budget {
	b, _ := ctx.Value(budgetKey{}).(Budget)
	return b
}

// Write charges for p, so that io.TeeReader can charge for what is read. A nil budget takes anything.
func (b Budget) Write(p []byte) (int, error) {
	if b == nil {
		return len(p), nil
	}
	return len(p), b(int64(len(p)))
}
