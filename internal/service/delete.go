package service

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"infergate/internal/fault"
	"infergate/internal/store/query"
)

// Refs are the IDs or names that a deletion was given.
type Refs struct {
	list []string
	at   func(i int) fault.Path
}

// One refers to one row, by the field "id".
func One(ref string) Refs {
	return Refs{[]string{ref}, func(int) fault.Path { return "id" }}
}

// Many refers to rows by the field "ids".
func Many(refs []string) Refs {
	return Refs{refs, fault.Path("ids").Index}
}

// deleteAll removes every row that is referred to, or none, and returns their IDs.
func deleteAll[T any](ctx context.Context, s *Service, needs right, table *query.Table[T], refs Refs, remove func(writing, *T) error) ([]uuid.UUID, error) {
	return write(ctx, s, needs, func(w writing) ([]uuid.UUID, error) {
		var p fault.Problems
		var rows []*T
		ids := []uuid.UUID{}
		for i, ref := range refs.list {
			row, err := find(ctx, w.view, table, refs.at(i), ref)
			if p.Merge("", err); err == nil && !slices.Contains(ids, table.ID(row)) {
				rows, ids = append(rows, row), append(ids, table.ID(row))
			}
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		for _, row := range rows {
			if err := remove(w, row); err != nil {
				return nil, err
			}
		}
		return ids, nil
	})
}
