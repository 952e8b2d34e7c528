package deployments

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"infergate/internal/fault"
)

// beyondInput moves the problems that are outside the given fields to the field "deploymentId". They are with
// settings of the deployment, which this input does not have.
func beyondInput(err error, own ...string) error {
	e, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return err
	}
	for i, field := range e.Fields {
		setting := strings.TrimPrefix(string(field.Path), "input.")
		if !slices.ContainsFunc(append(own, "deploymentId"), func(name string) bool { return strings.HasPrefix(setting, name) }) {
			e.Fields[i] = fault.Field{Path: "input.deploymentId", Message: fmt.Sprintf("needs updateDeployment first (%s: %s)", setting, field.Message)}
		}
	}
	return e
}

// renamed returns err with the paths of another input, by pairs of an old beginning and a new one.
func renamed(err error, pairs ...string) error {
	e, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return err
	}
	for i, field := range e.Fields {
		for j := 0; j < len(pairs); j += 2 {
			if rest, ok := strings.CutPrefix(string(field.Path), pairs[j]); ok {
				e.Fields[i].Path = fault.Path(pairs[j+1]).Field(strings.TrimPrefix(rest, "."))
				break
			}
		}
	}
	return e
}
