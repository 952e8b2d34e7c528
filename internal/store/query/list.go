package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/store"
)

// Args are the arguments of a connection.
type Args struct {
	Filter Filter
	Order  []Order
	Paging Paging
	// IncludeEnded lists destroyed deployments or terminated replicas. If it is nil, the filter decides.
	IncludeEnded *bool
	// Select, unless it is nil, narrows what is read of each row.
	Select *Selection
}

// Selection is the part of each row that a caller will use, besides its ID.
type Selection struct {
	Columns []string
	// Cursors adds what the rows are sorted by.
	Cursors bool
	// Count says that Counts will be called, so that it may share the page's statement.
	Count bool
}

// Listing is a checked query of one table, either of all its rows or of each given deployment's rows. Its methods take
// one statement each, however many deployments there are. Their maps are keyed by deployment, or by uuid.Nil for all rows.
type Listing[T any] struct {
	table       *Table[T]
	view        View
	deployments []uuid.UUID
	matching    fragment
	order       ordering[T]
	window      window
	columns     []string
	// afterCursor is true of the rows past the cursor. It is empty without one.
	afterCursor fragment
	// counting has Pages count the rows too, into counted.
	counting bool
	counted  map[uuid.UUID]int
}

// Page is one page of rows, in the order that was asked for.
type Page[T any] struct {
	Rows []*T
	// More is true if rows follow in the direction of paging.
	More bool
}

// List checks a query, and returns its listing: of each of the distinct deployments, or of all rows if there are none.
func (t *Table[T]) List(ctx context.Context, v View, q Args, deployments ...uuid.UUID) (*Listing[T], error) {
	l := &Listing[T]{table: t, view: v, deployments: deployments}
	c := &compiler{ctx: ctx, view: v}
	conditions := []fragment{t.visibleRows(v), c.compile(t.fields, "filter", q.Filter)}
	if t.ended.status != "" && !t.includesEnded(q) && !t.ended.ruledOutBy(q.Filter) {
		conditions = append(conditions, clause(t.column("status")+" <> '"+t.ended.status+"'"))
	}
	l.matching = join("AND", conditions...)

	var err error
	l.window, err = q.Paging.window()
	c.problems.Merge("", err)
	l.order, err = t.ordering(q.Order)
	c.problems.Merge("", err)
	if l.window.cursor != nil && err == nil {
		position, err := l.order.position(*l.window.cursor)
		c.problems.Merge(l.window.cursorName, err)
		if err == nil {
			l.afterCursor = l.pagingOrder().after(position)
		}
	}
	if q.Select != nil {
		l.columns, l.counting = t.columns(*q.Select, l.order), q.Select.Count && len(deployments) == 0
	}
	return l, c.problems.Err()
}

func (t *Table[T]) columns(only Selection, order ordering[T]) []string {
	all := slices.Clone(only.Columns)
	if only.Cursors {
		for _, key := range order {
			all = append(all, strings.TrimPrefix(key.stored, t.column("")))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (t *Table[T]) includesEnded(q Args) bool {
	if q.IncludeEnded != nil {
		return *q.IncludeEnded
	}
	return t.ended.asksFor(q.Filter)
}

// Backward reports whether the listing pages from the end.
func (l *Listing[T]) Backward() bool { return l.window.backward }

// Cursor returns the position of a row.
func (l *Listing[T]) Cursor(row *T) string { return l.order.cursor(row) }

// pagingOrder is the order in which paging meets the rows.
func (l *Listing[T]) pagingOrder() ordering[T] {
	if l.window.backward {
		return l.order.reversed()
	}
	return l.order
}

// ofDeployments is true of the rows of the listing's deployments. It is empty if there are none.
func (l *Listing[T]) ofDeployments() fragment {
	parent := clause(l.table.column("deployment_id"))
	switch len(l.deployments) {
	case 0:
		return fragment{}
	case 1:
		return clause("? = ?", parent, l.deployments[0])
	}
	return in(l.view.dialect, parent, l.deployments)
}

// Pages reads the rows.
func (l *Listing[T]) Pages(ctx context.Context) (map[uuid.UUID]Page[T], error) {
	t, w, order := l.table, l.window, l.pagingOrder().String()
	// One row more than the size shows whether there are more.
	limit := w.size + 1
	rows, err := t.load(ctx, l.view.client, l.columns, func(s *entsql.Selector) {
		if len(l.deployments) > 1 {
			page := clause(fmt.Sprintf("? ORDER BY %s LIMIT %d OFFSET %d", order, limit, w.offset), join("AND", l.matching, l.afterCursor))
			s.FromExpr(l.view.dialect.pagePerDeployment(l.deployments, t.name, page).predicate())
		} else {
			s.Where(join("AND", l.matching, l.ofDeployments(), l.afterCursor).predicate()).Limit(limit).Offset(w.offset)
		}
		if l.counting {
			s.AppendSelectExprAs(clause("SELECT count(*) FROM "+t.name+" WHERE ?", l.matching).predicate(), totalColumn)
		}
		s.OrderExpr(entsql.Raw(order))
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", t.name, err)
	}
	if l.counting && len(rows) > 0 {
		l.counted = map[uuid.UUID]int{uuid.Nil: total(rows[0])}
	}
	pages := map[uuid.UUID]Page[T]{}
	for _, row := range rows {
		var parent uuid.UUID
		if len(l.deployments) > 0 {
			parent = t.ids(row).deployment
		}
		page := pages[parent]
		page.More = len(page.Rows) == w.size
		if !page.More {
			page.Rows = append(page.Rows, row)
		}
		pages[parent] = page
	}
	if w.backward {
		for _, page := range pages {
			slices.Reverse(page.Rows)
		}
	}
	return pages, nil
}

// Counts counts the rows that match, whatever the page.
func (l *Listing[T]) Counts(ctx context.Context) (map[uuid.UUID]int, error) {
	if l.counted != nil {
		return l.counted, nil
	}
	return l.count(ctx, l.matching, "")
}

const totalColumn = "total"

// total returns the count that was read beside a row of any Ent model.
func total(row any) int {
	value, _ := row.(interface {
		Value(string) (ent.Value, error)
	}).Value(totalColumn)
	return int(value.(int64))
}

// Skipped reports whether the cursor or the offset has skipped any row.
func (l *Listing[T]) Skipped(ctx context.Context) (map[uuid.UUID]bool, error) {
	skipped := map[uuid.UUID]bool{}
	if l.afterCursor.text == "" && l.window.offset == 0 {
		return skipped, nil
	}
	limit := ""
	if len(l.deployments) < 2 {
		limit = " LIMIT 1"
	}
	counts, err := l.count(ctx, join("AND", l.matching, not(l.afterCursor)), limit)
	for parent, count := range counts {
		skipped[parent] = count > 0
	}
	return skipped, err
}

func (l *Listing[T]) count(ctx context.Context, condition fragment, limit string) (map[uuid.UUID]int, error) {
	condition = join("AND", condition, l.ofDeployments())
	statement := clause("SELECT NULL, count(*) FROM (SELECT 1 FROM "+l.table.name+" WHERE ?"+limit+") AS matching", condition)
	if len(l.deployments) > 0 {
		statement = clause("SELECT deployment_id, count(*) FROM (SELECT deployment_id FROM "+l.table.name+" WHERE ?"+limit+") AS matching GROUP BY 1", condition)
	}
	text, args := l.view.dialect.render(statement)
	counts := map[uuid.UUID]int{}
	err := store.Scan(ctx, l.view.client, text, args, func(rows store.Rows) error {
		var parent uuid.UUID
		var count int
		err := rows.Scan(&parent, &count)
		counts[parent] = count
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("count %s: %w", l.table.name, err)
	}
	return counts, nil
}
