package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
)

// Channel is where PostgreSQL announces each change.
const Channel = "infergate"

// Tx is a write under way. No other runs beside it, on any instance, so what it reads stays true.
type Tx struct {
	*ent.Client
	// Now is the time of everything that it does.
	Now time.Time
	// Change is its number. Numbers rise in the order of commits.
	Change int64

	store   *Store
	touched []uuid.UUID
	// credentials has the IDs of the keys, access tokens and projects that it has written.
	credentials []uuid.UUID
	// keysChanged is for instances of the first release, which then read all keys and projects again.
	keysChanged bool
}

// Write runs write in a transaction, and commits it unless write fails. Others wait meanwhile, so write must
// not wait for the network.
//
// One lock for all is what makes change numbers safe to follow, and rules that span tables safe to check.
// A control plane writes too little for that to limit it.
func (s *Store) Write(ctx context.Context, write func(*Tx) error) error {
	// Waiting here, and not in the database, leaves the connections to readers.
	select {
	case s.writeTurn <- struct{}{}:
		defer func() { <-s.writeTurn }()
	case <-ctx.Done():
		return MarkOutage(context.Cause(ctx))
	}
	tx := &Tx{store: s}
	err := s.WriteWithoutLock(ctx, func(client *ent.Client) error {
		tx.Client = client
		tx.track()
		if err := tx.lock(ctx); err != nil {
			return err
		}
		if err := write(tx); err != nil {
			return err
		}
		return tx.publish(ctx)
	})
	if err == nil && tx.changed() {
		select {
		case s.committed <- struct{}{}:
		default:
		}
	}
	return err
}

// WriteWithoutLock runs a transaction that gets no change number. It is for rows that nothing follows:
// heartbeats, the lease, usage and captures.
func (s *Store) WriteWithoutLock(ctx context.Context, write func(*ent.Client) error) error {
	tx, err := s.writes.BeginTx(ctx, nil)
	if err != nil {
		return MarkOutage(err)
	}
	defer tx.Rollback() //nolint:errcheck // It fails after a commit, and otherwise write's error matters more.
	if err := write(s.newClient(tx)); err != nil {
		return MarkOutage(err)
	}
	return MarkOutage(tx.Commit())
}

// Touch says that a deployment has changed, or a row that belongs to it.
func (tx *Tx) Touch(deployment uuid.UUID) {
	if !slices.Contains(tx.touched, deployment) {
		tx.touched = append(tx.touched, deployment)
	}
}

func (tx *Tx) changed() bool { return len(tx.credentials) > 0 || len(tx.touched) > 0 }

func (tx *Tx) lock(ctx context.Context) error {
	// SQLite took its lock on BEGIN.
	query := "SELECT change FROM installations"
	if tx.store.Shared() {
		// An instance that freezes while it holds the lock must not stop the others for long.
		query += " WHERE set_config('idle_in_transaction_session_timeout', '10s', true) <> '' FOR UPDATE"
	}
	err := scan(ctx, tx.Client, query, nil, func(rows *sql.Rows) error { return rows.Scan(&tx.Change) })
	if err != nil {
		return fmt.Errorf("take the write lock: %w", err)
	}
	tx.Change++
	tx.Now = storedTime(time.Now())
	return nil
}

func (tx *Tx) publish(ctx context.Context) error {
	if !tx.changed() {
		return nil
	}
	if err := tx.Deployment.Update().Where(deployment.IDIn(tx.touched...)).SetChange(tx.Change).Exec(ctx); err != nil {
		return fmt.Errorf("mark the changed deployments: %w", err)
	}
	statement := "UPDATE installations SET change = $1"
	if tx.keysChanged {
		statement += ", access_change = $1"
	}
	if tx.store.Shared() {
		statement += " RETURNING pg_notify('" + Channel + "', '')"
	}
	if _, err := tx.ExecContext(ctx, statement, tx.Change); err != nil {
		return fmt.Errorf("number the change: %w", err)
	}
	return tx.appendLog(ctx)
}

// scan runs a query, and calls row for each row.
func scan(ctx context.Context, client *ent.Client, query string, args []any, row func(*sql.Rows) error) error {
	rows, err := client.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = row(rows)
	}
	return errors.Join(err, rows.Err())
}
