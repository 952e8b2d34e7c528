package query

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/google/uuid"
	"github.com/lib/pq"
)

// fragment is a piece of SQL with a "?" for each argument. Its text never comes from a caller.
type fragment struct {
	text string
	args []any
}

var never, always = clause("FALSE"), clause("TRUE")

// clause makes a fragment. An argument that is itself a fragment takes the place of its "?".
func clause(text string, args ...any) fragment {
	var f fragment
	var b strings.Builder
	for _, arg := range args {
		before, after, _ := strings.Cut(text, "?")
		inner, ok := arg.(fragment)
		if !ok {
			inner = fragment{"?", []any{arg}}
		}
		b.WriteString(before)
		b.WriteString(inner.text)
		f.args, text = append(f.args, inner.args...), after
	}
	f.text = b.String() + text
	return f
}

// join puts a word between those of the parts that are not empty. If all are empty, so is the result.
func join(word string, parts ...fragment) fragment {
	var f fragment
	var texts []string
	for _, part := range parts {
		if part.text != "" {
			texts, f.args = append(texts, part.text), append(f.args, part.args...)
		}
	}
	if len(texts) > 0 {
		f.text = "(" + strings.Join(texts, " "+word+" ") + ")"
	}
	return f
}

func not(f fragment) fragment {
	if f.text == "" {
		return f
	}
	return clause("NOT (?)", f)
}

// predicate hands the fragment to Ent's builder.
func (f fragment) predicate() *entsql.Predicate {
	return entsql.P(func(b *entsql.Builder) {
		for i, text := range strings.Split(f.text, "?") {
			b.WriteString(text)
			if i < len(f.args) {
				b.Arg(f.args[i])
			}
		}
	})
}

// sqlDialect has what the two databases spell differently.
type sqlDialect struct{ postgres bool }

// render returns the fragment as a statement for database/sql.
func (d sqlDialect) render(f fragment) (string, []any) {
	if !d.postgres {
		return f.text, f.args
	}
	var b strings.Builder
	for i, text := range strings.Split(f.text, "?") {
		if i > 0 {
			b.WriteString("$" + strconv.Itoa(i))
		}
		b.WriteString(text)
	}
	return b.String(), f.args
}

// in tests a value against a list of strings, numbers or IDs. The list is one argument, as databases limit
// the number of arguments.
func in[V any](d sqlDialect, value fragment, list []V) fragment {
	if len(list) == 0 {
		return never
	}
	if d.postgres {
		return clause("? = ANY(?)", value, pq.Array(list))
	}
	text, _ := json.Marshal(list) // Strings, numbers and IDs always marshal.
	return clause("? IN (SELECT value FROM json_each(?))", value, string(text))
}

// pagePerDeployment returns a FROM clause with a page of a table's rows for each deployment. The page is a condition with its
// order and limit, so an index can stop at that limit however many rows a deployment has.
func (d sqlDialect) pagePerDeployment(deployments []uuid.UUID, table string, page fragment) fragment {
	if d.postgres {
		return clause(fmt.Sprintf("unnest(CAST(? AS uuid[])) AS parents(value), "+
			"LATERAL (SELECT * FROM %[1]s WHERE deployment_id = parents.value AND ?) AS %[1]s", table), pq.Array(deployments), page)
	}
	list, _ := json.Marshal(deployments) // IDs always marshal.
	return clause(fmt.Sprintf("json_each(?) AS parents CROSS JOIN %[1]s "+
		"ON %[1]s.rowid IN (SELECT rowid FROM %[1]s WHERE deployment_id = parents.value AND ?)", table), string(list), page)
}

func (d sqlDialect) contains(text fragment, part string) fragment {
	if d.postgres {
		return clause("strpos(?, ?) > 0", text, part)
	}
	return clause("instr(?, ?) > 0", text, part)
}

// items returns a table of the strings in a JSON list, with the column item.value. Ent stores a nil list as null.
func (d sqlDialect) items(column string) string {
	if d.postgres {
		return "jsonb_array_elements_text(NULLIF(" + column + ", 'null')) AS item(value)"
	}
	return "json_each(CAST(" + column + " AS TEXT)) AS item"
}
