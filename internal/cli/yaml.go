package cli

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// printDocument writes a value as YAML for people, or as JSON for scripts.
func (s *session) printDocument(value gjson.Result) error {
	if s.wantsJSON() {
		s.printJSON(value)
		return nil
	}
	text, err := toYAML(value)
	if err == nil {
		_, err = s.out.Write(text)
	}
	return err
}

// withoutNullFields keeps the order of the others.
func withoutNullFields(value gjson.Result) gjson.Result {
	var parts []string
	switch {
	case value.IsObject():
		for key, field := range value.ForEach {
			if field.Type != gjson.Null {
				parts = append(parts, key.Raw+":"+withoutNullFields(field).Raw)
			}
		}
		return gjson.Parse("{" + strings.Join(parts, ",") + "}")
	case value.IsArray():
		for _, item := range value.Array() {
			parts = append(parts, withoutNullFields(item).Raw)
		}
		return gjson.Parse("[" + strings.Join(parts, ",") + "]")
	}
	return value
}

// toYAML keeps the order of fields and the digits of numbers.
func toYAML(value gjson.Result) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(yamlNode(value))
	return text.Bytes(), err
}

func yamlNode(value gjson.Result) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	switch {
	case value.IsObject():
		node = &yaml.Node{Kind: yaml.MappingNode}
		for key, field := range value.ForEach {
			node.Content = append(node.Content, yamlNode(key), yamlNode(field))
		}
	case value.IsArray():
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value.Array() {
			node.Content = append(node.Content, yamlNode(item))
		}
	case value.Type == gjson.String:
		_ = node.Encode(value.Str) // which quotes what would read as another type, and cannot fail
	}
	return node
}
