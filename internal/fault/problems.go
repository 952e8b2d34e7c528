package fault

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Path locates a value within an input, as in "input.metadata.tags[2]".
type Path string

// Field returns the path of a field of the object at p. The name may itself be a path.
func (p Path) Field(name string) Path {
	if p == "" || name == "" || strings.HasPrefix(name, "[") {
		return p + Path(name)
	}
	return p + "." + Path(name)
}

// Index returns the path of an item of the list at p.
func (p Path) Index(i int) Path {
	return p + "[" + Path(strconv.Itoa(i)) + "]"
}

// Problems collects all that is wrong with an input, so that the caller can mend it in one go.
// The zero value is ready to use.
type Problems struct {
	fields []Field
	seen   map[Field]bool
	code   Code
	other  error
}

// Add records bad input. The message reads on from the path: "is 0, but must be at least 1".
func (p *Problems) Add(path Path, format string, args ...any) {
	p.Merge("", At(BadInput, path, format, args...))
}

// Merge records err, if there is one, with its paths taken to start at prefix.
func (p *Problems) Merge(prefix Path, err error) {
	if err == nil {
		return
	}
	e, ok := errors.AsType[*Error](err)
	if !ok {
		p.other = errors.Join(p.other, err)
		return
	}
	if p.code == "" || gravity(e.Code) > gravity(p.code) {
		p.code = e.Code
	}
	fields := e.Fields
	if len(fields) == 0 {
		fields = []Field{{Message: e.Message}}
	}
	if p.seen == nil {
		p.seen = map[Field]bool{}
	}
	for _, f := range fields {
		f.Path = prefix.Field(string(f.Path))
		if !p.seen[f] {
			p.fields, p.seen[f] = append(p.fields, f), true
		}
	}
}

// Err returns all the problems as one error, under the gravest of their codes, or nil if there are none.
func (p *Problems) Err() error {
	switch {
	case p.other != nil:
		return p.other
	case len(p.fields) > 0:
		return &Error{Code: p.code, Fields: p.fields}
	}
	return nil
}

// Under returns err with its paths taken to start at prefix.
func Under(prefix Path, err error) error {
	var p Problems
	p.Merge(prefix, err)
	return p.Err()
}

// gravity puts first what the caller has to deal with first: rights, then the input's own form, and
// only then how it fits what is stored.
func gravity(code Code) int {
	return slices.Index([]Code{Conflict, NotFound, LimitExceeded, BadInput, Unavailable, Forbidden, Unauthorized}, code)
}

// List writes names for a message, as in `"a", "b" or "c"`.
func List[S ~string](conjunction string, names []S) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	if len(quoted) < 2 {
		return strings.Join(quoted, "")
	}
	return strings.Join(quoted[:len(quoted)-1], ", ") + " " + conjunction + " " + quoted[len(quoted)-1]
}
