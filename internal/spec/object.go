package spec

import (
	"bytes"
	"encoding/json"
)

// Object is a free-form JSON object. Its numbers are json.Number, so that they reach
// the engine as they were written.
type Object map[string]any

// UnmarshalJSON reads an object without passing its numbers through float64.
func (o *Object) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(o))
}
