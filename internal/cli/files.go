package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"infergate/internal/definition"
	"infergate/internal/fault"
	"infergate/internal/yamlfile"
)

// readManifests reads the documents of files, or fails with the problems of all the files.
func (s *session) readManifests(ctx context.Context, files []string) ([]manifest, error) {
	types, err := s.inputTypes(ctx)
	if err != nil {
		return nil, err
	}
	var manifests []manifest
	var errs []error
	for _, file := range files {
		read := func() ([]byte, error) { return os.ReadFile(file) }
		if file == "-" {
			file, read = "stdin", func() ([]byte, error) { return io.ReadAll(s.in) }
		}
		data, err := interruptible(ctx, read)
		if err == nil {
			var found []manifest
			found, err = parseManifests(types, file, data)
			manifests = append(manifests, found...)
		}
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return manifests, checkDistinct(manifests)
}

func checkDistinct(manifests []manifest) error {
	var errs []error
	first := map[[3]string]manifest{}
	for _, m := range manifests {
		_, at := m.identity()
		key := [3]string{m.kind.name, m.project(), m.name()}
		if earlier, seen := first[key]; seen {
			errs = append(errs, m.locate(fault.At(fault.BadInput, at.Field("name"), "is %q, as at %s", m.name(), earlier.sources[at.Field("name")])))
		}
		first[key] = m
	}
	return errors.Join(errs...)
}

// parseManifests reads YAML documents or JSON values, each a document or a list of them.
func parseManifests(types inputTypes, file string, data []byte) ([]manifest, error) {
	documents, err := parseDocuments(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, yamlfile.SyntaxError(data, err))
	}
	var manifests []manifest
	var errs []error
	for _, document := range documents {
		nodes := []*yaml.Node{document}
		if document.Kind == yaml.SequenceNode {
			nodes = document.Content
		}
		for _, node := range nodes {
			if yamlfile.IsNull(node) {
				continue
			}
			m, err := parseManifest(types, file, node)
			manifests, errs = append(manifests, m), append(errs, err)
		}
	}
	return manifests, errors.Join(errs...)
}

func parseManifest(types inputTypes, file string, node *yaml.Node) (manifest, error) {
	c := newConverter(types, file)
	c.locate("", node.Line)
	m := manifest{kind: c.kindOf(node), sources: c.sources}
	if m.kind == nil {
		return m, m.locate(c.problems.Err())
	}
	fields := slices.Concat(types[m.kind.inputType].InputFields, []inputField{{Name: "kind", Type: typeRef{Name: "String"}}})
	m.input = c.object(c.walker.Follow(node), fields, "")
	delete(m.input, "kind")
	if _, at := m.identity(); c.problems.Err() == nil && m.name() == "" {
		c.problems.Add(at.Field("name"), "is missing; it is what tells a file's %s from a new one", m.kind.noun)
	}
	for _, key := range []string{"initialRevision", "revision"} {
		revision, _ := m.input[key].(object)
		if model, ok := revision["model"].(string); ok {
			revision["model"] = localPath(model, filepath.Dir(file))
		}
	}
	return m, m.locate(c.problems.Err())
}

// kindOf returns nil, and notes the problem, if a document's kind is unknown.
func (c *converter) kindOf(node *yaml.Node) *kind {
	if node = c.walker.Follow(node); node == nil {
		c.problems.Add("", "is empty")
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return deploymentKind
	}
	for _, entry := range c.walker.Entries(node) {
		if value := c.walker.Follow(entry.Value); entry.Key == "kind" && value != nil {
			k, err := kindNamed(value.Value)
			if c.locate("kind", entry.Line); err != nil {
				c.problems.Add("kind", "%s", err)
			}
			return k
		}
	}
	return deploymentKind
}

// parseDocuments returns the top-level values of a file. Standard input has no name to tell JSON from YAML by.
func parseDocuments(data []byte) ([]*yaml.Node, error) {
	if values, err := parseJSON(data); err == nil {
		return values, nil
	}
	documents, err := yamlfile.Documents(data)
	var values []*yaml.Node
	for _, document := range documents {
		// The library refuses keys that repeat, and anchors that hold themselves or multiply without bound.
		if err := document.Decode(new(any)); err != nil {
			return nil, err
		}
		values = append(values, document.Content[0])
	}
	return values, err
}

// addDefinition gives the input the content of a model definition file, for a folder that the server
// cannot read.
func (s *session) addDefinition(input object, file string) error {
	if file == "" {
		return nil
	}
	revision := child(input, "initialRevision")
	if revision["modelDefinition"] != nil {
		return errors.New("--definition cannot be combined with an initialRevision.modelDefinition")
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	parsed, warnings, err := definition.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %s", file, Explain(err))
	}
	for _, warning := range warnings {
		s.say("warning DEFINITION_FILE: %s, %s", file, warning)
	}
	revision["modelDefinition"] = parsed
	return nil
}
