package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/service"
	"infergate/internal/service/deployments"
	"infergate/internal/store/query"
)

type ruleFields struct{ *resolver }

func (q queryResolver) AutoScalingRules(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.RuleConnection, error) {
	return ruleKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f deploymentFields) AutoScalingRules(ctx context.Context, d *model.Deployment, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.RuleConnection, error) {
	return ruleKind.listOf(ctx, f.resolver, d, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f ruleFields) Deployment(ctx context.Context, r *model.Rule) (*model.Deployment, error) {
	return linked(ctx, f.resolver, deploymentKind, r.Cohort, r.Rule, func(r *ent.Rule) uuid.UUID { return r.DeploymentID })
}

func (m mutationResolver) CreateAutoScalingRule(ctx context.Context, input deployments.NewRule) (*model.AutoScalingRulePayload, error) {
	a, err := m.deployments.CreateRule(ctx, input)
	return &model.AutoScalingRulePayload{Rule: ruleKind.singleNode(ctx, m.resolver, a.Row), Warnings: a.Warnings}, err
}

func (m mutationResolver) UpdateAutoScalingRule(ctx context.Context, input model.RuleUpdate) (*model.AutoScalingRulePayload, error) {
	a, err := m.deployments.UpdateRule(ctx, input.Request())
	return &model.AutoScalingRulePayload{Rule: ruleKind.singleNode(ctx, m.resolver, a.Row), Warnings: a.Warnings}, err
}

func (m mutationResolver) DeleteAutoScalingRule(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.deployments.DeleteRules(ctx, service.One(input.ID)))
}

func (m mutationResolver) BulkDeleteAutoScalingRules(ctx context.Context, input model.Refs) (*model.DeletedPayload, error) {
	return deleted(m.deployments.DeleteRules(ctx, service.Many(input.IDs)))
}

func deleted(ids []uuid.UUID, err error) (*model.DeletedPayload, error) {
	return &model.DeletedPayload{DeletedIDs: ids}, err
}
