package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"infergate/internal/fault"
)

// Merging, unsetting and comparing work on a value's JSON tree, so that they agree on what a path is
// and need no line for each field.

// keyedLists names the field that identifies an item, for lists whose items merge one by one.
var keyedLists = []struct{ suffix, key string }{
	{"environ.entries", "name"},
	{"resourceOpts.entries", "name"},
	{"resourceSlots.entries", "resourceType"},
}

const (
	modelsPath = "modelDefinition.models"
	flagsPath  = "inferenceRuntimeConfig"
	// maxPath is the longest path that Validate lets pass. Walks end there, or deep nesting would make
	// their cost quadratic.
	maxPath = 1024
)

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// treeOf returns a copy of v made of maps, slices, strings, json.Number and bool.
func treeOf(v any) (tree any, err error) {
	err = convertJSON(v, &tree)
	return tree, err
}

func convertJSON(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return fmt.Errorf("write JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(to)
}

// endsIn reports whether the last fields of at are those of suffix.
func endsIn(at fault.Path, suffix string) bool {
	return string(at) == suffix || strings.HasSuffix(string(at), "."+suffix)
}

// Within reports whether path is parent, or locates something inside it.
func Within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// keyPath returns the path of an entry of the object at at. A key that could be misread is bracketed.
func keyPath(at fault.Path, key string) fault.Path {
	if plainKey.MatchString(key) {
		return at.Field(key)
	}
	return at + fault.Path("["+key+"]")
}

// itemPath returns the path of an item of the list at at, and whether the item is known by its key.
func itemPath(at fault.Path, i int, item any) (fault.Path, bool) {
	for _, list := range keyedLists {
		if object, ok := item.(map[string]any); ok && endsIn(at, list.suffix) {
			return at + fault.Path(fmt.Sprintf("[%v]", object[list.key])), true
		}
	}
	return at + fault.Path("["+strconv.Itoa(i)+"]"), false
}

// branch is a value directly inside another.
type branch struct {
	path  fault.Path
	value any
}

// branches returns what is directly inside a node, in a fixed order.
func branches(at fault.Path, node any) (all []branch) {
	switch node := node.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			all = append(all, branch{keyPath(at, key), node[key]})
		}
	case []any:
		for i, item := range node {
			path, _ := itemPath(at, i, item)
			all = append(all, branch{path, item})
		}
	}
	return all
}

// walkTree calls visit for node and for everything inside it.
func walkTree(at fault.Path, node any, visit func(fault.Path, any)) {
	visit(at, node)
	if len(at) > maxPath {
		return
	}
	for _, b := range branches(at, node) {
		walkTree(b.path, b.value, visit)
	}
}

// FlagName returns the one spelling of an engine's flag: without its two dashes, and with "-" for "_".
// What follows a dot is a key within the flag's value, and stays as it is.
func FlagName(key string) string {
	name, inner, dotted := strings.Cut(strings.TrimPrefix(key, "--"), ".")
	name = strings.ReplaceAll(name, "_", "-")
	if dotted {
		return name + "." + inner
	}
	return name
}
