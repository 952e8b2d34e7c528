package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"infergate/internal/fault"
)

// manifest is one document, as a file or the flags of deploy describe it.
type manifest struct {
	// kind is nil in one that is refused for its kind.
	kind *kind
	// input has the kind's input type.
	input object
	// sources has the file and line of each path of the input, if it came from a file.
	sources map[fault.Path]string
}

// identity returns the object that has the name and the project, and its path.
func (m manifest) identity() (object, fault.Path) {
	if m.kind == deploymentKind {
		return child(m.input, "metadata"), "metadata"
	}
	return m.input, ""
}

func (m manifest) name() string { return m.identityField("name") }

// project is empty if the document names none.
func (m manifest) project() string { return m.identityField("projectId") }

func (m manifest) identityField(key string) string {
	identity, _ := m.identity()
	text, _ := identity[key].(string)
	return strings.TrimSpace(text)
}

func (m manifest) label() string { return m.kind.label(m.name()) }

// document returns it as a DocumentInput.
func (m manifest) document() object { return object{m.kind.field: m.input} }

// child returns the object at a path of keys, and makes it if it is missing.
func child(o object, keys ...string) object {
	for _, key := range keys {
		next, ok := o[key].(object)
		if !ok {
			next = object{}
			o[key] = next
		}
		o = next
	}
	return o
}

// at reports whether the document says anything at the path of a change, and returns that as far as it is within objects.
func (m manifest) at(path string) (node any, given bool) {
	path, _, _ = strings.Cut(path, "[")
	node = m.input
	for key := range strings.SplitSeq(path, ".") {
		parent, isObject := node.(object)
		if !isObject {
			break
		}
		if node = parent[key]; node == nil {
			// A key may have dots itself, as an annotation's does.
			return nil, slices.ContainsFunc(slices.Collect(maps.Keys(parent)), func(k string) bool { return strings.HasPrefix(k, key+".") })
		}
	}
	return node, true
}

// mentions reports whether any text in a value is a name. That finds every reference, whatever its field.
func mentions(value any, name string) bool {
	switch value := value.(type) {
	case string:
		return strings.TrimSpace(value) == name
	case object:
		return mentions(slices.Collect(maps.Values(value)), name)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return mentions(item, name) })
	}
	return false
}

// locate gives each of an error's problems the line that it is about.
func (m manifest) locate(err error) error {
	problem, ok := errors.AsType[*fault.Error](err)
	if !ok || m.sources == nil {
		return err
	}
	if len(problem.Fields) == 0 {
		return fmt.Errorf("%s: %s", m.sources[""], Explain(err))
	}
	var located []error
	for _, f := range problem.Fields {
		path := strings.TrimPrefix(strings.TrimPrefix(string(f.Path), "input"), ".")
		if m.kind != nil {
			path = strings.TrimPrefix(path, m.kind.field+".") // as in a DocumentInput
		}
		source := m.sources[fault.Nearest(m.sources, fault.Path(path))]
		located = append(located, fmt.Errorf("%s: %s", source, strings.TrimSpace(path+" "+f.Message)))
	}
	return errors.Join(located...)
}

// addSharedFlags adds --project and --ack to a manifest whose kind takes them.
func (s *session) addSharedFlags(m manifest) error {
	if identity, at := m.identity(); s.project != "" && m.kind.inProject {
		if own := identity["projectId"]; own != nil && own != s.project {
			return m.locate(fault.At(fault.BadInput, at.Field("projectId"), "is %q, but --project is %q", own, s.project))
		}
		identity["projectId"] = s.project
	}
	if m.kind.inProject && m.kind.warns {
		codes, _ := m.input["acknowledgedWarnings"].([]any)
		for _, code := range s.acknowledged {
			codes = append(codes, code)
		}
		m.input["acknowledgedWarnings"] = codes
	}
	return nil
}
