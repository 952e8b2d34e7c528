// Package yamlfile has what the readers of the configuration, of deployment files and of model definitions
// share: documents, aliases, merge keys and syntax errors. Those readers work on nodes, since yaml.Unmarshal
// would lose the line of each value, and read 1.10 or 007 as a number where text is wanted.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"infergate/internal/fault"
)

// Documents parses a file and returns its documents, without the empty ones. Each has its value in Content[0].
func Documents(data []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case !IsNull(document.Content[0]):
			documents = append(documents, &document)
		}
	}
}

// IsNull reports whether a value is empty, "~" or "null".
func IsNull(node *yaml.Node) bool {
	return node.ShortTag() == "!!null"
}

// SyntaxError turns an error of the YAML library into bad input. It quotes the line that the error names and
// the line before, where the cause often is, so that a tab or a no-break space can be seen.
func SyntaxError(data []byte, err error) error {
	err = UnquotedSyntaxError(data, err)
	lines, line := strings.Split(string(data), "\n"), 0
	_, _ = fmt.Sscanf(err.Error(), "line %d:", &line)
	if line < 1 || line > len(lines) || !utf8.Valid(data) {
		return err
	}
	return fault.New(fault.BadInput, "%v, in %.400q", err, strings.Join(lines[max(0, line-2):line], "\n"))
}

// UnquotedSyntaxError is SyntaxError without the quotation.
func UnquotedSyntaxError(data []byte, err error) error {
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  ")
	// The library gives no line for a syntax error on the first line, or for an error of encoding.
	switch firstWord, _, _ := strings.Cut(message, " "); {
	case firstWord == "found", firstWord == "did", firstWord == "mapping":
		message = "line 1: " + message
	case strings.Contains(message, "UTF-8") && !utf8.Valid(data):
		line := 1 + slices.IndexFunc(bytes.Split(data, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
		message = fmt.Sprintf("line %d: the text is not UTF-8: save the file as UTF-8", line)
	}
	return fault.New(fault.BadInput, "%s", message)
}
