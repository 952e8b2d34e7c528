package graph_test

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/cases"
)

// This file says what the API's rules mean, in the plainest way, with nothing taken from the store.

// record is a row: its values by the name of a filter's field or an order's. A missing value is nil.
type record map[string]any

// holds returns whether a row matches, and whether anything is written in the filter at all.
func holds(row record, filter object) (matches, written bool) {
	matches = true
	for name, value := range filter {
		var ok, given bool
		switch {
		case value == nil:
		case name == "AND" || name == "OR" || name == "NOT":
			all, some := true, false
			for _, inner := range value.([]object) {
				if m, w := holds(row, inner); w {
					given, all, some = true, all && m, some || m
				}
			}
			ok = map[string]bool{"AND": all, "OR": some, "NOT": !some}[name]
		case name == "hasReplica":
			_, given = holds(record{}, value.(object))
			ok = slices.ContainsFunc(row["replicas"].([]record), func(replica record) bool {
				m, _ := holds(replica, value.(object))
				return m && replica["status"] != "TERMINATED"
			})
		default:
			operators, isObject := value.(object)
			if !isObject {
				operators = object{"equals": value}
			}
			ok = true
			for operator, operand := range operators {
				if operand != nil {
					given, ok = true, ok && passes(row[name], operator, operand)
				}
			}
		}
		if given {
			written, matches = true, matches && ok
		}
	}
	return matches, written
}

func passes(value any, operator string, operand any) bool {
	if operator == "isNull" {
		return (value == nil) == operand
	}
	if rest, ok := strings.CutPrefix(operator, "iNot"); ok {
		return !passes(value, "i"+rest, operand)
	}
	if rest, ok := strings.CutPrefix(operator, "not"); ok {
		return !passes(value, strings.ToLower(rest[:1])+rest[1:], operand)
	}
	if list, ok := operand.([]string); ok {
		equals := map[string]string{"in": "equals", "iIn": "iEquals"}[operator]
		return slices.ContainsFunc(list, func(item string) bool { return passes(value, equals, item) })
	}
	switch value := value.(type) {
	case []string:
		return slices.ContainsFunc(value, func(tag string) bool { return passes(tag, operator, operand) })
	case time.Time:
		return value.Compare(operand.(time.Time)) == map[string]int{"before": -1, "equals": 0, "after": 1}[operator]
	case string:
		needle := operand.(string)
		if operator[0] == 'i' {
			value, needle, operator = cases.Fold().String(value), cases.Fold().String(needle), operator[1:]
		}
		return map[string]bool{
			"equals": value == needle, "contains": strings.Contains(value, needle),
			"startswith": strings.HasPrefix(value, needle), "endswith": strings.HasSuffix(value, needle),
		}[strings.ToLower(operator)]
	}
	return value == operand
}

// mentions reports whether a filter names a status, or tests a field.
func mentions(filter object, status, field string) bool {
	for name, value := range filter {
		nested, _ := value.([]object)
		if slices.ContainsFunc(nested, func(inner object) bool { return mentions(inner, status, field) }) {
			return true
		}
		operators, _ := value.(object)
		for _, operand := range operators {
			list, _ := operand.([]string)
			if (name == field && operand != nil) || (name == "status" && (slices.Contains(list, status) || (list == nil && operand == any(status)))) {
				return true
			}
		}
	}
	return false
}

// expected returns the IDs of the rows that a connection has, in order.
func expected(rows []record, filter object, orders []object, includeEnded any, ended, endedField string) []string {
	if includeEnded == nil {
		includeEnded = mentions(filter, ended, endedField)
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row record) bool {
		matches, _ := holds(row, filter)
		return !matches || (row["status"] == ended && includeEnded == false)
	})
	if len(orders) == 0 {
		orders = []object{{"field": "CREATED_AT", "direction": "DESC"}}
	}
	orders = append(slices.Clone(orders), object{"field": "id", "direction": orders[len(orders)-1]["direction"]})
	slices.SortFunc(rows, func(a, b record) int {
		for _, order := range orders {
			key := order["field"].(string)
			if c := compare(a[key], b[key]); c != 0 {
				return c * map[any]int{"ASC": 1, "DESC": -1}[order["direction"]]
			}
		}
		return 0
	})
	ids := []string{}
	for _, row := range rows {
		ids = append(ids, row["id"].(string))
	}
	return ids
}

func compare(a, b any) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	}
	if t, ok := a.(time.Time); ok {
		return t.Compare(b.(time.Time))
	}
	return cmp.Compare(a.(string), b.(string))
}
