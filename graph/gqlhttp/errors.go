package gqlhttp

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/google/uuid"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"infergate/internal/fault"
)

// maxErrors bounds the validation errors of one answer, which can be as many as pairs of fields.
const maxErrors = 100

// present decides what a caller sees of an error: the whole of a fault.Error, and of any other error only a
// reference to the log.
func (r *runner) present(ctx context.Context, err error) *gqlerror.Error {
	if errors.Is(err, errAbandoned) {
		return nil
	}
	located, _ := errors.AsType[*gqlerror.Error](err)
	if located != nil && located.Extensions["code"] != nil {
		return located
	}
	problem, ok := errors.AsType[*fault.Error](err)
	switch {
	case ok:
	case ctx.Err() != nil:
		problem = fault.New(fault.Unavailable, "the request ended before its answer was ready")
	default:
		reference := uuid.NewString()[:8]
		r.options.Log.ErrorContext(ctx, "GraphQL operation failed", "reference", reference, "error", err)
		problem = fault.New(fault.Internal, "the server failed; its log has the cause under the reference %s", reference)
	}
	presented := presentFault(problem)
	if located != nil {
		presented.Path, presented.Locations = located.Path, located.Locations
	}
	return presented
}

func presentFault(problem *fault.Error) *gqlerror.Error {
	extensions := map[string]any{"code": string(problem.Code)}
	if len(problem.Fields) > 0 {
		extensions["fields"] = problem.Fields
	}
	if len(problem.Warnings) > 0 {
		extensions["warnings"] = problem.Warnings
	}
	return &gqlerror.Error{Message: problem.Error(), Extensions: extensions}
}

// presentRequestError words an error that kept an operation from starting.
func (r *runner) presentRequestError(ctx context.Context, op *graphql.OperationContext, err *gqlerror.Error) *gqlerror.Error {
	switch {
	case fault.CodeOf(err) != fault.Internal:
		return r.present(ctx, err)
	case strings.HasPrefix(err.Message, "exceeded token limit"):
		return presentFault(fault.New(fault.LimitExceeded,
			"the query has more than %d tokens (limits.tokens); move its long values into variables", r.options.Limits.Tokens))
	case op.Doc != nil && op.Operation == nil && op.OperationName == "":
		err.Message = `the query has several operations; choose one with "operationName"`
	case len(err.Path) > 1 && err.Path[0] == ast.PathName("variable"):
		// Clients show the message alone, and take a path for one in the response.
		err.Message = fmt.Sprintf("variable $%s: %s", err.Path[1:], err.Message)
		err.Path = nil
	case err.Extensions["code"] == nil:
		errcode.Set(err, string(fault.BadInput))
	}
	return err
}

func recovered(_ context.Context, value any) error {
	return fmt.Errorf("panic: %v\n%s", value, debug.Stack())
}
