package graph

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/service/identity"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

type (
	viewerFields  struct{ *resolver }
	projectFields struct{ *resolver }
	keyFields     struct{ *resolver }
)

func (queryResolver) Viewer(ctx context.Context) (*access.Caller, error) {
	return new(access.From(ctx)), nil
}

func (f viewerFields) Projects(ctx context.Context, _ *access.Caller) ([]*model.Project, error) {
	rows, err := query.Projects.All(ctx, f.view(ctx))
	slices.SortFunc(rows, func(a, b *ent.Project) int { return strings.Compare(a.Name, b.Name) })
	return projectKind.nodes(ctx, f.resolver, rows), err
}

func (q queryResolver) Projects(ctx context.Context, filter map[string]any,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.ProjectConnection, error) {
	return projectKind.list(ctx, q.resolver, listArgs{filter: filter, paging: paging(first, after, last, before, limit, offset)})
}

func (m mutationResolver) CreateProject(ctx context.Context, input identity.NewProject) (*model.ProjectPayload, error) {
	row, err := m.identity.CreateProject(ctx, input)
	return &model.ProjectPayload{Project: projectKind.singleNode(ctx, m.resolver, row)}, err
}

func (m mutationResolver) ApplyProject(ctx context.Context, input identity.Project) (*model.ProjectPayload, error) {
	a, err := m.identity.ApplyProject(ctx, input)
	if err != nil {
		return nil, err
	}
	return &model.ProjectPayload{Project: projectKind.singleNode(ctx, m.resolver, a.Row), Warnings: m.unpriced(ctx, a.Row.Budget, a.Row.ID, nil)}, nil
}

func (m mutationResolver) UpdateProject(ctx context.Context, input model.ProjectUpdate) (*model.ProjectPayload, error) {
	row, err := m.identity.UpdateProject(ctx, input.Request())
	if err != nil {
		return nil, err
	}
	return &model.ProjectPayload{Project: projectKind.singleNode(ctx, m.resolver, row), Warnings: m.unpriced(ctx, row.Budget, row.ID, nil)}, nil
}

func (m mutationResolver) DeleteProject(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.identity.DeleteProject(ctx, input.ID))
}

func (q queryResolver) APIKeys(ctx context.Context, projectID *string,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.KeyConnection, error) {
	if err := access.From(ctx).Require(spec.Member, "list API keys"); err != nil {
		return nil, err
	}
	return keyKind.list(ctx, q.resolver, listArgs{filter: map[string]any{"projectId": projectID}, paging: paging(first, after, last, before, limit, offset)})
}

func (f keyFields) Project(ctx context.Context, k *model.Key) (*model.Project, error) {
	return linked(ctx, f.resolver, projectKind, k.Cohort, k.Key, func(k *ent.Key) uuid.UUID { return k.ProjectID })
}

func (m mutationResolver) CreateAPIKey(ctx context.Context, input identity.NewKey) (*model.CreateAPIKeyPayload, error) {
	issued, err := m.identity.CreateKey(ctx, input)
	if err != nil {
		return nil, err
	}
	return &model.CreateAPIKeyPayload{KeyPayload: *m.keyPayload(ctx, issued.APIKey), Key: issued.Key}, nil
}

func (m mutationResolver) keyPayload(ctx context.Context, row *ent.Key) *model.KeyPayload {
	return &model.KeyPayload{APIKey: keyKind.singleNode(ctx, m.resolver, row), Warnings: m.unpriced(ctx, row.Budget, row.ProjectID, row.Models)}
}

func (m mutationResolver) UpdateAPIKey(ctx context.Context, input model.KeyUpdate) (*model.KeyPayload, error) {
	row, err := m.identity.UpdateKey(ctx, input.Request())
	if err != nil {
		return nil, err
	}
	return m.keyPayload(ctx, row), nil
}

func (m mutationResolver) DeleteAPIKey(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.identity.DeleteKey(ctx, input.ID))
}
