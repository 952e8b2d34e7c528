package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/graph/model"
	"infergate/internal/service/deployments"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

type deploymentFields struct{ *resolver }

func (q queryResolver) Deployment(ctx context.Context, id string) (*model.Deployment, error) {
	return deploymentKind.find(ctx, q.resolver, id)
}

func (q queryResolver) Deployments(ctx context.Context, filter map[string]any, orderBy []*query.Order, includeDestroyed *bool,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.DeploymentConnection, error) {
	return deploymentKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, ended: includeDestroyed, paging: paging(first, after, last, before, limit, offset)})
}

func (q queryResolver) PlanDeployment(ctx context.Context, input spec.Deployment) (*deployments.Plan, error) {
	plan, err := q.deployments.Plan(ctx, input)
	return &plan, err
}

func (f deploymentFields) ReplicaState(ctx context.Context, d *model.Deployment) (*model.ReplicaState, error) {
	states, err := model.Once(d.Cohort, currentField(ctx), func() (map[uuid.UUID]model.ReplicaState, error) {
		rows, err := query.LiveReplicas(ctx, f.view(ctx), distinctIDs(d.Cohort.Rows, deploymentID)...)
		states := map[uuid.UUID]model.ReplicaState{}
		for _, row := range rows {
			state := states[row.DeploymentID]
			state.Count(row)
			states[row.DeploymentID] = state
		}
		return states, err
	})
	return new(states[d.ID]), err
}

// payload returns a function that turns a service's result into a mutation's answer.
func (m mutationResolver) payload(ctx context.Context) func(deployments.Outcome, error) (*model.DeploymentPayload, error) {
	return func(o deployments.Outcome, err error) (*model.DeploymentPayload, error) {
		return &model.DeploymentPayload{Deployment: deploymentKind.singleNode(ctx, m.resolver, o.Deployment), Changed: o.Changed, Changes: o.Changes, Warnings: o.Warnings}, err
	}
}

func (m mutationResolver) CreateDeployment(ctx context.Context, input spec.Deployment) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.Create(ctx, input))
}

func (m mutationResolver) ApplyDeployment(ctx context.Context, input spec.Deployment, expectedVersion *int) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.Apply(ctx, input, expectedVersion))
}

func (m mutationResolver) UpdateDeployment(ctx context.Context, input model.DeploymentUpdate) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.Update(ctx, input.Request()))
}

func (m mutationResolver) ScaleDeployment(ctx context.Context, input deployments.Scale) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.Scale(ctx, input))
}

func (m mutationResolver) ReplaceDeploymentOptions(ctx context.Context, input deployments.NewOptions) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.ReplaceOptions(ctx, input))
}

func (m mutationResolver) StopDeployment(ctx context.Context, input model.Ref) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.Stop(ctx, input.ID))
}

func (m mutationResolver) ActivateDeployment(ctx context.Context, input model.Ref) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.Activate(ctx, input.ID))
}

func (m mutationResolver) DeleteDeployment(ctx context.Context, input model.Ref) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.Delete(ctx, input.ID))
}
