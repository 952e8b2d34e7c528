package rollout

import (
	"fmt"
	"time"

	"github.com/google/uuid"
)

// guardHoldTimeout is how long the guard holds a rollout back while it waits for requests to judge it by.
const guardHoldTimeout = 30 * time.Second

// Evidence is what live requests have shown of a revision. It leaves out those that the caller got wrong
// or hung up on.
type Evidence struct {
	Requests, Errors int
	// FirstToken is the 95th percentile of the time to the first token. It is zero if none was seen.
	FirstToken time.Duration
}

// Guarded reports whether the rollout under way is judged by live requests.
func (s Snapshot) Guarded() bool {
	return s.Strategy.Guard != nil && s.State.Rollout.Advancing() && s.State.Current != uuid.Nil
}

// verdict returns what the guard has against the new revision, if anything.
func (p *planner) verdict() string {
	if !p.Guarded() {
		return ""
	}
	guard, r := p.Strategy.Guard, p.State.Rollout
	after, before := p.Evidence[r.To], p.Evidence[r.From]
	if after.Requests < guard.MinRequests {
		return ""
	}
	if rate := float64(after.Errors) / float64(after.Requests); guard.MaxErrorRate != nil && rate > *guard.MaxErrorRate {
		return fmt.Sprintf("The guard saw %d of %d requests fail, a rate of %.3g where maxErrorRate is %g.",
			after.Errors, after.Requests, rate, *guard.MaxErrorRate)
	}
	if guard.MaxLatencyRatio == nil || before.Requests < guard.MinRequests || before.FirstToken == 0 {
		return ""
	}
	if ratio := float64(after.FirstToken) / float64(before.FirstToken); ratio > *guard.MaxLatencyRatio {
		return fmt.Sprintf("The guard saw a p95 time to first token of %s over %d requests, against %s before: %.3g times as long, where maxLatencyRatio is %g.",
			after.FirstToken.Round(100*time.Microsecond), after.Requests, before.FirstToken.Round(100*time.Microsecond), ratio, *guard.MaxLatencyRatio)
	}
	return ""
}

// holdForGuard keeps the old replicas from when the new revision first answers until the guard has seen enough.
// Otherwise a rollout of one replica would be over before its first request.
func (p *planner) holdForGuard() {
	r := p.State.Rollout
	if !p.Guarded() || r.staged() || r.GuardHoldOver || p.Asleep || !p.answers(r.To) {
		r.GuardHoldSince = time.Time{}
		return
	}
	if r.GuardHoldSince.IsZero() {
		r.GuardHoldSince = p.Now
	}
	guard := p.Strategy.Guard
	enough := p.Evidence[r.To].Requests >= guard.MinRequests &&
		(guard.MaxLatencyRatio == nil || p.Evidence[r.From].Requests >= guard.MinRequests)
	if enough || p.passed(r.GuardHoldSince.Add(guardHoldTimeout)) {
		r.GuardHoldOver, r.GuardHoldSince = true, time.Time{}
	}
}

func (p *planner) heldByGuard() bool {
	return p.State.Rollout.Advancing() && !p.State.Rollout.GuardHoldSince.IsZero()
}
