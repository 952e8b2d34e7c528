package store

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// preparedKept is how many statements each connection keeps prepared.
	preparedKept = 200
	// maxPrepared is the longest statement to keep. Longer ones are one caller's large filter.
	maxPrepared = 4096
)

// preparingConnector makes PostgreSQL connections that keep their statements prepared, as SQLite's do. To parse and plan
// one costs more than to run it, and takes a round trip of its own.
type preparingConnector struct {
	driver.Connector
	// setup is a statement that each new connection runs, or empty.
	setup string
}

// pqConn is all that database/sql finds in a connection of lib/pq, and pqStmt in a statement.
type (
	pqConn interface {
		driver.Conn
		driver.ConnBeginTx
		driver.ConnPrepareContext
		driver.ExecerContext
		driver.QueryerContext
		driver.NamedValueChecker
		driver.Pinger
		driver.SessionResetter
		driver.Validator
	}
	pqStmt interface {
		driver.Stmt
		driver.StmtExecContext
		driver.StmtQueryContext
	}
)

func (p preparingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if p.setup != "" {
		if _, err := conn.(pqConn).ExecContext(ctx, p.setup, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	// NewLRU fails only for a size below 1. If Close fails, the connection is broken, which its next use shows.
	kept, _ := simplelru.NewLRU(preparedKept, func(_ string, statement pqStmt) { _ = statement.Close() })
	return preparedConn{conn.(pqConn), kept}, nil
}

// preparedConn needs no lock: database/sql gives a connection to one goroutine at a time.
type preparedConn struct {
	pqConn
	kept *simplelru.LRU[string, pqStmt]
}

func (c preparedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if len(query) > maxPrepared {
		return c.pqConn.QueryContext(ctx, query, args)
	}
	statement, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args)
}

func (c preparedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	// Without arguments it may be a migration, whose several statements cannot be prepared as one.
	if len(query) > maxPrepared || len(args) == 0 {
		return c.pqConn.ExecContext(ctx, query, args)
	}
	statement, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args)
}

func (c preparedConn) statement(ctx context.Context, query string) (pqStmt, error) {
	if statement, ok := c.kept.Get(query); ok {
		return statement, nil
	}
	statement, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	c.kept.Add(query, statement.(pqStmt))
	return statement.(pqStmt), nil
}
