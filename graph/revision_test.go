package graph_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/test/harness"
)

func (r *rig) plan(input string) gjson.Result {
	r.t.Helper()
	before := r.dump()
	plan := r.Must(`{ planDeployment(input: ` + input + `) { action manifests changes { path from to } warnings { code blocking } peakResources { resourceType quantity } } }`)
	require.Equal(r.t, before, r.dump(), "a plan wrote something")
	return plan.Get("planDeployment")
}

// settle ends the one deployment's rollout as the controller would.
func (r *rig) settle() {
	r.write(func(tx *store.Tx) {
		d := tx.Deployment.Query().OnlyX(r.t.Context())
		d.Update().SetState(d.State.WithRollout(rollout.State{Current: d.State.Latest(), RolledBack: d.State.RolledBack})).SetStatus(spec.Ready).ExecX(r.t.Context())
	})
}

func TestASpecSentBackPlansAsNone(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.mutate("setProjectSecret", `{name: "hf", value: "v"}`, "secret { id }")
		r.mutate("createVFolder", `{name: "data", uri: "pvc://claim/data"}`, "vfolder { id }")
		r.mutate("upsertRevisionPreset", `{name: "p", revision: {model: "org/m", modelRuntimeConfig: {maxModelLen: 4096}}}`, "preset { id }")
		for i, revision := range []string{
			simulator(""),
			`{model: "/models/tiny.gguf", resourceConfig: {resourceGroup: {name: "laptop"}}}`,
			`{image: {reference: "registry.test/app:1"}, modelDefinition: {models: [{service: {startCommand: ["serve", "$(X)"], port: 9000, healthCheck: {path: "/up"}}}]}}`,
			`{revisionPresetId: "p", extraMounts: [{vfolderId: "data"}], prefill: {modelRuntimeConfig: {maxModelLen: 8192}}, podTemplate: {spec: {priority: 5}},
				resourceConfig: {resourceSlots: {entries: [{resourceType: "cuda.device", quantity: 2}, {resourceType: "mem", quantity: "1.5g"}]}},
				modelRuntimeConfig: {hfTokenSecret: "hf", gpuMemoryUtilization: 0.85, inferenceRuntimeConfig: {seed: 12345678901234567, enforce_eager: true}}}`,
		} {
			name := fmt.Sprint("m", i)
			stored := r.mutate("createDeployment", `{metadata: {name: "`+name+`"}, initialRevision: `+revision+`}`, "deployment { latestRevision { spec } }")
			plan := r.Must(`query($input: CreateDeploymentInput!) { planDeployment(input: $input) { action changes { path } warnings { code } } }`,
				object{"input": object{"metadata": object{"name": name}, "initialRevision": json.RawMessage(stored.Get("deployment.latestRevision.spec").Raw)}})
			assert.Equal(t, "NONE", plan.Get("planDeployment.action").String(), plan.Raw)
			assert.NotContains(t, plan.Raw, "RENDERING_CHANGED")
			assert.Equal(t, "NONE", r.plan(`{metadata: {name: "`+name+`"}, initialRevision: `+revision+`}`).Get("action").String())
		}
	})
}

func TestApplyMakesTheDeploymentExactlyTheInput(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		const rule = `{metricSource: GATEWAY, metricName: "concurrency", target: 2, maxReplicas: 9}`
		full := `{metadata: {name: "m", tags: ["x"]}, replicaCount: 2, options: {maxRetries: 9}, networkAccess: {basicAuth: {username: "u", password: "hunter2"}},
			autoScalingRules: [` + rule + `, {metricSource: GATEWAY, metricName: "requests_per_minute", target: 60, maxReplicas: 9}],
			initialRevision: ` + simulator(`environ: {entries: [{name: "A", value: "1"}, {name: "B", value: "2"}]}`) + `}`
		plan := r.plan(full)
		assert.Equal(t, "CREATE", plan.Get("action").String())
		assert.Contains(t, plan.Get("manifests").String(), "replicas: 2")
		assert.NotContains(t, plan.Raw, "hunter2")

		assert.True(t, r.mutate("applyDeployment", full, "changed").Get("changed").Bool())
		before := r.dump()
		assert.False(t, r.mutate("applyDeployment", full, "changed").Get("changed").Bool())
		assert.Equal(t, before, r.dump())
		kept := r.Deployment("m", `autoScalingRules(filter: {metricName: {equals: "concurrency"}}) { nodes { id } }`).Get("autoScalingRules").Raw
		r.mutate("scaleDeployment", `{id: "m", replicas: 7}`, "changed")
		r.mutate("stopDeployment", `{id: "m"}`, "changed")

		less := `{metadata: {name: "m"}, replicaCount: 2, autoScalingRules: [` + rule + `], initialRevision: ` + simulator(`environ: {entries: [{name: "A", value: "1"}]}`) + `}`
		plan = r.plan(less)
		assert.Equal(t, "ROLL_OUT", plan.Get("action").String())
		assert.Equal(t, []string{"metadata.tags", "options.maxRetries", "networkAccess.basicAuth", "autoScalingRules", "initialRevision.modelRuntimeConfig.environ.entries[B]"},
			harness.Strings(plan.Get("changes.#.path")))
		applied := r.mutate("applyDeployment", less, `warnings { code } deployment { tags replicaCount options { maxRetries } networkAccess { basicAuthUsername }
			autoScalingRules { nodes { id } } latestRevision { revisionNumber environ { name } } }`)
		assert.Subset(t, harness.Strings(applied.Get("warnings.#.code")), []string{"COUNT_KEPT", "STOPPED"})
		assert.JSONEq(t, `{"tags": [], "replicaCount": 7, "options": {"maxRetries": 3}, "networkAccess": {"basicAuthUsername": null},
			"autoScalingRules": `+kept+`, "latestRevision": {"revisionNumber": 2, "environ": [{"name": "A"}]}}`, applied.Get("deployment").Raw)

		assert.Equal(t, "UPDATE_IN_PLACE", r.plan(`{metadata: {name: "m"}, initialRevision: `+simulator(`environ: {entries: [{name: "A", value: "1"}]}`)+`}`).Get("action").String())
		r.refuse("BAD_USER_INPUT", "applyDeployment", `{metadata: {}}`)
	})
}

func TestARenameRollsNothingOut(t *testing.T) {
	r := onSQLite(t)
	r.Create("old")
	r.mutate("updateDeployment", `{id: "old", name: "new"}`, "changed")
	plan := r.plan(`{metadata: {name: "new"}, initialRevision: ` + simulator("") + `}`)
	assert.Equal(t, "NONE", plan.Get("action").String())
	assert.NotContains(t, plan.Raw, "RENDERING_CHANGED")
}

func TestARevisionThatWouldRenderDifferentlyIsKeptWithAWarning(t *testing.T) {
	r := onSQLite(t)
	r.Create("m")
	r.write(func(tx *store.Tx) {
		old := tx.Revision.Query().OnlyX(t.Context())
		old.Templates[0].Pod.Spec.Containers[0].Image = "from-an-earlier-release"
		old.Update().SetTemplates(old.Templates).ExecX(t.Context())
	})
	plan := r.plan(`{metadata: {name: "m"}, initialRevision: ` + simulator("") + `}`)
	assert.Equal(t, "NONE", plan.Get("action").String())
	assert.Contains(t, harness.Strings(plan.Get("warnings.#.code")), "RENDERING_CHANGED")
	assert.Contains(t, plan.Get("manifests").String(), "from-an-earlier-release")
}

func TestAPlanShowsThePeakOfARollout(t *testing.T) {
	r := onSQLite(t)
	input := func(gpus int, strategy string) string {
		return fmt.Sprintf(`{metadata: {name: "m"}, replicaCount: 4, defaultDeploymentStrategy: %s,
			initialRevision: {model: "org/m", resourceConfig: {resourceSlots: {entries: [{resourceType: "cuda.device", quantity: %d}]}}}}`, strategy, gpus)
	}
	peak := func(gpus int, strategy string) string {
		return r.plan(input(gpus, strategy)).Get(`peakResources.#(resourceType=="cuda.device").quantity`).String()
	}
	assert.Equal(t, "4", peak(1, "{type: ROLLING}"))
	r.mutate("applyDeployment", input(1, "{type: ROLLING}"), "changed")
	assert.Equal(t, "4", peak(1, "{type: ROLLING}"))
	assert.Equal(t, "10", peak(2, "{type: ROLLING}"), "4 new and 2 old")
	assert.Equal(t, "12", peak(2, "{type: BLUE_GREEN}"), "4 new and 4 old")
	assert.Equal(t, "8", peak(2, "{type: ROLLING, rollingUpdate: {maxSurge: {count: 0}, maxUnavailable: {count: 1}}}"))
}

func TestARolledBackRevisionIsAppliedOnlyPastAWarning(t *testing.T) {
	r := onSQLite(t)
	input := func(label, more string) string {
		return `{metadata: {name: "m"}, initialRevision: ` + simulator(`extraArgs: ["--label=`+label+`"]`) + more + `}`
	}
	r.mutate("applyDeployment", input("good", ""), "changed")
	r.settle()
	r.mutate("applyDeployment", input("bad", ""), "changed")
	r.mutate("abortRollout", `{id: "m"}`, "changed")
	r.settle()
	assert.Contains(t, r.refuse("UNACKNOWLEDGED_WARNINGS", "applyDeployment", input("bad", "")).Warnings, "PREVIOUSLY_ROLLED_BACK")
	assert.False(t, r.mutate("applyDeployment", input("good", ""), "changed").Get("changed").Bool())
	again := r.mutate("applyDeployment", input("bad", `, acknowledgedWarnings: ["PREVIOUSLY_ROLLED_BACK"]`), "deployment { status latestRevision { revisionNumber } }")
	assert.JSONEq(t, `{"status": "DEPLOYING", "latestRevision": {"revisionNumber": 2}}`, again.Get("deployment").Raw)
}

func TestLayersApplyLowestFirst(t *testing.T) {
	r := onSQLite(t)
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "model-definition.yaml"),
		[]byte("models:\n- name: file\n  service:\n    start_command: [serve]\n    port: 7001\n    health_check: {path: /file}\n"), 0o600))
	r.mutate("createVFolder", `{name: "f", uri: "file://`+folder+`"}`, "vfolder { id }")
	r.mutate("upsertRevisionPreset", `{name: "p", revision: {image: {reference: "registry.test/app:1"},
		modelDefinition: {models: [{service: {port: 7000, healthCheck: {maxRetries: 8}}}]}, modelRuntimeConfig: {environ: {entries: [{name: "A", value: "preset"}, {name: "B", value: "preset"}]}}}}`, "preset { id }")
	first := r.mutate("createDeployment", `{metadata: {name: "m"}, initialRevision: {revisionPresetId: "p", modelMountConfig: {vfolderId: "f"},
		modelDefinition: {models: [{service: {healthCheck: {path: "/input"}}}]}}}`, "deployment { latestRevision { spec image { id } modelVfolder { name } runtimeVariant { name } } }").Get("deployment.latestRevision")
	assert.JSONEq(t, `[7001, 8, "/input"]`, first.Get("spec.modelDefinition.models.0.service.[port,healthCheck.maxRetries,healthCheck.path]").Raw)
	assert.JSONEq(t, `["f", "custom"]`, first.Get("[modelVfolder.name,runtimeVariant.name]").Raw)

	r.mutate("deleteRevisionPreset", `{id: "p"}`, "deletedIds")
	second := r.mutate("addRevision", `{deploymentId: "m", baseRevisionId: "1", revision: {image: {id: "`+first.Get("image.id").String()+`"},
		unset: ["modelRuntimeConfig.environ.entries[A]"], modelRuntimeConfig: {environ: {entries: [{name: "B", value: "input"}]}}}}`,
		"revision { changes { path from to } deployment { latestRevision { revisionNumber } } }").Get("revision")
	assert.JSONEq(t, `[{"path": "modelRuntimeConfig.environ.entries[A]", "from": {"name": "A", "value": "preset"}, "to": null},
		{"path": "modelRuntimeConfig.environ.entries[B]", "from": {"name": "B", "value": "preset"}, "to": {"name": "B", "value": "input"}}]`, second.Get("changes").Raw)
	assert.EqualValues(t, 1, second.Get("deployment.latestRevision.revisionNumber").Int(), "it was not activated")

	r.refuse("BAD_USER_INPUT", "addRevision", `{deploymentId: "m", baseRevisionId: "1", revision: {resourceConfig: {resourceGroup: {name: "laptop"}}}}`)
}

func TestADefinitionFileStaysInItsFolder(t *testing.T) {
	r := onSQLite(t)
	outside := t.TempDir()
	folder := filepath.Join(outside, "model")
	require.NoError(t, os.Mkdir(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(outside, "private.yaml"), []byte("models: [{name: private}]"), 0o600))
	require.NoError(t, os.Symlink("../private.yaml", filepath.Join(folder, "link.yaml")))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "broken.yaml"), []byte("models:\n- name: m\n  service: {port: http}\n"), 0o600))
	for path, want := range map[string]string{
		"../private.yaml": "out of", filepath.Join(outside, "private.yaml"): "out of", "link.yaml": "out of",
		"none.yaml": "is not in the model's folder", "broken.yaml": "broken.yaml, line 3",
	} {
		failure := r.refuse("BAD_USER_INPUT", "createDeployment", `{metadata: {}, initialRevision: {model: "`+folder+`", modelMountConfig: {definitionPath: "`+path+`"}}}`)
		assert.Equal(t, []string{"input.initialRevision.modelMountConfig.definitionPath"}, pathsOf(failure))
		assert.Contains(t, failure.Message, want)
	}
}

func TestARevisionOfAnotherDeploymentIsNotFound(t *testing.T) {
	r := onSQLite(t)
	r.Create("m")
	other := r.Deployment(r.Create("other"), "latestRevision { id }").Get("latestRevision.id").String()
	r.refuse("NOT_FOUND", "activateRevision", `{deploymentId: "m", revisionId: "`+other+`"}`)
	r.refuse("NOT_FOUND", "activateRevision", `{deploymentId: "m", revisionId: "2"}`)
	r.refuse("NOT_FOUND", "addRevision", `{deploymentId: "m", baseRevisionId: "`+other+`", revision: {}}`)
	assert.False(t, r.mutate("activateRevision", `{deploymentId: "m", revisionId: 1}`, "changed").Get("changed").Bool())
}

func TestTheHistoryLimitSparesWhatIsInUse(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.Create("m", object{"options": object{"revisionHistoryLimit": 2}})
		r.settle()
		for i := range 5 {
			r.mutate("addRevision", fmt.Sprintf(`{deploymentId: "m", revision: %s, options: {autoActivate: %t}}`, simulator(""), i == 0), "revision { id }")
		}
		numbers := func() string {
			return r.Deployment("m", "revisions { nodes { revisionNumber } }").Get("revisions.nodes.#.revisionNumber").Raw
		}
		assert.JSONEq(t, `[6, 5, 2, 1]`, numbers())
		r.settle()
		r.mutate("replaceDeploymentOptions", `{deploymentId: "m", options: {revisionHistoryLimit: 1}}`, "changed")
		assert.JSONEq(t, `[6, 2]`, numbers())
	})
}

func TestAnExternallyScaledDeploymentKeepsItsTopology(t *testing.T) {
	r := onSQLite(t)
	r.Create("m", object{"scaling": object{"external": true}})
	add := func(revision string) string {
		return `{deploymentId: "m", baseRevisionId: "1", options: {autoActivate: true}, revision: ` + revision + `}`
	}
	r.mutate("addRevision", add(`{name: "same"}`), "revision { id }")
	for _, revision := range []string{`{prefill: {}}`, `{clusterConfig: {size: 2}}`} {
		assert.Contains(t, r.refuse("BAD_USER_INPUT", "addRevision", add(revision)).Fields["input.revision"], "external scaler")
	}
	r.refuse("BAD_USER_INPUT", "scaleDeployment", `{id: "m", replicas: 2}`)
}

func TestSetEnvironment(t *testing.T) {
	r := onSQLite(t)
	r.mutate("setProjectSecret", `{name: "s", value: "v"}`, "secret { id }")
	r.mutate("createDeployment", `{metadata: {name: "m"}, initialRevision: `+simulator(`environ: {entries: [{name: "A", value: "1"}, {name: "B", value: "2"}, {name: "S", secret: "s"}]}`)+`}`, "changed")
	for _, step := range []struct{ input, want string }{
		{`set: [{name: "A", value: "1"}]`, `[false, ["A", "B", "S"]]`},
		{`set: [{name: "B", value: "2"}, {name: "A", value: "1"}], replace: true`, `[false, ["A", "B", "S"]]`},
		{`set: [{name: "C", value: ""}], remove: ["A"]`, `[true, ["B", "C", "S"]]`},
		{`set: [{name: "D", value: "4"}], replace: true`, `[true, ["D", "S"]]`},
		{`remove: ["S", "D"]`, `[true, []]`},
	} {
		payload := r.mutate("setEnvironment", `{deploymentId: "m", `+step.input+`}`, "changed deployment { latestRevision { environ { name } } }")
		assert.JSONEq(t, step.want, payload.Get("[changed,deployment.latestRevision.environ.#.name]").Raw, step.input)
	}
}

func TestWhatIsInUseCannotBeDeleted(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.mutate("createProject", `{name: "red"}`, "project { id }")
		r.mutate("setProjectSecret", `{projectId: "red", name: "s", value: "hunter2"}`, "secret { id }")
		r.mutate("createVFolder", `{projectId: "red", name: "f", uri: "hf://org/m-GGUF"}`, "vfolder { id }")
		r.mutate("createDeployment", `{metadata: {name: "user", projectId: "red"}, initialRevision: {modelMountConfig: {vfolderId: "f"}, modelRuntimeConfig: {hfTokenSecret: "s"}}}`, "changed")
		assert.NotContains(t, fmt.Sprint(r.dump()), "hunter2")
		assert.Equal(t, "user", r.Must(`{ projectSecrets { nodes { usedBy { name } } } }`).Get("projectSecrets.nodes.0.usedBy.0.name").String())
		for mutation, id := range map[string]string{"deleteProjectSecret": "s", "deleteVFolder": "f", "deleteProject": "red"} {
			assert.Contains(t, r.refuse("CONFLICT", mutation, `{id: "`+id+`"}`).Message, `"user"`)
		}

		r.mutate("addRevision", `{deploymentId: "user", revision: `+simulator("")+`, options: {autoActivate: true}}`, "revision { id }")
		r.settle()
		r.mutate("deleteProjectSecret", `{id: "s"}`, "deletedIds")
		r.mutate("deleteVFolder", `{id: "f"}`, "deletedIds")
		assert.Contains(t, r.refuse("CONFLICT", "activateRevision", `{deploymentId: "user", revisionId: "1"}`).Message, "setProjectSecret")

		r.write(func(tx *store.Tx) {
			tx.Deployment.Update().SetIntent(spec.Delete).SetDestroyedAt(tx.Now).ExecX(t.Context())
		})
		r.mutate("deleteProject", `{id: "red"}`, "deletedIds")
		r.refuse("CONFLICT", "deleteProject", `{id: "default"}`)
	})
}

func TestARevokedReplicasKeyIsReplaced(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.mutate("createDeployment", `{metadata: {name: "m"}, initialRevision: `+simulator("includeCredentials: true")+`}`, "changed")
		keys := func() []gjson.Result { return r.Must(`{ apiKeys { nodes { id } } }`).Get("apiKeys.nodes.#.id").Array() }
		revoked := keys()[0].Str
		r.mutate("deleteApiKey", `{id: "`+revoked+`"}`, "deletedIds")
		require.Len(t, keys(), 1)
		assert.NotEqual(t, revoked, keys()[0].Str)
		assert.Equal(t, "KeyReplaced", r.Deployment("m", "events(first: 1) { nodes { reason } }").Get("events.nodes.0.reason").Str)
	})
}

func TestDeletingByNameAgainFindsOnlyTheCallersDeployment(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		red, blue := r.as("MEMBER", "red"), r.as("MEMBER", "blue")
		remove := func(as *rig) string { return as.mutate("deleteDeployment", `{id: "m"}`, "deployment { id }").Raw }
		red.Create("m")
		first := remove(red)
		blue.refuse("NOT_FOUND", "deleteDeployment", `{id: "m"}`)
		blue.Create("m")
		remove(blue)
		assert.Equal(t, first, remove(red))
	})
}
