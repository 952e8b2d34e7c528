// Package store keeps Infergate's state in SQLite or PostgreSQL, with the same results on both.
//
// Writes go through Store.Write, one at a time across the installation, and each is numbered so that other
// parts can follow along. Package query reads for callers, within their projects.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"entgo.io/ent/dialect"
	"github.com/google/uuid"
	"github.com/lib/pq"
	"github.com/mattn/go-sqlite3"

	"infergate/ent"
)

// SQLiteFile is the database's name within the data directory.
const SQLiteFile = "infergate.db"

// The sizes are for open and idle connections alike: opening one costs more than most queries.
const (
	poolSize = 10
	// writePoolSize has room for a Write, the lease, a heartbeat and usage at once.
	writePoolSize = 4
)

// Options say which database to open.
type Options struct {
	// URL is that of a PostgreSQL database. If it is empty, SQLite is kept in Dir.
	URL string
	Dir string
	// EncryptionKey seals the projects' secrets.
	EncryptionKey string
}

// Store is an open database.
type Store struct {
	dialect string
	// Writes have connections of their own, so that a crowd of readers cannot cost an instance its lease.
	reads, writes *sql.DB
	client        *ent.Client
	vault         vault

	installation   uuid.UUID
	defaultProject uuid.UUID

	writeTurn  chan struct{}
	committed  chan struct{}
	statements atomic.Int64
}

// Open connects to the database, and brings it up to this release's format.
func Open(ctx context.Context, o Options) (*Store, error) {
	s := &Store{writeTurn: make(chan struct{}, 1), committed: make(chan struct{}, 1)}
	var err error
	if s.vault, err = newVault(o.EncryptionKey); err != nil {
		return nil, err
	}
	if o.URL == "" {
		err = s.openSQLite(o.Dir)
	} else {
		err = s.openPostgres(o.URL)
	}
	if err != nil {
		return nil, err
	}
	s.reads.SetMaxOpenConns(poolSize)
	s.reads.SetMaxIdleConns(poolSize)
	s.client = s.newClient(s.reads)
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) openPostgres(address string) error {
	config, err := pq.NewConfig(address)
	if err != nil {
		// The parser's error may repeat the password.
		return errors.New("the database URL cannot be read; write it as postgres://user:password@host:5432/name?sslmode=require")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return fmt.Errorf("set up the database: %w", err)
	}
	s.dialect, s.reads, s.writes = dialect.Postgres, sql.OpenDB(preparingConnector{connector}), sql.OpenDB(preparingConnector{connector})
	s.writes.SetMaxOpenConns(writePoolSize)
	s.writes.SetMaxIdleConns(writePoolSize)
	return nil
}

func (s *Store) openSQLite(dir string) error {
	path, err := filepath.Abs(filepath.Join(dir, SQLiteFile))
	if err != nil {
		return fmt.Errorf("find the database: %w", err)
	}
	// SQLite would let everyone read a file of its own making.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("create the database: %w", err)
	}
	driver := &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		return c.RegisterFunc("fold", foldValue, true)
	}}
	open := func(settings string) *sql.DB {
		settings = fmt.Sprintf("_busy_timeout=30000&_foreign_keys=1&_loc=UTC&_stmt_cache_size=%d&%s", preparedKept, settings)
		name := url.URL{Scheme: "file", Path: path, RawQuery: settings}
		return sql.OpenDB(sqliteConnector{driver, name.String()})
	}
	s.dialect = dialect.SQLite
	s.reads, s.writes = open("_query_only=1"), open("_journal_mode=WAL&_synchronous=FULL&_txlock=immediate")
	s.writes.SetMaxOpenConns(1)
	return nil
}

// Close closes the database.
func (s *Store) Close() error {
	return errors.Join(s.reads.Close(), s.writes.Close())
}

// Ping fails if the database cannot be reached.
func (s *Store) Ping(ctx context.Context) error {
	return MarkOutage(s.reads.PingContext(ctx))
}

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

// Consistent is Read with all of read's queries seeing the same moment.
func (s *Store) Consistent(ctx context.Context, read func(*ent.Client) error) error {
	tx, err := s.reads.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return MarkOutage(err)
	}
	defer tx.Rollback() //nolint:errcheck // Nothing was written.
	return read(s.newClient(tx))
}
