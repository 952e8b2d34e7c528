package limits

import (
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"infergate/internal/fault"
)

const (
	defaultPage = 20
	largestPage = 500
	logsField   = "logs"
	// objectsPerNode bounds the objects that are in no page, such as a revision's deployment. Fragments
	// that follow such links in circles multiply them without any page size.
	objectsPerNode = 10
)

// weights has the fields that cost as much as many objects: a query of their own, a rendering, or up to 256 KiB.
var weights = map[string]float64{"usage": 100, "usageReport": 4000, "capacity": 4000, "manifests": 100, "requestBody": 256, "responseBody": 256}

// cost is what a selection asks for, with its fragments spread. The counts are floats so that
// no product overflows.
type cost struct {
	depth                                         int
	aliases, logs, introspections, nodes, objects float64
}

func (c cost) plus(other cost) cost {
	return cost{
		depth:          max(c.depth, other.depth),
		aliases:        c.aliases + other.aliases,
		logs:           c.logs + other.logs,
		introspections: c.introspections + other.introspections,
		nodes:          c.nodes + other.nodes,
		objects:        c.objects + other.objects,
	}
}

func (c cost) times(n int) cost {
	if n == 0 {
		c.nodes, c.objects = 0, 0
	}
	c.nodes *= float64(n)
	c.objects *= float64(n)
	return c
}

func (c Checker) checkCost(total cost) error {
	const over = fault.LimitExceeded
	switch l := c.limits; {
	case total.depth > l.Depth:
		return fault.New(over, "the query is %d fields deep, and the limit is %d (limits.depth)", total.depth, l.Depth)
	case total.aliases > float64(l.Aliases):
		return fault.New(over, "the query has %.15g aliases, and the limit is %d (limits.aliases)", total.aliases, l.Aliases)
	case total.nodes > float64(l.Nodes):
		return fault.New(over, "the query could return %.15g nodes, and the limit is %d (limits.nodes); "+
			"the sizes of nested pages multiply, so ask for smaller ones", total.nodes, l.Nodes)
	case total.objects > float64(l.Nodes)*objectsPerNode:
		return fault.New(over, "the query could return %.15g objects, and the limit is %d for each of %d nodes (limits.nodes); "+
			"follow fewer links", total.objects, objectsPerNode, l.Nodes)
	case total.introspections > float64(l.Introspections):
		return fault.New(over, "the query lists the schema's types %.15g times, and the limit is %d (limits.introspections)", total.introspections, l.Introspections)
	case total.logs > float64(l.LogFields):
		return c.tooManyLogs()
	}
	return nil
}

// walker visits each field of an operation once, however often its fragment is spread.
type walker struct {
	arguments
	fragments map[string]cost
}

func (w *walker) selections(set ast.SelectionSet) (total cost) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			total = total.plus(w.field(s))
		case *ast.InlineFragment:
			total = total.plus(w.selections(s.SelectionSet))
		case *ast.FragmentSpread:
			c, known := w.fragments[s.Name]
			if !known {
				c = w.selections(s.Definition.SelectionSet)
				w.fragments[s.Name] = c
			}
			total = total.plus(c)
		}
	}
	return total
}

func (w *walker) field(f *ast.Field) cost {
	values := w.check(f)
	c := w.selections(f.SelectionSet)
	if f.Alias != f.Name {
		c.aliases++
	}
	if f.Name == logsField {
		c.logs++
	}
	if f.Name == "types" && f.ObjectDefinition.Name == "__Schema" {
		c.introspections++
	}
	if strings.HasPrefix(f.Name, "__") {
		// Clients' introspection queries are deep, and the validator has its own bound for them.
		c.depth = 0
	}
	c.depth++
	c.objects += weights[f.Name]
	if len(f.SelectionSet) == 0 {
		return c
	}
	c.objects++

	switch {
	case f.Definition.Arguments.ForName("first") != nil:
		return c.times(pageSize(values))
	case f.Name == "usage" && values["stepSeconds"] != nil:
		c.objects += float64(w.limits.UsagePoints)
		return c
	case f.Definition.Type.Elem == nil:
		return c
	case f.ObjectDefinition.Fields.ForName("pageInfo") != nil:
		// These are a page's nodes or edges, which the connection multiplies by its size.
		c.nodes++
		return c
	case f.Name == "_entities":
		keys, _ := values["representations"].([]any)
		c.nodes++
		return c.times(max(1, len(keys)))
	case w.schema.Types[f.Definition.Type.Name()].Fields.ForName("id") != nil:
		c.nodes++
		return c.times(defaultPage)
	}
	return c
}

// pageSize is the most that a connection returns. One with a size out of range returns an error of its own.
func pageSize(arguments map[string]any) int {
	for _, name := range []string{"first", "last", "limit"} {
		if n, ok := integer(arguments[name]); ok {
			return int(min(max(n, 0), largestPage))
		}
	}
	return defaultPage
}
