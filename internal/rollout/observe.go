package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// retryAfter is how long a revision that once ran is left alone after it has used up its retries.
const retryAfter = 5 * time.Minute

// observe brings the record up to date with what the platform sees.
func (p *planner) observe() {
	seen := make(map[uuid.UUID]ObservedReplica, len(p.Observed))
	for _, s := range p.Observed {
		seen[s.ID] = s
	}
	for _, r := range p.all {
		s, ok := seen[r.ID]
		delete(seen, r.ID)
		if ok {
			p.update(r, s)
		} else {
			p.end(r)
		}
	}

	// If a set has more newcomers than it wants, the least ready are the spares.
	newcomers := slices.DeleteFunc(slices.Clone(p.Observed), func(s ObservedReplica) bool {
		_, isNew := seen[s.ID]
		return !isNew || s.Stopping
	})
	slices.SortStableFunc(newcomers, func(a, b ObservedReplica) int {
		return cmp.Or(first(a.Ready, b.Ready), a.CreatedAt.Compare(b.CreatedAt))
	})
	for _, s := range newcomers {
		p.adopt(s)
	}
}

// adopt records a new replica, unless it is a spare that the platform made for a moment.
func (p *planner) adopt(s ObservedReplica) {
	r := &Replica{
		ID: s.ID, Revision: s.Revision, Role: s.Role, Name: s.Name, CreatedAt: s.CreatedAt,
		Status: spec.Provisioning, Health: spec.NotChecked, Traffic: spec.TrafficActive,
		Notes: Notes{Index: s.Index, RestartedAt: p.State.RestartedAt, ReloadedAt: p.State.ReloadedAt},
	}
	switch set := p.find(s.Revision, s.Role); {
	case p.Control != Managed:
		if p.Intent != spec.Run {
			return
		}
	case set == nil || (p.ordered(set) && s.Index >= set.Wanted):
		return
	case p.unseen(set) == 0:
		p.spares = append(p.spares, s)
		return
	case len(set.FailedStarts) > 0:
		r.Notes.FailedStarts, set.FailedStarts = set.FailedStarts[0], set.FailedStarts[1:]
	}
	p.all = append(p.all, r)
	p.update(r, s)
}

func (p *planner) update(r *Replica, s ObservedReplica) {
	r.Node, r.Address, r.Restarts = s.Node, cmp.Or(s.Address, r.Address), s.Restarts
	r.Notes.Workers = strings.Join(s.Workers, " ")
	switch {
	case s.Stopping:
		if r.live() {
			if r.ReadyAt.IsZero() && s.Exits > 0 {
				r.Health, r.Message = spec.Unhealthy, cmp.Or(s.message(), r.trouble())
				r.Notes.Diagnosis, r.Notes.Starting = cmp.Or(s.Diagnosis, r.Notes.Diagnosis), false
			}
			p.markLost(r, "Something other than Infergate stopped it.")
		}
		r.Notes.Released = true
	case !r.live() || r.Notes.Reloading: // Its health no longer matters, or does not yet.
	case s.Ready:
		if r.Health != spec.Healthy {
			p.addEvent("ReplicaHealthy", "Replica %s is healthy.", r.Name)
		}
		if r.ReadyAt.IsZero() {
			r.ReadyAt = p.Now
		}
		r.Status, r.Health, r.Message = spec.Running, spec.Healthy, ""
		r.Notes.Exits, r.Notes.FailedStarts, r.Notes.StartingSince, r.Notes.NoRoom = s.Exits, 0, time.Time{}, false
		r.Notes.Diagnosis, r.Notes.Starting = "", false
	default:
		p.updateUnready(r, s)
	}
}

// updateUnready follows a replica that is not ready, and gives it up once its time or its retries are used up.
func (p *planner) updateUnready(r *Replica, s ObservedReplica) {
	ran := !r.ReadyAt.IsZero()
	exits := max(0, s.Exits-r.Notes.Exits)
	message := s.message()
	if message != "" {
		r.Notes.Diagnosis = s.Diagnosis
	}
	if ran || exits > 0 {
		r.Health = spec.Unhealthy
		// Between two crashes the platform may see nothing wrong, but the last one is still the reason.
		message = cmp.Or(message, r.trouble(), "It fails its health check.")
	}
	if message != r.Message && message != "" && s.NoRoom {
		p.addWarning("ReplicaWaiting", "Replica %s: %s", r.Name, message)
	} else if message != r.Message && message != "" {
		p.addWarning("ReplicaFailing", "Replica %s: %s", r.Name, message)
	}
	r.Notes.Starting = message == "" && s.Progress != ""
	if r.Notes.Starting {
		message = "It " + s.Progress + "."
	}
	r.Message, r.Notes.NoRoom = message, s.NoRoom
	switch {
	case s.NoRoom:
		r.Notes.StartingSince = time.Time{}
		return
	case r.Notes.StartingSince.IsZero():
		r.Notes.StartingSince = p.Now
	}

	failed := r.Notes.FailedStarts + exits
	if ran && exits > 0 {
		failed-- // The first exit ended a start that had succeeded.
	}
	switch {
	case p.Control == KServe: // KServe decides when to give up.
	case failed >= p.Options.MaxRetries:
		p.giveUp(r, failed, message)
	case p.Control == Managed && p.passed(r.Notes.StartingSince.Add(seconds(p.Options.StartTimeoutSeconds))):
		message = sentences(fmt.Sprintf("It did not turn healthy within %d s (startTimeoutSeconds).", p.Options.StartTimeoutSeconds), message)
		failed++
		if failed >= p.Options.MaxRetries {
			p.giveUp(r, failed, message)
			return
		}
		p.addWarning("StartTimedOut", "Replica %s is being replaced. %s", r.Name, message)
		set := p.set(r.Revision, r.Role)
		set.FailedStarts = append(set.FailedStarts, failed)
		p.discard(r, message)
	}
}

// giveUp ends a replica that has used up its retries, and rolls its revision back or stops starting it.
func (p *planner) giveUp(r *Replica, failed int, problem string) {
	if p.Control == Managed {
		p.addWarning("ReplicaFailed", "%s", sentences(fmt.Sprintf("Replica %s was given up after %s.", r.Name, plural(failed, "failed start")), problem))
		p.discard(r, problem)
	}
	p.State.Diagnosis = r.Notes.Diagnosis
	cause := leadWith(r.Notes.Diagnosis, sentences(fmt.Sprintf("Replica %s had %s (maxRetries).", r.Name, plural(failed, "failed start")), problem))
	switch {
	case p.State.Rollout.Advancing() && r.Revision == p.State.Rollout.To:
		p.fail(cause)
	case r.Revision == p.State.Current && p.State.GivenUp == nil && p.Control == Managed:
		p.State.GivenUp = &GivenUp{Revision: r.Revision, Cause: cause, RetryAt: p.Now.Add(retryAfter)}
		p.addWarning("GaveUp", "No more replicas of revision %d are started for %d minutes. %s", p.number(r.Revision), int(retryAfter.Minutes()), cause)
	}
}

// discard has a replica stopped that failed to start.
func (p *planner) discard(r *Replica, problem string) {
	p.withdraw(r)
	r.Status, r.Health, r.Message = spec.FailedToStart, spec.Unhealthy, problem
}

// markLost notes that a replica went without being told to. The platform replaces it by itself.
func (p *planner) markLost(r *Replica, why string) {
	// A multi-node group is deleted at its first crash, so that has to count as a failed start.
	if p.Control == Managed && r.ReadyAt.IsZero() && r.Health == spec.Unhealthy {
		failed := r.Notes.FailedStarts + 1
		if failed >= p.Options.MaxRetries {
			p.giveUp(r, failed, r.Message)
			return
		}
		set := p.set(r.Revision, r.Role)
		set.FailedStarts = append(set.FailedStarts, failed)
	}
	r.Status, r.Notes.Reloading = spec.Terminating, false
	if p.Control == Managed {
		p.addWarning("ReplicaLost", "Replica %s is being replaced. %s", r.Name, why)
		r.Message = sentences(why, r.trouble())
	}
}

func (p *planner) end(r *Replica) {
	if r.live() {
		p.markLost(r, "It disappeared.")
	}
	r.EndedAt = p.Now
	if r.Status != spec.FailedToStart {
		r.Status, r.Health = spec.Terminated, spec.NotChecked
		p.addEvent("ReplicaEnded", "Replica %s has ended.", r.Name)
	}
}

// endGiveUp ends a give-up when its time is over, or when enough replicas turned healthy after all.
func (p *planner) endGiveUp() {
	g := p.State.GivenUp
	switch {
	case g == nil:
		return
	case p.want(g.Revision, false) > 0 && p.reached(g.Revision, 1) && !p.all.where(Replica.live).has(p.stale):
	case !g.RetryAt.IsZero() && p.passed(g.RetryAt):
		p.addEvent("Retrying", "Revision %d is being tried again.", p.number(g.Revision))
	default:
		return
	}
	p.State.retry()
	for _, set := range p.sets {
		set.FailedStarts = nil
	}
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
