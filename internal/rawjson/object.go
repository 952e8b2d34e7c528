// Package rawjson reads and edits JSON where it lies. It never rebuilds a document, so every byte that it is not
// asked to change passes as it came.
package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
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
	o, ok := s.index(make([]field, 0, min(8, 1+len(data)/16)))
	if len(o.fields) > maxFields {
		return Object{}, fmt.Errorf("has more than %d fields", maxFields)
	}
	if s.peek(); !ok || s.at < len(data) {
		return Object{}, fmt.Errorf("is not valid JSON at byte %d", s.at)
	}
	return o, nil
}

// index steps over an object, and appends its fields to those given. Its result can be read, but edited only if the object is all of the data.
func (s *scanner) index(fields []field) (Object, bool) {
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

// First returns the JSON of the first of some fields that the object has, or nil.
func (o Object) First(names ...string) []byte {
	for _, name := range names {
		if raw := o.Raw(name); raw != nil {
			return raw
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
func (o Object) Int(name string) int64 { return Int(o.Raw(name)) }

// Int returns the whole number that some JSON is, or else 0.
func Int(raw []byte) int64 {
	if raw != nil {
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

// Fields yields the name and the JSON of each field of an object, as far as that is valid. Unlike Parse, it keeps nothing.
func Fields(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		s := scanner{data: object}
		s.object(func(m member) bool { return yield(unquote(object[m.key:m.keyEnd]), object[m.value:m.end]) })
	}
}

// Field returns the JSON of one field of an object, or nil.
func Field(object []byte, name string) (found []byte) {
	for key, value := range Fields(object) {
		if string(key) == name {
			found = value
		}
	}
	return found
}

// Items yields the JSON of each item of a list, which must be valid, as that of a parsed object's field is.
// It yields nothing for any other value.
func Items(list []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s := scanner{data: list, checked: true}
		s.list('[', ']', func() bool {
			s.peek()
			start := s.at
			return s.value() && yield(list[start:s.at])
		})
	}
}

// Objects is Items for a list of objects, and also yields where in the list each ends. Each can be read until
// the next, and not edited.
func Objects(list []byte) iter.Seq2[int, Object] {
	return func(yield func(int, Object) bool) {
		s := scanner{data: list, checked: true}
		fields := make([]field, 0, 4)
		s.list('[', ']', func() bool {
			o, ok := s.index(fields)
			return ok && yield(s.at, o)
		})
	}
}
