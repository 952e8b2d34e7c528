package graph

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/config"
)

// laterSchema is the released one with each kind of thing that a release can add.
func laterSchema(t *testing.T) string {
	schema := releasedSchema + `
		type Invoice implements Node { id: ID!, total(currency: String): Money }
		scalar Money
		input Period { days: Int }
		enum Order { NEWEST }`
	for old, later := range map[string]string{
		"type Query {":                  "type Query { invoices: [Invoice!]!",
		"input CreateDeploymentInput {": "input CreateDeploymentInput { billing: Period",
		"    tail: Int! = 1000":         "    tail: Int! = 1000, order: Order",
	} {
		require.Contains(t, schema, old)
		schema = strings.Replace(schema, old, later, 1)
	}
	return schema
}

func TestLaterFieldsJoinTheSubgraphOnlyWhereTheyAreIncluded(t *testing.T) {
	for _, settings := range []config.Federation{config.Default().Federation, {}} {
		want, err := subgraphOf(releasedSchema, settings)
		require.NoError(t, err)
		got, err := subgraphOf(laterSchema(t), settings)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	for name, brings := range map[string]string{
		"Query.invoices":                "total(currency: String): Money",
		"CreateDeploymentInput.billing": "input Period",
		"ModelReplica.logs(order:)":     "enum Order",
	} {
		got, err := subgraphOf(laterSchema(t), config.Federation{Include: []string{name}})
		require.NoError(t, err)
		assert.Contains(t, got, brings)
	}
	_, err := subgraphOf(laterSchema(t), config.Federation{Include: []string{"Query.invoice"}})
	assert.ErrorContains(t, err, `did you mean "Query.invoices"`)
}
