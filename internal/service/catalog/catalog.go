// Package catalog has what revisions refer to by name: presets, folders, secrets and images.
package catalog

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/store/query"
)

// Service changes presets, folders and secrets.
type Service struct{ deps service.Deps }

// New returns a service.
func New(deps service.Deps) *Service { return &Service{deps} }

// checkUnused refuses to delete something that a deployment's revisions in use depend on.
func checkUnused(ctx context.Context, r service.Reader, project uuid.UUID, noun string, uses func(*ent.Revision) bool) error {
	active, err := query.ActiveRevisions(ctx, r.View, project)
	if err != nil {
		return err
	}
	var names []string
	for _, row := range active.Using(uses) {
		names = append(names, row.Name)
	}
	if len(names) == 0 {
		return nil
	}
	return fault.At(fault.Conflict, "id", "is a %s that is in use, by %s; roll out revisions without it, or delete those deployments, first", noun, service.ListNames(names))
}
