package graph

import (
	_ "embed" // for releasedSchema
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"infergate/internal/fault"
)

// releasedSchema is the API of the first release. It never changes.
//
//go:embed released.graphqls
var releasedSchema string

// leaveOutLater removes what released types have gained since, unless include names it as Type.field or
// Type.field(argument:). Any of it could bring in a type that clashes with one of the host graph.
func leaveOutLater(p *fault.Problems, types, released ast.DefinitionList, include []string) {
	var known []string
	leftOut := func(name string, isReleased bool) bool {
		known = append(known, name)
		return !isReleased && !slices.Contains(include, name)
	}
	for _, d := range types {
		old := released.ForName(d.Name)
		d.Fields = slices.DeleteFunc(d.Fields, func(f *ast.FieldDefinition) bool {
			name := d.Name + "." + f.Name
			if old == nil {
				return leftOut(name, true) // a later type comes whole, with the field that leads to it
			}
			oldField := old.Fields.ForName(f.Name)
			f.Arguments = slices.DeleteFunc(f.Arguments, func(a *ast.ArgumentDefinition) bool {
				return leftOut(name+"("+a.Name+":)", oldField == nil || oldField.Arguments.ForName(a.Name) != nil)
			})
			if oldField != nil && oldField.Type.NonNull && !f.Type.NonNull && leftOut(name, false) {
				f.Type.NonNull = true // an input that has become optional
			}
			return leftOut(name, oldField != nil)
		})
		// Any other enum may be in an answer, where the host has to know every value.
		if old != nil && strings.HasSuffix(d.Name, "OrderField") {
			d.EnumValues = slices.DeleteFunc(d.EnumValues, func(v *ast.EnumValueDefinition) bool {
				return leftOut(d.Name+"."+v.Name, old.EnumValues.ForName(v.Name) != nil)
			})
		}
	}
	for i, name := range include {
		if !slices.Contains(known, name) {
			p.Add(fault.Path("federation.include").Index(i), "is %q, but must be a field that federation.omit does not name, as Type.field, "+
				"or an argument, as Type.field(argument:)%s", name, fault.DidYouMean(name, known))
		}
	}
}
