package spec

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"infergate/internal/fault"
)

// parseYAML returns the one document of a file, in whichever encoding its byte order mark says.
func parseYAML(data []byte) (*yaml.Node, error) {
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
			return nil, syntaxError(data, err)
		case document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, fault.New(fault.BadInput, "line %d: a second document begins, but the file must have one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// strays are what editors and web pages put in a file, and the parser has no clear word for.
var strays = []struct {
	line    *regexp.Regexp
	problem string
}{
	{regexp.MustCompile(`^ *\t`), "a tab indents it, but YAML takes only spaces"},
	{regexp.MustCompile(`^[ -]*([\w-]+:)?\x{a0}`), "it has a no-break space, but YAML takes only plain ones"},
	{regexp.MustCompile("^```"), "a Markdown fence is not YAML: take the line out"},
}

func syntaxError(data []byte, err error) error {
	for i, line := range bytes.Split(data, []byte("\n")) {
		for _, stray := range strays {
			if stray.line.Match(line) {
				return fault.New(fault.BadInput, "line %d: %s", i+1, stray.problem)
			}
		}
	}
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if !strings.HasPrefix(message, "line ") && !strings.Contains(message, "anchor") && !strings.Contains(message, "control") {
		message = "line 1: " + message // the parser leaves out the number of the first line
	}
	return fault.New(fault.BadInput, "%s", message)
}
