package rawjson

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Edit gives a field a value in JSON, or removes it if Value is nil.
type Edit struct {
	Name  string
	Value []byte
}

// Put returns the edit that gives a field a value that is JSON already.
func Put(name, value string) Edit { return Edit{name, []byte(value)} }

// Remove returns the edit that removes a field.
func Remove(name string) Edit { return Edit{Name: name} }

// Set returns the edit that gives a field a value. The field is in the object called within, unless that is "".
func (o Object) Set(within, name string, value any) Edit {
	encoded, _ := json.Marshal(value)
	if within == "" {
		return Edit{name, encoded}
	}
	return Edit{within, o.Object(within).With(Edit{name, encoded})}
}

// With returns the object's bytes after the edits, of which the last for a name counts. A field keeps its
// place, and new ones go last. If nothing changes, nothing is copied.
func (o Object) With(edits ...Edit) []byte {
	pieces := o.Pieces(edits...)
	if len(pieces) == 1 {
		return pieces[0]
	}
	return slices.Concat(pieces...)
}

// Pieces returns the bytes that With does, in pieces. It copies nothing of the object, however large that is.
func (o Object) Pieces(edits ...Edit) [][]byte {
	if !o.Valid() {
		o.data = []byte("{}")
	}
	if !slices.ContainsFunc(edits, o.changedBy) {
		return [][]byte{o.data}
	}
	done := bytes.IndexByte(o.data, '{') + 1
	out := append(make([][]byte, 0, 2*len(o.fields)+4), o.data[:done])
	for _, f := range o.fields {
		before, value := o.data[done:f.value], o.data[f.value:f.end]
		done = f.end
		if i := lastEdit(edits, string(f.name)); i >= 0 {
			value = edits[i].Value
		}
		if value == nil {
			continue
		}
		if len(out) == 1 && f.key != o.fields[0].key {
			before = o.data[f.key:f.value] // without the comma after a field that is gone
		}
		out = append(out, before, value)
	}
	for i, e := range edits {
		if e.Value == nil || lastEdit(edits, e.Name) != i || o.Raw(e.Name) != nil {
			continue
		}
		if len(out) > 1 {
			out = append(out, []byte(","))
		}
		out = append(out, append(Quote(e.Name), ':'), e.Value)
	}
	return append(out, o.data[done:])
}

// Copies returns the most that reading the object's names, and editing within its inner objects, would copy.
func (o Object) Copies() (size int64) {
	for _, f := range o.fields {
		size += int64(len(f.name))
		if o.data[f.value] == '{' {
			size += int64(f.end - f.value)
		}
	}
	return size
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
