package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// newInstallation returns a terminal with testdata/installation.yaml as all.yaml.
func newInstallation(t *testing.T, options ...harness.Option) terminal {
	term := terminalAt(t, harness.Start(t, options...))
	text, err := os.ReadFile("testdata/installation.yaml")
	require.NoError(t, err)
	term.write("all.yaml", string(text))
	return term
}

// applyWithSecrets does what a first apply takes, since a secret needs its project and a deployment its secret.
func (term terminal) applyWithSecrets(files string) {
	term.ok("apply --kind project " + files)
	assert.Regexp(term.t, `\.yaml:\d+: .*"token", but the project has no secret`, term.fails("plan "+files))
	term.stdin = "http://127.0.0.1:1/for-no-eyes"
	term.ok("secret set hook --lock")
	term.ok("secret set token -p search --lock")
	term.ok("secret set outside-key -p search")
	term.ok("apply " + files)
}

func TestAnExportAppliesToAnEmptyServerAsNoChange(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		first, second := newInstallation(t, database), newInstallation(t)
		first.applyWithSecrets("-f all.yaml")
		first.ok("env set chat -p search BY_HAND=1")
		first.ok("rule add Org/Chat waiting --source inference-framework --target 4 --max-replicas 2")
		first.ok("export --dir ops")
		exported := first.ok("export")
		assert.NotContains(t, exported, "for-no-eyes")
		assert.NotContains(t, exported, "drainTimeoutSeconds", "a default")
		assert.Contains(t, first.fails("export --dir ops"), "not empty")

		second.dir = first.dir
		second.applyWithSecrets("-R -f ops")
		for _, term := range []terminal{first, second} {
			assert.Equal(t, 13, strings.Count(term.ok("plan -R -f ops --exit-code"), ": no change"))
		}
		assert.Equal(t, exported, second.ok("export"))

		second.ok("scale chat 2 -p search")
		drift, _, err := second.run("plan -R -f ops --exit-code")
		require.EqualError(t, err, "exit status 2")
		assert.Contains(t, drift, "chat: would change in place in the project search\n  ~ replicaCount: 2 -> 1")
	})
}

func TestTheJSONSchemaTakesAnExportAndRefusesATypo(t *testing.T) {
	t.Parallel()
	term := newInstallation(t)
	term.applyWithSecrets("-f all.yaml")
	term.write("schema.json", term.ok("schema --json-schema"))
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(term.dir, "schema.json"))
	require.NoError(t, err)
	assert.NoError(t, schema.Validate(term.json("export").Value()))
	assert.NoError(t, schema.Validate(object{"metadata": object{"name": "a"}}))
	assert.ErrorContains(t, schema.Validate(object{"kind": "Folder", "name": "a", "uri": "hf://a/b", "url": ""}), "'url' not allowed")
}

func TestApplyChecksAllBeforeItChangesAny(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("a.yaml", "kind: virtual-model\nname: any\nprojectId: new\ntargets: [{deploymentId: chat}, {deploymentId: typo}]\n---\n"+
		"metadata: {name: chat, projectId: new, tags: [a<b]}\ninitialRevision: {modelRuntimeConfig: {runtimeVariantId: simulator}}\n---\nkind: Project\nname: new\n")
	assert.Regexp(t, `^a.yaml:4: targets\[1\].deploymentId .*"typo"[^\n]*\n$`, term.fails("apply -f a.yaml"))
	assert.Len(t, term.json("project list").Array(), 1)

	term.stdin = "value"
	term.ok("secret set key")
	term.write("b.yaml", "{kind: Provider, name: p, baseUrl: 'http://127.0.0.1:1', apiKeySecret: key}\n---\n"+
		"{metadata: {name: d}, initialRevision: {modelRuntimeConfig: {runtimeVariantId: simulator, environ: {entries: [{name: A, secret: key}]}}}}")
	assert.Contains(t, term.fails("apply -f b.yaml"), "no replica may read that")
	assert.Empty(t, term.json("provider list").Array())

	plan := term.ok("plan -f a.yaml --kind project,deployment")
	assert.Contains(t, plan, "chat: would be created in the project new\n")
	assert.Contains(t, plan, `["a<b"]`)
	assert.NotContains(t, plan, "options.")
	assert.Contains(t, term.ok("plan -f a.yaml --kind project,deployment --defaults"), "options.")
}

func TestPruneDeletesOnlyWhatItsSetHasLost(t *testing.T) {
	t.Parallel()
	term := newInstallation(t)
	require.NoError(t, os.MkdirAll(filepath.Join(term.dir, "ops/teams"), 0o750))
	require.NoError(t, os.Rename(filepath.Join(term.dir, "all.yaml"), filepath.Join(term.dir, "ops/teams/all.yaml")))
	term.write("ops/kept.yaml", "metadata: {name: kept}\nreplicaCount: 0\ninitialRevision: {modelRuntimeConfig: {runtimeVariantId: simulator}}")
	term.ok("deploy --engine simulator --name by-hand --replicas 0")
	term.applyWithSecrets("-R -f ops --set ops")

	_, said, err := term.run("plan -f ops")
	require.NoError(t, err)
	assert.Contains(t, said, "skipped: ops/teams; add -R")
	assert.Contains(t, term.fails("apply -f ops --prune --set ops --yes"), "skipped")
	assert.Contains(t, term.fails("apply -R -f ops --prune --yes"), "--set")
	assert.Contains(t, term.fails("apply -f - --prune --set ops --yes"), "there is no deployment")
	assert.NotContains(t, term.ok("plan -R -f ops --prune --set ops --exit-code"), "deleted")

	require.NoError(t, os.RemoveAll(filepath.Join(term.dir, "ops/teams")))
	term.ok("plan -f ops --prune --set other --exit-code")
	member := term
	member.env = append(member.env, "INFERGATE_API_KEY="+term.server.NewKey("MEMBER", "default").Key)
	member.ok("plan -f ops --prune --set ops --exit-code")
	_, _, err = term.run("plan -f ops --prune --set ops --exit-code")
	require.EqualError(t, err, "exit status 2")
	asked := term.fails("apply -f ops --prune --set ops")
	assert.Equal(t, 10, strings.Count(asked, "to be deleted"), asked)
	assert.Contains(t, asked, "--yes")

	term.ok("apply -f ops --prune --set ops --yes")
	assert.Equal(t, `[["Project","default"],["Project","search"],["Project","shop"],["Deployment","by-hand"],["Deployment","kept"]]`,
		term.json("export").Get("#.[kind,name,metadata.name]|@ugly").Raw)
}

func TestAPlanOnlyKeyPlansAndSeesNoValues(t *testing.T) {
	t.Parallel()
	term := newInstallation(t)
	term.applyWithSecrets("-f all.yaml")
	term.ok("env set chat -p search GREETING=in-confidence --no-wait")
	pipeline := term
	pipeline.env = append(pipeline.env, "INFERGATE_API_KEY="+strings.TrimSpace(term.ok("key create ci --role admin --plan-only")))
	plan := pipeline.ok("plan -f all.yaml --manifests")
	assert.Contains(t, plan, "GREETING")
	assert.NotContains(t, plan+pipeline.ok("env list chat -p search"), "in-confidence")
	assert.Contains(t, pipeline.fails("apply -f all.yaml"), "planOnly")
	assert.Contains(t, pipeline.fails("export"), "planOnly")
	term.server.Await(`{ apiKeys { nodes { userName createdBy lastUsedAt } } }`, nil, func(data gjson.Result) bool {
		return data.Get(`apiKeys.nodes.#(userName=="ci").lastUsedAt`).Str != ""
	})
}

func TestDeploySaysWhatItResets(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	_, said, err := term.run("deploy --engine simulator --name chat")
	require.NoError(t, err)
	assert.NotContains(t, said, "existed")
	term.ok("policy set chat --steps 30%")
	term.ok("env set chat A=1")
	assert.Contains(t, term.ok("describe chat"), "1 with 70% of requests, and 2, which is rolling out, with 30%")
	term.ok("rollout abort chat")
	assert.Regexp(t, `2 +rolled back.*\n1 +current`, term.ok("rollout history chat"))
	_, said, err = term.run("deploy --engine simulator --name chat")
	require.NoError(t, err)
	assert.Contains(t, said, `~ defaultDeploymentStrategy.type: "CANARY" -> "ROLLING"`)
}

func TestWhatWouldBeIgnoredIsWarnedOfOrTriedAgain(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	said := func(line string) string {
		_, stderr, err := term.run(line)
		require.NoError(t, err, stderr)
		return stderr
	}
	term.write("preset.yaml", "{kind: Preset, name: p, revision: {model: 'ollama://m', modelRuntimeConfig: {runtimeVariantId: vllm}}}")
	assert.Contains(t, said("apply -f preset.yaml"), "PRESET_CANNOT_BE_BUILT")

	// It starts only once a file is there.
	ready := filepath.Join(term.dir, "ready")
	term.write("late.json", fmt.Sprintf(`{"metadata": {"name": "late"}, "options": {"maxRetries": 1}, "initialRevision": {"modelDefinition": {"models": [{"service":
		{"commands": ["test -e '%s' && exec '%s' simulate --port $PORT --served-model-name late"], "healthCheck": {"path": "/health"}}}]}}}`, ready, harness.Binary(t)))
	term.fails("apply -f late.json")
	term.write("ready", "")
	assert.Contains(t, term.ok("apply -f late.json"), "late: READY")

	assert.Contains(t, said("rule add late concurrency --source gateway --target 4 --min-replicas 0 --max-replicas 2"), "RULE_STOPS_AT_ONE")
	term.ok("chat late Hello")
	term.server.Await(`{ deployment(id: "late") { usage(from: "2020-01-01", revisionId: 1) { requests } } }`, nil,
		func(data gjson.Result) bool { return data.Get("deployment.usage.0.requests").Int() == 1 })
}

func TestPresetsFoldersRulesAndLocksFromTheCommandLine(t *testing.T) {
	t.Parallel()
	term := newInstallation(t)
	term.applyWithSecrets("-f all.yaml")
	assert.Contains(t, term.ok("preset get quick"), "runtimeVariantId: simulator")
	term.ok("preset delete quick")
	assert.Empty(t, term.json("preset list").Array())

	term.ok("folder apply data pvc://claim/data --writable -p search")
	term.ok("folder delete weights -p search")
	assert.Equal(t, `[["data","READ_WRITE"]]`, term.json("folder list -p search").Get("#.[name,permission]|@ugly").Raw)

	rule := term.json("rule add Org/Chat waiting --source inference-framework --above 4 --below 1").Get("id").Str
	assert.Equal(t, `[null,120]`, term.json("rule update "+rule+" --below none --window 2m").Get("[minThreshold,timeWindow]").Raw)
	term.ok("rule delete " + rule)
	assert.Empty(t, term.json("rule list Org/Chat").Array())

	member := term
	member.env, member.stdin = append(member.env, "INFERGATE_API_KEY="+term.server.NewKey("MEMBER", "search").Key), "mine"
	assert.Contains(t, member.fails("secret set token"), "lock")
	term.ok("secret unlock token -p search")
	member.ok("secret set token")
}
