// Package definition reads a model-definition.yaml, which is Backend.AI's description of a model and of the
// service that runs it, into a spec.Definition.
package definition

import (
	"errors"
	"reflect"

	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/yamlfile"
)

// MaxSize is the size of the largest definition file that is read.
const MaxSize = 1 << 20

// FileNames are the names under which a folder's definition is looked for, in order.
var FileNames = []string{"model-definition.yaml", "model-definition.yml"}

// Parse reads a definition file. Keys may be in snake_case, kebab-case or camelCase.
// Each warning and each problem's message begins with its line. Problems have no path.
func Parse(data []byte) (d spec.Definition, warnings []string, err error) {
	return parse(data, yamlfile.SyntaxError)
}

// ParseUnquoted is Parse for a file that may turn out to be something else, which the caller has no right to
// read: a syntax error quotes none of the file's lines.
func ParseUnquoted(data []byte) (d spec.Definition, warnings []string, err error) {
	return parse(data, yamlfile.UnquotedSyntaxError)
}

func parse(data []byte, syntaxError func([]byte, error) error) (d spec.Definition, warnings []string, err error) {
	if len(data) > MaxSize {
		return d, nil, fault.New(fault.BadInput, "the file is larger than %s", spec.SizeOf(MaxSize))
	}
	documents, err := yamlfile.Documents(data)
	switch {
	case err != nil:
		return d, nil, syntaxError(data, err)
	case len(documents) == 0:
		return d, nil, fault.New(fault.BadInput, `the file is empty, but must list at least one model under "models"`)
	case len(documents) > 1:
		return d, nil, fault.New(fault.BadInput, "line %d: a second document begins, but the file must have one", documents[1].Line)
	}
	root, r := documents[0].Content[0], newReader()
	r.read("", root, reflect.ValueOf(&d).Elem())
	if r.walker.Exhausted() {
		return spec.Definition{}, nil, r.problems.Err()
	}
	if len(d.Models) == 0 && r.problems.Err() == nil {
		r.fail("", root, `the file must list at least one model under "models"`)
	}
	if invalid, ok := errors.AsType[*fault.Error](d.Validate()); ok {
		for _, f := range invalid.Fields {
			r.report(f)
		}
	}
	if r.problems.Err() == nil {
		return d, r.warnings, nil
	}
	// A misspelled key may be why a value is missing.
	for _, warning := range r.warnings {
		r.problems.Add("", "%s", warning)
	}
	return spec.Definition{}, nil, r.problems.Err()
}
