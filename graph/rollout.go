package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/rollout"
	"infergate/internal/service/deployments"
)

type rolloutFields struct{ *resolver }

func (f rolloutFields) From(ctx context.Context, r *model.Rollout) (*model.Revision, error) {
	return f.end(ctx, r, func(r *rollout.Rollout) uuid.UUID { return r.From })
}

func (f rolloutFields) To(ctx context.Context, r *model.Rollout) (*model.Revision, error) {
	return f.end(ctx, r, func(r *rollout.Rollout) uuid.UUID { return r.To })
}

func (f rolloutFields) end(ctx context.Context, r *model.Rollout, revision func(*rollout.Rollout) uuid.UUID) (*model.Revision, error) {
	return linked(ctx, f.resolver, revisionKind, r.Of.Cohort, r.Of.Deployment, func(d *ent.Deployment) uuid.UUID {
		if d.State.Rollout == nil {
			return uuid.Nil
		}
		return revision(d.State.Rollout)
	})
}

func (q queryResolver) DeploymentPolicies(ctx context.Context, filter map[string]any,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.PolicyConnection, error) {
	return policyKind.list(ctx, q.resolver, listArgs{filter: filter, paging: paging(first, after, last, before, limit, offset)})
}

func (m mutationResolver) UpsertDeploymentPolicy(ctx context.Context, input deployments.Policy) (*model.DeploymentPolicyPayload, error) {
	row, err := m.deployments.UpsertPolicy(ctx, input)
	return &model.DeploymentPolicyPayload{Policy: policyKind.singleNode(ctx, m.resolver, row)}, err
}

func (m mutationResolver) PromoteRollout(ctx context.Context, input model.Ref, expectedStep *int) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.PromoteRollout(ctx, input.ID, expectedStep))
}

func (m mutationResolver) AbortRollout(ctx context.Context, input model.Ref) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.AbortRollout(ctx, input.ID))
}

func (m mutationResolver) RestartDeployment(ctx context.Context, input model.Ref) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.Restart(ctx, input.ID))
}

func (m mutationResolver) ReloadWeights(ctx context.Context, input model.Ref) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.ReloadWeights(ctx, input.ID))
}
