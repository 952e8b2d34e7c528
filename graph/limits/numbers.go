package limits

import (
	"encoding/json"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// KeepNumbers makes the number literals of custom scalars reach their resolvers as written: gqlparser
// would pass them through float64, so that 1.10 became 1.1 and a long Decimal lost digits. Each becomes
// a variable named by its own digits, as no real variable can be, and the Checker gives that its value.
//
// It changes doc, so call it once, after validation and before the document is shared.
func KeepNumbers(doc *ast.QueryDocument) {
	for _, operation := range doc.Operations {
		keepInSelections(operation.SelectionSet)
	}
	for _, fragment := range doc.Fragments {
		keepInSelections(fragment.SelectionSet)
	}
}

func keepInSelections(set ast.SelectionSet) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			for _, argument := range s.Arguments {
				keepInValue(argument.Value)
			}
			keepInSelections(s.SelectionSet)
		case *ast.InlineFragment:
			keepInSelections(s.SelectionSet)
		}
	}
}

func keepInValue(v *ast.Value) {
	if v.Kind == ast.FloatValue && (v.Definition == nil || v.Definition.Name != "Float") {
		v.Kind = ast.Variable
	}
	for _, child := range v.Children {
		keepInValue(child.Value)
	}
}

func bindNumbers(v *ast.Value, variables map[string]any) {
	if v.Kind == ast.Variable && strings.ContainsAny(v.Raw[:1], "-0123456789") {
		variables[v.Raw] = json.Number(v.Raw)
	}
	for _, child := range v.Children {
		bindNumbers(child.Value, variables)
	}
}
