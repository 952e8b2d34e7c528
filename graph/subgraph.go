package graph

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"infergate"
	"infergate/internal/config"
	"infergate/internal/fault"
)

// Version 2.4 is the first with subscriptions.
const federationLink = `extend schema @link(url: "https://specs.apollo.dev/federation/v2.4", import: ["@key", "@shareable"])` + "\n\n"

var (
	rootTypes = []string{"Query", "Mutation", "Subscription"}
	typeName  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
)

// SubgraphSDL returns the API as an Apollo Federation 2 subgraph, fitted to its host.
func SubgraphSDL(settings config.Federation) (string, error) {
	return subgraphOf(infergate.Schema, settings)
}

func subgraphOf(schema string, settings config.Federation) (string, error) {
	doc, err := parser.ParseSchema(&ast.Source{Input: schema})
	if err != nil {
		return "", err
	}
	released, err := parser.ParseSchema(&ast.Source{Input: releasedSchema})
	if err != nil {
		return "", err
	}
	var problems fault.Problems
	checkRenames(&problems, doc.Definitions, settings.Rename)
	omit(&problems, doc.Definitions, settings.Omit)
	leaveOutLater(&problems, doc.Definitions, released.Definitions, settings.Include)
	if err := problems.Err(); err != nil {
		return "", err
	}
	doc.Definitions = reachable(doc.Definitions, released.Definitions)

	key := &ast.Directive{Name: "key", Arguments: ast.ArgumentList{{Name: "fields", Value: &ast.Value{Kind: ast.StringValue, Raw: "id"}}}}
	for _, d := range doc.Definitions {
		// Composition does not know @oneOf. The server holds inputs to it all the same.
		d.Directives = slices.DeleteFunc(d.Directives, func(d *ast.Directive) bool { return d.Name == "oneOf" })
		if entities[d.Name] != nil {
			d.Directives = append(d.Directives, key)
		}
		if d.Name == "PageInfo" {
			d.Directives = append(d.Directives, &ast.Directive{Name: "shareable"})
		}
		for _, name := range append(typesUsedBy(d), &d.Name) {
			if other, ok := settings.Rename[*name]; ok {
				*name = other
			}
		}
	}
	var sdl strings.Builder
	formatter.NewFormatter(&sdl, formatter.WithIndent("  ")).FormatSchemaDocument(doc)
	return federationLink + sdl.String(), nil
}

func omit(p *fault.Problems, types ast.DefinitionList, fields []string) {
	var known []string
	for _, d := range types {
		if d.Kind != ast.Object {
			continue
		}
		d.Fields = slices.DeleteFunc(d.Fields, func(f *ast.FieldDefinition) bool {
			if f.Name == "id" {
				return false
			}
			known = append(known, d.Name+"."+f.Name)
			return slices.Contains(fields, d.Name+"."+f.Name)
		})
		if len(d.Fields) == 0 && !slices.Contains(rootTypes, d.Name) {
			p.Add("federation.omit", "leaves %s without a field; omit the fields that return it instead", d.Name)
		}
	}
	for i, field := range fields {
		if !slices.Contains(known, field) {
			p.Add(fault.Path("federation.omit").Index(i), "is %q, but must be a field other than an id, such as Query.node%s", field, fault.DidYouMean(field, known))
		}
	}
}

// checkRenames allows only types whose names no response holds, as an object's __typename would.
func checkRenames(p *fault.Problems, types ast.DefinitionList, renames map[string]string) {
	taken := []string{"Int", "Float", "String", "Boolean", "ID"}
	for _, name := range slices.Sorted(maps.Keys(renames)) {
		path, other := fault.Path("federation.rename").Field(name), renames[name]
		switch d := types.ForName(name); {
		case d == nil:
			p.Add(path, "is not a type of the API")
		case !d.IsInputType():
			p.Add(path, "is not an input type, an enum or a scalar; to be rid of it, omit the fields that return it")
		case !typeName.MatchString(other):
			p.Add(path, "is %q, but a type's name has letters, digits and underscores, a letter first", other)
		case types.ForName(other) != nil || slices.Contains(taken, other):
			p.Add(path, "is %q, which is the name of another type", other)
		}
		taken = append(taken, other)
	}
}

// reachable returns the types that the roots and the entities lead to.
func reachable(types, released ast.DefinitionList) ast.DefinitionList {
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		d := types.ForName(name)
		if d == nil || seen[name] || d.Kind == ast.Object && len(d.Fields) == 0 {
			return
		}
		seen[name] = true
		for _, used := range typesUsedBy(d) {
			visit(*used)
			// A field that returns an interface can return any type that implements it. A later type joins
			// only by a field of its own.
			for _, other := range released {
				if slices.Contains(other.Interfaces, *used) {
					visit(other.Name)
				}
			}
		}
		for _, implemented := range d.Interfaces {
			visit(implemented)
		}
	}
	for _, name := range slices.AppendSeq(slices.Clone(rootTypes), maps.Keys(entities)) {
		visit(name)
	}
	return slices.DeleteFunc(types, func(d *ast.Definition) bool { return !seen[d.Name] })
}

// typesUsedBy returns the places where a type's fields and their arguments name a type.
func typesUsedBy(d *ast.Definition) (names []*string) {
	add := func(t *ast.Type) {
		for t.Elem != nil {
			t = t.Elem
		}
		names = append(names, &t.NamedType)
	}
	for _, field := range d.Fields {
		add(field.Type)
		for _, argument := range field.Arguments {
			add(argument.Type)
		}
	}
	return names
}
