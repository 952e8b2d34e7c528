package deployer_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var (
	installationID = uuid.MustParse("01900000-0000-7000-8000-00000000000a")
	deploymentID   = uuid.MustParse("01900000-0000-7000-8000-00001a2b3c4d")
	revisionID     = uuid.MustParse("01900000-0000-7000-8000-000000000001")

	laptop  = config.Group{Name: "default"}
	cluster = config.Group{
		Name: "default", InCluster: true, Namespace: "models",
		Spot: &config.Placement{
			NodeSelector: map[string]string{"capacity": "spot"},
			Tolerations:  []config.Toleration{{Key: "spot", Operator: "Exists"}},
		},
		Machines: []config.Machine{
			{Name: "small", Slots: map[string]string{"cpu": "4", "mem": "16g"}},
			{
				Name: "h100x4", Slots: map[string]string{"cpu": "32", "mem": "256g", "cuda.device": "4"},
				Placement: config.Placement{NodeSelector: map[string]string{"gpu": "h100"}},
			},
		},
	}
	folders = map[string]deployer.Folder{
		"weights": {Name: "weights", URI: "pvc://store/qwen", Permission: spec.ReadOnly},
		"scratch": {Name: "scratch", URI: "pvc://store/scratch", Permission: spec.ReadWrite},
		"host":    {Name: "host", URI: "file:///data/sentiment", Permission: spec.ReadOnly},
		"gguf":    {Name: "gguf", URI: "file:///data/tiny.gguf", Permission: spec.ReadOnly},
		"hub":     {Name: "hub", URI: "hf://org/m", Permission: spec.ReadOnly},
	}
)

// tester is a *testing.T, or the T of a property.
type tester interface {
	require.TestingT
	Helper()
}

func read[T any](t testing.TB, text string) (v T) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &v))
	return v
}

func input(group config.Group, r spec.Revision) deployer.Input {
	return deployer.Input{
		Owner: deployer.Owner{
			Installation: installationID, Deployment: deploymentID,
			Prefix: deployer.Prefix("chat", deploymentID), Namespace: group.Namespace,
		},
		DeploymentName: "chat", Number: 1, Revision: r, Group: group, Folders: folders, PublicURL: "http://infergate.test",
	}
}

// attempt validates and builds, as the service does.
func attempt(in deployer.Input) (deployer.Built, error) {
	var problems fault.Problems
	problems.Merge("", in.Revision.Validate())
	built, err := deployer.Build(in)
	problems.Merge("", err)
	return built, problems.Err()
}

// mustBuild also checks, for every revision of every test, that the resolved spec gives itself.
func mustBuild(t tester, in deployer.Input) deployer.Built {
	t.Helper()
	built, err := attempt(in)
	require.NoError(t, err)
	in.Revision = built.Spec
	again, err := attempt(in)
	require.NoError(t, err, "the resolved spec is not fit to be sent back")
	require.Empty(t, spec.Diff(built, again), "the resolved spec builds differently")
	require.Empty(t, spec.Diff(built.Spec, deployer.AsBase(built.Spec, spec.Revision{})), "an empty layer outdates something")
	return built
}

func build(t testing.TB, group config.Group, revision string) deployer.Built {
	t.Helper()
	return mustBuild(t, input(group, read[spec.Revision](t, revision)))
}

func mainOf(built deployer.Built) corev1.Container {
	return built.Templates[0].Pod.Spec.Containers[0]
}

func line(c corev1.Container) string {
	return strings.Join(append(c.Command, c.Args...), " ")
}

func desired(in deployer.Input, built deployer.Built) deployer.Desired {
	d := deployer.Desired{Owner: in.Owner}
	for _, template := range built.Templates {
		d.Workloads = append(d.Workloads, deployer.Workload{Template: template, Revision: revisionID, Count: 1})
	}
	return d
}

// problems returns the messages of an error by their paths.
func problems(t tester, err error) map[string]string {
	t.Helper()
	e, ok := errors.AsType[*fault.Error](err)
	require.True(t, ok, "want a fault, got %v", err)
	found := map[string]string{}
	for _, f := range e.Fields {
		found[string(f.Path)] += f.Message
	}
	return found
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("testdata", name+".yaml")
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(got), 0o644))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, string(want), got, "if this is meant, run the test with -update")
}

func TestGoldenManifests(t *testing.T) {
	const gpu = `resourceConfig: {resourceSlots: {entries: [{resourceType: cuda.device, quantity: 1}]}}`
	cases := map[string]string{
		"vllm": `
model: Qwen/Qwen3-8B
modelVersion: main
resourceConfig: {machine: h100x4, spot: true}
modelRuntimeConfig:
  maxModelLen: 8192
  gpuMemoryUtilization: 0.9
  hfTokenSecret: hub
  loraAdapters: [{name: sql, model: org/sql-lora}, {name: legal, model: "pvc://store/legal"}]
  inferenceRuntimeConfig: {max_num_seqs: 64, enforce-eager: true}
  extraArgs: [--chat-template, "{{ messages }} costs $5"]
  environ: {entries: [{name: VLLM_LOGGING_LEVEL, value: DEBUG}]}`,
		"sglang":    `{model: "pvc://store/qwen", modelRuntimeConfig: {runtimeVariantId: sglang, dtype: bfloat16}, ` + gpu + `}`,
		"llama.cpp": `{model: /data/tiny.gguf, modelRuntimeConfig: {maxModelLen: 4096}}`,
		"ollama":    `{model: "ollama://qwen3:8b", modelRuntimeConfig: {maxModelLen: 8192}, ` + gpu + `}`,
		"vllm-cpu":  `{model: "s3://models/qwen", image: {variant: cpu}, resourceConfig: {machine: small}}`,
		"vllm-hybrid": `{model: org/m, resourceConfig: {machine: h100x4},
  modelRuntimeConfig: {dataParallelSize: 8, dataParallelSizeLocal: 4, extraArgs: [--data-parallel-hybrid-lb]}}`,
		"vllm-external": `{model: org/m, resourceConfig: {machine: h100x4}, clusterConfig: {size: 2},
  modelRuntimeConfig: {tensorParallelSize: 4, dataParallelSize: 2, extraArgs: [--data-parallel-external-lb]}}`,
		"vllm-multi-node-prefill-decode": `{model: org/m, resourceConfig: {machine: h100x4}, clusterConfig: {size: 2}, prefill: {}}`,
		"sglang-data-parallel": `{model: org/m, resourceConfig: {machine: h100x4}, clusterConfig: {size: 2},
  modelRuntimeConfig: {runtimeVariantId: sglang, tensorParallelSize: 8, dataParallelSize: 2, extraArgs: [--enable-dp-attention]}}`,
		"sglang-adapters": `{model: org/m, ` + gpu + `, modelVersion: main, modelRuntimeConfig: {runtimeVariantId: sglang,
  maxModelLen: 4096, gpuMemoryUtilization: 0.8, loraAdapters: [{name: sql, model: "pvc://store/sql"}]}}`,
		"tgi":         `{model: "oci://example.com/qwen:1//models", modelRuntimeConfig: {runtimeVariantId: tgi, quantization: awq}, ` + gpu + `}`,
		"nim":         `{image: {reference: "example.com/nim/llama:2.1.6"}, modelRuntimeConfig: {runtimeVariantId: nim, environ: {entries: [{name: NGC_API_KEY, secret: ngc}]}}, ` + gpu + `}`,
		"modular-max": `{model: Qwen/Qwen3-8B, modelRuntimeConfig: {runtimeVariantId: modular-max}, ` + gpu + `}`,
		"simulator":   `{modelRuntimeConfig: {runtimeVariantId: simulator}}`,
		"custom": `
image: {reference: "python:3.13"}
modelMountConfig: {vfolderId: weights}
extraMounts: [{vfolderId: scratch}]
modelDefinition:
  models:
    - service:
        preStartActions: [{action: run_command, args: {command: [pip, install, -r, /models/requirements.txt]}}]
        startCommand: [python, /models/serve.py, --weights, "{model_path}", --port, "{port}"]
        port: 9000
        healthCheck: {path: /ready, maxRetries: 5}`,
		"vllm-multi-node":       `{model: org/m, resourceConfig: {machine: h100x4}, clusterConfig: {size: 2}}`,
		"vllm-data-parallel":    `{model: org/m, resourceConfig: {machine: h100x4}, modelRuntimeConfig: {dataParallelSize: 8, dataParallelSizeLocal: 4}}`,
		"sglang-multi-node":     `{model: org/m, resourceConfig: {machine: h100x4}, clusterConfig: {size: 2}, modelRuntimeConfig: {runtimeVariantId: sglang}}`,
		"vllm-prefill-decode":   `{model: org/m, ` + gpu + `, prefill: {resourceConfig: {machine: h100x4}, modelRuntimeConfig: {publishKvEvents: true}}}`,
		"sglang-prefill-decode": `{model: org/m, ` + gpu + `, prefill: {}, modelRuntimeConfig: {runtimeVariantId: sglang}}`,
	}
	for _, e := range engine.All() {
		assert.Contains(t, cases, e.Name, "each engine has a golden file")
	}
	for name, revision := range cases {
		t.Run(name, func(t *testing.T) {
			in := input(cluster, read[spec.Revision](t, revision))
			manifests, err := deployer.Manifests(desired(in, mustBuild(t, in)))
			require.NoError(t, err)
			golden(t, name, manifests)
		})
	}
}

// assertProblems checks that err has exactly these paths, each with a message that holds the given words.
func assertProblems(t *testing.T, err error, want map[string]string) {
	t.Helper()
	got := problems(t, err)
	for path, words := range want {
		assert.Contains(t, got[path], words, "at %s, among %v", path, got)
	}
	assert.Len(t, got, len(want))
}

// codes returns the codes of warnings, with "!" after each that blocks.
func codes(warnings []fault.Warning) (all []string) {
	for _, w := range warnings {
		if w.Blocking {
			w.Code += "!"
		}
		all = append(all, w.Code)
	}
	return all
}
