package model

import (
	"time"

	"infergate/ent"
	"infergate/internal/spec"
)

// Replica is a ModelReplica.
type Replica struct {
	*ent.Replica
	Cohort *Cohort[ent.Replica]
}

// RoutePayload is what updateRouteTrafficStatus returns.
type RoutePayload struct{ Route *Replica }

func (r *Replica) HealthStatus() spec.HealthStatus   { return r.Health }
func (r *Replica) TrafficStatus() spec.TrafficStatus { return r.Traffic }
func (r *Replica) StatusMessage() *string            { return r.Cohort.message(r.Replica.StatusMessage) }
func (r *Replica) Node() *string                     { return orNull(r.Replica.Node) }

func (r *Replica) EjectedUntil() *time.Time {
	if r.Notes.EjectedUntil.IsZero() {
		return nil
	}
	return &r.Notes.EjectedUntil
}
