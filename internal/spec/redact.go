package spec

import (
	"regexp"
	"slices"

	"infergate/internal/fault"
)

// Hidden stands in a manifest for the value of a variable that the reader may not see.
const Hidden = "(hidden)"

var (
	// A variable's value is in environ, or in a container of a pod template.
	variableValue = regexp.MustCompile(`(^|\.)(environ\.entries|env)\[[^\]]*\]\.value$`)
	templateField = regexp.MustCompile(`(^|\.)(podTemplate|workerPodTemplate)($|[.\[])`)
)

func inTemplate(at fault.Path) bool {
	return templateField.MatchString(string(at))
}

// Redact returns r without the values of its variables, those in pod templates too.
func Redact(r Revision) Revision {
	var redacted Revision
	if err := convertJSON(withoutValues("", r), &redacted); err != nil {
		return Revision{}
	}
	return redacted
}

// RedactChanges returns the changes without the values of variables.
func RedactChanges(changes []Change) []Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		changes[i].From = withoutValues(fault.Path(c.Path), c.From)
		changes[i].To = withoutValues(fault.Path(c.Path), c.To)
	}
	return changes
}

// withoutValues returns the JSON tree of v, which is at the given path, without the values of variables.
func withoutValues(root fault.Path, v any) any {
	tree, err := treeOf(v)
	if err != nil || variableValue.MatchString(string(root)) {
		return nil
	}
	walkTree(root, tree, func(at fault.Path, node any) {
		if object, ok := node.(map[string]any); ok && object["value"] != nil && variableValue.MatchString(string(at)+".value") {
			delete(object, "value")
		}
	})
	return tree
}
