package balance

import (
	"math"
	"sync"
	"time"

	"github.com/google/uuid"
)

const (
	// A target is passed over for firstPause, and then twice as long each time that its recheck fails.
	firstPause   = 2 * time.Second
	longestPause = 15 * time.Second
	// longestRetryAfter bounds how long a provider can ask to be left alone.
	longestRetryAfter = time.Hour
)

// Breaker remembers that a target of a virtual model fails, so that not every request has to find that out.
// The zero value is that of a target which works.
type Breaker struct {
	mu sync.Mutex
	// health has its failures, and until when it is passed over for them.
	health health
	// askedUntil is the end of a provider's Retry-After. Not even a last resort comes before it.
	askedUntil time.Time
	// startingSince is when it was first seen to be waking. It is zero once it has a replica.
	startingSince    time.Time
	answered, failed int64
}

// Fault is how a target has failed a request.
type Fault struct {
	Caller uuid.UUID
	Reason string
	// Certain is true if the request cannot have been the cause, as when there was no connection.
	Certain    bool
	RetryAfter time.Duration
}

// Allows reports whether a request should try the target. After a pause it says so to one request, as a recheck.
func (b *Breaker) Allows(caller uuid.UUID, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := &b.health
	switch b.startingSince = (time.Time{}); {
	case now.Before(b.askedUntil):
		return false
	case !h.suspectFor(caller):
		return true
	case now.Before(h.until):
		return false
	}
	h.failedRechecks++ // until it succeeds
	h.until = now.Add(b.pause())
	return true
}

func (b *Breaker) pause() time.Duration {
	return min(longestPause, firstPause<<min(b.health.failedRechecks, 10))
}

// Fail counts a request that the target has not answered.
func (b *Breaker) Fail(f Fault, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := &b.health
	b.failed++
	if f.RetryAfter > 0 {
		b.askedUntil, h.reason = now.Add(max(b.askedUntil.Sub(now), min(f.RetryAfter, longestRetryAfter))), f.Reason
		return
	}
	if h.count(f.Caller, f.Reason, now); f.Certain {
		h.failures, h.several = max(h.failures, failuresToSuspect), true
	}
	if h.suspect() {
		h.until = now.Add(b.pause())
	}
}

// Succeed counts a request that the target has begun to answer.
func (b *Breaker) Succeed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answered++
	b.health = health{reason: b.health.reason}
}

// Reset forgets the failures, for a target whose address or key has changed.
func (b *Breaker) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.health, b.askedUntil = health{}, time.Time{}
}

// Starting returns for how long the target has been waking. asleep is true if that has not begun.
func (b *Breaker) Starting(asleep bool, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if asleep || b.startingSince.IsZero() {
		b.startingSince = now
	}
	return now.Sub(b.startingSince)
}

// BreakerState is what a Breaker knows at one moment.
type BreakerState struct {
	// Failing is true while the target is passed over, and Reason says how it last failed.
	Failing bool
	Reason  string
	// RetryAfter is what is left of the time for which it has asked to be left alone.
	RetryAfter       time.Duration
	Answered, Failed int64
}

// State changes nothing.
func (b *Breaker) State(now time.Time) BreakerState {
	b.mu.Lock()
	defer b.mu.Unlock()
	h, asked := &b.health, max(0, b.askedUntil.Sub(now))
	return BreakerState{asked > 0 || h.suspect() && now.Sub(h.until) < shownUntried, h.reason, asked, b.answered, b.failed}
}

// Rank orders the targets of a tier for a key, the lowest first. Each comes first for its weight's share of keys,
// on every instance alike, and a change of one weight moves no key between the others.
func Rank(key uint64, target uuid.UUID, weight int) float64 {
	uniform := (float64(score(key, target)>>11) + 0.5) / (1 << 53)
	return -math.Log(uniform) / float64(weight)
}
