package graph

import (
	"context"
	"reflect"
	"sync"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/store/query"
)

// listArgs is the arguments of a connection, as gqlgen gives them.
type listArgs struct {
	filter map[string]any
	order  []*query.Order
	ended  *bool
	paging query.Paging
}

func paging(first *int, after *string, last *int, before *string, limit, offset *int) query.Paging {
	return query.Paging{First: first, After: after, Last: last, Before: before, Limit: limit, Offset: offset}
}

func (l listArgs) args() query.Args {
	q := query.Args{Paging: l.paging, IncludeEnded: l.ended}
	q.Filter, _ = untyped(reflect.ValueOf(l.filter)).(query.Filter)
	for _, order := range l.order {
		q.Order = append(q.Order, *order)
	}
	return q
}

// untyped takes gqlgen's pointers, typed lists and enum types out of a filter.
func untyped(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			return untyped(v.Elem())
		}
	case reflect.Map:
		object := query.Filter{}
		for entry := v.MapRange(); entry.Next(); {
			object[entry.Key().String()] = untyped(entry.Value())
		}
		return object
	case reflect.Slice:
		if !v.IsNil() {
			list := make([]any, v.Len())
			for i := range list {
				list[i] = untyped(v.Index(i))
			}
			return list
		}
	case reflect.String:
		return v.String()
	default:
		return v.Interface()
	}
	return nil
}

// list returns a connection of all the rows that the caller sees.
func (k kind[T, N]) list(ctx context.Context, r *resolver, l listArgs) (*model.Connection[N], error) {
	connections, err := k.connections(ctx, r, l, nil)
	if err != nil {
		return nil, err
	}
	return connections(uuid.Nil), nil
}

// listOf returns a connection of a deployment's rows. It loads those of the deployment's whole cohort.
func (k kind[T, N]) listOf(ctx context.Context, r *resolver, d *model.Deployment, l listArgs) (*model.Connection[N], error) {
	connections, err := model.Once(d.Cohort, currentField(ctx), func() (func(uuid.UUID) *model.Connection[N], error) {
		return k.connections(ctx, r, l, distinctIDs(d.Cohort.Rows, deploymentID))
	})
	if err != nil {
		return nil, err
	}
	return connections(d.ID), nil
}

func deploymentID(d *ent.Deployment) uuid.UUID { return d.ID }

// connections reads a page for each parent, and returns a function that makes a parent's connection.
func (k kind[T, N]) connections(ctx context.Context, r *resolver, l listArgs, parents []uuid.UUID) (func(uuid.UUID) *model.Connection[N], error) {
	args := l.args()
	args.Select = k.columns.needed(ctx)
	list, err := k.table.List(ctx, r.view(ctx), args, parents...)
	if err != nil {
		return nil, err
	}
	pages, err := list.Pages(ctx)
	if err != nil {
		return nil, err
	}
	cohort := &model.Cohort[T]{Audience: r.audience(ctx)}
	for _, page := range pages {
		cohort.Rows = append(cohort.Rows, page.Rows...)
	}
	counts := sync.OnceValues(func() (map[uuid.UUID]int, error) { return list.Counts(ctx) })
	skipped := sync.OnceValues(func() (map[uuid.UUID]bool, error) { return list.Skipped(ctx) })

	return func(parent uuid.UUID) *model.Connection[N] {
		page := pages[parent]
		c := &model.Connection[N]{
			Cursor:      func(i int) string { return list.Cursor(page.Rows[i]) },
			Count:       valueFor(counts, parent),
			HasNext:     func() (bool, error) { return page.More, nil },
			HasPrevious: valueFor(skipped, parent),
		}
		if list.Backward() {
			c.HasNext, c.HasPrevious = c.HasPrevious, c.HasNext
		}
		for _, row := range page.Rows {
			c.Nodes = append(c.Nodes, k.node(row, cohort))
		}
		return c
	}, nil
}

// valueFor returns a function that picks one parent's value from those that load reads for all parents.
func valueFor[V any](load func() (map[uuid.UUID]V, error), parent uuid.UUID) func() (V, error) {
	return func() (V, error) {
		values, err := load()
		return values[parent], err
	}
}
