package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent/deployment"
	"infergate/ent/installation"
	"infergate/ent/logentry"
)

// Beginning is the change number of a follower that has seen nothing yet.
const Beginning = -1

// Changes is what has changed since some number.
type Changes struct {
	// Number is that of the last change. Whatever is read from now on includes it.
	Number int64
	// Deployments are those that were touched. From the Beginning, they are all that are not destroyed.
	Deployments []uuid.UUID
	// Rows has the IDs of the keys, access tokens, projects, virtual models and providers that were created, changed or deleted.
	Rows []uuid.UUID
	// AllRows is true if Rows cannot be told, so that any of them may have changed.
	AllRows bool
}

// Committed signals after a change by this instance. It is for one receiver.
func (s *Store) Committed() <-chan struct{} { return s.committed }

// Changes returns what has changed after the change with this number.
func (s *Store) Changes(ctx context.Context, since int64) (Changes, error) {
	now, err := s.client.Installation.Query().Select(installation.FieldChange).Only(ctx)
	if err != nil {
		return Changes{}, fmt.Errorf("read the change number: %w", err)
	}
	if now.Change < since {
		// The database went back, as after a failover to a replica that lagged.
		since = Beginning
	}
	changes := Changes{Number: now.Change, AllRows: since == Beginning}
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
	if since != Beginning {
		err = s.readLog(ctx, since, &changes)
	}
	return changes, err
}

func (s *Store) readLog(ctx context.Context, since int64, changes *Changes) error {
	entries, err := s.client.LogEntry.Query().Where(logentry.IDGT(since), logentry.IDLTE(changes.Number)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the log of changes: %w", err)
	}
	// Entries are missing if they have been trimmed, or if an instance of the first release made the change.
	if int64(len(entries)) < changes.Number-since {
		changes.AllRows = true
		return nil
	}
	for _, entry := range entries {
		changes.Rows = append(changes.Rows, entry.Credentials...)
	}
	return nil
}

// logKept is the least number of entries that the log of changes keeps.
const logKept = 1000

func (tx *Tx) appendLog(ctx context.Context) error {
	err := tx.LogEntry.Create().SetID(tx.Change).SetCredentials(tx.rows).Exec(ctx)
	if err == nil && tx.Change%logKept == 0 {
		_, err = tx.LogEntry.Delete().Where(logentry.IDLTE(tx.Change - logKept)).Exec(ctx)
	}
	if err != nil {
		return fmt.Errorf("write the log of changes: %w", err)
	}
	return nil
}
