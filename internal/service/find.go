package service

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// Find returns the row whose ID or name is in a field of the input. Its error names that field.
func Find[T any](ctx context.Context, view query.View, table *query.Table[T], at fault.Path, ref string) (*T, error) {
	row, err := table.Find(ctx, view, ref)
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.BadInput {
		return nil, fault.Under(at, err)
	}
	return row, err
}

// Project returns the project that a field names, or the caller's own if it is nil.
func (r Reader) Project(ctx context.Context, at fault.Path, ref *string) (*ent.Project, error) {
	switch {
	case ref != nil:
		return Find(ctx, r.View, query.Projects, at, *ref)
	case r.Caller.Role == spec.Admin:
		return r.DB.Project.Get(ctx, r.Store.DefaultProject())
	case len(r.Caller.Projects) == 1:
		return Find(ctx, r.View, query.Projects, at, r.Caller.Projects[0].String())
	}
	return nil, fault.At(fault.BadInput, at, "is missing, and you are in %d projects; name one of `viewer { projects }`", len(r.Caller.Projects))
}

// LiveDeployment returns the deployment that a field refers to, unless it was deleted.
func (r Reader) LiveDeployment(ctx context.Context, at fault.Path, ref string) (*ent.Deployment, error) {
	row, err := Find(ctx, r.View, query.Deployments, at, ref)
	if err == nil && !row.Live {
		return nil, fault.At(fault.Conflict, at, "is the deployment %q, which was deleted; create a new one", row.Name)
	}
	return row, err
}

// ProjectName returns that of a project which the caller sees, for a document.
func (r Reader) ProjectName(ctx context.Context, id uuid.UUID) (*string, error) {
	row, err := query.Projects.Find(ctx, r.View, id.String())
	if err != nil {
		return nil, err
	}
	return &row.Name, nil
}
