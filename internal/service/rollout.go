package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

// PromoteRollout moves a waiting rollout on by one step.
func (s *Service) PromoteRollout(ctx context.Context, ref string) (Outcome, error) {
	return s.act(ctx, "id", ref, func(w writing, row *ent.Deployment) (*ent.DeploymentUpdateOne, store.Event, error) {
		event := store.Event{Reason: "Promoted", Message: "Promoted the rollout."}
		if row.Source != nil {
			return nil, event, errKServeRolls
		}
		state, err := row.State.Promote(w.tx.Now)
		if err == nil {
			err = w.takesTraffic(ctx, row.ID, state.Rollout.To)
		}
		return row.Update().SetState(row.State.WithRollout(state)), event, err
	})
}

// takesTraffic refuses a revision whose replicas are all switched off: promoted, it would answer nothing.
func (r reading) takesTraffic(ctx context.Context, deployment, revision uuid.UUID) error {
	replicas, err := store.Present(ctx, r.db, deployment)
	replicas = slices.DeleteFunc(replicas, func(r *ent.Replica) bool { return r.RevisionID != revision || r.Role == spec.RolePrefill })
	if len(replicas) > 0 && !slices.ContainsFunc(replicas, func(r *ent.Replica) bool { return r.Traffic == spec.TrafficActive }) {
		return fault.New(fault.Conflict, "every new replica has its traffic switched off, so no request would be answered; "+
			"switch one on with updateRouteTrafficStatus, and promote again")
	}
	return err
}

// AbortRollout returns to the current revision.
func (s *Service) AbortRollout(ctx context.Context, ref string) (Outcome, error) {
	return s.steer(ctx, ref, store.Event{Reason: "Aborted", Message: "Aborted the rollout."}, func(row *ent.Deployment, now time.Time) (rollout.State, error) {
		return row.State.Abort(now)
	})
}

// RestartDeployment replaces every replica, within the rolling budgets.
func (s *Service) RestartDeployment(ctx context.Context, ref string) (Outcome, error) {
	return s.steer(ctx, ref, store.Event{Reason: "Restarted", Message: "Asked for every replica to be replaced."}, func(row *ent.Deployment, now time.Time) (rollout.State, error) {
		return row.State.Restart(now), runs(row)
	})
}

// ReloadWeights has every replica read its weights again, one at a time.
func (s *Service) ReloadWeights(ctx context.Context, ref string) (Outcome, error) {
	return s.steer(ctx, ref, store.Event{Reason: "ReloadAsked", Message: "Asked for the weights to be reloaded."}, func(row *ent.Deployment, now time.Time) (rollout.State, error) {
		return row.State.ReloadWeights(now), runs(row)
	})
}

func (s *Service) steer(ctx context.Context, ref string, event store.Event, next func(*ent.Deployment, time.Time) (rollout.State, error)) (Outcome, error) {
	return s.act(ctx, "id", ref, func(w writing, row *ent.Deployment) (*ent.DeploymentUpdateOne, store.Event, error) {
		if row.Source != nil {
			return nil, event, errKServeRolls
		}
		state, err := next(row, w.tx.Now)
		return row.Update().SetState(row.State.WithRollout(state)), event, err
	})
}

var errKServeRolls = fault.New(fault.Conflict, "KServe owns this deployment's engines; change its LLMInferenceService instead")

// runs refuses to replace replicas where there are none to be had.
func runs(row *ent.Deployment) error {
	switch {
	case row.Intent == spec.Stop:
		return fault.New(fault.Conflict, "the deployment is stopped; activateDeployment starts it with new replicas")
	case row.State.Latest() == uuid.Nil:
		return fault.New(fault.Conflict, "the deployment has no active revision; activate one first")
	}
	return nil
}

// liveReplica returns the replica that a field refers to, unless it has ended, and its deployment.
func (r reading) liveReplica(ctx context.Context, at fault.Path, ref string) (*ent.Replica, *ent.Deployment, error) {
	replica, err := find(ctx, r.view, query.Replicas, at, ref)
	if err != nil {
		return nil, nil, err
	}
	if replica.TerminatedAt != nil {
		return nil, nil, fault.At(fault.Conflict, at, "is the replica %s, which has ended; choose one of the deployment's `replicas`", replica.Name)
	}
	row, err := r.liveDeployment(ctx, at, replica.DeploymentID.String())
	return replica, row, err
}

// RestartReplica drains a replica and starts another.
func (s *Service) RestartReplica(ctx context.Context, ref string) (Outcome, error) {
	return write(ctx, s, changeDeployments, func(w writing) (Outcome, error) {
		replica, row, err := w.liveReplica(ctx, "id", ref)
		switch {
		case err != nil:
			return Outcome{}, err
		case row.Source != nil:
			return Outcome{}, errKServeRolls
		case replica.Stale || replica.Status == spec.Terminating:
			return Outcome{Deployment: row}, nil
		}
		if err := replica.Update().SetStale(true).Exec(ctx); err != nil {
			return Outcome{}, fmt.Errorf("mark the replica: %w", err)
		}
		row, err = w.save(ctx, row.Update(), store.Event{Reason: "ReplicaRestarted", Message: "Asked for the replica " + replica.Name + " to be replaced."})
		return Outcome{Deployment: row, Changed: true}, err
	})
}

// Switch turns a replica's traffic on or off.
type Switch struct {
	RouteID       string
	TrafficStatus spec.TrafficStatus
}

// SwitchTraffic says whether a replica gets requests.
func (s *Service) SwitchTraffic(ctx context.Context, in Switch) (*ent.Replica, error) {
	return write(ctx, s, changeDeployments, func(w writing) (*ent.Replica, error) {
		replica, row, err := w.liveReplica(ctx, "routeId", in.RouteID)
		if err != nil || replica.Traffic == in.TrafficStatus {
			return replica, err
		}
		if err := replica.Update().SetTraffic(in.TrafficStatus).Exec(ctx); err != nil {
			return nil, fmt.Errorf("switch the replica: %w", err)
		}
		event := store.Event{Reason: "TrafficSwitched", Message: fmt.Sprintf("Set the traffic of the replica %s to %s.", replica.Name, in.TrafficStatus)}
		if _, err := w.save(ctx, row.Update(), event); err != nil {
			return nil, err
		}
		return w.tx.Replica.Get(ctx, replica.ID)
	})
}
