package spec

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/fault"
)

// CheckPodTemplate checks that a patch has only the fields of a PodTemplateSpec, each with a value of
// its type. Nulls and directives such as $patch pass.
func CheckPodTemplate(patch Object) error {
	if patch == nil {
		return nil
	}
	tree, err := treeOf(patch)
	if err != nil {
		return fault.At(fault.BadInput, "", "holds a number that is not finite")
	}
	var problems fault.Problems
	checkShape(&problems, "", tree, reflect.TypeFor[corev1.PodTemplateSpec]())
	return problems.Err()
}

func checkShape(problems *fault.Problems, at fault.Path, node any, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	object, isObject := node.(map[string]any)
	list, isList := node.([]any)
	_, readsItself := reflect.New(t).Interface().(json.Unmarshaler)
	switch {
	case isObject && t.Kind() == reflect.Struct && !readsItself:
		fields := JSONFields(t)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if field, ok := fields[key]; ok {
				checkShape(problems, keyPath(at, key), object[key], field.Type)
			} else if !strings.HasPrefix(key, "$") {
				problems.Add(keyPath(at, key), "is not a field of Kubernetes' %s%s", t.Name(), fieldHint(key, fields))
			}
		}
	case isObject && t.Kind() == reflect.Map:
		for _, b := range branches(at, object) {
			if !strings.HasSuffix(string(b.path), "[$patch]") {
				checkShape(problems, b.path, b.value, t.Elem())
			}
		}
	case isList && t.Kind() == reflect.Slice:
		for i, item := range list {
			checkShape(problems, at.Index(i), item, t.Elem())
		}
	default:
		err := convertJSON(node, reflect.New(t).Interface())
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			problems.Add(at, "must be %s", DescribeType(t))
		} else if err != nil {
			problems.Add(at, "is not a value that Kubernetes takes: %v", err)
		}
	}
}

func fieldHint(key string, fields map[string]reflect.StructField) string {
	if spec, ok := fields["spec"]; ok {
		if _, ok := JSONFields(spec.Type)[key]; ok {
			return `; put it under "spec"`
		}
	}
	return fault.DidYouMean(key, slices.Sorted(maps.Keys(fields)))
}
