// Package store keeps Infergate's state in SQLite or PostgreSQL, with the same results on both.
//
// Writes go through Store.Write, one at a time across the installation, and each is numbered so that other
// parts can follow along. Package query reads for callers, within their projects.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"time"

	"entgo.io/ent/dialect"
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/config"
	"infergate/internal/share"
)

// SQLiteFile is the database's name within the data directory.
const SQLiteFile = "infergate.db"

// Options say which database to open.
type Options struct {
	// URL is that of a PostgreSQL database. If it is empty, SQLite is kept in Dir.
	URL string
	Dir string
	// EncryptionKey seals the projects' secrets. PreviousEncryptionKey, if set, is one that it is to replace.
	EncryptionKey, PreviousEncryptionKey string
	// Limits are the defaults if they are zero.
	Limits config.Limits
	// Pace is charged for callers' queries and writes.
	Pace *share.Pace
	// ObserveWrite, if set, is told how long each Write waited for the lock, and how long it held it.
	ObserveWrite func(waited, held time.Duration)
}

// Store is an open database.
type Store struct {
	dialect string
	pools   pools
	// sockets is nil on SQLite.
	sockets *sockets
	callers callerLimits
	client  *ent.Client
	keys    keyring

	installation   uuid.UUID
	defaultProject uuid.UUID

	queue        *writeQueue
	observeWrite func(waited, held time.Duration)
	committed    chan struct{}
	statements   atomic.Int64
}

// Open connects to the database, and brings it up to this release's format.
func Open(ctx context.Context, o Options) (*Store, error) {
	limits := cmp.Or(o.Limits, config.DefaultLimits())
	s := &Store{queue: newWriteQueue(), observeWrite: o.ObserveWrite, committed: make(chan struct{}, 1)}
	s.callers = callerLimits{limits.Turns(limits.ProjectConnections), time.Duration(limits.QuerySeconds) * time.Second, o.Pace}
	var err error
	if s.keys, err = newKeyring(o.EncryptionKey, o.PreviousEncryptionKey); err != nil {
		return nil, err
	}
	if o.URL == "" {
		s.dialect = dialect.SQLite
		s.pools, err = openSQLite(o.Dir)
	} else {
		s.dialect, s.sockets = dialect.Postgres, newSockets(o.URL)
		s.pools, err = openPostgres(s.sockets, s.callers.timeout)
	}
	if err != nil {
		return nil, err
	}
	setSize(s.pools.callers, limits.DatabaseConnections)
	setSize(s.pools.system, systemConnections)
	s.client = s.newClient(s.pools, &s.callers)
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the database.
func (s *Store) Close() error { return s.pools.close() }

// Shared reports whether other instances can use the database too.
func (s *Store) Shared() bool { return s.dialect == dialect.Postgres }

// Installation returns the ID that tells this installation's objects from another's.
func (s *Store) Installation() uuid.UUID { return s.installation }

// DefaultProject returns the ID of the project that a first start made.
func (s *Store) DefaultProject() uuid.UUID { return s.defaultProject }

// Statements returns how many SQL statements have been sent.
func (s *Store) Statements() int64 { return s.statements.Load() }

// Read returns a client that reads every project's rows, for the server's own work. What a caller asks for
// is read through a query.View.
func (s *Store) Read() *ent.Client { return s.client }

// Consistent is Read with all of read's queries seeing the same moment. They count as one query of a caller. At its
// deadline the transaction ends, and so does a statement that uses the context which read is given.
func (s *Store) Consistent(ctx context.Context, read func(context.Context, *ent.Client) error) error {
	ctx, done, err := s.callers.begin(ctx)
	if err != nil {
		return err
	}
	defer done()
	tx, err := s.pools.reads(ctx).BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return MarkOutage(err)
	}
	defer tx.Rollback() //nolint:errcheck // Nothing was written.
	if err = read(ctx, s.newClient(tx, nil)); err != nil && ctx.Err() != nil {
		return MarkOutage(ctx.Err()) // err may only say that the transaction has ended
	}
	return err
}
