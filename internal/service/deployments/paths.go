package deployments

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"infergate/internal/fault"
)

// blameDeployment moves the problems that are outside the input's own fields to its field "deploymentId". A review
// also finds problems with the deployment's settings, which this input cannot mend.
func blameDeployment(err error, own ...string) error {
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

// renamePaths turns a review's paths, which are those of CreateDeploymentInput, into those of another input.
// Each pair is an old prefix and its replacement.
func renamePaths(err error, pairs ...string) error {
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
