package deployments

import (
	"context"
	"fmt"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// SyncReplicas has the controller look at a deployment now, and forget its failed starts.
func (s *Service) SyncReplicas(ctx context.Context, ref string) (Outcome, error) {
	return s.changeState(ctx, "modelDeploymentId", ref, func(w service.Writer, row *ent.Deployment) (update *ent.DeploymentUpdateOne, _ spec.Event, _ error) {
		w.Tx.Touch(row.ID)
		replaced, err := replaceFailing(ctx, w, row)
		if state := row.State.WithRollout(row.State.Retry()); replaced || len(spec.Diff(row.State, state)) > 0 {
			update = row.Update().SetState(state)
		}
		return update, spec.Event{Reason: "Synced", Message: "Cleared the back-off after failed starts."}, err
	})
}

// replaceFailing marks failing replicas for replacement. A platform delays their restarts, but starts a new replica at once.
func replaceFailing(ctx context.Context, w service.Writer, row *ent.Deployment) (marked bool, err error) {
	replicas, err := query.LiveReplicas(ctx, w.View, row.ID)
	for _, r := range replicas {
		failing := (r.Status == spec.Provisioning || r.Status == spec.Running) && r.Health != spec.Healthy && r.StatusMessage != ""
		if err == nil && failing && row.Source == nil && !r.Stale && !r.Notes.NoRoom && !r.Notes.Reloading {
			marked, err = true, r.Update().SetStale(true).Exec(ctx)
		}
	}
	return marked, err
}

// liveReplica returns the replica that a field refers to, unless it has ended, and its deployment.
func liveReplica(ctx context.Context, r service.Reader, at fault.Path, ref string) (*ent.Replica, *ent.Deployment, error) {
	replica, err := service.Find(ctx, r.View, query.Replicas, at, ref)
	if err != nil {
		return nil, nil, err
	}
	if replica.TerminatedAt != nil {
		return nil, nil, fault.At(fault.Conflict, at, "is the replica %s, which has ended; choose one of the deployment's `replicas`", replica.Name)
	}
	row, err := r.LiveDeployment(ctx, at, replica.DeploymentID.String())
	return replica, row, err
}

// RestartReplica drains a replica and starts another.
func (s *Service) RestartReplica(ctx context.Context, ref string) (Outcome, error) {
	return service.Write(ctx, s.deps, changeDeployments, func(w service.Writer) (Outcome, error) {
		replica, row, err := liveReplica(ctx, w.Reader, "id", ref)
		switch {
		case err != nil:
			return Outcome{}, err
		case row.Source != nil:
			return Outcome{}, errKServeOwns
		case replica.Stale || replica.Status == spec.Terminating:
			return Outcome{Deployment: row}, nil
		}
		if err := replica.Update().SetStale(true).Exec(ctx); err != nil {
			return Outcome{}, fmt.Errorf("mark the replica: %w", err)
		}
		row, err = saveDeployment(ctx, w, row.Update(), spec.Event{Reason: "ReplicaRestarted", Message: "Asked for the replica " + replica.Name + " to be replaced."})
		return Outcome{Deployment: row, Changed: true}, err
	})
}

// TrafficSwitch turns a replica's traffic on or off.
type TrafficSwitch struct {
	RouteID       string
	TrafficStatus spec.TrafficStatus
}

// SwitchTraffic says whether a replica gets requests.
func (s *Service) SwitchTraffic(ctx context.Context, in TrafficSwitch) (*ent.Replica, error) {
	return service.Write(ctx, s.deps, changeDeployments, func(w service.Writer) (*ent.Replica, error) {
		replica, row, err := liveReplica(ctx, w.Reader, "routeId", in.RouteID)
		if err != nil || replica.Traffic == in.TrafficStatus {
			return replica, err
		}
		if err := replica.Update().SetTraffic(in.TrafficStatus).Exec(ctx); err != nil {
			return nil, fmt.Errorf("switch the replica: %w", err)
		}
		event := spec.Event{Reason: "TrafficSwitched", Message: fmt.Sprintf("Set the traffic of the replica %s to %s.", replica.Name, in.TrafficStatus)}
		if _, err := saveDeployment(ctx, w, row.Update(), event); err != nil {
			return nil, err
		}
		return w.Tx.Replica.Get(ctx, replica.ID)
	})
}
