package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

func TestEveryMutationIsInTheAuditAndNoSecretIs(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		const secret = "for-no-eyes-0123456789abcdef"
		s, secrets := harness.Start(t, database), []string{secret}
		var called []string
		// do returns the payload. SECRET in its input is a value that must not be recorded.
		do := func(mutation, selection, input string, args ...any) gjson.Result {
			t.Helper()
			called = append(called, mutation)
			input = strings.ReplaceAll(fmt.Sprintf(input, args...), "SECRET", secret)
			payload := s.Must(`mutation { ` + mutation + `(input: ` + input + `) { __typename ` + selection + ` } }`).Get(mutation)
			secrets = append(secrets, harness.Strings(payload.Get(`[key,token,secret]`))...)
			return payload
		}
		const variables = `environ: {entries: [{name: "A", value: "SECRET-%d"}]}`
		const revision = `{modelRuntimeConfig: {runtimeVariantId: "simulator", ` + variables + `}}`

		do("createProject", "", `{name: "red"}`)
		do("updateProject", "", `{id: "red", budget: {period: DAY, maxTokens: 5}}`)
		do("applyProject", "", `{name: "red"}`)
		do("deleteProject", "", `{id: "red"}`)
		key := do("createApiKey", "key apiKey { id }", `{userName: "mallory", role: ADMIN}`).Get("apiKey.id").Str
		do("updateApiKey", "", `{id: %q, maxConcurrency: 1}`, key)
		do("deleteApiKey", "", `{id: %q}`, key)
		do("setProjectSecret", "", `{name: "token", value: "SECRET"}`)
		do("lockProjectSecret", "", `{id: "token"}`)
		do("deleteProjectSecret", "", `{id: "token"}`)
		do("upsertRevisionPreset", "", `{name: "small", revision: `+revision+`}`, 0)
		do("deleteRevisionPreset", "", `{id: "small"}`)
		do("createVFolder", "", `{name: "weights", uri: "hf://org/a"}`)
		do("applyVFolder", "", `{name: "weights", uri: "hf://org/b"}`)
		do("deleteVFolder", "", `{id: "weights"}`)
		do("applyProvider", "", `{name: "outside", baseUrl: "http://127.0.0.1:1/v1"}`)
		do("applyVirtualModel", "", `{name: "any", targets: [{providerId: "outside", model: "m"}]}`)
		do("deleteVirtualModel", "", `{id: "any"}`)
		do("deleteProvider", "", `{id: "outside"}`)
		do("applyWebhook", "secret", `{name: "pager", url: "http://127.0.0.1:1/SECRET"}`)
		do("renewWebhookSecret", "secret", `{id: "pager"}`)
		do("testWebhook", "", `{id: "pager"}`)
		do("deleteWebhook", "", `{id: "pager"}`)

		id := do("createDeployment", "deployment { id }", `{metadata: {name: "chat"}, networkAccess: {basicAuth: {username: "u", password: "SECRET"}},
			initialRevision: `+revision+`}`, 1).Get("deployment.id").Str
		do("applyDeployment", "", `{metadata: {name: "chat"}, initialRevision: `+revision+`}`, 2)
		do("addToSet", "", `{set: "ops", ids: [%q]}`, id)
		do("updateDeployment", "", `{id: "chat", tags: ["a"], basicAuth: {username: "u", password: "SECRET-2"}}`)
		do("replaceDeploymentOptions", "", `{deploymentId: "chat", options: {drainTimeoutSeconds: 0}}`)
		do("scaleDeployment", "", `{id: "chat", replicas: 2}`)
		for _, deletion := range [][2]string{{"deleteAutoScalingRule", `{id: %q}`}, {"bulkDeleteAutoScalingRules", `{ids: [%q]}`}} {
			rule := do("createAutoScalingRule", "rule { id }",
				`{deploymentId: "chat", metricSource: GATEWAY, metricName: "concurrency", target: 1, minReplicas: 2, maxReplicas: 3}`).Get("rule.id").Str
			do("updateAutoScalingRule", "", `{id: %q, target: 2}`, rule)
			do(deletion[0], "", deletion[1], rule)
		}
		for _, deletion := range [][2]string{{"deleteAccessToken", `{id: %q}`}, {"bulkDeleteAccessTokens", `{ids: [%q]}`}} {
			token := do("createAccessToken", "token accessToken { id }", `{modelDeploymentId: "chat", expiresAt: "2999-01-01", token: "SECRET"}`).Get("accessToken.id").Str
			do("updateAccessToken", "", `{id: %q, maxConcurrency: 1}`, token)
			do(deletion[0], "", deletion[1], token)
		}
		replica := s.AwaitStatus(id, "READY").Get(`replicas.nodes.#(status=="RUNNING").id`).Str
		do("updateRouteTrafficStatus", "", `{routeId: %q, trafficStatus: INACTIVE}`, replica)
		do("restartReplica", "", `{id: %q}`, replica)
		s.AwaitStatus(id, "READY")
		for _, action := range []string{"restartDeployment", "reloadWeights"} {
			do(action, "", `{id: "chat"}`)
			s.AwaitStatus(id, "READY")
		}
		do("upsertDeploymentPolicy", "", `{deploymentId: "chat", strategy: BLUE_GREEN}`)
		do("setEnvironment", "", `{deploymentId: "chat", set: [{name: "B", value: "SECRET"}]}`)
		s.AwaitPhase(id, "AWAITING_PROMOTION")
		do("promoteRollout", "", `{id: "chat"}`)
		s.AwaitStatus(id, "READY")
		added := do("addRevision", "revision { id }", `{deploymentId: "chat", revision: `+revision+`}`, 3).Get("revision.id").Str
		do("activateRevision", "", `{deploymentId: "chat", revisionId: %q}`, added)
		s.AwaitPhase(id, "AWAITING_PROMOTION")
		for _, action := range []string{"abortRollout", "stopDeployment", "activateDeployment"} {
			do(action, "", `{id: "chat"}`)
		}
		s.AwaitStatus(do("createDeployment", "deployment { id }", `{metadata: {name: "broken"}, options: {maxRetries: 1},
			initialRevision: {modelRuntimeConfig: {runtimeVariantId: "simulator", extraArgs: ["--crash-at-start"]}}}`).Get("deployment.id").Str, "FAILED")
		do("syncReplicas", "", `{modelDeploymentId: "broken"}`)
		do("deleteDeployment", "", `{id: "chat"}`)
		s.Must(`mutation { applyProject(input: {name: "default"}) { __typename } }`) // which changes nothing

		assert.Subset(t, called, harness.Strings(s.Must(`{ __schema { mutationType { fields { name } } } }`).Get("__schema.mutationType.fields.#.name")))
		audit := s.Must(`{ auditEvents(orderBy: {field: CREATED_AT, direction: ASC}, first: 200) {
			nodes { action actor credentialId subject forbidden changes { path from to } } } }`).Get("auditEvents.nodes")
		require.Equal(t, called, harness.Strings(audit.Get("#.action")))
		for _, event := range audit.Array() {
			assert.NotEmpty(t, event.Get("subject").Str, event.Raw)
		}
		assert.Contains(t, audit.Get(`#(action=="deleteApiKey").subject`).Str, "mallory")
		for _, text := range secrets {
			assert.NotContains(t, audit.Raw, text)
		}

		viewer := s.NewKey("VIEWER", "default")
		for range 3 {
			viewer.Fail("FORBIDDEN", `mutation { setProjectSecret(input: {name: "a", value: "`+secret+`"}) { __typename } }`)
		}
		viewer.Fail("FORBIDDEN", `{ auditEvents { totalCount } }`)
		term := terminalAt(t, s)
		assert.Equal(t, `[["test-VIEWER","setProjectSecret",3]]`, term.json("audit --forbidden").Get("#.[actor,action,count]|@ugly").Raw)
		assert.Contains(t, term.ok("audit --subject mallory -o csv"), "createApiKey")
	})
}
