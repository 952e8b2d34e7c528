// Package deploystate defines the JSON in a deployment's column "state".
//
// The planner, the scaler and a KServe service each have a part of it. The parts share one flat object, because
// instances of earlier releases read and write the same column. So no JSON name may change or move.
package deploystate

import (
	"infergate/internal/autoscale"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// State is what Infergate remembers of a deployment, beside what callers have set.
type State struct {
	rollout.State

	// Asleep is true while the deployment is idle, and a request would wake it.
	Asleep bool `json:"asleep,omitzero"`
	// Called is true from when a request has woken it. It goes back to sleep if its callers leave before it has started.
	Called bool `json:"called,omitzero"`
	// Raised is set while a schedule holds the count above what it was.
	Raised *autoscale.Raised `json:"raised,omitzero"`

	// Alarm is FAILED or DEGRADED from when webhooks are told of that, until the deployment has recovered or stopped.
	Alarm spec.DeploymentStatus `json:"alarm,omitzero"`

	// SourceStopped is true while the KServe service that the deployment follows is stopped.
	SourceStopped bool `json:"sourceStopped,omitzero"`
	// SourceModel is the name under which that service's engines serve.
	SourceModel string `json:"sourceModel,omitzero"`
	// SourceAdapters names the LoRA adapters that they serve.
	SourceAdapters []string `json:"sourceAdapters,omitempty"`
}

// WithRollout returns the state with the planner's part replaced.
func (s State) WithRollout(part rollout.State) State {
	s.State = part
	return s
}

// Holds reports whether a request that finds no replica should wait for one.
func (s State) Holds() bool {
	return s.Asleep || s.ExpectsReplica()
}

// Sleep takes the deployment to zero until it is woken.
func (s State) Sleep() State {
	s.Asleep, s.Returning, s.Called = true, false, false
	return s
}

// Wake ends a sleep, if there is one.
func (s State) Wake() State {
	if s.Asleep {
		s.Asleep, s.Called, s.State = false, false, s.Resume()
	}
	return s
}
