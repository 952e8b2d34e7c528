package spec

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// JSONFields returns the fields of a struct by their JSON names.
func JSONFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field
		} else if field.Anonymous {
			maps.Copy(fields, JSONFields(field.Type))
		}
	}
	return fields
}

// DescribeType names a type for a message, as in "must be a whole number".
func DescribeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int32, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) && t.Kind() == reflect.Struct {
		return "a number or a string"
	}
	return "an object"
}
