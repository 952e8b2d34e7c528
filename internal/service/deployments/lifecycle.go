package deployments

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/accesstoken"
	"infergate/ent/rule"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/identity"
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
	var tokens int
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
		w.MarkRevocation()
		if tokens, err = deleteSomeTokens(ctx, w, row.ID); err != nil {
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
	for err == nil && tokens == tokensPerWrite {
		tokens, err = service.Write(ctx, s.deps, changeDeployments, func(w service.Writer) (int, error) {
			return deleteSomeTokens(ctx, w, outcome.Deployment.ID)
		})
	}
	return outcome, err
}

// tokensPerWrite keeps the lock short, however many access tokens a deployment has.
const tokensPerWrite = 500

func deleteSomeTokens(ctx context.Context, w service.Writer, deployment uuid.UUID) (int, error) {
	ids, err := w.Tx.AccessToken.Query().Where(accesstoken.DeploymentID(deployment)).Limit(tokensPerWrite).IDs(ctx)
	if err == nil && len(ids) > 0 {
		_, err = w.Tx.AccessToken.Delete().Where(accesstoken.IDIn(ids...)).Exec(ctx)
	}
	if err != nil {
		return 0, fmt.Errorf("delete the access tokens: %w", err)
	}
	return len(ids), nil
}
