package service

import (
	"context"
	"fmt"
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

// DeleteAll removes every row that is referred to, or none, and returns their IDs.
func DeleteAll[T any](ctx context.Context, deps Deps, right Right, table *query.Table[T], refs Refs, remove func(Writer, *T) error) ([]uuid.UUID, error) {
	return Write(ctx, deps, right, func(w Writer) ([]uuid.UUID, error) {
		var p fault.Problems
		var rows []*T
		ids := []uuid.UUID{}
		for i, ref := range refs.list {
			row, err := Find(ctx, w.View, table, refs.at(i), ref)
			p.Merge("", err)
			if err == nil && !slices.Contains(ids, table.ID(row)) {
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

// ListNames lists, for an error, the first few of the things that prevent a deletion.
func ListNames(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s (and %d more)", fault.List("and", names[:most]), len(names)-most)
	}
	return fault.List("and", names)
}
