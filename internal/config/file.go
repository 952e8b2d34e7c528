package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// expected says what a value of each type looks like, by the names of reflect and of pflag.
var expected = map[string]string{
	"string":        "text",
	"stringSlice":   "a list with commas",
	"bool":          "true or false",
	"int":           "a whole number",
	"duration":      "a time such as 30s or 10m",
	"time.Duration": "a time such as 30s or 10m",
	"config.Bytes":  "a size such as 2MiB",
}

// readFile lays a YAML file over c. It fails if the file cannot be parsed, and records lesser problems.
func (c *Config) readFile(name string, from sources, problems *fault.Problems) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	reader := fileReader{name, from, problems}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			c.resolvePaths(filepath.Dir(name))
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, spec.SyntaxError(data, err))
		}
		root := document.Content[0]
		if isNull(root) {
			continue
		}
		if seen {
			return fmt.Errorf("%s:%d: a second document begins here, but the settings must be in one", name, root.Line)
		}
		if root.Kind != yaml.MappingNode {
			return fmt.Errorf("%s:%d: the file must hold keys and values, such as \"listen: 127.0.0.1:8080\"", name, root.Line)
		}
		seen = true
		reader.read(root, reflect.ValueOf(c).Elem(), "")
	}
}

// fileReader decodes as the YAML library would, but keeps each setting's line, and words its problems in
// the file's terms and not in Go's.
type fileReader struct {
	name     string
	from     sources
	problems *fault.Problems
}

func (r fileReader) read(node *yaml.Node, into reflect.Value, path fault.Path) {
	if node.Alias != nil {
		node = node.Alias
	}
	if isNull(node) {
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		r.read(node, into.Elem(), path)
	case reflect.Struct:
		fields := fieldsOf(into)
		for key, value := range r.entries(node, path) {
			if field, ok := fields[key]; ok {
				r.read(value, field, path.Field(key))
			} else {
				r.problems.Add(path.Field(key), "is not a setting; %s", hint(key, slices.Sorted(maps.Keys(fields))))
			}
		}
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		for key, value := range r.entries(node, path) {
			if isNull(value) {
				r.problems.Add(path.Field(key), "needs a value")
				continue
			}
			item := reflect.New(into.Type().Elem()).Elem()
			r.read(value, item, path.Field(key))
			into.SetMapIndex(reflect.ValueOf(key), item)
		}
	case reflect.Slice:
		items := node.Content
		if node.Kind == yaml.ScalarNode && into.Type().Elem().Kind() == reflect.String {
			items = []*yaml.Node{node}
		} else if node.Kind != yaml.SequenceNode {
			r.problems.Add(path, `must be a list, with "- " before each item`)
			return
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			r.locate(path.Index(i), item)
			r.read(item, into.Index(i), path.Index(i))
		}
	default:
		r.readScalar(node, into, path)
	}
}

func (r fileReader) readScalar(node *yaml.Node, into reflect.Value, path fault.Path) {
	want := expected[into.Type().String()]
	if node.Kind != yaml.ScalarNode {
		r.problems.Add(path, "must be %s", want)
		return
	}
	if into.Kind() != reflect.String {
		// Templates put quotes around numbers and booleans too.
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}
	}
	rounded := into.Kind() == reflect.Int && node.ShortTag() == "!!float"
	if rounded || node.Decode(into.Addr().Interface()) != nil {
		r.problems.Add(path, "is %q, but must be %s", node.Value, want)
	}
}

// entries yields a mapping's keys and values in order, with those that it merges in by "<<".
func (r fileReader) entries(node *yaml.Node, path fault.Path) func(func(string, *yaml.Node) bool) {
	return func(yield func(string, *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode {
			r.problems.Add(path, "must hold keys and values")
			return
		}
		var values map[string]yaml.Node
		if err := node.Decode(&values); err != nil {
			r.problems.Add(path, "cannot be read: %s", spec.SyntaxError(nil, err))
			return
		}
		for key, value := range values {
			r.locate(path.Field(key), &value)
		}
		for key := range slices.Chunk(node.Content, 2) {
			r.locate(path.Field(key[0].Value), key[0])
		}
		byLine := func(a, b string) int { return values[a].Line - values[b].Line }
		for _, key := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(values))), byLine) {
			if !yield(key, new(values[key])) {
				return
			}
		}
	}
}

func (r fileReader) locate(path fault.Path, node *yaml.Node) {
	r.from[path] = fmt.Sprintf("%s:%d", r.name, node.Line)
}

func isNull(node *yaml.Node) bool {
	return node.ShortTag() == "!!null"
}

// fieldsOf returns a struct's fields by their keys in the file.
func fieldsOf(v reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		switch key := field.Tag.Get("yaml"); key {
		case "-":
		case ",inline":
			maps.Copy(fields, fieldsOf(value))
		default:
			fields[key] = value
		}
	}
	return fields
}

func hint(key string, known []string) string {
	if key == "admin-key" || key == "encryption-key" {
		return "give it in the variable " + variable(key)
	}
	distance := func(s string) int { return levenshtein.ComputeDistance(strings.ToLower(key), s) }
	if nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) }); distance(nearest) <= 2 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "here you can set " + strings.Join(known, ", ")
}
