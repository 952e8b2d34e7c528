package limits

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vektah/gqlparser/v2/ast"

	"infergate/graph/scalar"
	"infergate/internal/config"
	"infergate/internal/fault"
)

const (
	// maxProblems is more than anyone mends in one go, and keeps the answer small.
	maxProblems = 100
	// maxRepeats bounds the arguments' total size, in bodies: a variable can be used any number of times.
	maxRepeats = 4
)

// arguments checks the values given to an operation's fields.
type arguments struct {
	Checker
	variables map[string]any

	problems fault.Problems
	reported int
	size     config.Bytes
}

// check records what is wrong with a field's arguments, and returns them.
func (a *arguments) check(f *ast.Field) map[string]any {
	if len(f.Arguments) == 0 {
		return nil
	}
	for _, argument := range f.Arguments {
		bindNumbers(argument.Value, a.variables)
	}
	values := f.ArgumentMap(a.variables)
	for _, definition := range f.Definition.Arguments {
		value, given := values[definition.Name]
		if !given {
			continue
		}
		path := fault.Path(definition.Name)
		a.value(path, definition.Type, value)
		if definition.Name == "filter" && !a.tooLarge() {
			a.filter(path, definition.Type, value)
		}
	}
	return values
}

func (a *arguments) value(path fault.Path, t *ast.Type, v any) {
	if !a.addSize(1) {
		return
	}
	if v == nil {
		if t.NonNull {
			a.report(fault.At(fault.BadInput, path, "must not be null"))
		}
		return
	}
	if t.Elem != nil {
		a.list(path, asList(v), func(path fault.Path, item any) { a.value(path, t.Elem, item) })
		return
	}
	switch definition := a.schema.Types[t.NamedType]; definition.Kind {
	case ast.InputObject:
		object, _ := v.(map[string]any)
		a.object(path, definition, object)
	case ast.Scalar:
		a.report(fault.Under(path, checkScalar(definition.Name, v)))
		a.untyped(path, v)
	}
}

func (a *arguments) object(path fault.Path, definition *ast.Definition, object map[string]any) {
	written, set := 0, 0
	for _, field := range definition.Fields {
		if value, given := object[field.Name]; given {
			a.value(path.Field(field.Name), field.Type, value)
			written++
			if value != nil {
				set++
			}
		}
	}
	if definition.Directives.ForName("oneOf") != nil && (written != 1 || set != 1) {
		var names []string
		for _, field := range definition.Fields {
			names = append(names, field.Name)
		}
		a.report(fault.At(fault.BadInput, path, "must have exactly one of %s, and that not null", fault.List("or", names)))
	}
}

func (a *arguments) list(path fault.Path, items []any, check func(fault.Path, any)) {
	if len(items) > a.limits.ListItems {
		a.report(fault.At(fault.LimitExceeded, path, "has %d items, and the limit is %d (limits.list-items)", len(items), a.limits.ListItems))
		return
	}
	for i, item := range items {
		check(path.Index(i), item)
	}
}

// untyped checks the strings and lists of a scalar, which may be JSON of any shape.
func (a *arguments) untyped(path fault.Path, v any) {
	if !a.addSize(1) {
		return
	}
	// Paths stop growing at some point, or deep JSON would cost the square of its size.
	within := func(longer fault.Path) fault.Path {
		if len(longer) > 512 {
			return path
		}
		return longer
	}
	switch v := v.(type) {
	case string:
		a.addSize(len(v))
		if !utf8.ValidString(v) {
			a.report(fault.At(fault.BadInput, path, "is not valid UTF-8"))
		} else if strings.ContainsRune(v, 0) {
			a.report(fault.At(fault.BadInput, path, `holds a NUL character (\u0000), which no text here may`))
		}
	case []any:
		a.list(path, v, func(path fault.Path, item any) { a.untyped(within(path), item) })
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			a.untyped(path, key)
			a.untyped(within(path.Field(key)), v[key])
		}
	}
}

// checkScalar is stricter than the validator, which takes "5" for an Int, 5 for a String and "NaN" for a Float.
func checkScalar(name string, v any) (err error) {
	want := ""
	switch name {
	case "Int":
		if n, ok := integer(v); !ok || n < math.MinInt32 || n > math.MaxInt32 {
			want = "a whole number from -2147483648 to 2147483647"
		}
	case "Float":
		if _, isString := v.(string); isString {
			want = "a number, without quotes"
		}
	case "String":
		if _, isString := v.(string); !isString {
			return fault.New(fault.BadInput, "is a number, but must be a string, in quotes")
		}
	case "ID":
		_, isString := v.(string)
		if _, isInteger := integer(v); !isString && !isInteger {
			want = "a string or a whole number"
		}
	case "DateTime":
		_, err = scalar.UnmarshalDateTime(v)
	case "Decimal":
		_, err = scalar.UnmarshalDecimal(v)
	case "Int64":
		_, err = scalar.UnmarshalInt64(v)
	case "Quantity":
		_, err = scalar.UnmarshalQuantity(v)
	case "JSON":
		if _, isObject := v.(map[string]any); !isObject {
			_, err = scalar.UnmarshalObject(context.Background(), v)
		}
	}
	if want != "" {
		return fault.New(fault.BadInput, "is %s, but must be %s", scalar.Describe(v), want)
	}
	return err
}

// filter bounds how deep a filter nests and how many conditions it has.
func (a *arguments) filter(path fault.Path, t *ast.Type, v any) {
	depth, conditions := a.measure(t, v)
	if depth > a.limits.FilterDepth {
		a.report(fault.At(fault.LimitExceeded, path, "is %d filters deep, and the limit is %d (limits.filter-depth)", depth, a.limits.FilterDepth))
	}
	if conditions > a.limits.FilterConditions {
		a.report(fault.At(fault.LimitExceeded, path, "has %d conditions, and the limit is %d (limits.filter-conditions); `in` tests many values as one",
			conditions, a.limits.FilterConditions))
	}
}

// measure counts each operator as a condition, and each object that can hold an AND as a level.
func (a *arguments) measure(t *ast.Type, v any) (depth, conditions int) {
	definition := a.schema.Types[t.Name()]
	switch {
	case v == nil:
		return 0, 0
	case definition.Kind != ast.InputObject:
		return 0, 1
	}
	for _, item := range asList(v) {
		object, _ := item.(map[string]any)
		for name, value := range object {
			if field := definition.Fields.ForName(name); field != nil {
				d, c := a.measure(field.Type, value)
				depth, conditions = max(depth, d), conditions+c
			}
		}
	}
	if definition.Fields.ForName("AND") != nil && len(asList(v)) > 0 {
		depth++
	}
	return depth, conditions
}

func (a *arguments) report(err error) {
	if err != nil && a.reported < maxProblems {
		a.reported++
		a.problems.Merge("", err)
	}
}

// addSize counts n bytes of arguments, and reports whether to go on.
func (a *arguments) addSize(n int) bool {
	if a.tooLarge() {
		return false
	}
	a.size += config.Bytes(n)
	if a.tooLarge() {
		a.problems.Merge("", fault.New(fault.LimitExceeded,
			"with their variables written out, the arguments are more than %d times the limit of %s (limits.body-bytes)", maxRepeats, a.limits.BodyBytes))
	}
	return !a.tooLarge()
}

func (a *arguments) tooLarge() bool {
	return a.size > maxRepeats*a.limits.BodyBytes
}

// asList lets a single value stand for a list of one, as GraphQL does.
func asList(v any) []any {
	if list, ok := v.([]any); ok {
		return list
	}
	return []any{v}
}

func integer(v any) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case json.Number:
		n, err := v.Int64()
		return n, err == nil
	}
	return 0, false
}
