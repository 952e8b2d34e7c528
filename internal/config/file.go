package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
	"infergate/internal/yamlfile"
)

// maxExpandedSize bounds the file, counting what its aliases repeat.
const maxExpandedSize = 16 << 20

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

// readFile lays a YAML file over c. It fails if the file cannot be parsed. Wrong keys and values go to problems.
func (c *Config) readFile(name string, from sources, problems *fault.Problems) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	documents, err := yamlfile.Documents(data)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, yamlfile.SyntaxError(data, err))
	case len(documents) == 0:
		return nil
	case len(documents) > 1:
		return fmt.Errorf("%s:%d: a second document begins here, but the settings must be in one", name, documents[1].Content[0].Line)
	}
	root := documents[0].Content[0]
	if root.Kind != yaml.MappingNode {
		return fmt.Errorf("%s:%d: the file must hold keys and values, such as \"listen: 127.0.0.1:8080\"", name, root.Line)
	}
	walker := &yamlfile.Walker{MaxSize: maxExpandedSize, Problems: &fault.Problems{}}
	fileReader{name, walker, from, problems}.read(root, reflect.ValueOf(c).Elem(), "")
	if err := walker.Problems.Err(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	c.resolvePaths(filepath.Dir(name))
	return nil
}

// fileReader fills a Config from YAML nodes. Unlike yaml.Unmarshal it keeps each setting's line, and words its
// problems in the file's terms and not in Go's.
type fileReader struct {
	name     string
	walker   *yamlfile.Walker
	from     sources
	problems *fault.Problems
}

func (r fileReader) read(node *yaml.Node, into reflect.Value, path fault.Path) {
	node = r.walker.Follow(node)
	if node == nil {
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		r.read(node, into.Elem(), path)
	case reflect.Struct:
		fields := fieldsOf(into)
		for _, entry := range r.entries(node, path) {
			if field, ok := fields[entry.Key]; ok {
				r.read(entry.Value, field, path.Field(entry.Key))
			} else {
				r.problems.Add(path.Field(entry.Key), "is not a setting%s", hint(entry.Key, slices.Sorted(maps.Keys(fields))))
			}
		}
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		for _, entry := range r.entries(node, path) {
			if yamlfile.IsNull(entry.Value) {
				r.problems.Add(path.Field(entry.Key), "needs a value")
				continue
			}
			item := reflect.New(into.Type().Elem()).Elem()
			r.read(entry.Value, item, path.Field(entry.Key))
			into.SetMapIndex(reflect.ValueOf(entry.Key), item)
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
			r.locate(path.Index(i), item.Line)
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

// entries returns a mapping's entries, and notes the line of each.
func (r fileReader) entries(node *yaml.Node, path fault.Path) []yamlfile.Entry {
	if node.Kind != yaml.MappingNode {
		r.problems.Add(path, "must hold keys and values")
		return nil
	}
	entries := r.walker.Entries(node)
	for _, entry := range entries {
		r.locate(path.Field(entry.Key), entry.Line)
		if entry.Repeats > 0 {
			r.problems.Add(path.Field(entry.Key), "is given twice, on line %d and on line %d", entry.Repeats, entry.Line)
		}
	}
	return entries
}

func (r fileReader) locate(path fault.Path, line int) {
	r.from[path] = fmt.Sprintf("%s:%d", r.name, line)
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

// hint ends the message about an unknown key.
func hint(key string, known []string) string {
	if key == "admin-key" || key == "encryption-key" {
		return "; give it in the variable " + variable(key)
	}
	return cmp.Or(fault.DidYouMean(key, known), "; here you can set "+strings.Join(known, ", "))
}
