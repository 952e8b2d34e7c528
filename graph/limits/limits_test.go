package limits_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/introspection"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	"infergate/graph/limits"
	"infergate/internal/config"
	"infergate/internal/fault"
)

var schema = gqlparser.MustLoadSchema(&ast.Source{Input: `
	scalar DateTime scalar Decimal scalar JSON scalar Quantity
	type Query { things(filter: Filter, first: Int, last: Int, limit: Int): Page!, make(input: Input): Thing }
	type Page { nodes: [Thing!]!, pageInfo: Int, totalCount: Int! }
	type Thing { id: ID!, logs: String, left: Thing, right: Thing, things(first: Int): Page!, usage(stepSeconds: Int): [Point!], requestBody: String }
	type Point { requests: Int }
	input Filter { name: Text, AND: [Filter!], NOT: [Filter!] }
	input Text { equals: String, contains: String, in: [String!] }
	input Choice @oneOf { count: Int, percent: Float }
	input Input { name: String, tags: [String!], n: Int, f: Float, at: DateTime, d: Decimal, q: Quantity, json: JSON, choice: Choice }
`})

func prepare(t *testing.T, query, variables string) *graphql.OperationContext {
	t.Helper()
	doc, errs := gqlparser.LoadQueryWithRules(schema, query, nil)
	require.Empty(t, errs)
	limits.KeepNumbers(doc)
	var given map[string]any
	decoder := json.NewDecoder(strings.NewReader(variables))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&given))
	values, err := validator.VariableValues(schema, doc.Operations[0], given)
	require.NoError(t, err)
	return &graphql.OperationContext{Doc: doc, Operation: doc.Operations[0], Variables: values}
}

func check(t *testing.T, query, variables string) error {
	t.Helper()
	if err := limits.New(schema, config.DefaultLimits()).MutateOperationContext(t.Context(), prepare(t, query, variables)); err != nil {
		return err.Unwrap()
	}
	return nil
}

func paths(t *testing.T, err error) (paths []fault.Path) {
	t.Helper()
	problems, ok := errors.AsType[*fault.Error](err)
	require.True(t, ok, "got %v", err)
	assert.Equal(t, fault.BadInput, problems.Code)
	for _, field := range problems.Fields {
		paths = append(paths, field.Path)
	}
	return paths
}

func TestReportsEveryBadValue(t *testing.T) {
	err := check(t, `query($in: Input) { make(input: $in) { id } }`, `{"in": {
		"name": 5, "tags": ["ok", "a\u0000"], "n": 2147483648, "f": "NaN", "at": "2030-01-01 10:00:00", "d": "x", "q": true,
		"json": {"a": [{"b": "\u0000"}]}, "choice": {"count": 1, "percent": 0.5}}}`)
	assert.Equal(t, []fault.Path{
		"input.name", "input.tags[1]", "input.n", "input.f", "input.at", "input.d", "input.q", "input.json.a[0].b", "input.choice",
	}, paths(t, err))

	err = check(t, `{ ...F } fragment F on Query { make(input: {tags: "\u0000", n: -2147483649, json: [1]}) { id } }`, `{}`)
	assert.Equal(t, []fault.Path{"input.tags[0]", "input.n", "input.json"}, paths(t, err))

	for _, choice := range []string{`{}`, `{"count": null}`, `{"count": 1, "percent": null}`, `{"count": "1"}`} {
		assert.Error(t, check(t, `query($c: Choice) { make(input: {choice: $c}) { id } }`, `{"c": `+choice+`}`), choice)
	}
	assert.NoError(t, check(t, `query($n: Int) { make(input: {n: $n, f: 1.5, d: 1.5, q: 0.5, at: "2030-01-01", choice: {count: 0}}) { id } }`, `{"n": 2147483647}`))
}

func TestNumberLiteralsStayAsWritten(t *testing.T) {
	op := prepare(t, `{ make(input: {f: 1.50, d: 0.10000000000000000001, json: {v: [1.10]}}) { id } }`, `{}`)
	require.Nil(t, limits.New(schema, config.DefaultLimits()).MutateOperationContext(t.Context(), op))
	got, err := json.Marshal(op.Operation.SelectionSet[0].(*ast.Field).ArgumentMap(op.Variables))
	require.NoError(t, err)
	assert.Equal(t, `{"input":{"d":0.10000000000000000001,"f":1.5,"json":{"v":[1.10]}}}`, string(got))
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestLimitsHoldAtTheirBounds(t *testing.T) {
	for name, c := range map[string]struct {
		bound int
		query func(n int) string
	}{
		"aliases": {100, func(n int) string { return `{ make { ...F } } fragment F on Thing {` + numbered(n, " a%d: id") + `}` }},
		"depth": {15, func(n int) string {
			return `{ make {` + strings.Repeat("left {", n-2) + "id" + strings.Repeat("}", n)
		}},
		"filter-depth": {10, func(n int) string {
			return `{ things(filter: ` + strings.Repeat("{NOT: ", n-1) + `{name: {equals: "a"}}` + strings.Repeat("}", n-1) + `) { totalCount } }`
		}},
		"filter-conditions": {200, func(n int) string {
			return `{ things(filter: {name: {in: ["a", "b"], contains: null}, AND: [` + numbered(n-1, `{name: {equals: "%d"}}`) + `]}) { totalCount } }`
		}},
		"list-items": {1000, func(n int) string { return `{ make(input: {tags: [` + numbered(n, `"%d" `) + `]}) { id } }` }},
		"nodes": {199, func(n int) string {
			return fmt.Sprintf(`{ things(last: 500) { nodes { left { id } things(first: %d) { nodes { id } } } } }`, n)
		}},
		"log-fields": {50, func(n int) string { return `{ make {` + numbered(n, " a%d: logs") + `} }` }},
	} {
		t.Run(name, func(t *testing.T) {
			assert.NoError(t, check(t, c.query(c.bound), `{}`))
			err := check(t, c.query(c.bound+1), `{}`)
			assert.Equal(t, fault.LimitExceeded, fault.CodeOf(err))
			assert.ErrorContains(t, err, "limits."+name)
		})
	}
}

func TestPagesWithoutASizeCountAsTwenty(t *testing.T) {
	nested := func(n int) string {
		return "{" + strings.Repeat("things { nodes {", n) + "id" + strings.Repeat("}}", n) + "}"
	}
	assert.NoError(t, check(t, nested(3), `{}`))
	assert.ErrorContains(t, check(t, nested(4), `{}`), "168420 nodes")
	assert.NoError(t, check(t, `{ things(first: 500) { nodes { things(first: 500) { totalCount } } } }`, `{}`))
}

func TestHeavyFieldsCountAsManyObjects(t *testing.T) {
	for field, most := range map[string]int{"usage(stepSeconds: 60) { requests }": 4, "usage { requests }": 98, "requestBody": 39} {
		query := func(n int) string { return `{ things(first: 100) { nodes {` + numbered(n, " a%d: "+field) + `} } }` }
		assert.NoError(t, check(t, query(most), `{}`), field)
		assert.ErrorContains(t, check(t, query(most+1), `{}`), "objects", field)
	}
}

func TestIntrospectionPassesTheDepthLimit(t *testing.T) {
	assert.NoError(t, check(t, introspection.Query, `{}`))
	assert.NoError(t, check(t, `{ __type(name: "Thing") {`+strings.Repeat("ofType {", 30)+"name"+strings.Repeat("}", 32), `{}`))
}

func TestFragmentsThatDoubleAreMeasuredOnce(t *testing.T) {
	doubling := func(n int, body string) string {
		query := `{ things(first: 500) { nodes { ...F0 } } }`
		for i := range n {
			query += fmt.Sprintf(" fragment F%d on Thing { "+body+" }", i, i+1, i+1)
		}
		return query + fmt.Sprintf(" fragment F%d on Thing { a: id }", n)
	}
	assert.ErrorContains(t, check(t, doubling(80, "...F%d ...F%d"), `{}`), "limits.aliases")
	assert.ErrorContains(t, check(t, strings.Replace(doubling(12, "left { ...F%d } right { ...F%d }"), "a: id", "id", 1), `{}`), "follow fewer links")
}

func TestAVariableCannotBeRepeatedWithoutBound(t *testing.T) {
	err := check(t, `query($s: String!) { make(input: {tags: [`+strings.Repeat("$s ", 9)+`]}) { id } }`, `{"s": "`+strings.Repeat("x", 1<<20)+`"}`)
	assert.ErrorContains(t, err, "limits.body-bytes")
}
