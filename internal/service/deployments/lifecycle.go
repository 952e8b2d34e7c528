package deployments

import (
	"context"
	"fmt"

	"infergate/ent"
	"infergate/ent/rule"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/identity"
	"infergate/internal/service/models"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// changeState changes the deployment that a field refers to, but none of its settings, so no draft is needed.
// do returns a nil update if there is nothing to change.
func (s *Service) changeState(ctx context.Context, at fault.Path, ref string, do func(service.Writer, *ent.Deployment) (*ent.DeploymentUpdateOne, spec.Event, error)) (Outcome, error) {
	return service.Write(ctx, s.deps, changeDeployments, func(w service.Writer) (Outcome, error) {
		row, err := w.LiveDeployment(ctx, at, ref)
		if err != nil {
			return Outcome{}, err
		}
		update, event, err := do(w, row)
		if err != nil || update == nil {
			return Outcome{Deployment: row}, err
		}
		row, err = saveDeployment(ctx, w, update, event)
		return Outcome{Deployment: row, Changed: true}, err
	})
}

// Stop drains and stops every replica.
func (s *Service) Stop(ctx context.Context, ref string) (Outcome, error) {
	return s.changeState(ctx, "id", ref, func(_ service.Writer, row *ent.Deployment) (update *ent.DeploymentUpdateOne, _ spec.Event, _ error) {
		if row.Intent != spec.Stop {
			update = row.Update().SetIntent(spec.Stop)
		}
		return update, spec.Event{Reason: "Stopped", Message: "Stopped the deployment."}, nil
	})
}

// Activate starts a deployment that was stopped, or given up.
func (s *Service) Activate(ctx context.Context, ref string) (Outcome, error) {
	return s.changeState(ctx, "id", ref, func(w service.Writer, row *ent.Deployment) (update *ent.DeploymentUpdateOne, _ spec.Event, _ error) {
		if row.Intent != spec.Run || row.State.GivenUp != nil || row.State.Asleep {
			update = row.Update().SetIntent(spec.Run).SetState(row.State.WithRollout(row.State.Retry()).Wake()).SetScaledAt(w.Tx.Now)
		}
		return update, spec.Event{Reason: "Activated", Message: "Activated the deployment."}, nil
	})
}

// Delete marks a deployment, so that the controller removes all that it runs. Its name and domain are free at once.
func (s *Service) Delete(ctx context.Context, ref string) (Outcome, error) {
	var tokensLeft bool
	outcome, err := service.Write(ctx, s.deps, changeDeployments, func(w service.Writer) (Outcome, error) {
		row, err := service.Find(ctx, w.View, query.Deployments, "id", ref)
		if fault.CodeOf(err) == fault.NotFound {
			// A deleted deployment no longer answers to its name, but deleting by name must be safe to repeat.
			if deleted, readErr := query.LastNamed(ctx, w.View, ref); deleted != nil || readErr != nil {
				row, err = deleted, readErr
			}
		}
		if err != nil || !row.Live {
			return Outcome{Deployment: row}, err
		}
		if err := models.CheckNoTarget(ctx, w.Reader, "deployment", row.ProjectID, row.ID); err != nil {
			return Outcome{}, err
		}
		w.MarkRevocation()
		kept, err := models.KeepsTokens(ctx, w.Reader, row)
		if err == nil && !kept {
			tokensLeft, err = w.DeleteSomeTokens(ctx, row.ID)
		}
		if err != nil {
			return Outcome{}, err
		}
		if _, err := w.Tx.Rule.Delete().Where(rule.DeploymentID(row.ID)).Exec(ctx); err != nil {
			return Outcome{}, fmt.Errorf("delete the rules: %w", err)
		}
		row, err = saveDeployment(ctx, w, row.Update().SetIntent(spec.Delete), spec.Event{Reason: "Deleted", Message: "Deleted the deployment."})
		if err != nil {
			return Outcome{}, err
		}
		return Outcome{Deployment: row, Changed: true}, identity.SyncReplicasKey(ctx, w, row)
	})
	// The tokens that are left open nothing any more.
	if err == nil && tokensLeft {
		err = service.DeleteTokensOf(ctx, s.deps, changeDeployments, outcome.Deployment.ID)
	}
	return outcome, err
}
