package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/store/query"
)

type batchFields struct{ *resolver }

func (q queryResolver) Batches(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.BatchConnection, error) {
	return batchKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f batchFields) Project(ctx context.Context, b *model.Batch) (*model.Project, error) {
	return linked(ctx, f.resolver, projectKind, b.Cohort, b.Batch, func(b *ent.Batch) uuid.UUID { return b.ProjectID })
}
