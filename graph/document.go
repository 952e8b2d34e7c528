package graph

import (
	"context"

	"infergate/graph/model"
	"infergate/internal/service/deployments"
	"infergate/internal/service/documents"
)

func (q queryResolver) PlanDocument(ctx context.Context, input documents.Input, after []*documents.Input) (*deployments.Plan, error) {
	plan, err := q.documents.Plan(ctx, input, after)
	return &plan, err
}

func (q queryResolver) ExportDocuments(ctx context.Context, kind documents.Kind, after *string) ([]*documents.Thing, error) {
	things, err := q.documents.Export(ctx, kind, after)
	return pointers(things), err
}

func (q queryResolver) SetMembers(ctx context.Context, set string, kind documents.Kind, after *string) ([]*documents.Thing, error) {
	things, err := q.documents.Members(ctx, set, kind, after)
	return pointers(things), err
}

func (m mutationResolver) AddToSet(ctx context.Context, input documents.Addition) (*model.AddToSetPayload, error) {
	added, err := m.documents.AddToSet(ctx, input)
	return &model.AddToSetPayload{Added: added}, err
}
