package query

import (
	"context"
	"fmt"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/google/uuid"
)

// Range chooses rows by their IDs.
type Range struct {
	After uuid.UUID
	Limit int
	// Among, unless it is nil, lists the only IDs that will do.
	Among []uuid.UUID
	// Set, unless it is nil, has only what SetOwner has applied under that name.
	Set      *string
	SetOwner uuid.UUID
}

// InRange returns rows that the caller sees and that can be found by name, in the order of their IDs.
func (t *Table[T]) InRange(ctx context.Context, v View, r Range) ([]*T, error) {
	conditions := []fragment{t.visibleRows(v), clause(t.named), clause(t.id()+" > ?", r.After)}
	if r.Among != nil {
		conditions = append(conditions, in(v.dialect, clause(t.id()), r.Among))
	}
	if r.Set != nil {
		conditions = append(conditions, clause(t.id()+" IN (SELECT id FROM set_members WHERE owner_id = ? AND set_name = ?)", r.SetOwner, *r.Set))
	}
	rows, err := t.load(ctx, v.client, nil, func(s *entsql.Selector) {
		s.Where(join("AND", conditions...).predicate()).OrderBy(s.C("id")).Limit(r.Limit)
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", t.name, err)
	}
	return rows, nil
}
