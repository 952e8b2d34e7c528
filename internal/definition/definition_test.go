package definition_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"infergate/internal/definition"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

func definitionFile(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/model-definition.yaml")
	require.NoError(t, err)
	return string(data)
}

func TestADefinitionIsReadAsPeopleSaveIt(t *testing.T) {
	var revision spec.Revision
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
modelDefinition:
  models:
    - name: sentiment
      modelPath: /models
      service:
        preStartActions: [{action: write_file, args: {filename: /tmp/settings.ini, body: ["[server]", threads = 2], mode: "600", append: true}}]
        startCommand: [python, serve.py, --title, Good or bad, "{model_path}"]
        port: 8000
        healthCheck: {path: /health, maxRetries: 5, maxWaitTime: 2.5}
      metadata: {author: Café Lab, version: "2.10", created: "2026-01-02", framework: [pytorch], minResource: {cuda.device: 1}}`), &revision))
	want := revision.Definition

	file := definitionFile(t)
	edit := func(pairs ...string) string {
		edited := strings.NewReplacer(pairs...).Replace(file)
		require.NotEqual(t, file, edited)
		return edited
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	require.NoError(t, err)
	asJSON, err := json.MarshalIndent(want, "", "\t")
	require.NoError(t, err)
	const command = "\n        - python\n        - serve.py\n        - --title\n        - Good or bad\n        - \"{model_path}\""
	for name, text := range map[string]string{
		"as it is":            file,
		"BOM and CRLF":        "\ufeff" + edit("\n", "\r\n"),
		"UTF-16":              utf16,
		"JSON":                string(asJSON),
		"document marks":      "---\n" + file + "---\n",
		"other spellings":     edit("start_command", "start-command", "max_retries", "maxRetries", "created_at", "created", "port", "Port"),
		"bare scalars":        edit(`"2.10"`, "2.10", `"2026-01-02"`, "2026-01-02", `"600"`, "600", "true", "yes", `"{model_path}"`, "{model_path}"),
		"quoted numbers":      edit("8000", `"8000"`, "2.5", `"2.5"`),
		"one-string command":  edit(command, ` python serve.py --title "Good or bad" {model_path}`),
		"command over lines":  edit(command, " |\n        python serve.py \\\n          --title 'Good or bad' {model_path}"),
		"one-string body":     edit("\n              - \"[server]\"\n              - threads = 2", " |\n              [server]\n              threads = 2"),
		"one item for a list": edit("\n        - pytorch", " pytorch"),
		"empty keys":          edit("      port:", "      shell:\n      port:"),
		"merge keys":          edit("        path: /health\n", "        <<: {path: /health, max_retries: 9}\n"),
	} {
		got, _, err := definition.Parse([]byte(text))
		if assert.NoError(t, err, name) {
			assert.Equal(t, want, got, name)
		}
	}
}

func TestABrokenDefinitionIsRefusedWithItsLine(t *testing.T) {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(definitionFile(t)) }
	for text, want := range map[string]string{
		"# nothing\n":   `the file is empty, but must list at least one model under "models"`,
		"- name: a\n":   "line 1: the file must be an object",
		"models: []\n":  `line 1: the file must list at least one model under "models"`,
		"models:\n\t- ": `line 2: found character that cannot start any token, in "models:\n\t- "`,
		"models:\n- name: |\n    a\n    \tb\n  service: [\n": `line 5: did not find expected node content, in "    \tb\n  service: ["`,
		"models: [a]": "line 1: models[0] must be an object",

		edit("name: s", "name:\u00a0s"):           `line 3: mapping values are not allowed in this context, in "  - name:\u00a0sentiment\n    model_path: /models"`,
		edit("models:", "```yaml\nmodels:"):       "line 1: found character that cannot start any token, in \"```yaml\"",
		edit("é", "\xe9"):                         "line 26: the text is not UTF-8: save the file as UTF-8",
		edit("8000", "http"):                      "line 20: models[0].service.port must be a whole number",
		edit("8000", "8000\n      Port: 1"):       `line 21: the key "Port" is given on line 20 already`,
		edit("filename", "file_name", "600", "9"): `line 12: models[0].service.pre_start_actions[0].args.mode is "9", but must be octal digits such as "644"`,
		edit("max_retries", "max_retry", "8000", "0"): "line 20: models[0].service.port is 0, but must be from 1 to 65535; " +
			`line 23: the key "max_retry" is unknown; did you mean "max_retries"?`,
		edit("cuda.device: 1", "cuda.device: 1\n---\nmodels: []"): "line 33: a second document begins, but the file must have one",

		"models:\n- service:\n    start_command: run 'it": "line 3: models[0].service.start_command has a quote or a backslash that is not closed",
		"models:\n- service:\n    start_command: a && b\n    shell: null": `line 3: models[0].service.start_command has "&&", but no shell reads it: ` +
			`use "commands", or begin with "sh -c"`,
	} {
		_, _, err := definition.Parse([]byte(text))
		assert.EqualError(t, err, want)
	}
}

func TestAQuotedScriptMayHoldOperators(t *testing.T) {
	d, _, err := definition.Parse([]byte("models:\n- service:\n    start_command: sh -c 'a && b'"))
	require.NoError(t, err)
	assert.Equal(t, []string{"sh", "-c", "a && b"}, d.Model().Service.StartCommand)
}

func TestAServiceIsReadAsBackendAIReadsIt(t *testing.T) {
	inBash := func(line string) spec.Service { return spec.Service{Commands: []string{line}, Shell: new("/bin/bash")} }
	split := func(words ...string) spec.Service { return spec.Service{StartCommand: words} }
	for _, c := range []struct {
		service, warning string
		want             spec.Service
	}{
		{service: `start_command: "THREADS=4 python app.py --workers $N"`, want: inBash(`THREADS=4 python app.py --workers $N`)},
		{service: `start_command: "cd app; python app.py"`, want: inBash(`cd app; python app.py`)},
		{
			service: `command: "a {model_path}/x && b '-{port}' \"{model_path}\" ${port}"`,
			want:    inBash(`a "{model_path}"/x && b '-'"{port}"'' "{model_path}" ${port}`),
		},
		{service: `start_command: "a $N", shell: /bin/zsh`, want: spec.Service{Commands: []string{"a $N"}, Shell: new("/bin/zsh")}},
		{service: `start_command: [a, $N], shell: /bin/bash`, want: split("a", "$N")},
		{service: `start_command: "a $N", shell: ""`, want: split("a", "$N")},
		{service: `start_command: "sh -c 'a $N'"`, want: split("sh", "-c", "a $N")},
		{service: `start_command: "a $N"`, want: split("a", "$N"), warning: `line 1: start_command runs without a shell, so its "$" stays`},
		{service: `health_check: {enable: true}`, want: spec.Service{HealthCheck: spec.HealthCheck{Path: new("/health")}}},
		{service: `health_check: {enable: yes, path: /up}`, want: spec.Service{HealthCheck: spec.HealthCheck{Path: new("/up")}}},
		{service: `health_check: {enable: false, path: /up}`, warning: "health_check is off"},
		{service: `prot: 1`, warning: `line 1: the key "prot" is unknown; did you mean "port"?`},
	} {
		d, warnings, err := definition.Parse([]byte("models: [{service: {" + c.service + "}}]"))
		require.NoError(t, err, c.service)
		assert.Equal(t, c.want, d.Model().Service, c.service)
		assert.Equal(t, c.warning == "", warnings == nil, c.service)
		assert.Contains(t, strings.Join(warnings, ""), c.warning)
	}
}

const aliasBomb = `models: [{metadata: {min_resource: {a: &a [x,x,x,x,x,x,x,x], b: &b [*a,*a,*a,*a,*a,*a,*a,*a], c: &c [*b,*b,*b,*b,*b,*b,*b,*b],
 d: &d [*c,*c,*c,*c,*c,*c,*c,*c], e: &e [*d,*d,*d,*d,*d,*d,*d,*d], f: &f [*e,*e,*e,*e,*e,*e,*e,*e], g: [*f,*f,*f,*f,*f,*f,*f,*f]}}}]`

func TestAliasesCannotExplode(t *testing.T) {
	long := "models: [{metadata: {title: &a " + strings.Repeat("x", 100_000) + ", label: [" + strings.Repeat("*a,", 5000) + "]}}]"
	for _, text := range []string{aliasBomb, long, "models: [{metadata: {min_resource: &a {b: *a}}}]", "&a {<<: *a}"} {
		_, _, err := definition.Parse([]byte(text))
		assert.ErrorContains(t, err, "aliases")
	}
}

// Any file is either refused as bad input, or gives a definition that is valid and survives JSON.
func FuzzParseDefinition(f *testing.F) {
	for _, seed := range []string{
		definitionFile(f), "", "\xff\xfem\x00", "models: [{service: {start_command: \"a 'b c'\", commands: x}}]", "models: [~]",
		"a: &a {name: x}\nmodels: [{<<: [*a]}]", "models: [{metadata: {min_resource: {a: .inf, b: 0x1, ? [c]: ~}}}]",
		"models: [{service: {pre_start_actions: [{action: log, args: {message: 1}}]}}]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d, _, err := definition.Parse(data)
		if err != nil {
			require.Equal(t, fault.BadInput, fault.CodeOf(err))
			return
		}
		require.NoError(t, spec.Revision{Definition: d}.Validate())
		merged, err := spec.Merge(spec.Revision{Definition: d})
		require.NoError(t, err)
		require.Empty(t, spec.Diff(d, merged.Definition))
	})
}
