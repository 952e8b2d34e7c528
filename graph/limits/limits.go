// Package limits refuses an operation before any resolver runs, if its arguments are malformed or it asks
// for more than the limits allow. It knows the API only by its schema, so new fields are covered too.
package limits

import (
	"context"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"infergate/internal/config"
	"infergate/internal/fault"
)

// Checker is a gqlgen extension. The errors that it gives wrap a *fault.Error.
type Checker struct {
	schema *ast.Schema
	limits config.Limits
}

var _ interface {
	graphql.HandlerExtension
	graphql.OperationParameterMutator
	graphql.OperationContextMutator
	graphql.ResponseInterceptor
} = Checker{}

// New returns a checker for operations on schema.
func New(schema *ast.Schema, limits config.Limits) Checker {
	return Checker{schema, limits}
}

func (Checker) ExtensionName() string { return "Limits" }

func (Checker) Validate(graphql.ExecutableSchema) error { return nil }

// MutateOperationContext checks an operation that has passed GraphQL's own validation.
func (c Checker) MutateOperationContext(_ context.Context, op *graphql.OperationContext) *gqlerror.Error {
	walk := &walker{
		arguments: arguments{Checker: c, variables: op.Variables},
		fragments: map[string]cost{},
	}
	total := walk.selections(op.Operation.SelectionSet)
	if err := c.checkCost(total); err != nil {
		return gqlerror.Wrap(err)
	}
	if err := walk.problems.Err(); err != nil {
		return gqlerror.Wrap(err)
	}
	if total.logs > 0 {
		op.ResolverMiddleware = c.countLogs(op.ResolverMiddleware)
	}
	return nil
}

type logCountKey struct{}

// InterceptResponse gives each response, and so each event of a subscription, its own count of logs fields.
func (Checker) InterceptResponse(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	return next(context.WithValue(ctx, logCountKey{}, new(atomic.Int64)))
}

// countLogs counts logs fields as they resolve. By page sizes, every query for the logs of two
// deployments' replicas would be over the limit, however few replicas there are.
func (c Checker) countLogs(inner graphql.FieldMiddleware) graphql.FieldMiddleware {
	return func(ctx context.Context, next graphql.Resolver) (any, error) {
		count, counted := ctx.Value(logCountKey{}).(*atomic.Int64)
		if counted && graphql.GetFieldContext(ctx).Field.Name == logsField && count.Add(1) > int64(c.limits.LogFields) {
			return nil, c.tooManyLogs()
		}
		return inner(ctx, next)
	}
}

func (c Checker) tooManyLogs() error {
	return fault.New(fault.LimitExceeded,
		"the query reads more than %d logs fields (limits.log-fields); ask for fewer replicas at a time", c.limits.LogFields)
}
