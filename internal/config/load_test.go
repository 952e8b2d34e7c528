package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/config"
)

type variables map[string]string

// load reads file as infergate.yaml in the working directory.
func load(t *testing.T, file string, env variables, args ...string) (config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("infergate.yaml", []byte(file), 0o600))
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(flags)
	require.NoError(t, flags.Parse(append([]string{"--config=infergate.yaml"}, args...)))
	return config.Load(flags, func(name string) string { return env[name] })
}

func TestAnEmptyFileGivesTheDefaults(t *testing.T) {
	for _, file := range []string{"", "# nothing\n", "---\nlimits:\n---\n"} {
		got, err := load(t, file, nil)
		require.NoError(t, err)
		assert.Equal(t, config.Default(), got)
	}
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	got, err := load(t,
		"listen: :1\npublic-url: http://file\nshutdown-timeout: 3s\nstop-replicas-on-exit: true\ncors-origins: [http://file]\nlimits: {depth: 3}",
		variables{"INFERGATE_LISTEN": ":2", "INFERGATE_PUBLIC_URL": "https://variable/", "INFERGATE_CORS_ORIGINS": "http://a, HTTP://B/"},
		"--listen=:3", "--stop-replicas-on-exit=false")
	require.NoError(t, err)
	assert.Equal(t, ":3", got.Listen)
	assert.Equal(t, "https://variable", got.PublicURL)
	assert.Equal(t, 3*time.Second, got.ShutdownTimeout)
	assert.False(t, got.StopReplicasOnExit)
	assert.Equal(t, []string{"http://a", "http://b"}, got.CORSOrigins)
	assert.Equal(t, 3, got.Limits.Depth)
	assert.Equal(t, 100, got.Limits.Aliases)
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	got, err := load(t, "\uFEFF"+strings.ReplaceAll(`limits: {body-bytes: 1.5 MB, nodes: "5_000"}
resource-groups:
  - &base {name: a, in-cluster: "true", projects: research, node-selector: {gpu: true, v: 1.10}}
  - <<: *base
    name: b
  - {name: c, devices: {cuda.device: [0, 1]}}
`, "\n", "\r\n"), nil)
	require.NoError(t, err)
	assert.Equal(t, 1536*config.KiB, got.Limits.BodyBytes)
	assert.Equal(t, 5000, got.Limits.Nodes)
	b, _ := got.Group("b")
	assert.Equal(t, config.Group{
		Name: "b", InCluster: true, Namespace: "default", Projects: []string{"research"},
		Placement: config.Placement{NodeSelector: map[string]string{"gpu": "true", "v": "1.10"}},
	}, b)
	assert.Equal(t, []string{"0", "1"}, got.Groups[3].Devices["cuda.device"])
}

func TestANameMayHaveCombiningMarks(t *testing.T) {
	_, err := load(t, "resource-groups: [{name: हिंदी, machines: [{name: gro\u0308ße}]}]", nil)
	assert.NoError(t, err)
}

func TestTheDefaultGroupIsOnKubernetesOnlyIfAsked(t *testing.T) {
	got, err := load(t, "", variables{"KUBECONFIG": "/somewhere"})
	require.NoError(t, err)
	assert.True(t, got.Groups[0].Local())

	got, err = load(t, "resource-groups: [{name: default, model-cache: hf}]", nil, "--kubeconfig=/k", "--namespace=ai")
	require.NoError(t, err)
	assert.Equal(t, []config.Group{{Name: "default", Kubeconfig: "/k", Namespace: "ai", ModelCache: "hf"}}, got.Groups)
}

func TestPathsInTheFileStartAtItsDirectory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.yaml")
	require.NoError(t, os.WriteFile(file, []byte("data-dir: data"), 0o600))
	got, err := load(t, "", nil, "--config="+file)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(filepath.Dir(file), "data"), got.DataDir)
}

func TestEveryProblemIsNamedWithItsSource(t *testing.T) {
	_, err := load(t, `public_url: http://a
limits:
  depth: 1.5
  nodes: 0
resource-groups:
  - name: a
    namespace: ai
  - in-cluster: true
database: mysql://user:hunter2@host
`, variables{"INFERGATE_IN_CLUSTER": "maybe", "INFERGATE_ADMIN_KEY": "short"}, "--listen=8080")
	assert.EqualError(t, err, `infergate.yaml:1: public_url is not a setting; did you mean "public-url"?
infergate.yaml:3: limits.depth is "1.5", but must be a whole number
INFERGATE_IN_CLUSTER: in-cluster is "maybe", but must be true or false
--listen: listen is "8080", but must be a host and a port, as in 127.0.0.1:8080 or :8080
infergate.yaml:9: database must be a URL such as postgres://user:password@host/name, with special characters percent-encoded; leave it out for SQLite
INFERGATE_ADMIN_KEY has 5 characters, but needs 32 or more; `+"`openssl rand -hex 32`"+` makes one
infergate.yaml:7: resource-groups[0].namespace is for Kubernetes, but the group has neither kubeconfig nor in-cluster
infergate.yaml:8: resource-groups[1].name must be set
infergate.yaml:4: limits.nodes is 0, but must be at least 1`)
}

func TestRefusesWhatItWouldHaveToGuessAt(t *testing.T) {
	for file, want := range map[string]string{
		"listen: :1\nlisten: :2":      "line 2",
		"listen: :1\n---\nlisten: :2": "infergate.yaml:3: a second document",
		"limits:\n\tdepth: 1":         `line 2: found character that cannot start any token, in "limits:\n\tdepth: 1"`,
		"a:\u00a0b\nc: d":             `in "a:\u00a0b\nc: d"`,
		"resource-groups: [{name: a, machines: [{name: m, slots: {cpu: }}]}]":     "slots.cpu needs a value",
		"resource-groups: [{name: a, machines: [{name: m, slots: {mem: lots}}]}]": `infergate.yaml:1: resource-groups[0].machines[0].slots.mem is "lots"`,
		"- a":                       "must hold keys and values",
		"shutdown-timeout: 30":      "a time such as 30s",
		"admin-key: x":              "INFERGATE_ADMIN_KEY",
		"namespace: ai":             "needs kubeconfig or in-cluster",
		"cors-origins: a.example":   "a scheme and a host",
		"oidc: {issuer: https://a}": "oidc.audience must be set",
	} {
		_, err := load(t, file, nil)
		assert.ErrorContains(t, err, want, file)
	}
}

func TestTheManualHasEverySettingAndItsExamplesLoad(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		for typ.Kind() == reflect.Slice || typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct {
			return
		}
		for field := range typ.Fields() {
			if key := field.Tag.Get("yaml"); key != "-" && key != ",inline" {
				assert.True(t, strings.Contains(string(manual), "`"+key+"`"), "%s is not documented", key)
			}
			walk(field.Type)
		}
	}
	walk(reflect.TypeFor[config.Config]())

	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		_, err := load(t, string(example[1]), nil)
		assert.NoError(t, err)
	}
}
