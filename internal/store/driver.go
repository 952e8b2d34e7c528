package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/lib/pq"
	"github.com/mattn/go-sqlite3"

	"infergate/ent"
	"infergate/internal/fault"
)

// newClient returns an Ent client over a pool or a transaction.
func (s *Store) newClient(db entsql.ExecQuerier) *ent.Client {
	client := ent.NewClient(ent.Driver(entDriver{entsql.Conn{ExecQuerier: statementRunner{db, s}}, s.dialect}))
	client.Deployment.Use(deriveColumns)
	return client
}

// entDriver keeps Ent from starting transactions, as the store starts them itself.
type entDriver struct {
	entsql.Conn
	dialect string
}

func (d entDriver) Tx(context.Context) (dialect.Tx, error) { return dialect.NopTx(d), nil }
func (d entDriver) Dialect() string                        { return d.dialect }
func (entDriver) Close() error                             { return nil }

// statementRunner sends every statement. It counts them, normalizes their times and marks outages.
type statementRunner struct {
	db    entsql.ExecQuerier
	store *Store
}

func (c statementRunner) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	c.store.statements.Add(1)
	result, err := c.db.ExecContext(ctx, query, normalize(args)...)
	return result, MarkOutage(err)
}

func (c statementRunner) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	c.store.statements.Add(1)
	rows, err := c.db.QueryContext(ctx, query, normalize(args)...)
	return rows, MarkOutage(err)
}

// normalize gives all times one form: SQLite compares them as text, and PostgreSQL keeps microseconds.
func normalize(args []any) []any {
	for i, arg := range args {
		if t, ok := arg.(time.Time); ok {
			args[i] = storedTime(t)
		}
	}
	return args
}

func storedTime(t time.Time) time.Time {
	return t.UTC().Truncate(time.Microsecond)
}

// MarkOutage gives an error that means an outage the code UNAVAILABLE, so that callers know to try again.
func MarkOutage(err error) error {
	if !isOutage(err) {
		return err
	}
	return fmt.Errorf("%w: %w", fault.New(fault.Unavailable, "the database cannot be reached; try again shortly"), err)
}

func isOutage(err error) bool {
	if err == nil || fault.CodeOf(err) != fault.Internal {
		return false
	}
	if e, ok := errors.AsType[*pq.Error](err); ok {
		// A lost connection, too few resources, a shutdown, a transaction left idle, a standby.
		class := e.Code.Class()
		return class == "08" || class == "53" || class == "57" || e.Code == "25P03" || e.Code == "25006"
	}
	if e, ok := errors.AsType[sqlite3.Error](err); ok {
		return e.Code == sqlite3.ErrBusy || e.Code == sqlite3.ErrFull
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

type sqliteConnector struct {
	driver *sqlite3.SQLiteDriver
	name   string
}

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.name) }
func (c sqliteConnector) Driver() driver.Driver                        { return c.driver }
