package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"infergate/internal/share"
)

const (
	// systemConnections has room for the feed, the lease, a heartbeat and a few passes of the controller at once.
	systemConnections = 6
	// writeConnections has room for a Write and some writes without the lock.
	writeConnections = 4
	// mostCharged keeps a query or a write that waited for a database in trouble from slowing its project for long after.
	mostCharged = time.Second
	// idleConnectionsLast gives connections back to the database after a busy time.
	idleConnectionsLast = 10 * time.Minute
)

// pools keeps the connections of callers apart from those of the server's own work, which so never waits behind them.
type pools struct {
	callers, system, writes *sql.DB
	// migrations have no time limit, and claims hold an instance's advisory lock.
	migrations, claims *sql.DB
}

// setSize keeps as many connections idle as may be open: opening one costs more than most queries.
func setSize(db *sql.DB, connections int) {
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(idleConnectionsLast)
}

func (p pools) reads(ctx context.Context) *sql.DB {
	if _, forCaller := share.OwnerOf(ctx); forCaller {
		return p.callers
	}
	return p.system
}

func (p pools) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return p.reads(ctx).ExecContext(ctx, query, args...)
}

func (p pools) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return p.reads(ctx).QueryContext(ctx, query, args...)
}

func (p pools) close() (err error) {
	for _, db := range []*sql.DB{p.callers, p.system, p.migrations, p.claims, p.writes} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return err
}

// callerLimits bound how many connections a caller has, and for how long.
type callerLimits struct {
	turns   *share.Turns
	timeout time.Duration
	pace    *share.Pace
}

// begin waits for a caller's turn, and returns the context of its query. It leaves the server's own work alone.
func (l *callerLimits) begin(ctx context.Context) (_ context.Context, done func(), _ error) {
	owner, forCaller := share.OwnerOf(ctx)
	if l == nil || !forCaller {
		return ctx, func() {}, nil
	}
	endTurn, err := l.turns.Wait(ctx, owner)
	if err != nil {
		return nil, nil, err
	}
	l.pace.Spend(ctx, owner, 0)
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	return ctx, func() {
		cancel()
		l.pace.Charge(owner, min(time.Since(began), mostCharged))
		endTurn()
	}, nil
}
