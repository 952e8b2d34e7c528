// Package rollout decides how a deployment gets from the replicas that it has to those that it wants.
// It is pure: values in, values out.
package rollout

import (
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// State is what a deployment remembers from one decision to the next. It is stored as JSON.
type State struct {
	// Current is the revision that last finished rolling out.
	Current uuid.UUID `json:"current,omitzero"`
	// Rollout is the one under way, or else the last one.
	Rollout *Rollout `json:"rollout,omitzero"`
}

// Rollout is one move from a revision to another.
type Rollout struct {
	ID           uuid.UUID         `json:"id"`
	Phase        spec.RolloutPhase `json:"phase"`
	Strategy     spec.StrategyType `json:"strategy"`
	From         uuid.UUID         `json:"from,omitzero"`
	To           uuid.UUID         `json:"to"`
	TrafficRatio float64           `json:"trafficRatio"`
	Message      string            `json:"message,omitzero"`
	StartedAt    time.Time         `json:"startedAt"`
	EndedAt      *time.Time        `json:"endedAt,omitzero"`
}

// Notes is what a replica's row remembers from one decision to the next. It is stored as JSON.
type Notes struct {
	// FailedStarts counts the starts in a row that did not turn healthy.
	FailedStarts int `json:"failedStarts,omitzero"`
}

// Latest returns the target of the rollout under way, or else the current revision.
func (s State) Latest() uuid.UUID {
	if r := s.Rollout; r != nil && r.Phase != spec.RollingBack && r.Phase != spec.RolledBack {
		return r.To
	}
	return s.Current
}
