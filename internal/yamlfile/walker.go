package yamlfile

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
)

// bytesPerValue is what each value counts towards MaxSize besides its text.
const bytesPerValue = 128

// Walker follows the aliases and merge keys ("<<") of one document.
type Walker struct {
	// MaxSize bounds the bytes that are visited, since aliases of aliases can make a small file huge or endless.
	MaxSize int
	// Problems gets what is wrong with the aliases and merge keys. Each message begins with its line.
	Problems *fault.Problems

	size int
}

// Exhausted reports whether the walk went past MaxSize, and so has skipped values.
func (w *Walker) Exhausted() bool {
	return w.size > w.MaxSize
}

// Follow returns the node that an alias stands for, and any other node as it is. It returns nil for a null, and
// once the walker is exhausted.
func (w *Walker) Follow(node *yaml.Node) *yaml.Node {
	if w.Exhausted() {
		return nil
	}
	target := cmp.Or(node.Alias, node)
	w.size += bytesPerValue + len(target.Value)
	for _, inner := range target.Content {
		w.size += 1 + len(inner.Value)
	}
	if w.Exhausted() {
		w.Problems.Add("", "line %d: the file has too much in it, counting what its aliases repeat", node.Line)
		return nil
	}
	if IsNull(target) {
		return nil
	}
	return target
}

// Entry is a key of a mapping, with its value.
type Entry struct {
	Key   string
	Line  int
	Value *yaml.Node
	// Repeats is the line on which the same mapping gave this key before, or 0.
	Repeats int
}

// Entries returns a mapping's own entries, then the entries that it merges in and does not override.
func (w *Walker) Entries(mapping *yaml.Node) []Entry {
	return w.FoldedEntries(mapping, func(key string) string { return key })
}

// FoldedEntries is Entries for keys with several spellings, which fold maps to one.
func (w *Walker) FoldedEntries(mapping *yaml.Node, fold func(string) string) (entries []Entry) {
	lines := map[string]int{}
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.ShortTag() != "!!merge":
			name := key.Value
			if key.Alias != nil {
				name = cmp.Or(w.Follow(key), key).Value
			}
			entries = append(entries, Entry{name, key.Line, value, lines[fold(name)]})
			lines[fold(name)] = key.Line
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		source = w.Follow(source)
		if source == nil {
			continue
		}
		if source.Kind != yaml.MappingNode {
			w.Problems.Add("", `line %d: "<<" must merge an object`, source.Line)
			continue
		}
		for _, entry := range w.FoldedEntries(source, fold) {
			if lines[fold(entry.Key)] == 0 || entry.Repeats > 0 {
				lines[fold(entry.Key)] = entry.Line
				entries = append(entries, entry)
			}
		}
	}
	return entries
}
