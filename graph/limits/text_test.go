package limits_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/validator"

	"infergate/graph/limits"
	"infergate/internal/config"
	"infergate/internal/fault"
)

var checker = limits.New(schema, config.DefaultLimits())

func TestWhatWouldBeSlowToValidateIsRefusedFirst(t *testing.T) {
	var chain strings.Builder
	for i := range 251 {
		fmt.Fprintf(&chain, "fragment F%d on Query { ...F%d } ", i, i+1)
	}
	for limit, query := range map[string]string{
		"name-length": "{ " + strings.Repeat("a", 257) + ": __typename }",
		"repeats":     "{ " + strings.Repeat("__typename ", 501) + "}",
		"fragments":   chain.String(),
	} {
		assert.ErrorContains(t, checker.MutateOperationParameters(t.Context(), &graphql.RawParams{Query: query}), "limits."+limit)
	}
	long := fmt.Sprintf(`{ make(input: {name: "%s", json: [%s]}) { fragment: id } }`, strings.Repeat("a", 1000), strings.Repeat("{a: true} ", 1000))
	assert.Nil(t, checker.MutateOperationParameters(t.Context(), &graphql.RawParams{Query: long}))
}

func TestTheSchemaCanBeListedOnlyAFewTimes(t *testing.T) {
	const types = " fragment T on __Schema { a: types { name } b: types { name } }"
	require.NoError(t, check(t, "{ a: __schema { ...T } b: __schema { ...T } }"+types, "{}"))
	assert.ErrorContains(t, check(t, "{ a: __schema { ...T } b: __schema { ...T } c: __schema { ...T } }"+types, "{}"), "limits.introspections")
}

// FuzzChecker holds that any operation is let through, or refused as its caller's fault.
func FuzzChecker(f *testing.F) {
	f.Add(`query($in: Input) { make(input: $in) { id left { ...T } } } fragment T on Thing { logs usage(stepSeconds: 60) { requests } }`,
		`{"in": {"tags": ["a"], "n": 1, "f": 1.5, "at": "2030-01-01", "d": "1.10", "q": "1g", "json": {"a": [1]}, "choice": {"count": 1}}}`)
	f.Add(`query($f: Filter, $n: Int = 3) { things(filter: {AND: [$f, {NOT: {name: {in: "a"}}}]}, first: $n) { nodes { things(first: 500) { totalCount } } } }`,
		`{"f": {"name": {"contains": "b"}}}`)
	f.Add(`{ make(input: {d: 1.10, json: {a: -1e3}}) { ... on Thing { id } } __schema { types { name } } }`, `{}`)
	f.Fuzz(func(t *testing.T, query, variables string) {
		if err := checker.MutateOperationParameters(t.Context(), &graphql.RawParams{Query: query}); err != nil {
			require.Equal(t, fault.LimitExceeded, fault.CodeOf(err))
			return
		}
		doc, errs := gqlparser.LoadQueryWithRules(schema, query, nil)
		var given map[string]any
		decoder := json.NewDecoder(strings.NewReader(variables))
		decoder.UseNumber()
		if len(errs) > 0 || len(doc.Operations) == 0 || decoder.Decode(&given) != nil {
			return
		}
		limits.KeepNumbers(doc)
		values, err := validator.VariableValues(schema, doc.Operations[0], given)
		if err != nil {
			return
		}
		if err := checker.MutateOperationContext(t.Context(), &graphql.OperationContext{Doc: doc, Operation: doc.Operations[0], Variables: values}); err != nil {
			require.Contains(t, []fault.Code{fault.BadInput, fault.LimitExceeded}, fault.CodeOf(err))
		}
	})
}
