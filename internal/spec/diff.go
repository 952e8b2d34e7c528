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
// Revision.Unset takes, in order. A variable, a slot or a flag is one change as a whole, and so is any
// other list than that of the models.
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
	if !comparedByParts(at, from) || !comparedByParts(at, to) {
		return []Change{{string(at), from, to}}
	}
	pairs, sides := map[fault.Path][2]any{}, map[fault.Path]int{}
	for side, node := range []any{from, to} {
		for _, b := range branches(at, node) {
			pair := pairs[b.path]
			pair[side] = b.value
			pairs[b.path] = pair
			sides[b.path]++
		}
	}
	// Some empty objects matter: prefill: {} turns prefill on, and emptyDir: {} makes a volume in a pod template.
	if len(pairs) == 0 && (endsIn(at, "prefill") || inTemplate(at)) {
		return []Change{{string(at), from, to}}
	}
	for path, pair := range pairs {
		switch {
		case inTemplate(at) && pair[0] == nil && pair[1] == nil && sides[path] == 1: // a patch's null deletes
			changes = append(changes, Change{Path: string(path)})
		case !endsIn(at, "entries") && !endsIn(at, flagsPath):
			changes = append(changes, diffTrees(path, pair[0], pair[1])...)
		case !reflect.DeepEqual(pair[0], pair[1]):
			changes = append(changes, Change{string(path), pair[0], pair[1]})
		}
	}
	return changes
}

// comparedByParts reports whether Diff looks inside a node, rather than report it as one change.
func comparedByParts(at fault.Path, node any) bool {
	switch node.(type) {
	case string, json.Number, bool:
		return false
	case []any:
		_, keyed := itemPath(at, 0, map[string]any{})
		return keyed || endsIn(at, modelsPath)
	}
	return true
}
