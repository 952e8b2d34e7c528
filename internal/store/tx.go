package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/internal/share"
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
	// rows becomes Changes.Rows.
	rows []uuid.UUID
	// keysChanged is for instances of the first release, which then read all keys and projects again.
	keysChanged bool
	wrote       bool
}

// Write runs write in a transaction, and commits it unless write fails. Others wait meanwhile, so write must
// not wait for the network.
//
// One lock for all is what makes change numbers safe to follow, and rules that span tables safe to check.
// A control plane writes too little for that to limit it.
func (s *Store) Write(ctx context.Context, write func(*Tx) error) error {
	owner, forCaller := share.OwnerOf(ctx)
	if forCaller {
		s.callers.pace.Spend(ctx, owner, 0)
	}
	tx, began := &Tx{store: s}, time.Now()
	locked := began
	waiting, stopWaiting := s.queue.untilStuck(ctx)
	defer stopWaiting()
	done, err := s.queue.wait(waiting)
	if err != nil {
		return MarkOutage(err)
	}
	defer done()
	err = s.WriteWithoutLock(ctx, func(client *ent.Client) error {
		tx.Client = client
		tx.track()
		err := tx.lock(waiting)
		locked = time.Now()
		if err != nil {
			return cmp.Or(context.Cause(waiting), err)
		}
		s.queue.lockedAt.Store(locked.UnixNano())
		if err := write(tx); err != nil {
			return err
		}
		return tx.publish(ctx)
	})
	if forCaller {
		// The feed and the controller then do about as much work again.
		s.callers.pace.Charge(owner, min(2*time.Since(locked), mostCharged))
	}
	if s.observeWrite != nil {
		s.observeWrite(locked.Sub(began), time.Since(locked))
	}
	if tx.changed() { // a commit may stand although it failed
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
	tx, err := s.pools.writes.BeginTx(ctx, nil)
	if err != nil {
		return MarkOutage(err)
	}
	defer tx.Rollback() //nolint:errcheck // It fails after a commit, and otherwise write's error matters more.
	if err := write(s.newClient(tx, nil)); err != nil {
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

// Wrote reports whether it has created, changed or deleted a row of any model.
func (tx *Tx) Wrote() bool { return tx.wrote }

func (tx *Tx) changed() bool { return len(tx.rows) > 0 || len(tx.touched) > 0 }

func (tx *Tx) lock(ctx context.Context) error {
	// SQLite took its lock on BEGIN.
	query := "SELECT change FROM installations"
	if tx.store.Shared() {
		// An instance that freezes while it holds the lock must not stop the others for long.
		query += " WHERE set_config('idle_in_transaction_session_timeout', '5s', true) <> '' FOR UPDATE"
	}
	err := Scan(ctx, tx.Client, query, nil, func(rows Rows) error { return rows.Scan(&tx.Change) })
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

// DeleteInSteps deletes the rows of a table that meet a condition in SQL, so many in each transaction, without the lock.
func (s *Store) DeleteInSteps(ctx context.Context, table string, step int, condition string, args ...any) error {
	some := fmt.Sprintf("SELECT id FROM %s WHERE %s LIMIT %d", table, condition, step)
	var found bool
	err := Scan(ctx, s.client, "SELECT EXISTS ("+some+")", args, func(rows Rows) error { return rows.Scan(&found) })
	for err == nil && found {
		err = s.WriteWithoutLock(ctx, func(db *ent.Client) error {
			result, err := db.ExecContext(ctx, "DELETE FROM "+table+" WHERE id IN ("+some+")", args...)
			if err != nil {
				return err
			}
			deleted, err := result.RowsAffected()
			found = deleted == int64(step)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("delete from %s: %w", table, err)
	}
	return nil
}
