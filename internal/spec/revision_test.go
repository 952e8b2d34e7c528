package spec_test

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

func layer(t testing.TB, text string) (r spec.Revision) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &r))
	return r
}

func revisionProblems(t *testing.T, err error) map[string]string {
	t.Helper()
	e, ok := errors.AsType[*fault.Error](err)
	require.True(t, ok, "want a fault, got %v", err)
	found := map[string]string{}
	for _, f := range e.Fields {
		found[string(f.Path)] += f.Message
	}
	return found
}

const fullRevision = `
model: org/m
modelVersion: v1
image: {reference: "a:1"}
modelRuntimeConfig:
  maxModelLen: 100
  extraArgs: [a, b, c]
  inferenceRuntimeConfig: {max_num_seqs: 1, hf-overrides: {a: 1}, compilation_config.use_inductor: true}
  environ: {entries: [{name: A, value: a}, {name: B.x, secret: b}]}
resourceConfig:
  resourceSlots: {entries: [{resourceType: cpu, quantity: 2, request: 1}, {resourceType: nvidia.com/gpu, quantity: 1}]}
modelDefinition: {models: [{name: one, service: {startCommand: [run], port: 1, healthCheck: {path: /h, expectedStatusCode: 204}}}, {name: two}]}
podTemplate: {metadata: {labels: {a.io/b: c}}, spec: {containers: [{env: [{name: P, value: patched}]}]}}
prefill: {modelRuntimeConfig: {environ: {entries: [{name: C, value: c}]}}}
`

// changed returns what a layer changes in fullRevision, as JSON by path.
func changed(t *testing.T, upper string) map[string]string {
	t.Helper()
	before, err := spec.Merge(layer(t, fullRevision))
	require.NoError(t, err)
	after, err := spec.Merge(before, layer(t, upper))
	require.NoError(t, err)
	found := map[string]string{}
	for _, c := range spec.Diff(before, after) {
		to, err := json.Marshal(c.To)
		require.NoError(t, err)
		found[strings.NewReplacer("modelRuntimeConfig", "runtime", "modelDefinition.", "").Replace(c.Path)] = string(to)
	}
	return found
}

func TestMerge(t *testing.T) {
	type changes = map[string]string
	for name, c := range map[string]struct {
		upper string
		want  changes
	}{
		"null and empty inherit": {
			`{model: null, modelRuntimeConfig: {inferenceRuntimeConfig: {max-num-seqs: null}, environ: {entries: []}}, modelDefinition: {models: []}}`,
			changes{},
		},
		"variables by name": {
			`modelRuntimeConfig: {environ: {entries: [{name: A, secret: s}, {name: Z, value: ""}]}}`,
			changes{"runtime.environ.entries[A]": `{"name":"A","secret":"s"}`, "runtime.environ.entries[Z]": `{"name":"Z","value":""}`},
		},
		"slots by type in any spelling": {
			`resourceConfig: {resourceSlots: {entries: [{resourceType: cuda.device, quantity: 2}, {resourceType: cpu, quantity: 4}]}}`,
			changes{
				"resourceConfig.resourceSlots.entries[cuda.device]": `{"quantity":"2","resourceType":"cuda.device"}`,
				"resourceConfig.resourceSlots.entries[cpu]":         `{"quantity":"4","resourceType":"cpu"}`,
			},
		},
		"flags by key, each whole": {
			`modelRuntimeConfig: {inferenceRuntimeConfig: {--max-num_seqs: false, hf_overrides: {b: 9007199254740993}}}`,
			changes{"runtime.inferenceRuntimeConfig.max-num-seqs": "false", "runtime.inferenceRuntimeConfig.hf-overrides": `{"b":9007199254740993}`},
		},
		"other lists whole":  {`modelRuntimeConfig: {extraArgs: []}`, changes{"runtime.extraArgs": "[]"}},
		"models by position": {`modelDefinition: {models: [{}, {modelPath: /p}, {name: three}]}`, changes{"models[1].modelPath": `"/p"`, "models[2].name": `"three"`}},
		"image whole":        {`image: {variant: cpu}`, changes{"image.reference": "null", "image.variant": `"cpu"`}},
		"pod template whole": {
			`podTemplate: {spec: {hostIPC: true}}`,
			changes{"podTemplate.metadata.labels[a.io/b]": "null", "podTemplate.spec.containers": "null", "podTemplate.spec.hostIPC": "true"},
		},
		"a folder replaces the model": {
			`modelMountConfig: {vfolderId: f}`, changes{"model": "null", "modelVersion": "null", "modelMountConfig.vfolderId": `"f"`},
		},
		"another model drops the version": {`model: org/other`, changes{"model": `"org/other"`, "modelVersion": "null"}},
		"the same model keeps it":         {`model: org/m`, changes{}},
		"one way to start": {
			`modelDefinition: {models: [{service: {commands: [x]}}]}`,
			changes{"models[0].service.commands": `["x"]`, "models[0].service.startCommand": "null"},
		},
		"one kind of check": {
			`modelDefinition: {models: [{service: {healthCheck: {command: [x]}}}]}`,
			changes{
				"models[0].service.healthCheck.command": `["x"]`, "models[0].service.healthCheck.path": "null",
				"models[0].service.healthCheck.expectedStatusCode": "null",
			},
		},
		"unset": {
			`unset: ["modelRuntimeConfig.extraArgs[0]", "modelRuntimeConfig.extraArgs[1]", modelRuntimeConfig.inferenceRuntimeConfig.max_num_seqs,
			 "resourceConfig.resourceSlots.entries[nvidia.com/gpu]", prefill]`,
			changes{
				"runtime.extraArgs": `["c"]`, "runtime.inferenceRuntimeConfig.max-num-seqs": "null",
				"resourceConfig.resourceSlots.entries[cuda.device]": "null", "prefill.runtime.environ.entries[C]": "null",
			},
		},
		"unset, then set": {
			`{unset: [modelRuntimeConfig.environ], modelRuntimeConfig: {environ: {entries: [{name: A, value: a}]}}}`,
			changes{"runtime.environ.entries[B.x]": "null"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, changed(t, strings.ReplaceAll(c.upper, "\t", " ")))
		})
	}
}

func TestMergeLeavesItsLayersAlone(t *testing.T) {
	lower := layer(t, fullRevision)
	merged, err := spec.Merge(lower)
	require.NoError(t, err)
	merged.Runtime.ExtraArgs[0], *merged.Model = "changed", "changed"
	clear(merged.PodTemplate)
	assert.Equal(t, layer(t, fullRevision), lower)
}

func TestEveryPathOfAChangeCanBeUnset(t *testing.T) {
	full, err := spec.Merge(layer(t, fullRevision))
	require.NoError(t, err)
	changes := spec.Diff(nil, full)
	require.Greater(t, len(changes), 15)
	for _, c := range changes {
		less, err := spec.Merge(full, spec.Revision{Unset: []string{c.Path}})
		require.NoError(t, err)
		assert.Contains(t, spec.Diff(full, less), spec.Change{Path: c.Path, From: c.To})
		assert.NoError(t, less.Validate(), c.Path)
	}
}

func TestUnsetMustMatch(t *testing.T) {
	_, err := spec.Merge(layer(t, fullRevision), spec.Revision{Unset: []string{"model", "modelRuntimeConfig.maxModelLength", "", "name"}})
	got := revisionProblems(t, err)
	assert.Len(t, got, 3)
	assert.Contains(t, got["unset[1]"], `did you mean "modelRuntimeConfig.maxModelLen"`)
	assert.Contains(t, got["unset[2]"], "is empty")
	assert.Contains(t, got["unset[3]"], "do not set")
}

func TestDiff(t *testing.T) {
	diff := func(from, to string) []spec.Change { return spec.Diff(layer(t, from), layer(t, to)) }
	assert.Empty(t, diff(
		`modelRuntimeConfig: {environ: {entries: [{name: A, value: a}, {name: B, value: b}]}}`,
		`modelRuntimeConfig: {environ: {entries: [{name: B, value: b}, {name: A, value: a}]}}`))
	assert.Equal(t, []spec.Change{{Path: "prefill", To: map[string]any{}}}, diff(`{}`, `prefill: {}`))
	assert.Equal(t, []spec.Change{{Path: "podTemplate.spec.affinity", To: map[string]any{}}}, diff(`{}`, `podTemplate: {spec: {affinity: {}}}`))
	assert.Equal(t, []spec.Change{{Path: "podTemplate.spec.volumes", From: nil, To: nil}},
		diff(`podTemplate: {spec: {}}`, `podTemplate: {spec: {volumes: null}}`), "in a patch, null deletes")
	assert.Equal(t, []spec.Change{{Path: "replicaCount", From: json.Number("1"), To: json.Number("2")}},
		spec.Diff(spec.Deployment{ReplicaCount: new(1)}, spec.Deployment{ReplicaCount: new(2)}))
}

func TestRedactionHidesEveryValue(t *testing.T) {
	r := layer(t, strings.NewReplacer("value: a", "value: HIDE", "value: c", "value: HIDE", "patched", "HIDE").Replace(fullRevision))
	whole := spec.Deployment{Revision: &r, Components: []spec.Component{{Name: "c", PodTemplate: r.PodTemplate}}}
	for _, v := range []any{spec.Redact(r), spec.RedactChanges(spec.Diff(nil, r)), spec.RedactChanges(spec.Diff(whole, nil))} {
		data, err := json.Marshal(v)
		require.NoError(t, err)
		assert.NotContains(t, string(data), "HIDE")
		assert.Contains(t, string(data), `{"name":"A"}`)
		assert.Contains(t, string(data), `"secret":"b"`)
	}
	assert.Equal(t, "HIDE", *r.Runtime.Environ.Entries[0].Value)
}

func TestPrivileged(t *testing.T) {
	paths := func(text string) []fault.Path { return slices.Sorted(maps.Keys(spec.Privileged(layer(t, text)))) }
	for _, model := range []string{"org/m", "hf://org/m", "oci://a/b:1"} {
		assert.Empty(t, paths("model: "+model))
	}
	for _, model := range []string{"/etc", "file:///etc", "FILE:///etc", "pvc://claim"} {
		assert.Equal(t, []fault.Path{"model"}, paths("model: "+model))
	}
	const role = `modelRuntimeConfig: {loraAdapters: [{name: a, model: org/a}, {name: b, model: /b}]}, podTemplate: {spec: {}}, workerPodTemplate: {spec: {}}`
	assert.Equal(t, []fault.Path{
		"modelRuntimeConfig.loraAdapters[1].model", "podTemplate",
		"prefill.modelRuntimeConfig.loraAdapters[1].model", "prefill.podTemplate", "prefill.workerPodTemplate", "workerPodTemplate",
	}, paths("{"+role+", prefill: {"+role+"}}"))
}

func TestValidateReportsEverythingAtOnce(t *testing.T) {
	require.NoError(t, layer(t, fullRevision).Validate())
	got := revisionProblems(t, layer(t, `
model: ftp://host/m
modelMountConfig: {vfolderId: f, mountDestination: models, definitionPath: ../secret.yaml}
image: {reference: Upper/Case, variant: cpu}
modelRuntimeConfig:
  tensorParallelSize: 0
  gpuMemoryUtilization: 90
  extraArgs: [a, b, "nul\0"]
  loraAdapters: [{name: "a=b", model: "pvc://c/../x"}]
  inferenceRuntimeConfig: {a_b: 1, a-b: 2, "c=1": true, d: []}
  environ: {entries: [{name: A, value: a}, {name: A, value: a, secret: s}, {name: "KEY=hunter2", value: ""}]}
resourceConfig:
  resourceSlots:
    entries:
      - {resourceType: cuda.shares, quantity: 0.5}
      - {resourceType: mem, quantity: 16}
      - {resourceType: gpu, quantity: 1}
      - {resourceType: cpu, quantity: 1, request: 2}
      - {resourceType: cuda.device, quantity: 2, request: 1}
      - {resourceType: nvidia.com/gpu, quantity: 0.5}
  resourceOpts: {entries: [{name: shm, value: 1g}]}
extraMounts: [{vfolderId: f, subPath: a/../..}]
modelDefinition:
  models:
    - service:
        startCommand: []
        commands: [x]
        port: 70000
        preStartActions: [{action: rm, args: {}}, {action: write_file, args: {body: text, mod: "1"}}]
        healthCheck: {path: health, interval: 0}
podTemplate: {containers: [], spec: {hostIPC: "yes", containers: [{resources: {limits: {cpu: lots}}}]}}
prefill: {clusterConfig: {size: 0}}
`).Validate())
	const runtime, slots, service = "modelRuntimeConfig.", "resourceConfig.resourceSlots.entries", "modelDefinition.models[0].service"
	want := map[string]string{
		"model":                             "scheme must be",
		"modelMountConfig.vfolderId":        "beside model",
		"modelMountConfig.mountDestination": "absolute",
		"modelMountConfig.definitionPath":   "within the folder",
		"image":                             "only one",
		"image.reference":                   "lower case",
		runtime + "tensorParallelSize":      "from 1",
		runtime + "gpuMemoryUtilization":    "fraction",
		runtime + "extraArgs[2]":            "NUL",
		runtime + "loraAdapters[0].name":    "letters",
		runtime + "loraAdapters[0].model":   `".."`,

		runtime + "inferenceRuntimeConfig.a_b":  "repeats",
		runtime + "inferenceRuntimeConfig[c=1]": "not the name of a flag",
		runtime + "inferenceRuntimeConfig.d":    "at least one",
		runtime + "environ.entries[1]":          "either a value or a secret",
		runtime + "environ.entries[1].name":     "repeats",
		runtime + "environ.entries[2].name":     "letters",

		slots + "[0].resourceType": "cuda.shares",
		slots + "[1].quantity":     "give a unit",
		slots + "[2].resourceType": "cuda.device",
		slots + "[3].request":      "more than the quantity",
		slots + "[4].request":      "held whole",
		slots + "[5].resourceType": "repeats",
		slots + "[5].quantity":     "whole number",

		"resourceConfig.resourceOpts.entries[0].name": "shmem",
		"extraMounts[0].subPath":                      "within the folder",
		service:                                       "only one",
		service + ".startCommand":                     "is empty",
		service + ".port":                             "65535",
		service + ".preStartActions[0].action":        "run_command",
		service + ".preStartActions[1].args.body":     "list of strings",
		service + ".preStartActions[1].args.mod":      "not an argument",
		service + ".preStartActions[1].args.filename": "is missing",
		service + ".healthCheck.path":                 `"/health"`,
		service + ".healthCheck.interval":             "above 0",

		"podTemplate.containers":                              `under "spec"`,
		"podTemplate.spec.hostIPC":                            "true or false",
		"podTemplate.spec.containers[0].resources.limits.cpu": "Kubernetes takes",
		"prefill.clusterConfig.size":                          "from 1",
	}
	for path, words := range want {
		assert.Contains(t, got[path], words, path)
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
	assert.NotContains(t, got[runtime+"environ.entries[2].name"], "hunter2")
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]spec.Address{
		"gpt2":                             {Scheme: "hf", Name: "gpt2"},
		"Qwen/Qwen2.5-7B":                  {Scheme: "hf", Name: "Qwen/Qwen2.5-7B"},
		"hf://org/m-GGUF:Q4_K_M":           {Scheme: "hf", Name: "org/m-GGUF", Quant: "Q4_K_M"},
		"hf://org/m/sub/q4.gguf":           {Scheme: "hf", Name: "org/m", Path: "sub/q4.gguf"},
		"/data//my models/":                {Scheme: "file", Path: "/data/my models"},
		"file:///data/m":                   {Scheme: "file", Path: "/data/m"},
		"pvc://claim":                      {Scheme: "pvc", Name: "claim"},
		"pvc://claim//a/b/":                {Scheme: "pvc", Name: "claim", Path: "a/b"},
		"oci://localhost:5000/m:1//models": {Scheme: "oci", Name: "localhost:5000/m:1", Path: "models"},
	} {
		got, err := spec.ParseAddress(text)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{
		"", "tiny.gguf", "models/tiny.gguf", "./m", "~/m", "--help", "org/m ", "file://relative", "pvc://Claim", "oci://", "/a/../b", "/a\nb", "https://example.com/m",
	} {
		_, err := spec.ParseAddress(text)
		assert.Error(t, err, text)
	}
}

func TestOversizedJSONIsRefusedBriefly(t *testing.T) {
	var deep any = "x"
	wide := spec.Object{}
	for i := range 5000 {
		deep, wide[strconv.Itoa(i)+" "] = map[string]any{strings.Repeat("k", 100): deep}, "\x00"
	}
	assert.ErrorContains(t, spec.Revision{Runtime: spec.Runtime{Flags: spec.Object{"a": deep}}}.Validate(), "nested too deeply")
	got := revisionProblems(t, spec.Revision{Runtime: spec.Runtime{Flags: wide}}.Validate())
	assert.Contains(t, got["modelRuntimeConfig.inferenceRuntimeConfig"], "at most 1000")
	assert.Len(t, got, 101)
}
