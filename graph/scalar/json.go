package scalar

import (
	"context"
	"encoding/json"
	"io"

	"github.com/99designs/gqlgen/graphql"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// MarshalObject writes a JSON object.
func MarshalObject(o spec.Object) graphql.ContextMarshaler {
	return MarshalAny(o)
}

// UnmarshalObject reads a JSON object. The result shares nothing with v, and its numbers are json.Number.
func UnmarshalObject(_ context.Context, v any) (spec.Object, error) {
	switch v := v.(type) {
	case map[string]any:
		return clone(v).(map[string]any), nil
	case string:
		return nil, fault.New(fault.BadInput, "is a string, but must be an object; send the object itself, not its JSON text")
	}
	return nil, mismatch(v, "an object")
}

// MarshalAny writes any value as JSON.
func MarshalAny(v any) graphql.ContextMarshaler {
	return graphql.ContextWriterFunc(func(_ context.Context, w io.Writer) error {
		data, err := json.Marshal(v)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

// UnmarshalAny reads any JSON value, as UnmarshalObject reads an object.
func UnmarshalAny(_ context.Context, v any) (any, error) {
	return clone(v), nil
}

func clone(v any) any {
	switch v := v.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, value := range v {
			object[key] = clone(value)
		}
		return object
	case []any:
		// The parser gives a nil slice for [], which would be written as null.
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = clone(item)
		}
		return list
	case int, int64, float64:
		return json.Number(numberText(v))
	}
	return v
}
