package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/service"
	"infergate/internal/service/identity"
	"infergate/internal/store/query"
)

type tokenFields struct{ *resolver }

func (q queryResolver) AccessTokens(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.AccessTokenConnection, error) {
	return tokenKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f deploymentFields) AccessTokens(ctx context.Context, d *model.Deployment, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.AccessTokenConnection, error) {
	return tokenKind.listOf(ctx, f.resolver, d, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f tokenFields) Deployment(ctx context.Context, t *model.AccessToken) (*model.Deployment, error) {
	return linked(ctx, f.resolver, deploymentKind, t.Cohort, t.AccessToken, func(t *ent.AccessToken) uuid.UUID { return t.DeploymentID })
}

func (m mutationResolver) CreateAccessToken(ctx context.Context, input identity.NewToken) (*model.CreateAccessTokenPayload, error) {
	issued, err := m.identity.CreateAccessToken(ctx, input)
	if err != nil {
		return nil, err
	}
	return &model.CreateAccessTokenPayload{AccessTokenPayload: *m.tokenPayload(ctx, issued.AccessToken), Token: issued.Token}, nil
}

func (m mutationResolver) tokenPayload(ctx context.Context, row *ent.AccessToken) *model.AccessTokenPayload {
	return &model.AccessTokenPayload{
		AccessToken: tokenKind.singleNode(ctx, m.resolver, row), Warnings: m.unpriced(ctx, row.Budget, row.ProjectID, []uuid.UUID{row.DeploymentID}),
	}
}

func (m mutationResolver) UpdateAccessToken(ctx context.Context, input model.TokenUpdate) (*model.AccessTokenPayload, error) {
	row, err := m.identity.UpdateAccessToken(ctx, input.Request())
	if err != nil {
		return nil, err
	}
	return m.tokenPayload(ctx, row), nil
}

func (m mutationResolver) DeleteAccessToken(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.identity.DeleteAccessTokens(ctx, service.One(input.ID)))
}

func (m mutationResolver) BulkDeleteAccessTokens(ctx context.Context, input model.Refs) (*model.DeletedPayload, error) {
	return deleted(m.identity.DeleteAccessTokens(ctx, service.Many(input.IDs)))
}
