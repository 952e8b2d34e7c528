package deployments

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/rollout"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// PromoteRollout moves a waiting rollout on by one step, if it is at the expected one.
func (s *Service) PromoteRollout(ctx context.Context, ref string, expectedStep *int) (Outcome, error) {
	return s.changeState(ctx, "id", ref, func(w service.Writer, row *ent.Deployment) (*ent.DeploymentUpdateOne, spec.Event, error) {
		event := spec.Event{Reason: "Promoted", Message: "Promoted the rollout."}
		if row.Source != nil {
			return nil, event, errKServeOwns
		}
		state, err := row.State.Promote(expectedStep, w.Tx.Now)
		if err == nil {
			err = checkTakesTraffic(ctx, w.Reader, row.ID, state.Rollout.To)
		}
		return row.Update().SetState(row.State.WithRollout(state)), event, err
	})
}

// checkTakesTraffic refuses a revision whose replicas are all switched off: promoted, it would answer nothing.
func checkTakesTraffic(ctx context.Context, r service.Reader, deployment, revision uuid.UUID) error {
	replicas, err := query.LiveReplicas(ctx, r.View, deployment)
	replicas = slices.DeleteFunc(replicas, func(r *ent.Replica) bool { return r.RevisionID != revision || r.Role == spec.RolePrefill })
	if len(replicas) > 0 && !slices.ContainsFunc(replicas, func(r *ent.Replica) bool { return r.Traffic == spec.TrafficActive }) {
		return fault.New(fault.Conflict, "every new replica has its traffic switched off, so no request would be answered; "+
			"switch one on with updateRouteTrafficStatus, and promote again")
	}
	return err
}

// AbortRollout returns to the current revision.
func (s *Service) AbortRollout(ctx context.Context, ref string) (Outcome, error) {
	return s.changeRollout(ctx, ref, spec.Event{Reason: "Aborted", Message: "Aborted the rollout."}, func(row *ent.Deployment, now time.Time) (rollout.State, error) {
		return row.State.Abort(now)
	})
}

// Restart replaces every replica, within the rolling budgets.
func (s *Service) Restart(ctx context.Context, ref string) (Outcome, error) {
	return s.changeRollout(ctx, ref, spec.Event{Reason: "Restarted", Message: "Asked for every replica to be replaced."}, func(row *ent.Deployment, now time.Time) (rollout.State, error) {
		return row.State.Restart(now), checkRunning(row)
	})
}

// ReloadWeights has every replica read its weights again, one at a time.
func (s *Service) ReloadWeights(ctx context.Context, ref string) (Outcome, error) {
	return s.changeRollout(ctx, ref, spec.Event{Reason: "ReloadAsked", Message: "Asked for the weights to be reloaded."}, func(row *ent.Deployment, now time.Time) (rollout.State, error) {
		return row.State.ReloadWeights(now), checkRunning(row)
	})
}

// changeRollout moves a deployment to the rollout state that next returns.
func (s *Service) changeRollout(ctx context.Context, ref string, event spec.Event, next func(*ent.Deployment, time.Time) (rollout.State, error)) (Outcome, error) {
	return s.changeState(ctx, "id", ref, func(w service.Writer, row *ent.Deployment) (*ent.DeploymentUpdateOne, spec.Event, error) {
		if row.Source != nil {
			return nil, event, errKServeOwns
		}
		state, err := next(row, w.Tx.Now)
		return row.Update().SetState(row.State.WithRollout(state)), event, err
	})
}

// checkRunning refuses to replace the replicas of a deployment that runs none.
func checkRunning(row *ent.Deployment) error {
	switch {
	case row.Intent == spec.Stop:
		return fault.New(fault.Conflict, "the deployment is stopped; activateDeployment starts it with new replicas")
	case row.State.Latest() == uuid.Nil:
		return fault.New(fault.Conflict, "the deployment has no active revision; activate one first")
	}
	return nil
}
