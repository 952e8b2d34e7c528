package fault

import (
	"errors"
	"slices"
)

// Problems collects all that is wrong with an input, so that the caller can fix it in one go.
// The zero value is ready to use.
type Problems struct {
	fields   []Field
	seen     map[Field]bool
	code     Code
	internal error
}

// Add records bad input. The message continues a sentence that the path begins: "is 0, but must be at least 1".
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
		p.internal = errors.Join(p.internal, err)
		return
	}
	if p.code == "" || severity(e.Code) > severity(p.code) {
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

// Err returns all the problems as one error, under the most severe of their codes, or nil if there are none.
func (p *Problems) Err() error {
	switch {
	case p.internal != nil:
		return p.internal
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

// severity ranks highest what the caller has to deal with first: rights, then the input's own form, and
// only then how it fits what is stored.
func severity(code Code) int {
	return slices.Index([]Code{Conflict, NotFound, LimitExceeded, BadInput, Unavailable, Forbidden, Unauthorized}, code)
}
