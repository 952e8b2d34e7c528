package graph_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"infergate/graph"
)

// The descriptions are the API's reference, which the playground and generated clients show.
func TestEverythingInTheSchemaIsDescribed(t *testing.T) {
	// Query describes paging once, and an input's type describes it.
	plain := []string{"first", "after", "last", "before", "limit", "offset", "input"}
	check := func(coordinate, description string) {
		// Introspection and federation have their own specifications.
		if !strings.HasPrefix(coordinate, "_") && !strings.Contains(coordinate, "._") {
			assert.NotEmpty(t, strings.TrimSpace(description), "%s has no description in schema.graphqls", coordinate)
		}
	}
	for name, definition := range graph.NewSchema(graph.Deps{}).Schema().Types {
		check(name, definition.Description)
		for _, value := range definition.EnumValues {
			check(name+"."+value.Name, value.Description)
		}
		for _, field := range definition.Fields {
			check(name+"."+field.Name, field.Description)
			for _, argument := range field.Arguments {
				if !slices.Contains(plain, argument.Name) {
					check(name+"."+field.Name+"("+argument.Name+":)", argument.Description)
				}
			}
		}
	}
}
