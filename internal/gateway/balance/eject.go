package balance

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/internal/traffic"
)

const (
	// failuresToSuspect is how many requests in a row have to fail before a replica is passed over.
	failuresToSuspect = 3
	// A replica is passed over for firstEjection, and then twice as long each time that its recheck fails.
	firstEjection   = 2 * time.Second
	longestEjection = 2 * time.Minute
	// rechecksToSick is how many rechecks have to fail before the replica is to be replaced. They take 30 s or more.
	rechecksToSick = 4
	// shownUntried is how long an ejection is still reported after its time, while no request comes to try the replica.
	shownUntried = 10 * time.Second
)

// health is what this instance's requests have shown of a replica.
//
// A replica whose requests keep failing is a suspect, and is passed over while it has a working peer. When its time
// is over it gets one request, its recheck. It counts as ejected only once a peer has shown that the fault is its own.
type health struct {
	// failures counts those in a row, the last of which was at failedAt, and for reason.
	failures int
	failedAt time.Time
	reason   string
	// caller is the credential of the first of them, and several is true once they are not all that caller's.
	caller  uuid.UUID
	several bool
	// recoveredAt is when it last succeeded after a failure.
	recoveredAt time.Time

	until           time.Time
	ejected, frozen bool
	rechecking      bool
	failedRechecks  int
}

func (h *health) count(caller uuid.UUID, reason string, now time.Time) {
	if h.failures == 0 {
		h.caller, h.several = caller, false
	}
	h.failures, h.failedAt, h.reason, h.several = h.failures+1, now, reason, h.several || h.caller != caller
}

func (h *health) suspect() bool { return h.frozen || h.failures >= failuresToSuspect }

// suspectFor leaves a replica that has failed only one caller's requests to the others, as those may be the cause.
func (h *health) suspectFor(caller uuid.UUID) bool {
	return h.suspect() && (h.frozen || h.several || h.caller == caller)
}

func (h *health) dueForRecheck(now time.Time) bool {
	return h.suspect() && !h.frozen && !h.rechecking && !now.Before(h.until)
}

func (h *health) beginRecheck(now time.Time) bool {
	due := h.dueForRecheck(now)
	h.rechecking = h.rechecking || due
	return due
}

// standsIn reports whether b works, and can take the requests of a suspect. Only a replica of the same revision can
// unless the suspect is frozen: a revision that fails has to keep its requests, for the rollout's guard to see that.
func (b *backend) standsIn(suspect *backend) bool {
	own, other := b.replica, suspect.replica
	return b != suspect && !b.health.suspect() && own.Role == other.Role && (suspect.health.frozen || own.Revision.ID == other.Revision.ID)
}

func hasStandIn(suspect *backend, among []*backend) bool {
	return slices.ContainsFunc(among, func(b *backend) bool { return b.standsIn(suspect) })
}

// withoutEjected drops the suspects that another candidate can stand in for, but for those that are due for a recheck.
func withoutEjected(candidates []*backend, now time.Time, want Want) []*backend {
	for i := 0; i < len(candidates); i++ {
		if b := candidates[i]; b.health.suspectFor(want.Caller) && (want.Incidental || !b.health.dueForRecheck(now)) && hasStandIn(b, candidates) {
			candidates = slices.Delete(candidates, i, i+1)
			i--
		}
	}
	return candidates
}

// fail needs the pool's lock.
func (p *Pool) fail(l *Lease, reason string, now time.Time) {
	b, h, recheck := l.backend, &l.backend.health, l.recheck
	h.count(l.caller, reason, now)
	if recheck && h.ejected && hasStandIn(b, p.backends) {
		h.failedRechecks++
		defer p.notify()
	}
	if recheck || h.failures == failuresToSuspect {
		h.until = now.Add(min(longestEjection, firstEjection<<min(h.failedRechecks, 10)))
	}
}

// succeed needs the pool's lock.
func (p *Pool) succeed(l *Lease, now time.Time) {
	b := l.backend
	wasSuspect := b.health.suspect()
	if b.health.failures > 0 || wasSuspect {
		b.health = health{recoveredAt: now}
	}
	for _, other := range p.backends {
		switch h := &other.health; {
		case !h.suspect() || h.ejected || !b.standsIn(other):
		case wasSuspect: // they failed together, for a cause that has passed
			*h = health{recoveredAt: now}
		case h.failedAt.After(b.health.recoveredAt) && h.suspectFor(l.caller):
			p.eject(other)
		}
	}
}

func (p *Pool) eject(b *backend) {
	b.health.ejected = true
	p.ejections++
	p.notify()
}

// Ejections adds the replicas that are ejected to all. It reports false if there is none to report now or later,
// until the pool next calls notify.
func (p *Pool) Ejections(deployment uuid.UUID, all map[uuid.UUID]traffic.Ejection) (more bool) {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.backends {
		h := &b.health
		more = more || h.ejected
		if !h.ejected || !hasStandIn(b, p.backends) || !h.rechecking && now.Sub(h.until) > shownUntried {
			continue
		}
		e := traffic.Ejection{Deployment: deployment, Until: h.until, Sick: h.failedRechecks >= rechecksToSick}
		e.Reason = fmt.Sprintf("its requests fail while those of other replicas succeed (the last: %s)", h.reason)
		if h.frozen {
			e.Reason = "it is frozen: it sends nothing, and answers no probe"
		}
		all[b.id] = e
	}
	return more
}

// EjectionCount returns how often the pool has ejected a replica.
func (p *Pool) EjectionCount() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ejections
}
