package service

import (
	"context"

	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// Preview is the apply of one thing, worked out and not written. An apply writes what its preview says, so a plan cannot differ from it.
type Preview struct {
	query.Planned
	// Before and After are the thing as an input would give it. Before is nil for one that is new.
	Before, After any
	Warnings      []fault.Warning
}

// Changes lists what differs, by its paths in the input.
func (p Preview) Changes() []spec.Change { return spec.Diff(p.Before, p.After) }

type plannedKey struct{}

// WithPlanned returns a context whose readers find these rows as if they were stored. It must not be used for a write.
func WithPlanned(ctx context.Context, rows []query.Planned) context.Context {
	return context.WithValue(ctx, plannedKey{}, rows)
}

// Plan works out a preview without the lock, if the caller has the right.
func Plan[In any](ctx context.Context, deps Deps, right Right, in In, preview func(context.Context, Reader, In) (Preview, error)) (Preview, error) {
	r, err := Read(ctx, deps, right)
	if err != nil {
		return Preview{}, err
	}
	return preview(ctx, r, in)
}

// Applied is a row after an apply.
type Applied[T any] struct {
	Row      *T
	Changed  bool
	Warnings []fault.Warning
}

// Apply works out a preview under the lock. Unless that changes nothing, save is given the row as it is to be.
func Apply[In, T any](ctx context.Context, deps Deps, right Right, in In, preview func(context.Context, Reader, In) (Preview, error),
	save func(w Writer, row *T, isNew bool) (*T, error),
) (Applied[T], error) {
	return Write(ctx, deps, right, func(w Writer) (Applied[T], error) {
		p, err := preview(ctx, w.Reader, in)
		if err != nil {
			return Applied[T]{}, err
		}
		changes := p.Changes()
		applied := Applied[T]{Row: p.Row.(*T), Changed: len(changes) > 0, Warnings: p.Warnings}
		if applied.Changed {
			w.Audit(p.Row, changes...)
			applied.Row, err = save(w, applied.Row, p.Before == nil)
		}
		return applied, err
	})
}
