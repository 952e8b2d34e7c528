package rollout

import (
	"time"

	"infergate/internal/spec"
)

// retire takes a replica out of the gateway's catalog, to be stopped once its requests have finished.
func (p *planner) retire(r *Replica, why string) {
	p.withdraw(r)
	r.Status, r.Message = spec.Terminating, sentences("It was retired because "+why+".", r.trouble())
	p.addEvent("Draining", "Replica %s is draining, because %s.", r.Name, why)
}

func (p *planner) withdraw(r *Replica) {
	// Lower down in an ordered set its place stays wanted, and a new replica takes it.
	if p.Control == Managed && p.removable(r) {
		set := p.set(r.Revision, r.Role)
		set.Wanted = max(0, set.Wanted-1)
	}
	r.Notes.DrainingSince, r.Notes.Released, r.Notes.Reloading = p.Now, false, false
}

// endDrains ends the drains that are over.
func (p *planner) endDrains() {
	draining := p.all.where(Replica.Draining)
	over := map[*Replica]bool{}
	for _, r := range draining {
		// A replica that was never healthy was never in a gateway's catalog.
		over[r] = p.Drained[r.ID] || r.ReadyAt.IsZero() || p.passed(r.Notes.DrainingSince.Add(seconds(p.Options.DrainTimeoutSeconds)))
	}
	for _, r := range draining {
		if !over[r] || p.waitsForHigherIndex(r, draining, over) {
			continue
		}
		r.Notes.Released = true
		if !p.Drained[r.ID] && !r.ReadyAt.IsZero() && p.Options.DrainTimeoutSeconds > 0 {
			p.addWarning("DrainTimedOut", "Replica %s may still have had requests after %d s (drainTimeoutSeconds).", r.Name, p.Options.DrainTimeoutSeconds)
		}
		if p.Control == KServe {
			p.end(r)
		}
	}
}

// waitsForHigherIndex reports whether a replica of an ordered set, if stopped now, would come back unwanted because
// one above it is still draining.
func (p *planner) waitsForHigherIndex(r *Replica, draining replicas, over map[*Replica]bool) bool {
	if !p.traits(r.Revision, r.Role).Ordered || r.Notes.Index < p.set(r.Revision, r.Role).Wanted {
		return false
	}
	for _, other := range draining {
		if other.Revision == r.Revision && other.Role == r.Role && other.Notes.Index > r.Notes.Index && !over[other] {
			return true
		}
	}
	return false
}

// reload takes replicas whose engine can reload in place through a drain and back, one at a time.
func (p *planner) reload() {
	for _, r := range p.all.where(func(r Replica) bool { return r.live() && r.Notes.Reloading }) {
		err, done := p.Reloaded[r.ID]
		if !done || !r.Notes.Released {
			return
		}
		if err != nil {
			p.addWarning("ReloadFailed", "Replica %s could not reload its weights: %v", r.Name, err)
			r.Message = ""
			p.retire(r, "it could not reload its weights")
			return
		}
		r.Status, r.Message = spec.Running, ""
		r.Notes.Reloading, r.Notes.DrainingSince, r.Notes.Released = false, time.Time{}, false
		p.addEvent("Reloaded", "Replica %s has reloaded its weights.", r.Name)
	}
	// The next one waits until the deployment is whole, so that a bad file cannot take every replica down.
	if latest := p.State.Latest(); p.State.Rollout.UnderWay() || p.want(latest, false) == 0 || !p.reached(latest, 1) {
		return
	}
	for _, r := range p.all.where(Replica.Healthy) {
		if r.needsReload(p.State) && !p.stale(*r) {
			r.Status, r.Message = spec.Provisioning, "It is reloading its weights."
			r.Notes.Reloading, r.Notes.DrainingSince, r.Notes.ReloadedAt = true, p.Now, p.State.ReloadedAt
			p.State.Returning = true
			p.addEvent("Draining", "Replica %s is draining, to reload its weights.", r.Name)
			return
		}
	}
}

// followCount takes the place of converge where KServe or another scaler sets the count.
func (p *planner) followCount() {
	latest := p.State.Latest()
	for _, set := range p.sets {
		set.Wanted = 0
	}
	for _, prefill := range tracks {
		if role, ok := p.Revisions[latest].role(prefill); ok {
			p.set(latest, role).Wanted = p.want(latest, prefill)
		}
	}
	live := p.all.where(Replica.live)
	if p.Intent != spec.Run {
		for _, r := range live {
			p.retire(r, p.reasonForFewer())
		}
		return
	}
	if p.Control == KServe || p.State.Rollout.UnderWay() || p.all.has(Replica.leaving) {
		return
	}
	// With no say in the count there is no surge, so replicas are replaced one at a time.
	l := lane{revision: latest}
	old := live.where(func(r Replica) bool { return r.outdated(p.State) || p.stale(r) })
	p.sortForRemoval(l, old)
	if len(old) > 0 && (!old[0].Healthy() || p.reached(latest, 1)) {
		p.retire(old[0], p.reasonForReplacing(l, *old[0]))
	}
}
