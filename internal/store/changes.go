package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent/deployment"
	"infergate/ent/installation"
)

// Beginning is the change number of a follower that has seen nothing yet.
const Beginning = -1

// Changes is what has changed since some number.
type Changes struct {
	// Number is that of the last change. Whatever is read from now on includes it.
	Number int64
	// Deployments are those that were touched. From the Beginning, they are all that are not destroyed.
	Deployments []uuid.UUID
	// Access is true if a key or a project has changed, and from the Beginning.
	Access bool
}

// Committed signals after a change by this instance. It is for one receiver.
func (s *Store) Committed() <-chan struct{} { return s.committed }

// Changes returns what has changed after the change with this number.
func (s *Store) Changes(ctx context.Context, since int64) (Changes, error) {
	now, err := s.client.Installation.Query().Select(installation.FieldChange, installation.FieldAccessChange).Only(ctx)
	if err != nil {
		return Changes{}, fmt.Errorf("read the change number: %w", err)
	}
	if now.Change < since {
		// The database went back, as after a failover to a replica that lagged.
		since = Beginning
	}
	changes := Changes{Number: now.Change, Access: now.AccessChange > since}
	if now.Change == since {
		return changes, nil
	}
	touched := deployment.ChangeGT(since)
	if since == Beginning {
		touched = deployment.DestroyedAtIsNil()
	}
	if changes.Deployments, err = s.client.Deployment.Query().Where(touched).IDs(ctx); err != nil {
		return Changes{}, fmt.Errorf("list the changed deployments: %w", err)
	}
	return changes, nil
}
