// Package openai reads and edits the bodies of OpenAI-style requests and answers where they lie. It never
// rebuilds one, so every byte that it is not asked to change passes as it came.
package openai

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

// maxFields keeps the index of an object small beside the object itself.
const maxFields = 1000

// Object is a JSON object, and where its fields are. The zero Object has none.
type Object struct {
	data   []byte
	fields []field
}

type field struct {
	name []byte
	member
}

// Parse checks that data is one JSON object, and finds its fields.
func Parse(data []byte) (Object, error) {
	s := scanner{data: data}
	if s.peek() != '{' {
		return Object{}, errors.New("is not a JSON object")
	}
	o, ok := s.index()
	if len(o.fields) > maxFields {
		return Object{}, fmt.Errorf("has more than %d fields", maxFields)
	}
	if s.peek(); !ok || s.at < len(data) {
		return Object{}, fmt.Errorf("is not valid JSON at byte %d", s.at)
	}
	return o, nil
}

// index steps over an object. Its result can be read, but edited only if the object is all of the data.
func (s *scanner) index() (Object, bool) {
	fields := make([]field, 0, 4)
	ok := s.object(func(m member) bool {
		fields = append(fields, field{unquote(s.data[m.key:m.keyEnd]), m})
		return len(fields) <= maxFields
	})
	return Object{s.data, fields}, ok
}

// unquote decodes a valid JSON string.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text)
	return []byte(text)
}

// Quote encodes a JSON string.
func Quote(text string) []byte {
	quoted, _ := json.Marshal(text)
	return quoted
}

// Valid is false for the zero Object.
func (o Object) Valid() bool { return o.data != nil }

// Raw returns a field's JSON, or nil. Of fields with one name the last counts, as it does for engines.
func (o Object) Raw(name string) []byte {
	for i := len(o.fields) - 1; i >= 0; i-- {
		if f := &o.fields[i]; string(f.name) == name {
			return o.data[f.value:f.end]
		}
	}
	return nil
}

// String returns a field's text, or "" if it is not a string.
func (o Object) String(name string) string {
	if raw := o.Raw(name); len(raw) > 0 && raw[0] == '"' {
		return string(unquote(raw))
	}
	return ""
}

// True reports whether a field is true.
func (o Object) True(name string) bool { return string(o.Raw(name)) == "true" }

// Int returns a field's number, or 0 if it is not a whole one.
func (o Object) Int(name string) int64 {
	if raw := o.Raw(name); raw != nil {
		if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
			return n
		}
	}
	return 0
}

// Object returns a field's fields, of which it has none if it is not an object.
func (o Object) Object(name string) Object {
	raw := o.Raw(name)
	if len(raw) == 0 || raw[0] != '{' {
		return Object{}
	}
	inner, _ := Parse(raw)
	return inner
}

// Edit gives a field a value in JSON, or removes it if Value is nil.
type Edit struct {
	Name  string
	Value []byte
}

// With returns the object's bytes after the edits, of which the last for a name counts. A field keeps its
// place, and new ones go last. If nothing changes, nothing is copied.
func (o Object) With(edits ...Edit) []byte {
	if !o.Valid() {
		o.data = []byte("{}")
	}
	if !slices.ContainsFunc(edits, o.changedBy) {
		return o.data
	}
	size := len(o.data)
	for _, e := range edits {
		size += len(e.Name) + len(e.Value) + len(`,"":`)
	}
	done := bytes.IndexByte(o.data, '{') + 1
	out := append(make([]byte, 0, size), o.data[:done]...)
	empty := len(out)
	for _, f := range o.fields {
		before, value := o.data[done:f.value], o.data[f.value:f.end]
		done = f.end
		if i := lastEdit(edits, string(f.name)); i >= 0 {
			value = edits[i].Value
		}
		if value == nil {
			continue
		}
		if len(out) == empty && f.key != o.fields[0].key {
			before = o.data[f.key:f.value] // without the comma after a field that is gone
		}
		out = append(append(out, before...), value...)
	}
	for i, e := range edits {
		if e.Value == nil || lastEdit(edits, e.Name) != i || o.Raw(e.Name) != nil {
			continue
		}
		if len(out) > empty {
			out = append(out, ',')
		}
		out = append(append(append(out, Quote(e.Name)...), ':'), e.Value...)
	}
	return append(out, o.data[done:]...)
}

func (o Object) changedBy(e Edit) bool {
	return !bytes.Equal(o.Raw(e.Name), e.Value)
}

func lastEdit(edits []Edit, name string) int {
	for i, e := range slices.Backward(edits) {
		if e.Name == name {
			return i
		}
	}
	return -1
}
