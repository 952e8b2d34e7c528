package rollout

import (
	"time"

	"infergate/internal/spec"
)

// Ejection says that a gateway passes a replica over, though its platform finds it healthy.
type Ejection struct {
	Until time.Time
	// Reason completes "It is passed over because".
	Reason string
	// Sick is true if the replica is not expected to recover.
	Sick bool
}

// Ejected reports whether a gateway passes the replica over.
func (r Replica) Ejected() bool { return !r.Notes.EjectedUntil.IsZero() }

// noteEjections records which replicas the gateways pass over, and retires those that stay sick.
func (p *planner) noteEjections() {
	for _, r := range p.all {
		e, ejected := p.Ejected[r.ID]
		switch {
		case ejected && r.Healthy():
			if !r.Ejected() {
				p.addWarning("ReplicaEjected", "Replica %s is passed over because %s.", r.Name, e.Reason)
			}
			r.Notes.EjectedUntil, r.Message = e.Until, "It is passed over because "+e.Reason+"."
		case r.Ejected():
			if r.Healthy() {
				p.addEvent("ReplicaRestored", "Replica %s is no longer passed over.", r.Name)
			}
			r.Notes.EjectedUntil = time.Time{}
		}
	}
	for _, r := range p.all.where(Replica.Ejected) {
		if p.Ejected[r.ID].Sick && p.Control != KServe && p.Intent == spec.Run && p.hasWorkingPeer(r) {
			r.Notes.EjectedUntil = time.Time{}
			p.retire(r, "its requests keep failing")
		}
	}
}

func (p *planner) hasWorkingPeer(r *Replica) bool {
	return p.all.of(r.Revision).track(r.prefills()).has(func(other Replica) bool { return other.routable() && !other.Ejected() })
}
