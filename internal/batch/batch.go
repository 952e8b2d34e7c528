// Package batch is OpenAI's Files and Batch API. Any instance takes files and batches, and the leader runs them.
//
// A file is stored in pieces. A batch's results are the pieces of its two output files, numbered by their lines. So
// no line can have two results, and after a crash the lines that are left are those that have no piece.
package batch

import (
	"context"
	"log/slog"
	"time"

	"infergate/ent"
	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/gateway"
	"infergate/internal/gateway/catalog"
	"infergate/internal/share"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

const (
	mostFileBytes = 200 * config.MiB
	mostLines     = 50_000
	// mostLineBytes bounds a line, and its answer too.
	mostLineBytes = 16 * config.MiB

	// window is the time that a batch has to run, and keptFor how long files and batches last unless their maker says.
	window  = 24 * time.Hour
	keptFor = 30 * 24 * time.Hour
)

// Deps is what batches are made of.
type Deps struct {
	Store   *store.Store
	Gateway *gateway.Gateway
	Catalog *catalog.Catalog
	Keys    *access.Authenticator
	// CatchUp returns once the catalog and the credentials have all that was committed before the call.
	CatchUp func(context.Context) error
	// Totals returns what all instances have counted, by which batches see how live requests fare.
	Totals   func() map[traffic.Source]traffic.Totals
	DiskFull func() bool
	Limits   config.Limits
	Pace     *share.Pace
	Log      *slog.Logger
}

// storage keeps the files and batches.
type storage struct {
	*store.Store
	limits config.Limits
	// turns lets each project have one write under way, and writing all of them together. The lease and the
	// heartbeats share the connections for these, and must not wait behind many uploads.
	turns   share.Turns
	writing chan struct{}
}

func newStorage(deps Deps) *storage {
	return &storage{Store: deps.Store, limits: deps.Limits, turns: share.Turns{PerProject: 1, PerCredential: 1}, writing: make(chan struct{}, 1)}
}

func (s *storage) write(ctx context.Context, owner share.Owner, write func(*ent.Client) error) error {
	done, err := s.turns.Wait(ctx, owner)
	if err != nil {
		return err
	}
	defer done()
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.WriteWithoutLock(ctx, func(db *ent.Client) error {
		if s.Shared() { // an instance that freezes must not keep a batch's row from the next leader
			if _, err := db.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = '5s'"); err != nil {
				return err
			}
		}
		return write(db)
	})
}

// now is as exact as both databases keep a time.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
