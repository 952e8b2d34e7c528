package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/platform"
	"infergate/internal/service/deployments"
	"infergate/internal/store/query"
)

type replicaFields struct{ *resolver }

func (q queryResolver) Replica(ctx context.Context, id string) (*model.Replica, error) {
	return replicaKind.find(ctx, q.resolver, id)
}

func (q queryResolver) Replicas(ctx context.Context, filter map[string]any, orderBy []*query.Order, includeTerminated *bool,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.ReplicaConnection, error) {
	return replicaKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, ended: includeTerminated, paging: paging(first, after, last, before, limit, offset)})
}

func (q queryResolver) Routes(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.ReplicaConnection, error) {
	return routeKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f deploymentFields) Replicas(ctx context.Context, d *model.Deployment, filter map[string]any, orderBy []*query.Order, includeTerminated *bool,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.ReplicaConnection, error) {
	return replicaKind.listOf(ctx, f.resolver, d, listArgs{filter: filter, order: orderBy, ended: includeTerminated, paging: paging(first, after, last, before, limit, offset)})
}

func (f replicaFields) Deployment(ctx context.Context, r *model.Replica) (*model.Deployment, error) {
	return linked(ctx, f.resolver, deploymentKind, r.Cohort, r.Replica, func(r *ent.Replica) uuid.UUID { return r.DeploymentID })
}

func (f replicaFields) Revision(ctx context.Context, r *model.Replica) (*model.Revision, error) {
	return linked(ctx, f.resolver, revisionKind, r.Cohort, r.Replica, func(r *ent.Replica) uuid.UUID { return r.RevisionID })
}

func (f replicaFields) Logs(ctx context.Context, r *model.Replica, tail int, timestamps, previous bool, workerIndex int) (*string, error) {
	text, err := f.logs.Read(ctx, r.Replica, platform.LogOptions{Tail: tail, Timestamps: timestamps, Previous: previous, Worker: workerIndex})
	return &text, err
}

func (m mutationResolver) SyncReplicas(ctx context.Context, input model.Sync) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.SyncReplicas(ctx, input.ModelDeploymentID))
}

func (m mutationResolver) RestartReplica(ctx context.Context, input model.Ref) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.RestartReplica(ctx, input.ID))
}

func (m mutationResolver) UpdateRouteTrafficStatus(ctx context.Context, input deployments.TrafficSwitch) (*model.RoutePayload, error) {
	row, err := m.deployments.SwitchTraffic(ctx, input)
	return &model.RoutePayload{Route: replicaKind.singleNode(ctx, m.resolver, row)}, err
}
