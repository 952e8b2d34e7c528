// Package catalog has what revisions refer to by name: presets, folders, secrets and images.
package catalog

import (
	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
)

// Service changes presets, folders and secrets.
type Service struct{ deps service.Deps }

// New returns a service.
func New(deps service.Deps) *Service { return &Service{deps} }

// checkUnused refuses to delete a folder or a secret that has users.
func checkUnused(noun string, users []*ent.Deployment) error {
	var names []string
	for _, row := range users {
		names = append(names, row.Name)
	}
	if len(names) == 0 {
		return nil
	}
	return fault.At(fault.Conflict, "id", "is a %s that is in use, by %s; roll out revisions without it, or delete those deployments, first", noun, service.ListNames(names))
}
