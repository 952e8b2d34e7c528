package spec

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	"infergate/internal/fault"
)

// Change is one difference between two values. From is nil for what was added, and To for what was removed.
type Change struct {
	Path string `json:"path"`
	From any    `json:"from"`
	To   any    `json:"to"`
}

// Diff compares the JSON forms of two values, either of which may be nil. Its paths are those that
// Revision.Unset takes, in order. A variable or a slot changes as one, and so does any list but that
// of models.
func Diff(from, to any) []Change {
	before, errBefore := treeOf(from)
	after, errAfter := treeOf(to)
	if errBefore != nil || errAfter != nil {
		// What has no JSON form, such as an infinite number, can only be said to differ.
		return []Change{{}}
	}
	changes := diffTrees("", before, after)
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}

func diffTrees(at fault.Path, from, to any) (changes []Change) {
	if reflect.DeepEqual(from, to) {
		return nil
	}
	if !opens(at, from) || !opens(at, to) {
		return []Change{{string(at), from, to}}
	}
	pairs := map[fault.Path][2]any{}
	for side, node := range []any{from, to} {
		for _, b := range branches(at, node) {
			pair := pairs[b.path]
			pair[side] = b.value
			pairs[b.path] = pair
		}
	}
	if len(pairs) == 0 && endsIn(at, "prefill") {
		return []Change{{string(at), from, to}} // even an empty one changes the topology
	}
	for path, pair := range pairs {
		if !endsIn(at, "entries") && !endsIn(at, flagsPath) {
			changes = append(changes, diffTrees(path, pair[0], pair[1])...)
		} else if !reflect.DeepEqual(pair[0], pair[1]) {
			changes = append(changes, Change{string(path), pair[0], pair[1]})
		}
	}
	// Within a pod template, an empty object such as emptyDir says something by being there.
	if len(pairs) == 0 && inTemplate(at) {
		return []Change{{string(at), from, to}}
	}
	return changes
}

// opens reports whether a node is compared part by part.
func opens(at fault.Path, node any) bool {
	switch node.(type) {
	case string, json.Number, bool:
		return false
	case []any:
		_, keyed := itemPath(at, 0, map[string]any{})
		return keyed || endsIn(at, modelsPath)
	}
	return true
}
