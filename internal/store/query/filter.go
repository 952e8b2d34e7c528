package query

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"infergate/internal/fault"
)

// Filter is a filter of the API, as a tree of Filter, []any, string, int, bool and time.Time.
type Filter = map[string]any

// fields are those that a table's filter may have, by their names in the API.
type fields map[string]fieldFilter

// A fieldFilter turns a field's value, which is neither null nor empty, into a condition that is never NULL.
type fieldFilter func(c *compiler, at fault.Path, value any) fragment

// compiler turns one filter into SQL.
type compiler struct {
	ctx      context.Context // It lives for one call, in which names are looked up.
	view     View
	problems fault.Problems
}

// withoutEmpty returns the filter without its nulls and empty objects.
func withoutEmpty(f Filter) Filter {
	kept := Filter{}
	for name, value := range f {
		if object, ok := value.(Filter); ok {
			object = withoutEmpty(object)
			if len(object) > 0 {
				kept[name] = object
			}
		} else if value != nil {
			kept[name] = value
		}
	}
	return kept
}

// compile returns the filter's condition, which is empty for an empty filter.
func (c *compiler) compile(table fields, at fault.Path, f Filter) fragment {
	f = withoutEmpty(f)
	var conditions []fragment
	for _, name := range slices.Sorted(maps.Keys(f)) {
		at := at.Field(name)
		switch filter, known := table[name]; {
		case name == "AND":
			conditions = append(conditions, join("AND", c.compileEach(table, at, f[name])...))
		case name == "OR":
			conditions = append(conditions, join("OR", c.compileEach(table, at, f[name])...))
		case name == "NOT":
			conditions = append(conditions, not(join("OR", c.compileEach(table, at, f[name])...)))
		case known:
			conditions = append(conditions, filter(c, at, f[name]))
		default:
			c.problems.Merge(at, fmt.Errorf("no filter for %s", at))
		}
	}
	return join("AND", conditions...)
}

func (c *compiler) compileEach(table fields, at fault.Path, list any) []fragment {
	var conditions []fragment
	for i, f := range items[Filter](c, at, list) {
		conditions = append(conditions, c.compile(table, at.Index(i), f))
	}
	return conditions
}

// as returns a value in the type that the schema promises.
func as[V any](c *compiler, at fault.Path, value any) V {
	v, ok := value.(V)
	if !ok {
		c.problems.Merge(at, fmt.Errorf("%s is a %T, not a %T", at, value, v))
	}
	return v
}

func items[V any](c *compiler, at fault.Path, list any) []V {
	var values []V
	for _, item := range as[[]any](c, at, list) {
		values = append(values, as[V](c, at, item))
	}
	return values
}

// ruledOutBy reports whether the filter asks for another status. A count is quicker without a second test of each row.
func (e endedRows) ruledOutBy(f Filter) bool {
	status, _ := f["status"].(Filter)
	wanted, ok := status["equals"].(string)
	return ok && wanted != e.status
}

// asksFor reports whether the filter is about rows that have ended.
func (e endedRows) asksFor(f Filter) bool {
	for name, value := range withoutEmpty(f) {
		nested, _ := value.([]any)
		for _, item := range nested {
			if inner, ok := item.(Filter); ok && e.asksFor(inner) {
				return true
			}
		}
		if name == e.field {
			return true
		}
		if operators, ok := value.(Filter); ok && name == "status" {
			for _, operand := range operators {
				if list, _ := operand.([]any); slices.Contains(list, any(e.status)) || operand == any(e.status) {
					return true
				}
			}
		}
	}
	return false
}
