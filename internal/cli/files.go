package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"infergate/internal/definition"
	"infergate/internal/fault"
	"infergate/internal/yamlfile"
)

// readManifests reads at least one deployment from files, or fails with the problems of all the files.
func (s *session) readManifests(ctx context.Context, names []string) ([]manifest, error) {
	files, err := expandDirectories(names)
	if err != nil {
		return nil, err
	}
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
	if len(manifests) == 0 {
		return nil, fmt.Errorf("there is no deployment in %s", strings.Join(names, ", "))
	}
	return manifests, checkDistinct(manifests)
}

// expandDirectories replaces each directory by its YAML and JSON files.
func expandDirectories(names []string) ([]string, error) {
	var files []string
	for _, name := range names {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			files = append(files, name)
			continue
		}
		entries, err := os.ReadDir(name)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			base := strings.ToLower(entry.Name())
			if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(base)) && !entry.IsDir() &&
				!strings.HasPrefix(base, ".") && !strings.HasPrefix(base, "model-definition.") {
				files = append(files, filepath.Join(name, entry.Name()))
			}
		}
	}
	return files, nil
}

func checkDistinct(manifests []manifest) error {
	var errs []error
	first := map[[2]any]manifest{}
	for _, m := range manifests {
		key := [2]any{child(m.input, "metadata")["projectId"], m.name()}
		if earlier, seen := first[key]; seen {
			errs = append(errs, m.locate(fault.At(fault.BadInput, "metadata.name", "is %q, as at %s", m.name(), earlier.sources["metadata.name"])))
		}
		first[key] = m
	}
	return errors.Join(errs...)
}

// parseManifests reads YAML documents or JSON values, each a deployment or a list of them.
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
			c := newConverter(types, file)
			c.locate("", node.Line)
			input, _ := c.convert(node, typeRef{Name: "CreateDeploymentInput"}, "").(object)
			m := manifest{input, c.sources}
			if c.problems.Err() == nil && m.name() == "" {
				c.problems.Add("metadata.name", "is missing; it is what tells a file's deployment from a new one")
			}
			if revision, ok := input["initialRevision"].(object); ok {
				if model, ok := revision["model"].(string); ok {
					revision["model"] = localPath(model, filepath.Dir(file))
				}
			}
			manifests, errs = append(manifests, m), append(errs, m.locate(c.problems.Err()))
		}
	}
	return manifests, errors.Join(errs...)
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
