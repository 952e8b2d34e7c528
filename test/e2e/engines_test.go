package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"infergate/test/harness"
)

const (
	createForEngine = `mutation($input: CreateDeploymentInput!) { createDeployment(input: $input) { deployment { id } warnings { code blocking } } }`
	planForEngine   = `query($input: CreateDeploymentInput!) { planDeployment(input: $input) { action manifests changes { path from to } } }`

	// awkwardText has what Kubernetes, a shell or a format would read.
	awkwardText = "a  b $(PORT) $$ $$(PORT) ${HOME} 'q' \"d\" \\n %s ; * 모델\n$"
)

func yamlObject(t *testing.T, format string, args ...any) (o object) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &o))
	return o
}

func withRevision(name string, revision any) object {
	return object{"input": object{"metadata": object{"name": name}, "initialRevision": revision}}
}

// renderingServer's default group is a cluster that never answers, which is enough to render revisions.
func renderingServer(t *testing.T) *harness.Server {
	t.Helper()
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(down.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", down.URL), 0o600))
	return harness.Start(t, harness.Flags("--kubeconfig", kubeconfig, "--namespace", "models"))
}

// simulatorBehind returns what a deployment's simulator says of itself.
func simulatorBehind(t *testing.T, s *harness.Server, id string) gjson.Result {
	t.Helper()
	reply := s.Fetch(http.MethodGet, "/d/"+id+"/v1/simulator", nil)
	require.Equal(t, http.StatusOK, reply.Status, reply.Body)
	return gjson.Parse(reply.Body)
}

func TestAGGUFPathAloneServesWithRealLlama(t *testing.T) {
	t.Parallel()
	model := harness.Need(t, "INFERGATE_TEST_MODEL")
	s := harness.Start(t, harness.Llama())
	id := s.Deploy("tiny", object{"initialRevision": object{"model": model}})
	assert.Equal(t, "llama.cpp", s.Deployment(id, `currentRevision { runtimeVariant { name } }`).Get("currentRevision.runtimeVariant.name").String())
	answer, err := s.Chat(t.Context(), harness.Prompt{Model: "tiny", MaxTokens: 8})
	require.NoError(t, err)
	assert.Greater(t, answer.Events, 1)

	// llama.cpp would take the comma for two aliases, and the dash for a flag.
	const name = "-tiny, 모델"
	id = s.Deploy(name, object{"initialRevision": yamlObject(t,
		`{model: %q, modelRuntimeConfig: {maxModelLen: 512, inferenceRuntimeConfig: {parallel: 1, t: 1, cache_ram: 16}}}`, "file://"+model)})
	_, err = s.Chat(t.Context(), harness.Prompt{Model: name, MaxTokens: 2})
	require.NoError(t, err)
	logs := s.Deployment(id, `replicas { nodes { logs } }`).Get("replicas.nodes.0.logs").String()
	assert.Regexp(t, `n_ctx\s*= 512\b`, logs)
	assert.Regexp(t, `n_slots\s*= 1\b`, logs)
}

func TestArgumentsVariablesAndSecretsReachTheEngineUnchanged(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const secret = "hunter2 " + awkwardText
	s.Must(`mutation($value: String!) { setProjectSecret(input: {name: "hub token", value: $value}) { __typename } }`, object{"value": secret})
	id := s.Deploy("chat", object{"initialRevision": object{"modelRuntimeConfig": object{
		"runtimeVariantId":       "simulator",
		"servedModelName":        "$(PORT)",
		"hfTokenSecret":          "hub token",
		"includeCredentials":     true,
		"loraAdapters":           []object{{"name": "sql", "model": "org/sql"}},
		"inferenceRuntimeConfig": object{"max_concurrency": 3, "burn-cpu": false},
		"extraArgs": []string{
			"--show-env=PLAIN", "--show-env=HF_TOKEN", "--show-env=INFERGATE_URL", "--show-env=INFERGATE_API_KEY", "--show-env", awkwardText,
		},
		"environ": object{"entries": []object{{"name": "PLAIN", "value": awkwardText}, {"name": "OTHER", "value": "for members"}}},
	}}})

	got := simulatorBehind(t, s, id)
	args := harness.Strings(got.Get("args"))
	assert.Equal(t, awkwardText, args[len(args)-1])
	assert.Contains(t, strings.Join(args, " "), "--served-model-name $(PORT) --max-concurrency 3 --show-env=PLAIN")
	assert.Equal(t, awkwardText, got.Get("env.PLAIN").String())
	assert.Equal(t, secret, got.Get("env.HF_TOKEN").String())

	inside := harness.NewClient(t, got.Get("env.INFERGATE_URL").String(), got.Get("env.INFERGATE_API_KEY").String())
	for _, model := range []string{"chat", "chat:sql"} {
		_, err := inside.Chat(t.Context(), harness.Prompt{Model: model, MaxTokens: 1})
		assert.NoError(t, err, model)
	}
	inside.Fail("FORBIDDEN", `mutation { stopDeployment(input: {id: "chat"}) { changed } }`)

	const revision = `latestRevision { spec manifests changes { path from to } environ { name value secret } }`
	assert.NotContains(t, s.Deployment(id, revision).Raw+s.Log(), "hunter2")
	assert.Contains(t, s.Deployment(id, revision).Raw, "for members")
	assert.NotContains(t, s.NewKey("VIEWER", "default").Deployment(id, revision).Raw, "for members")
}

func TestAFolderRunsByItsDefinitionFile(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	folder := filepath.Join(t.TempDir(), "my $(models)")
	require.NoError(t, os.Mkdir(folder, 0o755))
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o644))
	}
	write("model-definition.yml", `models:
  - name: sentiment
    model-path: /models
    service:
      pre_start_actions:
        - action: write_file
          args: {filename: label.txt, body: [from the file]}
      commands:
        - label=$(cat label.txt)
        - exec '`+harness.Binary(t)+`' simulate --host "$HOST" --port {port} --served-model-name sentiment --label "$label" --show-env MODEL_PATH
      health_check:
        command: test -e "{model_path}/healthy"
        interval: 1
`)
	write("broken.yaml", "models:\n  - service:\n      start_comand: run\n      port: many\n")
	s.Must(`mutation($uri: String!) { createVFolder(input: {name: "sentiment", uri: $uri}) { __typename } }`, object{"uri": "file://" + folder})

	refusal := s.Fail("BAD_USER_INPUT", createForEngine, withRevision("broken", yamlObject(t, `modelMountConfig: {vfolderId: sentiment, definitionPath: broken.yaml}`)))
	assert.Contains(t, refusal.Message, `line 3: the key "start_comand" is unknown; did you mean "start_command"?`)
	assert.Contains(t, refusal.Message, "line 4: models[0].service.port must be a whole number")
	write("settings.py", "KEY = 'hunter2'\na: b: c\n")
	refusal = s.Fail("BAD_USER_INPUT", createForEngine, withRevision("other", yamlObject(t, `modelMountConfig: {vfolderId: sentiment, definitionPath: settings.py}`)))
	assert.Regexp(t, `line 2: [a-z ]+$`, refusal.Message, "it quotes nothing of a file that is not a definition")
	refusal = s.Fail("BAD_USER_INPUT", createForEngine, withRevision("out", yamlObject(t, `modelMountConfig: {vfolderId: sentiment, definitionPath: ../x.yaml}`)))
	assert.Contains(t, refusal.Fields, "input.initialRevision.modelMountConfig.definitionPath")

	id := s.Create("sentiment", object{"initialRevision": yamlObject(t, `modelMountConfig: {vfolderId: sentiment}`)})
	const state = `query($id: ID!) { deployment(id: $id) { status replicas { nodes { logs } } } }`
	listening := s.Await(state, object{"id": id}, func(data gjson.Result) bool { return strings.Contains(data.Raw, "simulator") })
	assert.Equal(t, "DEPLOYING", listening.Get("deployment.status").String(), "the command decides, not the open port")
	write("healthy", "")
	s.AwaitStatus(id, "READY")
	got := simulatorBehind(t, s, id)
	assert.Equal(t, "from the file", got.Get("label").String())
	assert.Equal(t, folder, got.Get("env.MODEL_PATH").String())

	sentBack := withRevision("sentiment", s.Deployment(id, `latestRevision { spec }`).Get("latestRevision.spec").Value())
	assert.Equal(t, "NONE", s.Must(planForEngine, sentBack).Get("planDeployment.action").String())
}

func TestAFailedPreStartActionIsNamedInTheStatus(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Create("chat", object{"options": object{"maxRetries": 1}, "initialRevision": yamlObject(t, `
modelDefinition: {models: [{service: {startCommand: [sleep, "600"], preStartActions: [{action: run_command, args: {command: [sh, -c, exit 9]}}]}}]}`)})
	message := s.AwaitStatus(id, "FAILED").Get("statusMessage").String()
	assert.Contains(t, message, "code 9")
	assert.Contains(t, message, "pre-start action 1 (run_command) failed")
}

func TestALocalGroupRefusesEverythingThatItCannotHonourAtOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	refusal := s.Fail("BAD_USER_INPUT", createForEngine, withRevision("chat", yamlObject(t, `
model: pvc://models/m.gguf
image: {variant: cuda}
podTemplate: {spec: {hostIPC: true}}
modelRuntimeConfig: {dtype: half, extraArgs: [--port, "1"]}
resourceConfig: {resourceSlots: {entries: [{resourceType: mem, quantity: lots}]}}`)))
	for _, path := range []string{
		"model", "image", "podTemplate", "modelRuntimeConfig.dtype", "modelRuntimeConfig.extraArgs[0]", "resourceConfig.resourceSlots.entries[0].quantity",
	} {
		assert.Contains(t, refusal.Fields, "input.initialRevision."+path)
	}
	assert.Len(t, refusal.Fields, 6)
	assert.Zero(t, s.Must(`{ deployments { totalCount } }`).Get("deployments.totalCount").Int())
}

func TestABaseRevisionFollowsItsNewDevicesAndEngine(t *testing.T) {
	t.Parallel()
	s := renderingServer(t)
	input := withRevision("chat", yamlObject(t, `{model: org/m, modelRuntimeConfig: {environ: {entries: [{name: DEBUG, value: "1"}]}}}`))
	assert.Contains(t, s.Fail("UNACKNOWLEDGED_WARNINGS", createForEngine, input).Warnings, "NO_GPU")
	input["input"].(object)["acknowledgedWarnings"] = []string{"NO_GPU"}
	s.Must(createForEngine, input)

	base := s.Deployment("chat", `latestRevision { id }`).Get("latestRevision.id").String()
	add := func(revision string) gjson.Result {
		added := s.Must(`mutation($base: ID!, $revision: CreateRevisionInput!) {
			addRevision(input: {deploymentId: "chat", baseRevisionId: $base, revision: $revision}) {
				revision { id manifests clusterSize image { reference } changes { path } resourceSlots { quantity } }
			}
		}`, object{"base": base, "revision": yamlObject(t, "%s", revision)}).Get("addRevision.revision")
		base = added.Get("id").String()
		return added
	}
	four := add(`{unset: ["modelRuntimeConfig.environ.entries[DEBUG]"], resourceConfig: {resourceSlots: {entries: [{resourceType: rocm.device, quantity: 4}]}}}`)
	assert.Equal(t, []string{
		"image.reference", "modelRuntimeConfig.environ.entries[DEBUG]", "modelRuntimeConfig.tensorParallelSize",
		"resourceConfig.resourceOpts.entries[shmem]", "resourceConfig.resourceSlots.entries[rocm.device]",
	}, harness.Strings(four.Get("changes.#.path")))
	assert.Contains(t, four.Get("image.reference").String(), "rocm")
	assert.Contains(t, four.Get("manifests").String(), "medium: Memory")

	eight := add(`{clusterConfig: {size: 2}, modelRuntimeConfig: {runtimeVariantId: sglang}}`)
	assert.Contains(t, eight.Get("image.reference").String(), "sglang")
	assert.Regexp(t, `(?s)kind: LeaderWorkerSet.*--tp-size\s+- "8"`, eight.Get("manifests").String())
}

func TestEveryExampleAppliesOnceAndItsSpecPlansAsNone(t *testing.T) {
	t.Parallel()
	s := renderingServer(t)
	for _, name := range []string{"s3-key-id", "s3-secret-key"} {
		s.Must(`mutation($name: String!) { setProjectSecret(input: {name: $name, value: "a value"}) { secret { id } } }`, object{"name": name})
	}
	files, err := filepath.Glob(filepath.Join(harness.Root(), "examples", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			c, input := s.In(t), exampleInput(t, filepath.Base(file))
			revision, hasRevision := input["initialRevision"].(object)
			if filepath.Base(file) == "custom.yaml" {
				revision["image"] = object{"reference": "python:3.13"}
			}
			const apply = `mutation($input: CreateDeploymentInput!) { applyDeployment(input: $input) { changed deployment { latestRevision { spec manifests } } } }`
			first := c.Must(apply, object{"input": input}).Get("applyDeployment")
			assert.True(t, first.Get("changed").Bool())
			assert.False(t, c.Must(apply, object{"input": input}).Get("applyDeployment.changed").Bool())
			if hasRevision {
				assert.Regexp(t, "kind: (Deployment|LeaderWorkerSet)", first.Get("deployment.latestRevision.manifests").String())
				input["initialRevision"] = first.Get("deployment.latestRevision.spec").Value()
				assert.Equal(t, "NONE", c.Must(planForEngine, object{"input": input}).Get("planDeployment.action").String())
			}
		})
	}
}

func exampleInput(t *testing.T, name string) object {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(harness.Root(), "examples", name))
	require.NoError(t, err)
	return yamlObject(t, "%s", data)
}

func TestTheExamplesForALocalGroupServe(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	deploy := func(t *testing.T, file string) gjson.Result {
		c := s.In(t)
		id := c.Must(createForEngine, object{"input": exampleInput(t, file)}).Get("createDeployment.deployment.id").String()
		c.AwaitStatus(id, "READY")
		return c.Deployment(id, `name endpointUrl replicas { nodes { role } }`)
	}
	for file, roles := range map[string][]string{
		"simulator.yaml":                {"AGGREGATE", "AGGREGATE"},
		"simulator-prefill-decode.yaml": {"PREFILL", "DECODE", "DECODE"},
	} {
		t.Run(file, func(t *testing.T) {
			d := deploy(t, file)
			assert.ElementsMatch(t, roles, harness.Strings(d.Get("replicas.nodes.#.role")))
			_, err := s.Chat(t.Context(), harness.Prompt{Model: d.Get("name").String(), MaxTokens: 2})
			assert.NoError(t, err)
		})
	}
	t.Run("custom.yaml", func(t *testing.T) {
		if _, err := exec.LookPath("python3"); err != nil && os.Getenv("INFERGATE_TEST_ALL") == "" {
			t.Skip("needs python3")
		}
		assert.Equal(t, "hello\n", s.In(t).Fetch(http.MethodGet, deploy(t, "custom.yaml").Get("endpointUrl").String()+"/", nil).Body)
	})
}
