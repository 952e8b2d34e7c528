package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parseJSON reads JSON values as the nodes that YAML would give, with their lines. The YAML library cannot
// stand in for it: it refuses the escapes "\/" and "\ud83d\ude00", which JSON writers use, and one value after
// another, as jq prints them.
func parseJSON(data []byte) ([]*yaml.Node, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line, offset := 1, int64(0); ; offset = decoder.InputOffset() {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(open) == 1 {
			return open[0].Content, nil
		} else if err != nil {
			return nil, err
		}
		line += bytes.Count(data[offset:decoder.InputOffset()], []byte("\n"))
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		parent, node := open[len(open)-1], &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
		parent.Content = append(parent.Content, node)
		switch token := token.(type) {
		case nil:
			node.Value = "null"
		case string:
			node.Tag = "!!str"
		case json.Delim:
			node.Kind = map[json.Delim]yaml.Kind{'{': yaml.MappingNode, '[': yaml.SequenceNode}[token]
			open = append(open, node)
		}
	}
}

// decodeJSON keeps the digits of numbers.
func decodeJSON(valid gjson.Result) (value any) {
	decoder := json.NewDecoder(strings.NewReader(valid.Raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func compactJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSuffix(text.String(), "\n")
}

// readableJSON writes < and its like as they are, where the server has escaped them.
func readableJSON(value gjson.Result) string { return compactJSON(decodeJSON(value)) }
