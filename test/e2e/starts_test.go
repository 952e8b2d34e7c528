package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// awaitStatusMessage waits until a deployment's statusMessage matches a pattern.
func awaitStatusMessage(s *harness.Server, id, pattern string) {
	s.Await(`query($id: ID!) { deployment(id: $id) { statusMessage } }`, object{"id": id}, func(data gjson.Result) bool {
		return regexp.MustCompile(pattern).MatchString(data.Get("deployment.statusMessage").Str)
	})
}

func TestAStartSaysWhatItsHealthCheckGets(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	wrong := harness.Merge(harness.Simulator(), yamlObject(t, `modelDefinition: {models: [{service: {healthCheck: {path: /healthz}}}]}`))
	awaitStatusMessage(s, s.Create("wrong", object{"initialRevision": wrong}), `GET /healthz, with 404; correct healthCheck.path`)

	slow := s.Create("slow", object{"initialRevision": harness.Simulator("--load-time=1h")})
	awaitStatusMessage(s, slow, `Replica \S+ is starting: its health check, GET /health, answers 503`)
	assert.NotContains(t, s.Deployment(slow, `events { nodes { reason } }`).Raw, "ReplicaFailing")
}

func TestAStartSaysHowMuchItHasDownloaded(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	blobs := filepath.Join(cache, "hub", "models--org--m", "blobs")
	require.NoError(t, os.MkdirAll(blobs, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(blobs, "aa"), make([]byte, 1<<20), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(blobs, "bb.incomplete"), make([]byte, 2<<20), 0o644))
	s := harness.Start(t, harness.Env("HF_HOME="+cache))
	id := s.Create("m", object{"initialRevision": yamlObject(t,
		`{model: org/m, modelDefinition: {models: [{service: {commands: ["echo Loading weights took 1 s", "exec sleep 600"]}}]}}`)})
	awaitStatusMessage(s, id, `is downloading the model \(3 MiB so far\)`)
	require.NoError(t, os.Rename(filepath.Join(blobs, "bb.incomplete"), filepath.Join(blobs, "bb")))
	awaitStatusMessage(s, id, `is warming up`)
}

func TestAMissingModelOrEngineIsTheFirstThingSaid(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("PATH="+t.TempDir()))
	missing := yamlObject(t, `{model: /no/such/model, modelDefinition: {models: [{service: {commands: ["exit 1"]}}]}}`)
	plan := s.Must(`query($input: CreateDeploymentInput!) { planDeployment(input: $input) { warnings { code blocking } } }`, withRevision("m", missing))
	assert.JSONEq(t, `[{"code": "MODEL_NOT_FOUND", "blocking": false}]`, plan.Get("planDeployment.warnings").Raw)
	created := s.Must(createForEngine, withRevision("m", missing)).Get("createDeployment")
	assert.Equal(t, "MODEL_NOT_FOUND", created.Get("warnings.0.code").Str)
	assert.Regexp(t, `^There is no model at /no/such/model: `, s.AwaitStatus("m", "FAILED").Get("statusMessage").Str)

	for engine, model := range map[string]string{"vllm": "org/m", "ollama": "ollama://m"} {
		id := s.Create(engine, object{"initialRevision": object{"model": model}})
		awaitStatusMessage(s, id, fmt.Sprintf(`^The engine %s is not installed, or not on the server's PATH: \w+ install %[1]s`, engine))
	}
}

func TestABackendAICommandRunsInItsShell(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("N=3"))
	folder := filepath.Join(t.TempDir(), "my models; $(false)")
	require.NoError(t, os.Mkdir(folder, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "model-definition.yaml"), []byte(`models:
  - service:
      start_command: test -d {model_path} && THREADS=4 `+harness.Binary(t)+` simulate --port {port} --label $N --show-env THREADS
      health_check: {enable: true}
      replicas: 2
`), 0o644))
	created := s.Must(createForEngine, withRevision("m", object{"model": folder})).Get("createDeployment")
	assert.Equal(t, `["DEFINITION_FILE"]`, created.Get("warnings.#.code").Raw)
	s.AwaitStatus("m", "READY")
	got := simulatorBehind(t, s, created.Get("deployment.id").Str)
	assert.Equal(t, []string{"3", "4"}, []string{got.Get("label").Str, got.Get("env.THREADS").Str})
}
