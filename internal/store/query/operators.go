package query

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// A subject applies a comparison to what a field stands for, and is false where that is missing.
type subject func(c *compiler, compare func(value fragment) fragment) fragment

func column(name string) subject {
	return func(_ *compiler, compare func(fragment) fragment) fragment { return compare(clause(name)) }
}

func nullable(name string) subject {
	return func(_ *compiler, compare func(fragment) fragment) fragment {
		return clause("("+name+" IS NOT NULL AND ?)", compare(clause(name)))
	}
}

// anyItem is true if it is for any string of a JSON list.
func anyItem(name string) subject {
	return func(c *compiler, compare func(fragment) fragment) fragment {
		return clause("EXISTS (SELECT 1 FROM "+c.view.dialect.items(name)+" WHERE ?)", compare(clause("item.value")))
	}
}

// A comparison is one positive operator: its name in lower case, as in "startswith", and its operand.
type comparison func(c *compiler, at fault.Path, operator string, operand any) func(value fragment) fragment

// operators tests an object such as {contains: "a", iNotEquals: "b"}. A negative operator is the negation
// of its positive one, so a row with NULL matches exactly one of the two.
func operators(of subject, compare comparison) fieldFilter {
	return func(c *compiler, at fault.Path, value any) fragment {
		object := as[Filter](c, at, value)
		var conditions []fragment
		for _, name := range slices.Sorted(maps.Keys(object)) {
			operator, negative := positive(name)
			if operator == "isnull" {
				negative = as[bool](c, at, object[name])
			}
			condition := of(c, compare(c, at.Field(name), operator, object[name]))
			if negative {
				condition = not(condition)
			}
			conditions = append(conditions, condition)
		}
		return join("AND", conditions...)
	}
}

// positive turns "iNotEquals" into "i equals" and true.
func positive(name string) (operator string, negative bool) {
	prefix := ""
	if len(name) > 1 && name[0] == 'i' && unicode.IsUpper(rune(name[1])) {
		prefix, name = "i ", name[1:]
	}
	operator, negative = strings.CutPrefix(strings.ToLower(name), "not")
	return prefix + operator, negative
}

// direct tests a field that takes its operand directly: a value to equal, or a list to be in.
func direct(of subject, compare comparison) fieldFilter {
	return func(c *compiler, at fault.Path, value any) fragment {
		if _, list := value.([]any); list {
			return of(c, compare(c, at, "in", value))
		}
		return of(c, compare(c, at, "equals", value))
	}
}

// compareText compares strings and enums. No operator is a pattern, so % and _ need no escaping.
func compareText(c *compiler, at fault.Path, operator string, operand any) func(fragment) fragment {
	dialect := c.view.dialect
	operator, caseless := strings.CutPrefix(operator, "i ")
	if operator != "in" {
		operand = []any{operand}
	}
	needles := items[string](c, at, operand)
	if caseless {
		for i, needle := range needles {
			needles[i] = store.Fold(needle)
		}
	}
	return func(value fragment) fragment {
		if caseless {
			value = dialect.fold(value, needles...)
		}
		switch operator {
		case "in":
			return in(dialect, value, needles)
		case "contains":
			return dialect.contains(value, needles[0])
		case "startswith":
			return clause("substr(?, 1, ?) = ?", value, utf8.RuneCountInString(needles[0]), needles[0])
		case "endswith":
			return clause("substr(?, length(?) + 1 - ?) = ?", value, value, utf8.RuneCountInString(needles[0]), needles[0])
		}
		return clause("? = ?", value, needles[0])
	}
}

var signs = map[string]string{"equals": "=", "greaterthan": ">", "greaterthanorequal": ">=", "lessthan": "<", "lessthanorequal": "<="}

// compareNumbers compares integers and booleans.
func compareNumbers(c *compiler, at fault.Path, operator string, operand any) func(fragment) fragment {
	return func(value fragment) fragment {
		if operator == "in" {
			return in(c.view.dialect, value, items[int](c, at, operand))
		}
		return clause("? "+signs[operator]+" ?", value, operand)
	}
}

// compareTimes compares stored times, which are whole microseconds, with one that may fall between two.
// compareFlags is for a field that is given directly.
func compareFlags(c *compiler, at fault.Path, _ string, operand any) func(fragment) fragment {
	return func(value fragment) fragment { return clause("? = ?", value, as[bool](c, at, operand)) }
}

func compareTimes(c *compiler, at fault.Path, operator string, operand any) func(fragment) fragment {
	if operator == "isnull" {
		return func(fragment) fragment { return always }
	}
	t := as[time.Time](c, at, operand)
	exact := t.Truncate(time.Microsecond).Equal(t)
	return func(value fragment) fragment {
		switch {
		case operator == "after":
			return clause("? > ?", value, t)
		case operator == "before" && exact:
			return clause("? < ?", value, t)
		case operator == "before":
			return clause("? <= ?", value, t)
		case exact:
			return clause("? = ?", value, t)
		}
		return never
	}
}

// A nameResolver finds the ID that a name means.
type nameResolver interface {
	resolve(ctx context.Context, v View, name string) (uuid.UUID, error)
}

// compareIDs compares IDs. With a nameResolver, an operand may be a name instead.
func compareIDs(names nameResolver) comparison {
	return func(c *compiler, at fault.Path, operator string, operand any) func(fragment) fragment {
		if operator != "in" {
			operand = []any{operand}
		}
		var list []uuid.UUID
		for _, ref := range items[string](c, at, operand) {
			id, ok := spec.ParseID(ref)
			if !ok && names == nil {
				c.problems.Add(at, "has %q, but takes IDs, which are UUIDs", ref)
			} else if !ok {
				var err error
				id, err = names.resolve(c.ctx, c.view, ref)
				c.problems.Merge(at, err)
			}
			list = append(list, id)
		}
		return func(value fragment) fragment {
			if len(list) == 1 {
				return clause("? = ?", value, list[0])
			}
			return in(c.view.dialect, value, list)
		}
	}
}
