// Package engines tests the built binary with real engines on real models. scripts/test-engines.sh installs them.
package engines

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"infergate/test/harness"
)

type object = harness.Object

const (
	smolLM   = "HuggingFaceTB/SmolLM2-135M-Instruct"
	question = "What is the capital of France?"
	chatPath = "/v1/chat/completions"
)

func TestMain(m *testing.M) {
	harness.Patience = 15 * time.Minute // MAX compiles its model for seven, on two cores
	os.Exit(m.Run())
}

// mainTest marks a test that CI runs, and longTest one that only make test-engines does.
func mainTest(t *testing.T) {
	if os.Getenv("INFERGATE_TEST_ENGINES") == "" {
		t.Skip("scripts/test-engines.sh runs it")
	}
}

func longTest(t *testing.T) {
	if os.Getenv("INFERGATE_TEST_ENGINES") != "all" {
		t.Skip("make test-engines runs it")
	}
}

// tool returns a path within the folder of installed programs.
func tool(elements ...string) string {
	return filepath.Join(append([]string{os.Getenv("TOOLS")}, elements...)...)
}

func chatGGUF() string { return tool("smollm2.gguf") }

// quantised returns a copy of a model that is over three times as fast on a CPU.
func quantised(t testing.TB, model string) string {
	copied := filepath.Join(t.TempDir(), "q8.gguf")
	require.NoError(t, exec.Command(tool("llama", "bin", "llama-quantize"), model, copied, "Q8_0").Run())
	return copied
}

// site is a server that has an engine on its PATH.
type site struct {
	*harness.Server
	t *testing.T
}

func serve(t *testing.T, installed string, variables ...string) site {
	path := "PATH=" + tool(installed, "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
	// vLLM and MAX would otherwise report to their makers.
	quiet := harness.Env(path, "VLLM_NO_USAGE_STATS=1", "MAX_SERVE_DISABLE_TELEMETRY=1")
	return site{harness.Start(t, quiet, harness.Env(variables...)), t}
}

// run runs the command line, and returns its output and what it said on the way.
func (s site) run(args ...string) (stdout, stderr string, err error) {
	var out, progress bytes.Buffer
	cmd := harness.Command(s.t, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "INFERGATE_DATA_DIR="+s.DataDir), &out, &progress
	err = cmd.Run()
	return out.String(), progress.String(), err
}

// cli is run for a command that has to succeed.
func (s site) cli(args ...string) (stdout, stderr string) {
	s.t.Helper()
	stdout, stderr, err := s.run(args...)
	require.NoError(s.t, err, stderr)
	return stdout, stderr
}

func parseYAML(t *testing.T, format string, args ...any) (o object) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &o))
	return o
}

// try deploys a revision, given as YAML, with one try at a start. It returns the settled deployment.
func (s site) try(name, revision string, args ...any) gjson.Result {
	s.t.Helper()
	id := s.Create(name, object{"initialRevision": parseYAML(s.t, revision, args...), "options": object{"maxRetries": 1}})
	return s.AwaitStatus(id, "READY", "FAILED")
}

// deploy is try for a revision that has to start. It returns the deployment's ID.
func (s site) deploy(name, revision string, args ...any) string {
	s.t.Helper()
	d := s.try(name, revision, args...)
	if id := d.Get("id").Str; d.Get("status").Str != "READY" {
		s.t.Fatalf("%s\n%s", d.Get("statusMessage"), s.logs(id))
	}
	return d.Get("id").Str
}

// fails is try for a revision that must not start, and whose status has to begin with the given words.
func (s site) fails(name, begins, revision string, args ...any) {
	s.t.Helper()
	d := s.try(name, revision, args...)
	assert.Equal(s.t, "FAILED", d.Get("status").Str)
	assert.Regexp(s.t, `^`+begins+`[^\n]*its last lines:\n`, d.Get("statusMessage").Str)
}

func (s site) logs(id string) string {
	return strings.Join(harness.Strings(s.Deployment(id, `replicas { nodes { logs(tail: 2000) } }`).Get("replicas.nodes.#.logs")), "\n")
}

// post sends a request that has to succeed.
func (s site) post(path string, body object) gjson.Result {
	s.t.Helper()
	reply := s.Fetch(http.MethodPost, path, body)
	require.Equal(s.t, http.StatusOK, reply.Status, reply.Body)
	return gjson.Parse(reply.Body)
}

// chat returns a request for the question, with further fields.
func chat(model string, fields ...object) object {
	messages := []object{{"role": "user", "content": question}}
	return harness.Merge(object{"model": model, "messages": messages, "temperature": 0, "max_tokens": 10}, harness.Merge(fields...))
}

func (s site) answer(model string) string {
	s.t.Helper()
	return s.post(chatPath, chat(model)).Get("choices.0.message.content").Str
}

// tokens are counts of usage.
type tokens struct{ requests, prompt, completion int64 }

// usage returns a deployment's counts, once they have at least so many requests.
func (s site) usage(name string, requests int64) (sum tokens) {
	s.t.Helper()
	const query = `query($id: ID!, $from: DateTime!) { deployment(id: $id) { usage(from: $from) { requests promptTokens completionTokens } } }`
	s.Await(query, object{"id": name, "from": time.Now().Add(-2 * time.Hour)}, func(data gjson.Result) bool {
		sum = tokens{}
		for _, point := range data.Get("deployment.usage").Array() {
			sum = tokens{sum.requests + point.Get("requests").Int(), sum.prompt + point.Get("promptTokens").Int(), sum.completion + point.Get("completionTokens").Int()}
		}
		return sum.requests >= requests
	})
	return sum
}

// python runs a script of this folder with the Python of an installed tool, and returns its output.
func python(t *testing.T, installed, stdin string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), tool(installed, "bin", "python"), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(output)
}

// fixture has fixtures.py make something with random weights, and returns its path.
func fixture(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), name)
	python(t, "gguf", "", "fixtures.py", path)
	return path
}
