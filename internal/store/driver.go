package store

import (
	"cmp"
	"context"
	"database/sql"
	"sync"
	"time"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"infergate/ent"
	"infergate/internal/share"
)

// newClient returns an Ent client over the pools, or over a transaction. That has its connection, and so no limits.
func (s *Store) newClient(db entsql.ExecQuerier, limits *callerLimits) *ent.Client {
	client := ent.NewClient(ent.Driver(entDriver{entsql.Conn{ExecQuerier: statementRunner{db, s}}, s.dialect, limits}))
	client.Deployment.Use(deriveColumns)
	return client
}

// entDriver keeps Ent from starting transactions, as the store starts them itself.
type entDriver struct {
	entsql.Conn
	dialect string
	limits  *callerLimits
}

func (d entDriver) Tx(context.Context) (dialect.Tx, error) { return dialect.NopTx(d), nil }
func (d entDriver) Dialect() string                        { return d.dialect }
func (entDriver) Close() error                             { return nil }

// Query holds a caller's turn until the rows are closed.
func (d entDriver) Query(ctx context.Context, query string, args, into any) error {
	ctx, done, err := d.limits.begin(ctx)
	if err != nil {
		return err
	}
	if err := d.Conn.Query(ctx, query, args, into); err != nil {
		done()
		return err
	}
	rows := into.(*entsql.Rows)
	rows.ColumnScanner = &meteredRows{rows.ColumnScanner, share.BudgetOf(ctx), sync.OnceFunc(done)}
	return nil
}

// rowOverhead is about what a row's model takes beside its text.
const rowOverhead = 512

// meteredRows charges what is read to the budget of the operation that reads it, if there is one.
type meteredRows struct {
	entsql.ColumnScanner
	budget share.Budget
	done   func()
}

func (r *meteredRows) Scan(into ...any) error {
	if err := r.ColumnScanner.Scan(into...); err != nil || r.budget == nil {
		return MarkOutage(err)
	}
	size := rowOverhead
	for _, value := range into {
		switch value := value.(type) {
		case *[]byte:
			size += len(*value)
		case *sql.NullString:
			size += len(value.String)
		}
	}
	return r.budget(int64(size))
}

func (r *meteredRows) Err() error { return MarkOutage(r.ColumnScanner.Err()) }

func (r *meteredRows) Close() error {
	defer r.done()
	return r.ColumnScanner.Close()
}

// Rows is the row at which a query stands.
type Rows interface{ Scan(into ...any) error }

// Scan runs a query in SQL, and calls row for each row.
func Scan(ctx context.Context, client *ent.Client, query string, args []any, row func(Rows) error) error {
	var rows entsql.Rows
	err := client.Driver().Query(ctx, query, args, &rows)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = row(rows)
	}
	return cmp.Or(err, rows.Err())
}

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
