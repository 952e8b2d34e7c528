package store

import (
	"context"
	"database/sql"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// preparedKept is how many statements each connection may have prepared.
	preparedKept = 200
	// maxPrepared is the longest statement to keep. Longer ones are one caller's large filter.
	maxPrepared = 4096
)

// prepared is a pool that keeps its queries prepared. Parsing and planning a page costs more than reading it.
type prepared struct {
	*sql.DB
	statements *lru.Cache[string, *sql.Stmt]
}

func newPrepared(db *sql.DB) prepared {
	// It fails only for a size below 1.
	statements, _ := lru.NewWithEvict(preparedKept, func(_ string, statement *sql.Stmt) { retire(statement) })
	return prepared{db, statements}
}

// retire closes a statement once any query that has just been handed it has begun. Close waits for those.
func retire(statement *sql.Stmt) {
	time.AfterFunc(10*time.Second, func() { _ = statement.Close() })
}

func (p prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if len(query) > maxPrepared {
		return p.DB.QueryContext(ctx, query, args...)
	}
	statement, ok := p.statements.Get(query)
	if !ok {
		var err error
		if statement, err = p.PrepareContext(ctx, query); err != nil {
			return nil, err
		}
		if raced, _ := p.statements.ContainsOrAdd(query, statement); raced {
			retire(statement)
		}
	}
	return statement.QueryContext(ctx, args...)
}
