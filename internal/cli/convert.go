package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
	"infergate/internal/yamlfile"
)

// inputTypes are the server's own types by name, so a file is checked against the version that will read it.
type inputTypes map[string]inputType

type inputType struct {
	Name        string
	InputFields []inputField
	EnumValues  []struct{ Name string }
}

type inputField struct {
	Name         string
	Type         typeRef
	DefaultValue *string
}

type typeRef struct {
	Kind, Name string
	OfType     *typeRef
}

func (c *client) inputTypes(ctx context.Context) (inputTypes, error) {
	schema, err := c.call(ctx, `{ __schema { types {
		name enumValues { name }
		inputFields { name defaultValue type { kind name ofType { kind name ofType { kind name ofType { kind name } } } } }
	} } }`, nil)
	if err != nil {
		return nil, err
	}
	var list []inputType
	err = json.Unmarshal([]byte(schema.Get("types").Raw), &list)
	types := inputTypes{}
	for _, t := range list {
		types[t.Name] = t
	}
	return types, err
}

// converter turns YAML into an input by the types of its fields, and not by YAML's own guesses: for a
// String, 1.10, 007 and no are that text.
type converter struct {
	types    inputTypes
	file     string
	sources  map[fault.Path]string
	walker   yamlfile.Walker
	problems *fault.Problems
}

func newConverter(types inputTypes, file string) *converter {
	problems := &fault.Problems{}
	// The walker needs no bound, as parseDocuments has refused aliases that multiply.
	return &converter{types, file, map[fault.Path]string{}, yamlfile.Walker{MaxSize: math.MaxInt, Problems: problems}, problems}
}

func (c *converter) locate(path fault.Path, line int) {
	c.sources[path] = fmt.Sprintf("%s:%d", c.file, line)
}

func (c *converter) convert(node *yaml.Node, t typeRef, path fault.Path) any {
	node = c.walker.Follow(node)
	switch {
	case node == nil && t.Kind == "NON_NULL":
		c.problems.Add(path, "needs a value")
		return nil
	case node == nil:
		return nil
	case t.Kind == "NON_NULL":
		return c.convert(node, *t.OfType, path)
	case t.Kind == "LIST":
		return c.list(node, *t.OfType, path)
	case len(c.types[t.Name].InputFields) > 0:
		return c.object(node, c.types[t.Name].InputFields, path)
	case t.Name == "JSON":
		return c.untyped(node, path)
	case node.Kind != yaml.ScalarNode:
		c.problems.Add(path, "must be a single value; put it in quotes if it has brackets or a colon")
		return nil
	}
	value, want := c.scalar(node.Value, t.Name)
	if want != "" {
		c.problems.Add(path, "is %q, but must be %s", node.Value, want)
	}
	return value
}

func (c *converter) list(node *yaml.Node, item typeRef, path fault.Path) []any {
	nodes := node.Content
	if node.Kind != yaml.SequenceNode {
		nodes = []*yaml.Node{node}
	}
	items := make([]any, len(nodes))
	for i, node := range nodes {
		c.locate(path.Index(i), node.Line)
		items[i] = c.convert(node, item, path.Index(i))
	}
	return items
}

func (c *converter) object(node *yaml.Node, fields []inputField, path fault.Path) object {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	if node.Kind != yaml.MappingNode {
		c.problems.Add(path, "must hold keys and values; it takes %s", strings.Join(names, ", "))
		return object{}
	}
	values := object{}
	for _, entry := range c.entries(node, path) {
		key := entry.Key
		if i := slices.Index(names, key); i >= 0 {
			values[key] = c.convert(entry.Value, fields[i].Type, path.Field(key))
		} else {
			c.problems.Add(path.Field(key), "is not a field%s", cmp.Or(fault.DidYouMean(key, names), "; here you can set "+strings.Join(names, ", ")))
		}
	}
	for _, field := range fields {
		if _, given := values[field.Name]; !given && field.Type.Kind == "NON_NULL" && field.DefaultValue == nil {
			c.problems.Add(path.Field(field.Name), "is missing")
		}
	}
	return values
}

// entries returns a mapping's entries, and notes the line of each.
func (c *converter) entries(node *yaml.Node, path fault.Path) []yamlfile.Entry {
	entries := c.walker.Entries(node)
	for _, entry := range entries {
		c.locate(path.Field(entry.Key), entry.Line)
		if entry.Repeats > 0 {
			c.problems.Add(path.Field(entry.Key), "is given twice")
		}
	}
	return entries
}

// scalar returns the value of a text, or else what it should have been.
func (c *converter) scalar(text, typeName string) (value any, want string) {
	trimmed := strings.TrimSpace(text)
	switch typeName {
	case "Int", "Float":
		n, err := strconv.ParseFloat(strings.ReplaceAll(trimmed, "_", ""), 64)
		switch {
		case typeName == "Float" && (err != nil || math.IsNaN(n) || math.IsInf(n, 0)):
			return nil, "a number"
		case typeName == "Float":
			return n, ""
		case err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32:
			return nil, "a whole number"
		}
		return int(n), ""
	case "Boolean":
		value, known := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(trimmed)]
		if !known {
			return nil, "true or false"
		}
		return value, ""
	}
	var names []string
	for _, v := range c.types[typeName].EnumValues {
		if v.Name == strings.ToUpper(strings.ReplaceAll(trimmed, "-", "_")) {
			return v.Name, ""
		}
		names = append(names, v.Name)
	}
	return text, fault.List("or", names)
}

// untyped converts the content of a JSON field, where only YAML's own rules can tell the types.
func (c *converter) untyped(node *yaml.Node, path fault.Path) any {
	switch node.Kind {
	case yaml.MappingNode:
		values := object{}
		for _, entry := range c.entries(node, path) {
			values[entry.Key] = c.convert(entry.Value, typeRef{Name: "JSON"}, path.Field(entry.Key))
		}
		return values
	case yaml.SequenceNode:
		return c.list(node, typeRef{Name: "JSON"}, path)
	}
	switch node.ShortTag() {
	case "!!int", "!!float", "!!bool":
		if json.Valid([]byte(node.Value)) {
			return json.RawMessage(node.Value)
		}
		var value any
		if node.Decode(&value) == nil {
			if data, err := json.Marshal(value); err == nil {
				return json.RawMessage(data)
			}
		}
	}
	return node.Value
}
