package spec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"infergate/internal/fault"
)

// parseYAML returns the one document of a file, in whichever encoding its byte order mark says. A syntax
// error quotes its lines from quotable.
func parseYAML(data, quotable []byte) (*yaml.Node, error) {
	if len(data) > MaxDefinitionSize {
		return nil, fault.New(fault.BadInput, "the file is larger than %s", SizeOf(MaxDefinitionSize))
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fault.New(fault.BadInput, "the file is not text: save it as UTF-8")
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, fault.New(fault.BadInput, "line %d: the text is not UTF-8: save the file as UTF-8", i+1)
		}
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fault.New(fault.BadInput, `the file is empty, but must list at least one model under "models"`)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, SyntaxError(quotable, err)
		case document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, fault.New(fault.BadInput, "line %d: a second document begins, but the file must have one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

var errorLine = regexp.MustCompile(`^line (\d+): `)

// SyntaxError words an error of the YAML library. It quotes the line that the error names, and the one before,
// where the cause often is. A tab or a no-break space can be seen there.
func SyntaxError(data []byte, err error) error {
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  ")
	// The library leaves out the number of the first line.
	if strings.HasPrefix(message, "found ") || strings.HasPrefix(message, "did not find ") || strings.HasPrefix(message, "mapping ") {
		message = "line 1: " + message
	}
	if match, lines := errorLine.FindStringSubmatch(message), strings.Split(string(data), "\n"); match != nil && len(data) > 0 && utf8.Valid(data) {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= len(lines) {
			message += fmt.Sprintf(", in %.400q", strings.Join(lines[max(0, n-2):n], "\n"))
		}
	}
	return fault.New(fault.BadInput, "%s", message)
}
