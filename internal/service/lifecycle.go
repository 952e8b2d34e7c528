package service

import (
	"context"
	"fmt"
	"strings"

	"infergate/ent"
	"infergate/ent/accesstoken"
	"infergate/ent/deployment"
	"infergate/ent/rule"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

// liveDeployment returns the deployment that a field refers to, unless it was deleted.
func (r reading) liveDeployment(ctx context.Context, at fault.Path, ref string) (*ent.Deployment, error) {
	row, err := find(ctx, r.view, query.Deployments, at, ref)
	if err == nil && !row.Live {
		return nil, fault.At(fault.Conflict, at, "is the deployment %q, which was deleted; create a new one", row.Name)
	}
	return row, err
}

// act changes the deployment that a field refers to, in a way that needs no draft. do returns a nil update
// if all is as asked already.
func (s *Service) act(ctx context.Context, at fault.Path, ref string, do func(writing, *ent.Deployment) (*ent.DeploymentUpdateOne, store.Event, error)) (Outcome, error) {
	return write(ctx, s, changeDeployments, func(w writing) (Outcome, error) {
		row, err := w.liveDeployment(ctx, at, ref)
		if err != nil {
			return Outcome{}, err
		}
		update, event, err := do(w, row)
		if err != nil || update == nil {
			return Outcome{Deployment: row}, err
		}
		row, err = w.save(ctx, update, event)
		return Outcome{Deployment: row, Changed: true}, err
	})
}

// StopDeployment drains and stops every replica.
func (s *Service) StopDeployment(ctx context.Context, ref string) (Outcome, error) {
	return s.act(ctx, "id", ref, func(_ writing, row *ent.Deployment) (update *ent.DeploymentUpdateOne, _ store.Event, _ error) {
		if row.Intent != spec.Stop {
			update = row.Update().SetIntent(spec.Stop)
		}
		return update, store.Event{Reason: "Stopped", Message: "Stopped the deployment."}, nil
	})
}

// ActivateDeployment starts a deployment that was stopped, or given up.
func (s *Service) ActivateDeployment(ctx context.Context, ref string) (Outcome, error) {
	return s.act(ctx, "id", ref, func(w writing, row *ent.Deployment) (update *ent.DeploymentUpdateOne, _ store.Event, _ error) {
		if row.Intent != spec.Run || row.State.GivenUp != nil || row.State.Asleep {
			update = row.Update().SetIntent(spec.Run).SetState(row.State.WithRollout(row.State.Retry()).Wake()).SetScaledAt(w.tx.Now)
		}
		return update, store.Event{Reason: "Activated", Message: "Activated the deployment."}, nil
	})
}

// SyncReplicas has the controller look at a deployment now, and forget its failed starts.
func (s *Service) SyncReplicas(ctx context.Context, ref string) (Outcome, error) {
	return s.act(ctx, "modelDeploymentId", ref, func(w writing, row *ent.Deployment) (update *ent.DeploymentUpdateOne, _ store.Event, _ error) {
		w.tx.Touch(row.ID)
		replaced, err := w.replaceFailing(ctx, row)
		if state := row.State.WithRollout(row.State.Retry()); replaced || len(spec.Diff(row.State, state)) > 0 {
			update = row.Update().SetState(state)
		}
		return update, store.Event{Reason: "Synced", Message: "Cleared the back-off after failed starts."}, err
	})
}

// replaceFailing marks the replicas that wait out their platform's back-off, which only a new replica is free of.
func (w writing) replaceFailing(ctx context.Context, row *ent.Deployment) (marked bool, err error) {
	replicas, err := query.LiveReplicas(ctx, w.view, row.ID)
	for _, r := range replicas {
		failing := (r.Status == spec.Provisioning || r.Status == spec.Running) && r.Health != spec.Healthy && r.StatusMessage != ""
		if err == nil && failing && row.Source == nil && !r.Stale && !r.Notes.NoRoom && !r.Notes.Reloading {
			marked, err = true, r.Update().SetStale(true).Exec(ctx)
		}
	}
	return marked, err
}

// DeleteDeployment has all that a deployment runs removed. Its name and domain are free at once.
func (s *Service) DeleteDeployment(ctx context.Context, ref string) (Outcome, error) {
	return write(ctx, s, changeDeployments, func(w writing) (Outcome, error) {
		row, err := find(ctx, w.view, query.Deployments, "id", ref)
		if fault.CodeOf(err) == fault.NotFound {
			row, err = w.lastDeleted(ctx, ref, err)
		}
		if err != nil || !row.Live {
			return Outcome{Deployment: row}, err
		}
		if _, err := w.tx.AccessToken.Delete().Where(accesstoken.DeploymentID(row.ID)).Exec(ctx); err != nil {
			return Outcome{}, fmt.Errorf("revoke the access tokens: %w", err)
		}
		if _, err := w.tx.Rule.Delete().Where(rule.DeploymentID(row.ID)).Exec(ctx); err != nil {
			return Outcome{}, fmt.Errorf("delete the rules: %w", err)
		}
		row, err = w.save(ctx, row.Update().SetIntent(spec.Delete), store.Event{Reason: "Deleted", Message: "Deleted the deployment."})
		if err != nil {
			return Outcome{}, err
		}
		return Outcome{Deployment: row, Changed: true}, w.keepReplicasKey(ctx, row)
	})
}

// lastDeleted returns the deployment that last had a name, so that deleting by name can be repeated.
func (r reading) lastDeleted(ctx context.Context, name string, notFound error) (*ent.Deployment, error) {
	named := r.db.Deployment.Query().Where(deployment.Name(strings.TrimSpace(name))).Order(ent.Desc(deployment.FieldUpdatedAt))
	if !r.caller.Is(spec.Admin) {
		named.Where(deployment.ProjectIDIn(r.caller.Projects...))
	}
	row, err := named.First(ctx)
	if ent.IsNotFound(err) {
		return nil, notFound
	}
	return row, err
}
