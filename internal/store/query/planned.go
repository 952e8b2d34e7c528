package query

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Planned is a row as it would be after a change that has only been planned. Project is Nil for a row that every project sees.
type Planned struct {
	Name    string
	Project uuid.UUID
	Row     any
}

// WithPlanned returns a view whose Find prefers some planned rows to the stored ones. So a plan can build on earlier plans.
func (v View) WithPlanned(rows []Planned) View {
	v.planned = rows
	return v
}

// PlannedRows returns the table's planned rows that the caller sees and a reference means. An empty one means all.
func (t *Table[T]) PlannedRows(v View, ref string) (rows []*T) {
	for _, p := range v.planned {
		row, isOurs := p.Row.(*T)
		visible := v.scope.Role == spec.Admin || p.Project == uuid.Nil || slices.Contains(v.scope.Projects, p.Project)
		if isOurs && visible && (ref == "" || p.Name == strings.TrimSpace(ref) || t.ID(row).String() == ref) {
			rows = append(rows, row)
		}
	}
	return rows
}
