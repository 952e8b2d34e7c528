package balance

import "sync/atomic"

const (
	// requestsPerRetry is how many requests earn one retry, and spareRetries how many retries can be saved up.
	requestsPerRetry = 5
	spareRetries     = 50
)

// RetryBudget keeps the retries of error answers to a fifth of a deployment's requests, so that they cannot feed an
// overload. The zero value is a full budget.
type RetryBudget struct {
	// owed counts the requests that have to come before the budget is full again.
	owed atomic.Int64
}

// Earn counts a request.
func (b *RetryBudget) Earn() {
	if b.owed.Load() > 0 {
		b.owed.Add(-1)
	}
}

// Spend reports whether there is a retry left, and takes it.
func (b *RetryBudget) Spend() bool {
	if b.owed.Add(requestsPerRetry) <= spareRetries*requestsPerRetry {
		return true
	}
	b.owed.Add(-requestsPerRetry)
	return false
}
