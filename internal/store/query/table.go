package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Table is one kind of row that callers can read: who sees it, and how it is found, filtered and sorted.
type Table[T any] struct {
	// name is the table's in SQL, and noun is a row's in messages.
	name, noun string
	load       loadFunc[T]
	// ids returns the row's ID, and those of its deployment and project if it has them.
	ids     func(*T) rowIDs
	visible visibility
	// hasRequests is true if its rows quote inference requests.
	hasRequests bool

	// idColumn is "id" if it is empty.
	idColumn string
	// only is an SQL condition on every read, or empty.
	only string
	// named is an SQL condition on the rows that can be found by name. It is empty if none can.
	named string
	// expires is the column of the time from which a row is not shown, though it has yet to be deleted.
	expires string
	// ended describes the rows that are listed only on request.
	ended endedRows

	fields fields
	orders map[string]sortKey[T]
}

type rowIDs struct{ id, deployment, project uuid.UUID }

// endedRows describes rows whose life is over. A filter asks for them by naming the status, or by testing the field.
type endedRows struct{ status, field string }

// ID returns a row's ID.
func (t *Table[T]) ID(row *T) uuid.UUID { return t.ids(row).id }

func (t *Table[T]) column(name string) string { return t.name + "." + name }

func (t *Table[T]) id() string {
	if t.idColumn != "" {
		return t.column(t.idColumn)
	}
	return t.column("id")
}

// visibleRows is the condition on every query of the table.
func (t *Table[T]) visibleRows(v View) fragment {
	var fresh fragment
	if t.expires != "" {
		fresh = clause(t.expires+" > ?", time.Now())
	}
	return join("AND", t.restrict(v), clause(t.only), fresh)
}

func (t *Table[T]) where(ctx context.Context, v View, condition fragment) ([]*T, error) {
	rows, err := t.load(ctx, v.client, nil, func(s *entsql.Selector) { s.Where(join("AND", t.visibleRows(v), condition).predicate()) })
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", t.name, err)
	}
	return rows, nil
}

// Get returns those of the rows with these IDs that the caller sees, in no order.
func (t *Table[T]) Get(ctx context.Context, v View, ids ...uuid.UUID) ([]*T, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return t.where(ctx, v, in(v.dialect, clause(t.id()), ids))
}

// Of returns all the rows of some deployments that the caller sees, in no order.
func (t *Table[T]) Of(ctx context.Context, v View, deployments ...uuid.UUID) ([]*T, error) {
	return t.where(ctx, v, in(v.dialect, clause(t.column("deployment_id")), deployments))
}

// All returns every row that the caller sees, in no order.
func (t *Table[T]) All(ctx context.Context, v View) ([]*T, error) {
	return t.where(ctx, v, always)
}

// Find returns the row with this ID, or this name if its kind has names. What the caller does not see is
// NOT_FOUND, like what is not there.
func (t *Table[T]) Find(ctx context.Context, v View, ref string) (*T, error) {
	var rows []*T
	var err error
	if ref != "" {
		rows = t.PlannedRows(v, ref)
	}
	if len(rows) > 0 {
		return rows[0], nil
	}
	if id, ok := spec.ParseID(ref); ok {
		rows, err = t.Get(ctx, v, id)
	} else {
		rows, err = t.byName(ctx, v, ref)
	}
	switch {
	case err != nil:
		return nil, err
	case len(rows) > 0:
		return rows[0], nil
	case t.named != "":
		return nil, fault.New(fault.NotFound, "no %s has the ID or name %q", t.noun, ref)
	}
	return nil, fault.New(fault.NotFound, "no %s has the ID %q", t.noun, ref)
}

// byName returns the one row that a name means, or none.
func (t *Table[T]) byName(ctx context.Context, v View, name string) ([]*T, error) {
	if t.named == "" {
		return nil, nil
	}
	rows, err := t.where(ctx, v, clause(t.column("name")+" = ? AND "+t.named, strings.TrimSpace(name)))
	if len(rows) < 2 {
		return rows, err
	}
	var ids []string
	for _, row := range rows {
		if v.scope.Role == spec.Admin && t.ids(row).project == v.defaultProject {
			return []*T{row}, nil
		}
		ids = append(ids, t.ID(row).String())
	}
	slices.Sort(ids)
	return nil, fault.New(fault.BadInput, "several projects have a %s named %q; give its ID, which is %s", t.noun, name, fault.List("or", ids))
}

// resolve returns the ID that a name means, or Nil, which no row has.
func (t *Table[T]) resolve(ctx context.Context, v View, name string) (uuid.UUID, error) {
	rows, err := t.byName(ctx, v, name)
	if len(rows) == 0 {
		return uuid.Nil, err
	}
	return t.ID(rows[0]), nil
}

// loadFunc reads the ID and some columns of rows, or all columns if none is named.
type loadFunc[T any] func(ctx context.Context, client *ent.Client, columns []string, narrow func(*entsql.Selector)) ([]*T, error)

// loader adapts the query of an Ent model.
func loader[T any, S interface {
	Modify(...func(*entsql.Selector)) S
	All(context.Context) ([]*T, error)
}, Q interface{ Select(...string) S }](query func(*ent.Client) Q) loadFunc[T] {
	return func(ctx context.Context, client *ent.Client, columns []string, narrow func(*entsql.Selector)) ([]*T, error) {
		return query(client).Select(columns...).Modify(narrow).All(ctx)
	}
}
