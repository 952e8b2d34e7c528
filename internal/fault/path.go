package fault

import (
	"strconv"
	"strings"
)

// Path locates a value within an input, as in "input.metadata.tags[2]".
type Path string

// Field returns the path of a field of the object at p. The name may itself be a path.
func (p Path) Field(name string) Path {
	if p == "" || name == "" || strings.HasPrefix(name, "[") {
		return p + Path(name)
	}
	return p + "." + Path(name)
}

// Index returns the path of an item of the list at p.
func (p Path) Index(i int) Path {
	return p + "[" + Path(strconv.Itoa(i)) + "]"
}

// Nearest returns p if it is a key of known, or else the closest path around p that is, or else "". It finds the
// line of a file for a problem with a field that the file left out.
func Nearest[V any](known map[Path]V, p Path) Path {
	for ; p != ""; p = p[:max(0, strings.LastIndexAny(string(p), ".["))] {
		if _, ok := known[p]; ok {
			break
		}
	}
	return p
}
