package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/doctor"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

// audited is a schema all of whose mutations go through service.Audited, so that a new one cannot be forgotten.
type audited struct {
	graphql.ExecutableSchema
	store *store.Store
}

func (a audited) Exec(ctx context.Context) graphql.ResponseHandler {
	if op := graphql.GetOperationContext(ctx); op.Operation.Operation == ast.Mutation {
		inner := op.ResolverMiddleware
		op.ResolverMiddleware = func(ctx context.Context, next graphql.Resolver) (any, error) {
			field := graphql.GetFieldContext(ctx)
			if field.Object != "Mutation" {
				return inner(ctx, next)
			}
			return inner(ctx, func(ctx context.Context) (any, error) { return service.Audited(ctx, a.store, field.Field.Name, next) })
		}
	}
	return a.ExecutableSchema.Exec(ctx)
}

func (q queryResolver) AuditEvents(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.AuditEventConnection, error) {
	if err := access.From(ctx).Require(spec.Admin, "read the audit"); err != nil {
		return nil, err
	}
	return auditKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (q queryResolver) CheckInstallation(ctx context.Context) ([]*fault.Finding, error) {
	findings, err := doctor.Examine(ctx, q.Deps.Deps)
	return pointers(findings), err
}
