package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"infergate/internal/fault"
)

// replacedWhole lists the objects that a layer replaces instead of merging into.
var replacedWhole = []string{"image", "podTemplate", "workerPodTemplate", "minResource"}

// alternatives are fields of one object that exclude each other: a layer that gives one drops the others.
var alternatives = map[string][]string{
	"service":     {"startCommand", "args", "commands"},
	"healthCheck": {"path", "command"},
}

// Merge lays each layer over the layers before it. The paths in a layer's Unset are first dropped from what
// is beneath it. A path that matches nothing is an error, but the result is still the merge of all the rest.
// The result has no Unset, and shares no memory with the layers.
func Merge(layers ...Revision) (Revision, error) {
	var (
		problems fault.Problems
		merged   Revision
	)
	for _, layer := range layers {
		lower, err := treeOf(merged)
		if err != nil {
			return Revision{}, err
		}
		lower = unsetAll(&problems, lower, layer.Unset)
		layer.Unset = nil
		upper, err := treeOf(layer.canonical())
		if err != nil {
			return Revision{}, err
		}
		var next Revision
		if err := convertJSON(overlay("", lower, upper), &next); err != nil {
			return Revision{}, err
		}
		next.dropOutdated(merged, layer)
		merged = next
	}
	return merged, problems.Err()
}

// dropOutdated removes from r, the merge of lower and upper, the settings that belonged to a model, a
// health check or a command that upper has replaced. For example, a new model does not inherit the old modelVersion.
func (r *Revision) dropOutdated(lower, upper Revision) {
	differs := func(was, is *string) bool { return was != nil && is != nil && *was != *is }
	newModel := differs(lower.Model, upper.Model) || differs(lower.ModelMount.FolderID, upper.ModelMount.FolderID)
	if upper.Model != nil && upper.ModelMount.FolderID == nil && lower.ModelMount.FolderID != nil {
		r.ModelMount.FolderID, newModel = nil, true
	}
	if upper.Model == nil && upper.ModelMount.FolderID != nil && lower.Model != nil {
		r.Model, newModel = nil, true
	}
	if newModel {
		r.ModelVersion = upper.ModelVersion
	}
	for i, model := range upper.Definition.Models {
		given, service := model.Service, &r.Definition.Models[i].Service
		if given.HealthCheck.Command != nil {
			service.HealthCheck.Port = given.HealthCheck.Port
			service.HealthCheck.ExpectedStatusCode = given.HealthCheck.ExpectedStatusCode
		}
		if given.StartCommand != nil || given.Args != nil {
			service.Shell = given.Shell
		}
	}
}

// canonical returns r with one spelling for each key that merges.
func (r Revision) canonical() Revision {
	r.Runtime.Flags, r.Resources.Slots = canonicalFlags(r.Runtime.Flags), r.Resources.Slots.canonical()
	if r.Prefill != nil {
		p := *r.Prefill
		p.Runtime.Flags, p.Resources.Slots = canonicalFlags(p.Runtime.Flags), p.Resources.Slots.canonical()
		r.Prefill = &p
	}
	return r
}

func canonicalFlags(flags Object) Object {
	var all Object
	for _, key := range slices.Sorted(maps.Keys(flags)) {
		if flags[key] == nil {
			continue
		}
		if all == nil {
			all = Object{}
		}
		all[FlagName(key)] = flags[key]
	}
	return all
}

func (s Slots) canonical() Slots {
	entries := slices.Clone(s.Entries)
	for i := range entries {
		entries[i].ResourceType = SlotName(entries[i].ResourceType)
	}
	return Slots{entries}
}

// overlay merges upper into lower, which it may change.
func overlay(at fault.Path, lower, upper any) any {
	switch upper := upper.(type) {
	case nil:
		return lower
	case map[string]any:
		object, ok := lower.(map[string]any)
		if !ok || slices.ContainsFunc(replacedWhole, func(name string) bool { return endsIn(at, name) }) {
			return upper
		}
		for name, fields := range alternatives {
			if endsIn(at, name) && slices.ContainsFunc(fields, func(f string) bool { return upper[f] != nil }) {
				maps.DeleteFunc(object, func(key string, _ any) bool { return slices.Contains(fields, key) })
			}
		}
		for key, value := range upper {
			if !endsIn(at, flagsPath) {
				value = overlay(keyPath(at, key), object[key], value)
			}
			object[key] = value
		}
		return object
	case []any:
		list, _ := lower.([]any)
		return overlayList(at, list, upper)
	}
	return upper
}

func overlayList(at fault.Path, lower, upper []any) []any {
	if at == modelsPath {
		for i, model := range upper {
			if i == len(lower) {
				lower = append(lower, nil)
			}
			lower[i] = overlay(at.Index(i), lower[i], model)
		}
		return lower
	}
	if _, keyed := itemPath(at, 0, map[string]any{}); !keyed {
		return upper
	}
	position := map[fault.Path]int{}
	for i, b := range branches(at, lower) {
		position[b.path] = i
	}
	for _, b := range branches(at, upper) {
		if i, ok := position[b.path]; ok {
			lower[i] = b.value
		} else {
			lower = append(lower, b.value)
		}
	}
	return lower
}

// unsetAll drops the paths from tree all at once, so that no index shifts under a later path.
func unsetAll(problems *fault.Problems, tree any, paths []string) any {
	if len(paths) == 0 {
		return tree
	}
	var existing []string
	walkTree("", tree, func(at fault.Path, _ any) { existing = append(existing, string(at)) })
	slices.Sort(existing)
	drop, hints := map[fault.Path]bool{}, 5 // each hint costs a comparison with every path
	for i, given := range paths {
		at := fault.Path("unset").Index(i)
		path := CanonicalPath(given)
		switch _, exists := slices.BinarySearch(existing, path); {
		case path == "":
			problems.Add(at, `is empty, but must be a path such as "modelRuntimeConfig.maxModelLen"`)
		case exists:
			drop[fault.Path(path)] = true
		default:
			hint := ""
			hints--
			if hints >= 0 {
				hint = fault.DidYouMean(path, existing[1:min(len(existing), 2000)])
			}
			problems.Add(at, "is %q, which the layers beneath do not set%s", given, hint)
		}
	}
	return pruneTree("", tree, drop)
}

// CanonicalPath spells the flag or the slot in a path as a merged revision does.
func CanonicalPath(path string) string {
	if before, flag, ok := strings.Cut(path, flagsPath); ok && len(flag) > 1 {
		if flag[0] == '.' || strings.HasSuffix(flag, "]") && flag[0] == '[' {
			name, index, indexed := strings.Cut(strings.Trim(flag[1:], "]"), "[")
			path = string(keyPath(fault.Path(before+flagsPath), FlagName(name)))
			if indexed {
				path += "[" + index + "]"
			}
		}
	}
	const slots = "resourceSlots.entries["
	if before, rest, ok := strings.Cut(path, slots); ok {
		if name, after, ok := strings.Cut(rest, "]"); ok {
			path = before + slots + SlotName(name) + "]" + after
		}
	}
	return path
}

// pruneTree returns node without the paths in drop. A list or a set of flags that becomes empty is removed too.
func pruneTree(at fault.Path, node any, drop map[fault.Path]bool) any {
	if len(at) > maxPath {
		return node
	}
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			if path := keyPath(at, key); drop[path] || value != nil && pruneInto(node, key, path, drop) {
				delete(node, key)
			}
		}
		if len(node) == 0 && endsIn(at, flagsPath) {
			return nil
		}
	case []any:
		var kept []any
		for _, b := range branches(at, node) {
			if !drop[b.path] {
				kept = append(kept, pruneTree(b.path, b.value, drop))
			}
		}
		switch {
		case len(kept) > 0:
			return kept
		case len(node) > 0:
			return nil
		}
	}
	return node
}

// pruneInto prunes one entry of an object, and reports whether nothing is left of it.
func pruneInto(object map[string]any, key string, at fault.Path, drop map[fault.Path]bool) bool {
	object[key] = pruneTree(at, object[key], drop)
	return object[key] == nil
}

// Sorted returns r with its variables and slots in order of name, as their order means nothing.
func (r Revision) Sorted() Revision {
	r.Runtime.Environ.Entries = sortedBy(r.Runtime.Environ.Entries, func(v Variable) string { return v.Name })
	r.Resources.Slots.Entries = sortedBy(r.Resources.Slots.Entries, func(s Slot) string { return s.ResourceType })
	r.Resources.Opts.Entries = sortedBy(r.Resources.Opts.Entries, func(o ResourceOpt) string { return o.Name })
	return r
}

func sortedBy[T any](items []T, key func(T) string) []T {
	return slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
