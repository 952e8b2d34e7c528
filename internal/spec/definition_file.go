package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kballard/go-shellquote"
	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
)

// MaxDefinitionSize is the size of the largest definition file that is read.
const MaxDefinitionSize = 1 << 20

// DefinitionFiles are the names under which a folder's definition is looked for, in order.
var DefinitionFiles = []string{"model-definition.yaml", "model-definition.yml"}

// otherKeys are further names of keys, as foldKey writes them.
var otherKeys = map[string]string{"createdat": "created", "modifiedat": "lastmodified"}

// ParseDefinition reads a model-definition.yaml. Keys may be in snake_case, kebab-case or camelCase.
// Each warning and each problem's message begins with its line. Problems have no path.
func ParseDefinition(data []byte) (d Definition, warnings []string, err error) {
	return parseDefinition(data, data)
}

// ParseDefinitionUnquoted is ParseDefinition for a file that the caller may not be allowed to read, should it
// be something else: a syntax error quotes none of its lines.
func ParseDefinitionUnquoted(data []byte) (d Definition, warnings []string, err error) {
	return parseDefinition(data, nil)
}

func parseDefinition(data, quotable []byte) (d Definition, warnings []string, err error) {
	root, err := parseYAML(data, quotable)
	if err != nil {
		return Definition{}, nil, err
	}
	r := definitionReader{lines: map[fault.Path]int{}, broken: map[fault.Path]bool{}}
	r.read("", root, reflect.ValueOf(&d).Elem())
	if len(d.Models) == 0 && r.problems.Err() == nil {
		r.fail("", root, `the file must list at least one model under "models"`)
	}
	if r.size > MaxDefinitionSize {
		return Definition{}, nil, r.problems.Err()
	}
	if invalid, ok := errors.AsType[*fault.Error](d.Validate()); ok {
		for _, f := range invalid.Fields {
			r.report(f)
		}
	}
	if r.problems.Err() == nil {
		return d, r.warnings, nil
	}
	// A misspelled key may be why a value is missing.
	for _, warning := range r.warnings {
		r.problems.Add("", "%s", warning)
	}
	return Definition{}, nil, r.problems.Err()
}

// definitionReader fills structs from YAML nodes, and remembers the line that each value came from.
type definitionReader struct {
	problems fault.Problems
	warnings []string
	lines    map[fault.Path]int
	broken   map[fault.Path]bool
	// size bounds the work that aliases of aliases can cause.
	size int
}

func (r *definitionReader) fail(at fault.Path, n *yaml.Node, format string, args ...any) {
	r.broken[at] = true
	r.problems.Add("", "line %d: "+format, append([]any{n.Line}, args...)...)
}

func (r *definitionReader) warn(n *yaml.Node, format string, args ...any) {
	const most = 20
	if len(r.warnings) < most {
		r.warnings = append(r.warnings, fmt.Sprintf("line %d: "+format, append([]any{n.Line}, args...)...))
	}
}

// report records a problem of the value at f.Path, unless that value could not be read at all.
func (r *definitionReader) report(f fault.Field) {
	at := f.Path
	for ; r.lines[at] == 0 && at != ""; at = at[:max(0, strings.LastIndexAny(string(at), ".["))] {
	}
	if !r.broken[at] {
		r.problems.Add("", "line %d: %s %s", r.lines[at], snakeCase(string(f.Path)), f.Message)
	}
}

// follow returns the node that n stands for, or nil if that is null or there have been too many.
func (r *definitionReader) follow(n *yaml.Node) *yaml.Node {
	if r.size > MaxDefinitionSize {
		return nil
	}
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	const perValue = 128
	r.size += perValue + len(n.Value)
	for _, inner := range n.Content {
		r.size += 1 + len(inner.Value)
	}
	if r.size > MaxDefinitionSize {
		r.problems.Add("", "line %d: the file has too much in it, counting what its aliases repeat", line)
		return nil
	}
	if n.ShortTag() == "!!null" {
		return nil
	}
	return n
}

func (r *definitionReader) read(at fault.Path, n *yaml.Node, v reflect.Value) {
	if n = r.follow(n); n == nil {
		return
	}
	r.lines[at] = n.Line
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[Service]() && n.Kind == yaml.MappingNode:
		r.readService(at, n, v.Addr().Interface().(*Service))
	case v.Type() == reflect.TypeFor[HealthCheck]() && n.Kind == yaml.MappingNode:
		r.readHealthCheck(at, n, v.Addr().Interface().(*HealthCheck))
	case kind == reflect.Struct && n.Kind == yaml.MappingNode:
		r.readStruct(at, r.pairs(n, foldKey), v)
	case kind == reflect.Map && n.Kind == yaml.MappingNode:
		r.readObject(at, n, v)
	case kind == reflect.Slice && n.Kind == yaml.SequenceNode:
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			if item.ShortTag() == "!!null" && v.Index(i).Kind() == reflect.String {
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
	return n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[1].ShortTag() == "!!null" &&
		(n.Content[0].Value == "model_path" || n.Content[0].Value == "port")
}

func (r *definitionReader) mismatch(at fault.Path, n *yaml.Node, t reflect.Type) {
	subject, hint := snakeCase(string(at)), ""
	if at == "" {
		subject = "the file"
	}
	if t.Kind() == reflect.String && n.Kind == yaml.MappingNode {
		hint = `: put quotes around text that begins with "{" or holds ": "`
	}
	r.fail(at, n, "%s must be %s%s", subject, kindOfValue(t), hint)
}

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
func (r *definitionReader) readWords(at fault.Path, n *yaml.Node) []string {
	switch {
	case endsIn(at, "startCommand"), endsIn(at, "command"), endsIn(at, "args"):
		words, err := shellquote.Split(n.Value)
		if err != nil {
			r.fail(at, n, "%s has a quote or a backslash that is not closed", snakeCase(string(at)))
		}
		if operator := shellOperator(n.Value); operator != "" {
			r.fail(at, n, `%s has %q, but no shell reads it: use "commands", or begin with "sh -c"`, snakeCase(string(at)), operator)
		}
		return append([]string{}, words...)
	case endsIn(at, "body"):
		return strings.Split(strings.TrimSuffix(n.Value, "\n"), "\n")
	}
	return []string{n.Value}
}

func (r *definitionReader) readStruct(at fault.Path, pairs []yamlPair, v reflect.Value) {
	fields, names := jsonFields(v.Type()), map[string]string{}
	var known []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		names[foldKey(name)] = name
		known = append(known, snakeCase(name))
	}
	for _, pair := range pairs {
		name, ok := names[foldKey(pair.key.Value)]
		if !ok {
			hint := DidYouMean(pair.key.Value, known)
			if hint == "" {
				hint = "; the keys here are " + fault.List("and", known)
			}
			r.warn(pair.key, "the key %.80q is unknown%s", pair.key.Value, hint)
			continue
		}
		r.read(at.Field(name), pair.value, v.FieldByIndex(fields[name].Index))
	}
}

func (r *definitionReader) readObject(at fault.Path, n *yaml.Node, v reflect.Value) {
	object := Object{}
	v.Set(reflect.ValueOf(object))
	if !endsIn(at, "args") {
		maps.Copy(object, r.readAny(n).(map[string]any))
		return
	}
	var args ActionArgs
	r.readStruct(at, r.pairs(n, foldKey), reflect.ValueOf(&args).Elem())
	args.Mode = strings.TrimPrefix(args.Mode, "0o")
	if err := convertJSON(args, (*map[string]any)(&object)); err != nil {
		r.problems.Merge("", err)
	}
}

// readAny reads a value of the writer's own shape.
func (r *definitionReader) readAny(n *yaml.Node) any {
	switch n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for _, pair := range r.pairs(n, strings.Clone) {
			if value := r.follow(pair.value); value != nil {
				object[pair.key.Value] = r.readAny(value)
			}
		}
		return object
	case yaml.SequenceNode:
		list := []any{}
		for _, item := range n.Content {
			if item = r.follow(item); item != nil {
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

type yamlPair struct{ key, value *yaml.Node }

// pairs returns the entries of a mapping, with those that "<<" brings in, and refuses a key given twice.
func (r *definitionReader) pairs(n *yaml.Node, fold func(string) string) (all []yamlPair) {
	lines := map[string]int{}
	var merged []*yaml.Node
	for entry := range slices.Chunk(n.Content, 2) {
		switch key, value := entry[0], entry[1]; {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case lines[fold(key.Value)] > 0:
			r.problems.Add("", "line %d: the key %q is given on line %d already", key.Line, key.Value, lines[fold(key.Value)])
		default:
			lines[fold(key.Value)] = key.Line
			all = append(all, yamlPair{key, value})
		}
	}
	for _, source := range merged {
		if source = r.follow(source); source == nil {
			continue
		}
		if source.Kind != yaml.MappingNode {
			r.problems.Add("", `line %d: "<<" must merge an object`, source.Line)
			continue
		}
		for _, pair := range r.pairs(source, fold) {
			if lines[fold(pair.key.Value)] == 0 {
				lines[fold(pair.key.Value)] = pair.key.Line
				all = append(all, pair)
			}
		}
	}
	return all
}

// foldKey gives all spellings of a key one form.
func foldKey(key string) string {
	key = strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(key))
	if other, ok := otherKeys[key]; ok {
		return other
	}
	return key
}

func snakeCase(name string) string {
	var b strings.Builder
	for _, c := range name {
		if unicode.IsUpper(c) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(c))
	}
	return b.String()
}
