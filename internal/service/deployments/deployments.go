// Package deployments changes and plans deployments, with their revisions, autoscaling rules and rollouts.
//
// A change to settings, revisions or rules fills in a draft (draft.go), which is reviewed (review.go) and then
// committed (commit.go). A plan is a draft that is not committed. An action such as stop or promote changes only
// the deployment's state, and needs no draft (lifecycle.go, rollout.go).
package deployments

import (
	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// Service changes deployments.
type Service struct{ deps service.Deps }

// New returns a service.
func New(deps service.Deps) *Service { return &Service{deps} }

var changeDeployments = service.MemberRight("change deployments")

// Outcome is the result of a change to a deployment.
type Outcome struct {
	Deployment *ent.Deployment
	Changed    bool
	// Changes lists what it did to the settings, the rules and the revision that is to run.
	Changes  []spec.Change
	Warnings []fault.Warning
}
