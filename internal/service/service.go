// Package service has the writes and the plans. Each write checks the caller's rights and the input, and
// then commits one transaction, with an event that says who did what. None waits for a replica.
//
// Errors name fields by their path within the argument "input".
package service

import (
	"context"
	"time"

	"infergate/ent"
	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/platform"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

// catchUpTimeout bounds how long a write waits for this instance to act on it.
const catchUpTimeout = 2 * time.Second

// Deps is what the service works with.
type Deps struct {
	Store  *store.Store
	Config config.Config
	// Platforms has each resource group's, by its name.
	Platforms map[string]platform.Platform
	// CatchUp, if set, is called after a write, so that the caller's next request finds it in force.
	CatchUp func(context.Context) error
}

// Service carries out what callers ask.
type Service struct{ deps Deps }

// New returns a service.
func New(deps Deps) *Service { return &Service{deps} }

// Outcome is the result of a change to a deployment.
type Outcome struct {
	Deployment *ent.Deployment
	Changed    bool
	Warnings   []fault.Warning
}

// Patch is a field of an update that can be cleared: it is left alone unless Set.
type Patch[T any] struct {
	Value T
	Set   bool
}

func (p Patch[T]) applyTo(field *T) {
	if p.Set {
		*field = p.Value
	}
}

// assign is Patch for a field that cannot be cleared.
func assign[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

// reading is one caller's look at the database, within a transaction or not.
type reading struct {
	Deps
	caller access.Caller
	view   query.View
	// db sees every project. It is for rows of something that view has shown, and for what has to be unique.
	db *ent.Client
}

// writing is a reading that may write.
type writing struct {
	reading
	tx *store.Tx
}

// right is the role that an action takes. The action reads on from "to".
type right struct {
	role   spec.CallerRole
	action string
}

var changeDeployments = right{spec.Member, "change deployments"}

func (s *Service) read(ctx context.Context, needs right) (reading, error) {
	caller := access.From(ctx)
	r := reading{Deps: s.deps, caller: caller, view: query.NewView(s.deps.Store, caller.Scope()), db: s.deps.Store.Read()}
	return r, caller.Require(needs.role, needs.action)
}

// write runs do in one transaction, if the caller has the right.
func write[T any](ctx context.Context, s *Service, needs right, do func(writing) (T, error)) (result T, err error) {
	r, err := s.read(ctx, needs)
	if err != nil {
		return result, err
	}
	err = r.Store.Write(ctx, func(tx *store.Tx) (err error) {
		r.view, r.db = r.view.WithClient(tx.Client), tx.Client
		result, err = do(writing{r, tx})
		return err
	})
	if err != nil {
		var none T
		return none, inInput(err)
	}
	if r.CatchUp != nil {
		ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
		defer cancel()
		// The write stands whatever comes of this, and the feed reports its own failures.
		_ = r.CatchUp(ctx)
	}
	return result, nil
}

// find is Table.Find for the reference in a field of the input.
func find[T any](ctx context.Context, view query.View, table *query.Table[T], at fault.Path, ref string) (*T, error) {
	row, err := table.Find(ctx, view, ref)
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.BadInput {
		return nil, fault.Under(at, err)
	}
	return row, err
}

// require refuses a field that takes a higher role than the caller's.
func (r reading) require(p *fault.Problems, at fault.Path, needs right) {
	p.Merge(at, r.caller.Require(needs.role, needs.action))
}

// project returns the project that a field names, or the caller's own if it is nil.
func (r reading) project(ctx context.Context, at fault.Path, ref *string) (*ent.Project, error) {
	switch {
	case ref != nil:
		return find(ctx, r.view, query.Projects, at, *ref)
	case r.caller.Role == spec.Admin:
		return r.db.Project.Get(ctx, r.Store.DefaultProject())
	case len(r.caller.Projects) == 1:
		return find(ctx, r.view, query.Projects, at, r.caller.Projects[0].String())
	}
	return nil, fault.At(fault.BadInput, at, "is missing, and you are in %d projects; name one of `viewer { projects }`", len(r.caller.Projects))
}
