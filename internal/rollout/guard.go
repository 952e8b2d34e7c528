package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// guardHoldTimeout is how long the guard holds a rollout back while it waits for requests to judge it by.
const guardHoldTimeout = 30 * time.Second

// Evidence is what requests have shown of a revision. It leaves out those that the caller got wrong
// or hung up on.
type Evidence struct {
	Requests int `json:"requests,omitzero"`
	Errors   int `json:"errors,omitzero"`
	// Timing has the 95th percentiles.
	Timing
}

// Guarded reports whether the rollout under way is judged by live requests.
func (s Snapshot) Guarded() bool {
	return s.Strategy.Guard != nil && s.State.Rollout.Advancing() && !s.State.Rollout.OnTrial() && s.State.Current != uuid.Nil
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
	if before.Requests < guard.MinRequests {
		return ""
	}
	slower := func(what, setting string, limit *float64, was, is time.Duration) string {
		if ratio := float64(is) / float64(was); limit != nil && was > 0 && ratio > *limit {
			return fmt.Sprintf("The guard saw a p95 %s of %s over %d requests, against %s before: %.3g times as long, where %s is %g.",
				what, rounded(is), after.Requests, rounded(was), ratio, setting, *limit)
		}
		return ""
	}
	return cmp.Or(slower("time to first token", "maxLatencyRatio", guard.MaxLatencyRatio, before.FirstToken, after.FirstToken),
		slower("time for each further token", "maxTokenTimeRatio", guard.MaxTokenTimeRatio, before.TokenTime, after.TokenTime))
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
		(guard.MaxLatencyRatio == nil && guard.MaxTokenTimeRatio == nil || p.Evidence[r.From].Requests >= guard.MinRequests)
	if enough || p.passed(r.GuardHoldSince.Add(guardHoldTimeout)) {
		r.GuardHoldOver, r.GuardHoldSince = true, time.Time{}
	}
}

func (p *planner) heldByGuard() bool {
	return p.State.Rollout.Advancing() && !p.State.Rollout.GuardHoldSince.IsZero()
}
