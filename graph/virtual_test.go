package graph_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"infergate/test/harness"
)

func TestAVirtualModelIsCheckedAndAppliedOnce(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		red, blue := r.as("MEMBER", "red"), r.as("MEMBER", "blue")
		red.Create("a")
		theirs := blue.Create("theirs")
		assert.Equal(t, []string{"input.targets[0]", "input.targets[1].price", "input.targets[1].tier", "input.targets[2].adapter", "input.targets[2].weight"},
			pathsOf(red.refuse("BAD_USER_INPUT", "applyVirtualModel", `{name: "chat", targets: [{}, {deploymentId: "a", tier: -1, price: {input: 1, output: 1}},
				{deploymentId: "a", adapter: "x", weight: -1}]}`)))
		r.refuse("NOT_FOUND", "applyVirtualModel", `{name: "chat", projectId: "red", targets: [{deploymentId: "`+theirs+`"}]}`)
		for _, changed := range []bool{true, false} {
			got := red.mutate("applyVirtualModel", `{name: "chat", targets: [{deploymentId: "a"}]}`, "changed virtualModel { version }")
			assert.Equal(t, []any{changed, int64(1)}, []any{got.Get("changed").Bool(), got.Get("virtualModel.version").Int()})
		}
		red.refuse("CONFLICT", "applyVirtualModel", `{name: "chat", expectedVersion: 0, targets: [{deploymentId: "a", weight: 2}]}`)
		assert.Contains(t, red.refuse("CONFLICT", "deleteDeployment", `{id: "a"}`).Message, `"chat"`)
	})
}

func TestOnlyAnAdminDecidesWhatCostsMoneyOrCrossesProjects(t *testing.T) {
	r := onSQLite(t)
	member := r.as("MEMBER", "red")
	r.as("MEMBER", "blue")
	member.Create("a")
	member.mutate("setProjectSecret", `{name: "key", value: "sk-1"}`, "secret { id }")
	const provider = `{projectId: "red", name: "p", baseUrl: "http://127.0.0.1:1/v1", apiKeySecret: "key"}`
	member.refuse("FORBIDDEN", "applyProvider", provider)
	r.mutate("applyProvider", provider, "changed")
	member.refuse("FORBIDDEN", "setProjectSecret", `{name: "key", value: "sk-2"}`)
	assert.NotEmpty(t, r.Do(`mutation { createDeployment(input: {metadata: {projectId: "red"},
		initialRevision: `+simulator(`environ: {entries: [{name: "K", secret: "key"}]}`)+`}) { changed } }`).Errors, "a replica could print it")

	const model = `{name: "chat", projectId: "red", %s targets: [{deploymentId: "a"}, {providerId: "p", model: "m", %s}]}`
	member.refuse("FORBIDDEN", "applyVirtualModel", fmt.Sprintf(model, "", ""))
	r.mutate("applyVirtualModel", fmt.Sprintf(model, `sharedWith: ["blue"],`, "price: {input: 1, output: 2}"), "changed")
	assert.JSONEq(t, `{"sharedWith": [{"name": "blue"}], "targets": [{"price": null}, {"price": {"output": "2"}}]}`,
		member.mutate("applyVirtualModel", fmt.Sprintf(model, "", "tier: 1"), "virtualModel { sharedWith { name } targets { price { output } } }").Get("virtualModel").Raw)
	member.refuse("FORBIDDEN", "applyVirtualModel", fmt.Sprintf(model, "", "price: {input: 0, output: 0}"))
	member.refuse("FORBIDDEN", "applyVirtualModel", fmt.Sprintf(model, "sharedWith: [],", ""))

	r.mutate("updateDeployment", `{id: "a", price: {input: 1, output: 2}, sharedWith: ["blue"]}`, "changed")
	for _, change := range []string{"price: null", "price: {input: 0, output: 0}", `sharedWith: ["default"]`} {
		member.refuse("FORBIDDEN", "updateDeployment", `{id: "a", `+change+`}`)
	}
	assert.JSONEq(t, `{"price": {"output": "2"}, "networkAccess": {"sharedWith": [{"name": "blue"}]}}`, member.mutate("applyDeployment",
		`{metadata: {name: "a"}, initialRevision: `+simulator("")+`}`, "deployment { price { output } networkAccess { sharedWith { name } } }").Get("deployment").Raw)
	member.refuse("FORBIDDEN", "updateProject", `{id: "red", budget: null}`)
}

func TestAShareThatChangesWhatANameMeansIsBlocked(t *testing.T) {
	r := onSQLite(t)
	r.as("MEMBER", "blue")
	r.as("MEMBER", "green").Create("chat", object{"networkAccess": object{"openToPublic": true}})
	share := `{id: "` + r.as("MEMBER", "red").Create("chat") + `", sharedWith: ["blue"]`
	assert.Contains(t, r.refuse("UNACKNOWLEDGED_WARNINGS", "updateDeployment", share+`}`).Warnings["NAME_CHANGES_MEANING"], `"blue"`)
	r.mutate("updateDeployment", share+`, acknowledgedWarnings: ["NAME_CHANGES_MEANING"]}`, "changed")
}

func TestAMemberManagesOnlyTheCallerKeysOfItsProject(t *testing.T) {
	r := onSQLite(t)
	red, blue := r.as("MEMBER", "red"), r.as("MEMBER", "blue")
	red.Create("a")
	red.refuse("FORBIDDEN", "createApiKey", `{userName: "me", role: MEMBER}`)
	red.refuse("NOT_FOUND", "createApiKey", `{userName: "app", role: CALLER, models: ["`+blue.Create("theirs")+`"]}`)
	id := red.mutate("createApiKey", `{userName: "app", role: CALLER, models: ["a"]}`, "apiKey { id }").Get("apiKey.id").Str
	assert.Equal(t, []string{`["a"]`}, harness.Strings(red.Must(`{ apiKeys { nodes { models } } }`).Get("apiKeys.nodes.#.models")))
	blue.refuse("NOT_FOUND", "deleteApiKey", `{id: "`+id+`"}`)
	own := r.Must(`{ apiKeys(projectId: "red", last: 1) { nodes { id } } }`).Get("apiKeys.nodes.0.id").Str
	red.refuse("NOT_FOUND", "updateApiKey", `{id: "`+own+`", budget: null}`)
	assert.Equal(t, `[]`, red.mutate("updateApiKey", `{id: "`+id+`", models: []}`, "apiKey { models }").Get("apiKey.models").Raw)
	red.mutate("deleteApiKey", `{id: "`+id+`"}`, "deletedIds")
}

func TestAKeyWithLimitsCannotOpenAWayRoundThem(t *testing.T) {
	r := onSQLite(t)
	made := r.mutate("createApiKey", `{userName: "ann", role: MEMBER, projectId: "default", budget: {period: DAY, maxTokens: 1}}`, "key apiKey { id }")
	limited := *r
	limited.Client = r.As(made.Get("key").Str)
	limited.mutate("createDeployment", `{metadata: {name: "a"}, initialRevision: `+simulator("includeCredentials: true")+`}`, "changed")
	limited.refuse("FORBIDDEN", "updateDeployment", `{id: "a", openToPublic: true}`)
	limited.refuse("FORBIDDEN", "updateDeployment", `{id: "a", basicAuth: {username: "u", password: "a long password"}}`)
	const app = `{userName: "app", role: CALLER, projectId: "default", requestsPerMinute: 1}`
	limited.refuse("FORBIDDEN", "updateApiKey", `{id: "`+r.mutate("createApiKey", app, "apiKey { id }").Get("apiKey.id").Str+`", requestsPerMinute: null}`)
	limited.mutate("updateApiKey", `{id: "`+limited.mutate("createApiKey", app, "apiKey { id }").Get("apiKey.id").Str+`", requestsPerMinute: null}`, "apiKey { id }")

	r.mutate("deleteApiKey", `{id: "`+made.Get("apiKey.id").Str+`"}`, "deletedIds")
	assert.ElementsMatch(t, []string{"CALLER", "VIEWER"}, harness.Strings(r.Must(`{ apiKeys { nodes { role } } }`).Get("apiKeys.nodes.#.role")),
		"what it made goes with it, and the replicas get a new key")
}
