package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
)

type eventFields struct{ *resolver }

func (q queryResolver) DeploymentEvents(ctx context.Context, filter map[string]any,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.EventConnection, error) {
	return eventKind.list(ctx, q.resolver, listArgs{filter: filter, paging: paging(first, after, last, before, limit, offset)})
}

func (f deploymentFields) Events(ctx context.Context, d *model.Deployment, filter map[string]any,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.EventConnection, error) {
	return eventKind.listOf(ctx, f.resolver, d, listArgs{filter: filter, paging: paging(first, after, last, before, limit, offset)})
}

func (f eventFields) Deployment(ctx context.Context, e *model.Event) (*model.Deployment, error) {
	return linked(ctx, f.resolver, deploymentKind, e.Cohort, e.Event, func(e *ent.Event) uuid.UUID { return e.DeploymentID })
}
