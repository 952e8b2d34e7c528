package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/text/encoding/unicode"

	"infergate"
)

// apiTypes returns what introspection would.
func apiTypes() inputTypes {
	var refer func(t ast.Type) typeRef
	refer = func(t ast.Type) typeRef {
		switch {
		case t.NonNull:
			t.NonNull = false
			return typeRef{Kind: "NON_NULL", OfType: new(refer(t))}
		case t.Elem != nil:
			return typeRef{Kind: "LIST", OfType: new(refer(*t.Elem))}
		}
		return typeRef{Name: t.NamedType}
	}
	types := inputTypes{}
	for name, definition := range gqlparser.MustLoadSchema(&ast.Source{Input: infergate.Schema}).Types {
		var t inputType
		for _, f := range definition.Fields {
			field := inputField{Name: f.Name, Type: refer(*f.Type)}
			if f.DefaultValue != nil {
				field.DefaultValue = &f.DefaultValue.Raw
			}
			t.InputFields = append(t.InputFields, field)
		}
		for _, value := range definition.EnumValues {
			t.EnumValues = append(t.EnumValues, struct{ Name string }{value.Name})
		}
		types[name] = t
	}
	return types
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	const asYAML = `metadata: {name: 😀, tags: 1.10}
replicaCount: "2"
networkAccess: {openToPublic: yes}
options: {routing: round-robin}
initialRevision:
  model: ./m.gguf
  podTemplate: {a: &base {n: 1.10, s: "1", day: 2030-01-01, none: null}, b: {<<: *base, s: [0x10]}}
`
	const asJSON = `{"metadata": {"name": "\ud83d\ude00", "tags": ["1.10"]},
	"replicaCount": 2.0, "networkAccess": {"openToPublic": true}, "options": {"routing": "ROUND_ROBIN"},
	"initialRevision": {"model": ".\/m.gguf", "podTemplate": {
		"a": {"n": 1.10, "s": "1", "day": "2030-01-01", "none": null}, "b": {"n": 1.10, "s": [16], "day": "2030-01-01", "none": null}}}}`
	const want = `{"initialRevision":{"model":"/in/m.gguf","podTemplate":{"a":{"day":"2030-01-01","n":1.10,"none":null,"s":"1"},` +
		`"b":{"day":"2030-01-01","n":1.10,"none":null,"s":[16]}}},"metadata":{"name":"😀","tags":["1.10"]},` +
		`"networkAccess":{"openToPublic":true},"options":{"routing":"ROUND_ROBIN"},"replicaCount":2}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(asJSON)
	require.NoError(t, err)

	types := apiTypes()
	for text, count := range map[string]int{
		asYAML: 1, asJSON: 1, utf16: 1,
		"\uFEFF" + strings.ReplaceAll(asYAML, "\n", "\r\n"): 1,
		"---\n" + asYAML + "---\n# none\n---\n" + asYAML:    2,
		asJSON + "\n" + asJSON:                              2,
		"[" + asJSON + "," + asJSON + "]":                   2,
	} {
		manifests, err := parseManifests(types, "/in/file", []byte(text))
		require.NoError(t, err, text)
		require.Len(t, manifests, count, text)
		for _, m := range manifests {
			got, err := json.Marshal(m.input)
			require.NoError(t, err)
			assert.Equal(t, want, string(got))
		}
	}
}

func TestAProblemInAFileHasItsLine(t *testing.T) {
	types := apiTypes()
	for text, want := range map[string]string{
		"metadata:\n  name: a\n  tag: b":                       `f:3: metadata.tag is not a field; did you mean "tags"?`,
		"{\n\"metadata\": {\"name\": \"a\"},\n\"x\": 1}":       "f:3: x is not a field; here you can set metadata",
		`{"metadata": {"name": "a", "name": "b"}}`:             "f:1: metadata.name is given twice",
		"metadata: {name: a}\nmetadata: {name: b}":             "line 2",
		"\nreplicaCount: 1":                                    "f:2: metadata is missing",
		"metadata: {}":                                         "f:1: metadata.name is missing",
		"metadata: {name: a}\nreplicaCount: 1.5":               `f:2: replicaCount is "1.5", but must be a whole number`,
		"metadata:\n\tname: a":                                 `line 2: found character that cannot start any token, in "metadata:\n\tname: a"`,
		"metadata: {name: a}\ninitialRevision: &a {unset: *a}": "contains itself",
		"name: a\nkind: Hook":                                  `f:2: kind is "Hook", but must be "Project"`,
		"kind: folder\nname: a":                                "f:1: uri is missing",
		"just words":                                           "f:1: must hold keys and values",
	} {
		_, err := parseManifests(types, "f", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAModelIsAPathOnlyIfItLooksLikeOne(t *testing.T) {
	dir := t.TempDir()
	for model, want := range map[string][2]string{
		"org/model":              {"org/model", "org/model"},
		"hf://org/model":         {"hf://org/model", "org/model"},
		"org/repo/not-here.gguf": {"org/repo/not-here.gguf", "org/repo/not-here.gguf"},
		"tiny.gguf":              {filepath.Join(dir, "tiny.gguf"), "tiny"},
		"./weights/":             {filepath.Join(dir, "weights"), "weights"},
		"/models/tiny.gguf":      {"/models/tiny.gguf", "tiny"},
		"pvc://claim/llama":      {"pvc://claim/llama", "llama"},
	} {
		assert.Equal(t, want, [2]string{localPath(model, dir), nameFor(model)})
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	for _, text := range []string{"=1", "+1", "-1", "@a", " =1", "\t1", "\r1", "＝1"} {
		assert.Equal(t, "'"+text, cell(text))
	}
	for _, text := range []string{"", "a=1", "/v1/chat/completions"} {
		assert.Equal(t, text, cell(text))
	}
}

func TestARecipesWholeCommandIsTakenApart(t *testing.T) {
	for line, want := range map[string]engineLine{
		"--max-num-seqs 8": {args: []string{"--max-num-seqs", "8"}},
		"A=1 vllm serve org/m --served-model-name chat --port=8001 --host localhost -tp 2": {
			engine: "vllm", model: "org/m", servedName: "chat", variables: []string{"A=1"}, args: []string{"-tp", "2"},
		},
		"/usr/bin/python3.12 -m sglang.launch_server --tp 2 --model_path org/m": {engine: "sglang", model: "org/m", args: []string{"--tp", "2"}},
		"./llama-server -m m.gguf -a tiny":                                      {engine: "llama.cpp", model: "m.gguf", servedName: "tiny"},
		"ollama run qwen3:8b":                                                   {engine: "ollama", model: "ollama://qwen3:8b"},
	} {
		got := parseEngineLine(strings.Fields(line))
		assert.Len(t, got.notes, strings.Count(line, "--port")+strings.Count(line, "--host"), "what is left out is said")
		got.notes = nil
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(got), line)
	}
}
