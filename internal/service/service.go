// Package service has what all writes share: the check of the caller's role, the transaction, and the lookup of
// what an input refers to. The writes themselves are in the packages below it, one for each noun.
//
// A write commits one transaction, and never waits for a replica. Its errors name fields by their path within
// the argument "input".
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/fit"
	"infergate/internal/platform"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

// catchUpTimeout bounds how long a write waits for this instance to act on it.
const catchUpTimeout = 2 * time.Second

// Deps is what the services work with.
type Deps struct {
	Store  *store.Store
	Config config.Config
	// Platforms has the platform of each resource group, by the group's name.
	Platforms map[string]platform.Platform
	// Models, if set, reads models' descriptions for plans.
	Models *fit.Reader
	// CatchUp, if set, is called after a write, so that the caller's next request finds it in force.
	CatchUp func(context.Context) error
	// Confirm, if set, is called instead after a revocation. It returns once the change is in force on every instance.
	Confirm func(ctx context.Context, change int64) error
	// TokenCount, if set, returns how many access tokens a project has.
	TokenCount func(project uuid.UUID) int
}

// Right is the role that an action takes.
type Right struct {
	role   spec.CallerRole
	action string
}

// MemberRight is a right of MEMBERs and ADMINs. The action completes "it takes the role MEMBER to".
func MemberRight(action string) Right { return Right{spec.Member, action} }

// AdminRight is a right of ADMINs alone.
func AdminRight(action string) Right { return Right{spec.Admin, action} }

// Reader reads the database for one caller, within a transaction or not.
type Reader struct {
	Deps
	Caller access.Caller
	View   query.View
	// DB sees every project. Use it only for the rows of something found through View, and to check what has to be unique.
	DB *ent.Client
}

// Require refuses a caller who lacks a right.
func (r Reader) Require(right Right) error { return r.Caller.Require(right.role, right.action) }

// WithClient returns a reader that reads through another client, such as a transaction's.
func (r Reader) WithClient(client *ent.Client) Reader {
	r.View, r.DB = r.View.WithClient(client), client
	return r
}

// Read returns a reader for the context's caller, who has to have the right.
func Read(ctx context.Context, deps Deps, right Right) (Reader, error) {
	caller := access.From(ctx)
	planned, _ := ctx.Value(plannedKey{}).([]query.Planned)
	r := Reader{Deps: deps, Caller: caller, View: query.NewView(deps.Store, caller.Scope()).WithPlanned(planned), DB: deps.Store.Read()}
	return r, r.Require(right)
}

// Writer is a Reader that holds the write lock.
type Writer struct {
	Reader
	Tx      *store.Tx
	revoked *bool
	audit   *auditNote
}

// MarkRevocation says that the write takes access away, and so may be reported as done only once it is in force.
func (w Writer) MarkRevocation() { *w.revoked = true }

// Record adds an event in the caller's name to a deployment's history.
func (w Writer) Record(ctx context.Context, row *ent.Deployment, reason, format string, args ...any) error {
	if len(w.audit.subjects) == 0 {
		w.Audit(row)
	}
	return w.Tx.Record(ctx, row, store.Event{Reason: reason, Message: fmt.Sprintf(format, args...), Actor: w.Caller.Name})
}

// Write runs do in one transaction, if the caller has the right. Every other write of the installation waits
// meanwhile, so do must not read a file, use the network or load a whole project.
func Write[T any](ctx context.Context, deps Deps, right Right, do func(Writer) (T, error)) (result T, err error) {
	r, err := Read(ctx, deps, right)
	if err != nil {
		return result, err
	}
	if r.Caller.PlanOnly {
		return result, fault.New(fault.Forbidden, "your key is planOnly, so it cannot %s; use another key", right.action)
	}
	var change int64
	var revoked bool
	err = r.Store.Write(ctx, func(tx *store.Tx) (err error) {
		change = tx.Change
		w := Writer{r.WithClient(tx.Client), tx, &revoked, &auditNote{}}
		if result, err = do(w); err != nil {
			return err
		}
		return w.writeAudit(ctx)
	})
	if err != nil {
		var none T
		return none, InInput(err)
	}
	if revoked && r.Confirm != nil {
		return result, confirm(ctx, deps, change)
	}
	if r.CatchUp != nil {
		ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
		defer cancel()
		// The write stands whatever comes of this, and the feed reports its own failures.
		_ = r.CatchUp(ctx)
	}
	return result, nil
}

func confirm(ctx context.Context, deps Deps, change int64) error {
	err := deps.Confirm(ctx, change)
	if err == nil {
		return nil
	}
	slog.WarnContext(ctx, "a revocation is stored, but not known to be in force", "error", err)
	return fault.New(fault.Unavailable, "the change is stored, but an instance has not confirmed it, and may still admit the old credential; "+
		"it takes effect there once that instance reaches the database, so check infergate_changes_age_seconds on each")
}

// InInput puts "input" before the paths of an error that has any.
func InInput(err error) error {
	if e, ok := errors.AsType[*fault.Error](err); ok && len(e.Fields) > 0 {
		return fault.Under("input", err)
	}
	return err
}
