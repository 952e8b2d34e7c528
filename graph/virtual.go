package graph

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/service/models"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

type (
	virtualModelFields struct{ *resolver }
	providerFields     struct{ *resolver }
)

func (q queryResolver) VirtualModel(ctx context.Context, id string) (*model.VirtualModel, error) {
	return virtualModelKind.find(ctx, q.resolver, id)
}

func (q queryResolver) VirtualModels(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.VirtualModelConnection, error) {
	return virtualModelKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f virtualModelFields) Project(ctx context.Context, v *model.VirtualModel) (*model.Project, error) {
	return linked(ctx, f.resolver, projectKind, v.Cohort, v.VirtualModel, func(v *ent.VirtualModel) uuid.UUID { return v.ProjectID })
}

func (f virtualModelFields) Replaces(ctx context.Context, v *model.VirtualModel) (*model.Deployment, error) {
	return linked(ctx, f.resolver, deploymentKind, v.Cohort, v.VirtualModel, func(v *ent.VirtualModel) uuid.UUID { return v.ReplacesID })
}

func (f virtualModelFields) Targets(ctx context.Context, v *model.VirtualModel) ([]*model.ModelTarget, error) {
	type referents struct {
		deployments map[uuid.UUID]*model.Deployment
		providers   map[uuid.UUID]*model.Provider
	}
	found, err := model.Once(v.Cohort, currentField(ctx), func() (referents, error) {
		var targets []*spec.Target
		for _, row := range v.Cohort.Rows {
			targets = append(targets, pointers(row.Targets)...)
		}
		deployments, err1 := deploymentKind.get(ctx, f.resolver, distinctIDs(targets, func(t *spec.Target) uuid.UUID { return t.Deployment }))
		providers, err2 := providerKind.get(ctx, f.resolver, distinctIDs(targets, func(t *spec.Target) uuid.UUID { return t.Provider }))
		return referents{deployments, providers}, errors.Join(err1, err2)
	})
	targets := make([]*model.ModelTarget, len(v.Targets))
	for i, t := range v.Targets {
		targets[i] = model.NewModelTarget(t, found.deployments[t.Deployment], found.providers[t.Provider], f.TargetObstacle(v.ID, t))
	}
	return targets, err
}

func (m mutationResolver) ApplyVirtualModel(ctx context.Context, input models.VirtualModel) (*model.VirtualModelPayload, error) {
	o, err := m.models.Apply(ctx, input)
	return &model.VirtualModelPayload{VirtualModel: virtualModelKind.singleNode(ctx, m.resolver, o.Row), Changed: o.Changed, Warnings: o.Warnings}, err
}

func (m mutationResolver) DeleteVirtualModel(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.models.Delete(ctx, input.ID))
}

func (q queryResolver) Providers(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.ProviderConnection, error) {
	return providerKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f providerFields) Project(ctx context.Context, p *model.Provider) (*model.Project, error) {
	return linked(ctx, f.resolver, projectKind, p.Cohort, p.Provider, func(p *ent.Provider) uuid.UUID { return p.ProjectID })
}

func (m mutationResolver) ApplyProvider(ctx context.Context, input models.Provider) (*model.ProviderPayload, error) {
	o, err := m.models.ApplyProvider(ctx, input)
	return &model.ProviderPayload{Provider: providerKind.singleNode(ctx, m.resolver, o.Row), Changed: o.Changed}, err
}

func (m mutationResolver) DeleteProvider(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.models.DeleteProvider(ctx, input.ID))
}
