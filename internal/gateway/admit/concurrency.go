package admit

import (
	"maps"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway/refusal"
)

// newsTimeout is long enough for a request's end on another instance to be heard of.
const newsTimeout = 2 * time.Second

// checkConcurrency refuses a request if one of the limits has all its requests under way. It needs the limiter's lock.
//
// stale is true if the refusal rests on the other instances' counts, which may have fallen since. Those never
// refuse a credential's only request here, or a caller who sends one at a time through a load balancer would be held up.
func (l *Limiter) checkConcurrency(limits []access.Limits) (stale bool, err error) {
	for _, limit := range limits {
		here := l.open[limit.ID]
		if limit.Concurrency == 0 || here == 0 || here+l.openElsewhere[limit.ID] < limit.Concurrency {
			continue
		}
		err = refusal.TooMany(1, "concurrency_limit_exceeded",
			"%s has %d requests under way, which is its maxConcurrency. Send this one when another has ended.", limit.Holder, limit.Concurrency)
		if here >= limit.Concurrency {
			return false, err
		}
	}
	return err != nil, err
}

// Open counts the requests under way on this instance, of each credential that has a maxConcurrency.
func (l *Limiter) Open() map[uuid.UUID]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.open)
}

// ObserveOpen takes the sum of what Open has on the other instances.
func (l *Limiter) ObserveOpen(open map[uuid.UUID]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.openElsewhere = open
}
