package cli

import (
	"encoding/json"
	"maps"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

// scalarTypes has the JSON types of the scalars. Text may be written without quotes where YAML would take it for a number.
var scalarTypes = map[string][]string{
	"Int": {"integer"}, "Float": {"number"}, "Boolean": {"boolean"}, "Int64": {"integer", "string"}, "DateTime": {"string"},
	"Decimal": {"number", "string"}, "Quantity": {"number", "string"}, "String": {"string", "number", "boolean"}, "ID": {"string", "number"},
}

// JSONSchema describes the files that apply reads, for editors, from the API's own schema.
func JSONSchema(sdl string) ([]byte, error) {
	schema, err := gqlparser.LoadSchema(&ast.Source{Input: sdl})
	if err != nil {
		return nil, err
	}
	d := definitions{schema, object{}}
	var names []string
	var cases []object
	for _, k := range kinds {
		document := d.object(schema.Types[k.inputType])
		child(document, "properties")["kind"] = object{"const": k.name}
		condition := object{"properties": object{"kind": object{"const": k.name}}}
		if k != deploymentKind {
			condition["required"] = []string{"kind"}
		}
		names, cases = append(names, k.name), append(cases, object{"if": condition, "then": document})
	}
	d.named["Document"] = object{
		"type": "object", "allOf": cases, "properties": object{"kind": object{"enum": names, "description": "What the document describes. Deployment if omitted."}},
	}
	return json.MarshalIndent(object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "Infergate documents", "definitions": d.named,
		"if": object{"type": "array"}, "then": object{"items": reference("Document")}, "else": reference("Document"),
	}, "", "  ")
}

// definitions collects the JSON schemas of the input types that are in use.
type definitions struct {
	schema *ast.Schema
	named  object
}

func reference(name string) object { return object{"$ref": "#/definitions/" + name} }

func (d definitions) object(input *ast.Definition) object {
	properties, required := object{}, []string{}
	for _, f := range input.Fields {
		property := object{"description": f.Description}
		if f.Type.NonNull {
			property["allOf"] = []object{d.of(f.Type)}
		} else {
			property["anyOf"] = []object{d.of(f.Type), {"type": "null"}}
		}
		if properties[f.Name] = property; f.Type.NonNull && f.DefaultValue == nil {
			required = append(required, f.Name)
		}
	}
	return object{"type": "object", "description": input.Description, "properties": properties, "required": required, "additionalProperties": false}
}

func (d definitions) of(t *ast.Type) object {
	if t.Elem != nil {
		return object{"type": "array", "items": d.of(t.Elem)}
	}
	switch named := d.schema.Types[t.NamedType]; named.Kind {
	case ast.InputObject:
		if d.named[named.Name] == nil {
			maps.Copy(child(d.named, named.Name), d.object(named)) // child marks it first, in case it refers to itself
		}
		return reference(named.Name)
	case ast.Enum:
		var values []string
		for _, value := range named.EnumValues {
			values = append(values, value.Name)
		}
		return object{"enum": values}
	}
	if types := scalarTypes[t.NamedType]; types != nil {
		return object{"type": types}
	}
	return object{}
}
