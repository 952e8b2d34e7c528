package definition

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/yamlfile"
)

const maxWarnings = 20

// reader fills spec's structs from YAML nodes, and remembers the line that each value came from.
type reader struct {
	walker     yamlfile.Walker
	problems   *fault.Problems
	warnings   []string
	lines      map[fault.Path]int
	unreadable map[fault.Path]bool
}

func newReader() *reader {
	problems := &fault.Problems{}
	return &reader{
		walker:     yamlfile.Walker{MaxSize: MaxSize, Problems: problems},
		problems:   problems,
		lines:      map[fault.Path]int{},
		unreadable: map[fault.Path]bool{},
	}
}

func (r *reader) fail(at fault.Path, n *yaml.Node, format string, args ...any) {
	r.unreadable[at] = true
	r.problems.Add("", "line %d: "+format, append([]any{n.Line}, args...)...)
}

func (r *reader) warn(line int, format string, args ...any) {
	if len(r.warnings) < maxWarnings {
		r.warnings = append(r.warnings, fmt.Sprintf("line %d: %s", line, fmt.Sprintf(format, args...)))
	}
}

// report records a problem that validation found, unless the value could not be read and so has a problem already.
func (r *reader) report(f fault.Field) {
	if at := fault.Nearest(r.lines, f.Path); !r.unreadable[at] {
		r.problems.Add("", "line %d: %s %s", r.lines[at], snakeCase(string(f.Path)), f.Message)
	}
}

// entries returns the entries of a mapping, and refuses a key that is given twice in spellings that fold alike.
func (r *reader) entries(n *yaml.Node, fold func(string) string) (entries []yamlfile.Entry) {
	for _, entry := range r.walker.FoldedEntries(n, fold) {
		if entry.Repeats > 0 {
			r.problems.Add("", "line %d: the key %q is given on line %d already", entry.Line, entry.Key, entry.Repeats)
		} else {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (r *reader) read(at fault.Path, n *yaml.Node, v reflect.Value) {
	n = r.walker.Follow(n)
	if n == nil {
		return
	}
	r.lines[at] = n.Line
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[spec.Service]() && n.Kind == yaml.MappingNode:
		r.readService(at, n, v.Addr().Interface().(*spec.Service))
	case v.Type() == reflect.TypeFor[spec.HealthCheck]() && n.Kind == yaml.MappingNode:
		r.readHealthCheck(at, n, v.Addr().Interface().(*spec.HealthCheck))
	case kind == reflect.Struct && n.Kind == yaml.MappingNode:
		r.readStruct(at, r.entries(n, foldKey), v)
	case kind == reflect.Map && n.Kind == yaml.MappingNode:
		v.Set(reflect.ValueOf(r.readObject(at, n)))
	case kind == reflect.Slice && n.Kind == yaml.SequenceNode:
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			if yamlfile.IsNull(item) && v.Index(i).Kind() == reflect.String {
				v.Index(i).SetString(item.Value) // "~" and "null" are words like any other
				continue
			}
			r.read(at.Index(i), item, v.Index(i))
		}
	case v.Type() == reflect.TypeFor[[]string]() && n.Kind == yaml.ScalarNode:
		v.Set(reflect.ValueOf(r.readWords(at, n)))
	case kind == reflect.String && isPlaceholder(n):
		v.SetString("{" + n.Content[0].Value + "}")
	case n.Kind != yaml.ScalarNode || !setScalar(n.Value, v):
		r.mismatch(at, n, v.Type())
	}
}

// isPlaceholder reports whether n is {model_path} or {port} without quotes, which YAML takes for an object.
func isPlaceholder(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) == 2 && yamlfile.IsNull(n.Content[1]) &&
		(n.Content[0].Value == "model_path" || n.Content[0].Value == "port")
}

func (r *reader) mismatch(at fault.Path, n *yaml.Node, t reflect.Type) {
	subject, hint := snakeCase(string(at)), ""
	if at == "" {
		subject = "the file"
	}
	if t.Kind() == reflect.String && n.Kind == yaml.MappingNode {
		hint = `: put quotes around text that begins with "{" or holds ": "`
	}
	r.fail(at, n, "%s must be %s%s", subject, spec.DescribeType(t), hint)
}

// setScalar reports whether text is a value of v's type, and if so sets v. Quotes around it make no difference.
func setScalar(text string, v reflect.Value) bool {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	isNumber := err == nil && math.Abs(number) < math.MaxInt32
	switch word := strings.ToLower(text); {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Int && isNumber && number == math.Trunc(number):
		v.SetInt(int64(number))
	case v.Kind() == reflect.Float64 && isNumber:
		v.SetFloat(number)
	case v.Kind() == reflect.Bool && slices.Contains([]string{"true", "yes", "on", "false", "no", "off"}, word):
		v.SetBool(word == "true" || word == "yes" || word == "on")
	default:
		return false
	}
	return true
}

// readWords reads one string where a list may stand: a command's words, a text's lines, or one item.
func (r *reader) readWords(at fault.Path, n *yaml.Node) []string {
	switch {
	case isField(at, "startCommand"), isField(at, "command"), isField(at, "args"):
		words, err := shellquote.Split(n.Value)
		if err != nil {
			r.fail(at, n, "%s has a quote or a backslash that is not closed", snakeCase(string(at)))
		}
		if operator := shellOperator(n.Value); operator != "" {
			r.fail(at, n, `%s has %q, but no shell reads it: use "commands", or begin with "sh -c"`, snakeCase(string(at)), operator)
		}
		return append([]string{}, words...)
	case isField(at, "body"):
		return strings.Split(strings.TrimSuffix(n.Value, "\n"), "\n")
	}
	return []string{n.Value}
}

func (r *reader) readStruct(at fault.Path, entries []yamlfile.Entry, v reflect.Value) {
	fields, names := spec.JSONFields(v.Type()), map[string]string{}
	var known []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		names[foldKey(name)] = name
		known = append(known, snakeCase(name))
	}
	for _, entry := range entries {
		if name, ok := names[foldKey(entry.Key)]; ok {
			r.read(at.Field(name), entry.Value, v.FieldByIndex(fields[name].Index))
			continue
		}
		hint := cmp.Or(fault.DidYouMean(entry.Key, known), "; the keys here are "+fault.List("and", known))
		r.warn(entry.Line, "the key %.80q is unknown%s", entry.Key, hint)
	}
}

// readObject reads a field of the type spec.Object. A pre-start action's arguments have known types, so that
// the mode 644 stays text. Any other object is free-form.
func (r *reader) readObject(at fault.Path, n *yaml.Node) (object spec.Object) {
	if !isField(at, "args") {
		return r.readAny(n).(map[string]any)
	}
	var args spec.ActionArgs
	r.readStruct(at, r.entries(n, foldKey), reflect.ValueOf(&args).Elem())
	args.Mode = strings.TrimPrefix(args.Mode, "0o")
	data, _ := json.Marshal(args) // Strings and booleans always have a JSON form.
	r.problems.Merge("", json.Unmarshal(data, &object))
	return object
}

// readAny reads a free-form value, with the types that YAML gives it.
func (r *reader) readAny(n *yaml.Node) any {
	switch n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for _, entry := range r.entries(n, strings.Clone) {
			if value := r.walker.Follow(entry.Value); value != nil {
				object[entry.Key] = r.readAny(value)
			}
		}
		return object
	case yaml.SequenceNode:
		list := []any{}
		for _, item := range n.Content {
			item = r.walker.Follow(item)
			if item != nil {
				list = append(list, r.readAny(item))
			}
		}
		return list
	}
	switch tag := n.ShortTag(); {
	case tag == "!!bool":
		return strings.EqualFold(n.Value, "true")
	case (tag == "!!int" || tag == "!!float") && json.Unmarshal([]byte(n.Value), new(float64)) == nil:
		return json.Number(n.Value)
	}
	return n.Value
}
