package config

import (
	"cmp"
	"slices"
)

// OpenTo reports whether a project may use the group.
func (g Group) OpenTo(project string) bool {
	return len(g.Projects) == 0 || slices.Contains(g.Projects, project)
}

// NamespaceOf returns where a project's objects go. It is empty on a local group.
func (g Group) NamespaceOf(project string) string {
	return cmp.Or(g.Namespaces[project], g.Namespace)
}
