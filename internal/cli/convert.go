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
	"infergate/internal/spec"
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
	problems fault.Problems
}

func (c *converter) locate(path fault.Path, node *yaml.Node) {
	c.sources[path] = fmt.Sprintf("%s:%d", c.file, node.Line)
}

func isNull(node *yaml.Node) bool {
	return node.ShortTag() == "!!null"
}

func (c *converter) convert(node *yaml.Node, t typeRef, path fault.Path) any {
	if node.Alias != nil {
		node = node.Alias
	}
	switch {
	case isNull(node) && t.Kind == "NON_NULL":
		c.problems.Add(path, "needs a value")
		return nil
	case isNull(node):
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
		c.locate(path.Index(i), node)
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
		key := entry.key.Value
		if i := slices.Index(names, key); i >= 0 {
			values[key] = c.convert(entry.value, fields[i].Type, path.Field(key))
		} else {
			c.problems.Add(path.Field(key), "is not a field%s", cmp.Or(spec.DidYouMean(key, names), "; here you can set "+strings.Join(names, ", ")))
		}
	}
	for _, field := range fields {
		if _, given := values[field.Name]; !given && field.Type.Kind == "NON_NULL" && field.DefaultValue == nil {
			c.problems.Add(path.Field(field.Name), "is missing")
		}
	}
	return values
}

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries, then those that it merges in by "<<" and does not override.
func (c *converter) entries(node *yaml.Node, path fault.Path) []entry {
	var own, merged []entry
	has := func(key *yaml.Node) bool {
		return slices.ContainsFunc(own, func(e entry) bool { return e.key.Value == key.Value })
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.ShortTag() != "!!merge" {
			if has(key) {
				c.problems.Add(path.Field(key.Value), "is given twice")
			}
			own = append(own, entry{key, value})
			continue
		}
		bases := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			bases = value.Content
		}
		for _, base := range bases {
			if base.Alias != nil {
				base = base.Alias
			}
			merged = append(merged, c.entries(base, path)...)
		}
	}
	for _, e := range merged {
		if !has(e.key) {
			own = append(own, e)
		}
	}
	for _, e := range own {
		c.locate(path.Field(e.key.Value), e.key)
	}
	return own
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
			values[entry.key.Value] = c.convert(entry.value, typeRef{Name: "JSON"}, path.Field(entry.key.Value))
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
