package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/google/uuid"
)

// What instances keep in PostgreSQL about each other. All of it is timed by the database's clock. Apart
// from taking the lease, each write is one statement outside any transaction, so that an instance that
// freezes holds no lock.

// BeatChannel is where PostgreSQL announces heartbeats that cannot wait for a poll, and a free lease.
const BeatChannel = "infergate_instances"

const leaderLease = "leader"

// Term is one instance's time as the leader.
type Term struct {
	Holder uuid.UUID
	Number int64
}

// TakeLease makes holder the leader, if nobody else is.
func (s *Store) TakeLease(ctx context.Context, holder uuid.UUID, lasts time.Duration) (term Term, taken bool, err error) {
	var held bool
	err = Scan(ctx, s.client, "SELECT true FROM leases WHERE id = $1 AND holder <> $2 AND expires_at > clock_timestamp()",
		[]any{leaderLease, holder}, func(rows Rows) error { return rows.Scan(&held) })
	if err != nil || held {
		return Term{}, false, err
	}
	// Under the write lock, no transaction of the last leader is between its check and its commit.
	err = s.Write(ctx, func(tx *Tx) error {
		return Scan(ctx, tx.Client, `
			INSERT INTO leases (id, holder, term, expires_at) VALUES ($1, $2, 1, clock_timestamp() + make_interval(secs => $3))
			ON CONFLICT (id) DO UPDATE SET holder = $2, term = leases.term + 1, expires_at = excluded.expires_at
			WHERE leases.holder = $2 OR leases.expires_at <= clock_timestamp()
			RETURNING term`,
			[]any{leaderLease, holder, lasts.Seconds()}, func(rows Rows) error { return rows.Scan(&term.Number) })
	})
	term.Holder = holder
	return term, err == nil && term.Number > 0, err
}

const heldBy = "id = $1 AND holder = $2 AND term = $3 AND expires_at > clock_timestamp()"

// RenewLease lengthens a term, and reports whether it was still running.
func (s *Store) RenewLease(ctx context.Context, t Term, lasts time.Duration) (held bool, err error) {
	err = Scan(ctx, s.client, "UPDATE leases SET expires_at = clock_timestamp() + make_interval(secs => $4) WHERE "+heldBy+" RETURNING true",
		[]any{leaderLease, t.Holder, t.Number, lasts.Seconds()}, func(rows Rows) error { return rows.Scan(&held) })
	return held, err
}

// EndLease ends a term early, and tells the other instances.
func (s *Store) EndLease(ctx context.Context, t Term) error {
	_, err := s.client.ExecContext(ctx, "UPDATE leases SET expires_at = clock_timestamp() WHERE "+heldBy+" RETURNING pg_notify($4, '')",
		leaderLease, t.Holder, t.Number, BeatChannel)
	return err
}

// HoldsLease reports whether a term is running. No other can begin before the transaction ends.
func (tx *Tx) HoldsLease(ctx context.Context, t Term) (held bool, err error) {
	err = Scan(ctx, tx.Client, "SELECT true FROM leases WHERE "+heldBy,
		[]any{leaderLease, t.Holder, t.Number}, func(rows Rows) error { return rows.Scan(&held) })
	return held, err
}

// Heartbeat is the last that an instance said.
type Heartbeat struct {
	Instance uuid.UUID
	Age      time.Duration
	Report   json.RawMessage
}

// Beat writes an instance's heartbeat. If it is urgent, the others are told.
func (s *Store) Beat(ctx context.Context, instance uuid.UUID, report json.RawMessage, urgent bool) error {
	query := `INSERT INTO instances (id, seen_at, report) VALUES ($1, clock_timestamp(), $2)
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, report = excluded.report`
	args := []any{instance, string(report)}
	if urgent {
		query, args = query+" RETURNING pg_notify($3, '')", append(args, BeatChannel)
	}
	_, err := s.client.ExecContext(ctx, query, args...)
	return err
}

// Heartbeats returns every instance's heartbeat, and the change number at that moment. An instance that is
// not among them has yet to load its catalog, which will include that change.
func (s *Store) Heartbeats(ctx context.Context) (beats []Heartbeat, change int64, err error) {
	err = Scan(ctx, s.client, `SELECT instances.id, extract(epoch FROM clock_timestamp() - seen_at)::float8, report, change
		FROM instances, installations`, nil, func(rows Rows) error {
		var beat Heartbeat
		var age float64
		var report []byte
		err := rows.Scan(&beat.Instance, &age, &report, &change)
		beat.Age, beat.Report = time.Duration(age*float64(time.Second)), report
		beats = append(beats, beat)
		return err
	})
	return beats, change, err
}

// Leave removes an instance's heartbeat, and any that are older than forgetAfter.
func (s *Store) Leave(ctx context.Context, instance uuid.UUID, forgetAfter time.Duration) error {
	_, err := s.client.ExecContext(ctx, `DELETE FROM instances
		WHERE id = $1 OR seen_at < clock_timestamp() - make_interval(secs => $2) RETURNING pg_notify($3, '')`,
		instance, forgetAfter.Seconds(), BeatChannel)
	return err
}

// instanceLock is the key of the advisory lock that instances hold while they run: "igseat" in ASCII.
const instanceLock = 0x696773656174

// AdvisoryLock is an instance's claim on the database. It lasts as long as its connection.
type AdvisoryLock struct {
	conn *sql.Conn
	// backend is the process ID of its connection in PostgreSQL.
	backend int
}

// TryAdvisoryLock claims the database, alone or beside others. It returns nil if another's claim is in the way.
func (s *Store) TryAdvisoryLock(ctx context.Context, exclusive bool) (*AdvisoryLock, error) {
	conn, err := s.pools.claims.Conn(ctx)
	if err != nil {
		return nil, MarkOutage(err)
	}
	lock, query := &AdvisoryLock{conn: conn}, "SELECT pg_try_advisory_lock_shared($1)"
	if exclusive {
		query = "SELECT pg_try_advisory_lock($1)"
	}
	var taken bool
	if err := conn.QueryRowContext(ctx, query+", pg_backend_pid()", instanceLock).Scan(&taken, &lock.backend); err != nil {
		lock.Close()
		return nil, fmt.Errorf("claim the database: %w", MarkOutage(err))
	}
	if !taken {
		lock.Close()
		return nil, nil
	}
	return lock, nil
}

// Check fails if the claim is lost. Its error is os.ErrDeadlineExceeded if PostgreSQL has stopped answering.
func (l *AdvisoryLock) Check(ctx context.Context) error {
	began := time.Now()
	_, err := l.conn.ExecContext(ctx, "SELECT 1")
	if err != nil && time.Since(began) >= claimTimeout { // the driver hides the cause
		return os.ErrDeadlineExceeded
	}
	return err
}

// Lingers reports whether the backend of a claim that was closed still holds it, as a frozen one does.
func (s *Store) Lingers(ctx context.Context, l *AdvisoryLock) (held bool, err error) {
	err = Scan(ctx, s.client, "SELECT true FROM pg_locks WHERE locktype = 'advisory' AND pid = $1", []any{l.backend},
		func(rows Rows) error { return rows.Scan(&held) })
	return held, err
}

// Close gives the claim up, by keeping its connection from going back to the pool.
func (l *AdvisoryLock) Close() {
	_ = l.conn.Raw(func(any) error { return driver.ErrBadConn })
}
