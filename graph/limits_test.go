package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACredentialsLimitsCanBeChangedButNotRaisedAboveItsMakers(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.Create("m")
		made := r.mutate("createApiKey", `{userName: "night", role: MEMBER, projectId: "default", priority: LOW, maxConcurrency: 2}`, "key apiKey { id }")
		night := *r
		night.Client = r.As(made.Get("key").Str)
		const token, fields = `modelDeploymentId: "m", expiresAt: "2999-01-01", requestsPerMinute: 5`, "{ priority maxConcurrency requestsPerMinute }"
		night.refuse("FORBIDDEN", "createAccessToken", `{`+token+`, priority: NORMAL}`)
		own := night.mutate("createAccessToken", `{`+token+`}`, "accessToken { id priority }").Get("accessToken")
		assert.Equal(t, "LOW", own.Get("priority").Str)

		id := `id: "` + own.Get("id").Str + `"`
		night.refuse("FORBIDDEN", "updateAccessToken", `{`+id+`, priority: HIGH}`)
		assert.Equal(t, []string{"input.expiresAt", "input.maxConcurrency"},
			pathsOf(r.refuse("BAD_USER_INPUT", "updateAccessToken", `{`+id+`, expiresAt: null, maxConcurrency: 0}`)))
		r.mutate("updateAccessToken", `{`+id+`, priority: HIGH, maxConcurrency: 3}`, "accessToken { id }")
		assert.JSONEq(t, `{"priority": "HIGH", "maxConcurrency": 3, "requestsPerMinute": null}`,
			night.mutate("updateAccessToken", `{`+id+`, requestsPerMinute: null}`, "accessToken "+fields).Get("accessToken").Raw)
		assert.JSONEq(t, `{"priority": "NORMAL", "maxConcurrency": 2, "requestsPerMinute": 9}`,
			r.mutate("updateApiKey", `{id: "`+made.Get("apiKey.id").Str+`", priority: null, requestsPerMinute: 9}`, "apiKey "+fields).Get("apiKey").Raw)

		assert.Equal(t, []string{"input.options.maxAttempts", "input.options.queueTimeoutSeconds"},
			pathsOf(r.refuse("BAD_USER_INPUT", "replaceDeploymentOptions", `{deploymentId: "m", options: {maxAttempts: 6, queueTimeoutSeconds: 5}}`)))
		assert.False(t, r.mutate("replaceDeploymentOptions", `{deploymentId: "m", options: {queueTimeoutSeconds: 60}}`, "changed").Get("changed").Bool())
	})
}
