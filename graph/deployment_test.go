package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/test/harness"
)

func TestANameIsTakenUntilItsDeploymentIsDeleted(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		first := r.Create("org/Qwen2.5:7B 모델")
		const again = `{metadata: {name: "  org/Qwen2.5:7B 모델 "}}`
		assert.Equal(t, []string{"input.metadata.name"}, pathsOf(r.refuse("CONFLICT", "createDeployment", again)))
		r.Create("other")
		assert.Equal(t, []string{"input.name"}, pathsOf(r.refuse("CONFLICT", "updateDeployment", `{id: "other", name: "org/Qwen2.5:7B 모델"}`)))

		for _, changed := range []bool{true, false} {
			payload := r.mutate("deleteDeployment", `{id: "org/Qwen2.5:7B 모델"}`, "changed deployment { id }")
			assert.Equal(t, changed, payload.Get("changed").Bool())
			assert.Equal(t, first, payload.Get("deployment.id").String())
		}
		r.refuse("CONFLICT", "scaleDeployment", `{id: "`+first+`", replicas: 2}`)
		assert.NotEqual(t, first, r.mutate("createDeployment", again, "deployment { id }").Get("deployment.id").String())
	})
}

func TestPublicNamesAndDomainsAreUniqueAcrossProjects(t *testing.T) {
	r := onSQLite(t)
	r.as("MEMBER", "red")
	r.mutate("createDeployment", `{metadata: {name: "m"}, networkAccess: {openToPublic: true, preferredDomainName: "LLM.example.com."}}`, "changed")
	r.refuse("CONFLICT", "createDeployment", `{metadata: {name: "m", projectId: "red"}, networkAccess: {openToPublic: true}}`)
	r.refuse("CONFLICT", "createDeployment", `{metadata: {}, networkAccess: {preferredDomainName: "llm.example.com"}}`)
	r.refuse("BAD_USER_INPUT", "createDeployment", `{metadata: {}, networkAccess: {preferredDomainName: "infergate.test"}}`)
	r.mutate("createDeployment", `{metadata: {name: "m", projectId: "red"}}`, "changed")
	assert.Equal(t, "https://llm.example.com", r.Deployment("m", "urls").Get("urls.1").String())
}

func TestEveryProblemIsNamedAtOnce(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.Create("m")
		for _, c := range []struct{ mutation, input, paths string }{
			{"createDeployment", `{
				metadata: {name: "00000000-0000-0000-0000-000000000000", tags: ["ok", " "], domainName: "elsewhere"}, replicaCount: -1,
				networkAccess: {ports: [0, 80, 80], preferredDomainName: "http://x", basicAuth: {username: "a:b", password: ""}},
				defaultDeploymentStrategy: {type: ROLLING, rollingUpdate: {maxSurge: {count: 0}}, blueGreen: {}},
				scaling: {minReplicas: 3, maxReplicas: 2, schedules: [{cron: "TZ=x", timeZone: "Mars", durationSeconds: 0, minReplicas: 1}]},
				options: {maxRetries: 0, progressDeadlineSeconds: 5, capture: {sampleRate: 2}},
				autoScalingRules: [{metricSource: GATEWAY, metricName: "nonsense", stepSize: 0}],
				initialRevision: {model: "org/m", resourceConfig: {resourceSlots: {entries: [{resourceType: "mem", quantity: "lots"}]}},
					modelRuntimeConfig: {maxModelLen: -1, environ: {entries: [{name: "A", secret: "none"}]}}}}`,
				`autoScalingRules[0].metricName autoScalingRules[0].stepSize autoScalingRules[0].target
				defaultDeploymentStrategy.blueGreen defaultDeploymentStrategy.rollingUpdate.maxSurge
				initialRevision.modelRuntimeConfig.environ.entries[0].secret initialRevision.modelRuntimeConfig.maxModelLen
				initialRevision.resourceConfig.resourceSlots.entries[0].quantity metadata.domainName metadata.name metadata.tags[1]
				networkAccess.basicAuth.password networkAccess.basicAuth.username networkAccess.ports[0] networkAccess.ports[2] networkAccess.preferredDomainName
				options.capture.sampleRate options.maxRetries options.progressDeadlineSeconds replicaCount scaling.minReplicas
				scaling.schedules[0].cron scaling.schedules[0].durationSeconds scaling.schedules[0].timeZone`},
			{"updateDeployment", `{id: "m", name: "a\tb", tags: [""], ports: [70000], prefillReplicaCount: 1, scaling: {external: true}, basicAuth: {username: "u", password: ""}}`,
				`basicAuth.password name ports[0] prefillReplicaCount scaling.external tags[0]`},
			{"scaleDeployment", `{id: "m", replicas: -1, prefillReplicas: 1}`, `prefillReplicas replicas`},
			{"replaceDeploymentOptions", `{deploymentId: "m", options: {startTimeoutSeconds: 0, revisionHistoryLimit: 0}}`, `options.revisionHistoryLimit options.startTimeoutSeconds`},
			{"upsertDeploymentPolicy", `{deploymentId: "m", strategy: CANARY, canary: {steps: [{trafficRatio: 50}, {trafficRatio: 0.1}]}, guard: {}}`,
				`canary.steps[0].trafficRatio canary.steps[1].trafficRatio guard`},
			{"createAutoScalingRule", `{deploymentId: "m", metricSource: GATEWAY, metricName: "concurrency", minThreshold: 5, maxThreshold: 1, timeWindow: 0, prefill: true}`,
				`maxReplicas minThreshold prefill timeWindow`},
			{"addRevision", `{deploymentId: "m", baseRevisionId: "1", revision: {unset: ["model"], modelRuntimeConfig: {tensorParallelSize: 0}}}`,
				`revision.modelRuntimeConfig.tensorParallelSize revision.unset[0]`},
			{"setEnvironment", `{deploymentId: "m", set: [{name: "A=B", value: "1"}], remove: ["NONE"]}`, `remove[0] set[0].name`},
			{"createAccessToken", `{modelDeploymentId: "m", expiresAt: "2001-01-01", token: "short", requestsPerMinute: 0}`, `expiresAt requestsPerMinute token`},
			{"createVFolder", `{name: "", uri: "ftp://x"}`, `name uri`},
			{"upsertRevisionPreset", `{name: "p", revision: {revisionPresetId: "q", modelRuntimeConfig: {runtimeVariantId: "none"}}}`,
				`revision.modelRuntimeConfig.runtimeVariantId revision.revisionPresetId`},
		} {
			var want []string
			for path := range strings.FieldsSeq(c.paths) {
				want = append(want, "input."+path)
			}
			assert.Equal(t, want, pathsOf(r.refuse("BAD_USER_INPUT", c.mutation, c.input)), c.mutation)
		}
	})
}

func TestReplicaLimits(t *testing.T) {
	r := onSQLite(t)
	r.Create("cluster")
	r.mutate("createDeployment", `{metadata: {name: "local"}, initialRevision: {modelRuntimeConfig: {runtimeVariantId: "simulator"}, resourceConfig: {resourceGroup: {name: "laptop"}}}}`, "changed")
	for name, limit := range map[string]int{"cluster": 1000, "local": 64} {
		r.mutate("scaleDeployment", fmt.Sprintf(`{id: %q, replicas: %d}`, name, limit), "changed")
		assert.Contains(t, r.refuse("LIMIT_EXCEEDED", "scaleDeployment", fmt.Sprintf(`{id: %q, replicas: %d}`, name, limit+1)).Message, fmt.Sprint("limit of ", limit))
		r.refuse("LIMIT_EXCEEDED", "updateDeployment", fmt.Sprintf(`{id: %q, scaling: {maxReplicas: %d}}`, name, limit+1))
	}
}

func TestLogsAreRefusedOneByteOverTheirLimit(t *testing.T) {
	r := onSQLite(t)
	r.Create("m")
	ended := func(size int) (query string) {
		r.write(func(tx *store.Tx) {
			lines := "2026-01-01T00:00:00Z " + strings.Repeat("x", size-1) + "\n"
			replica := storetest.Replica(tx, tx.Deployment.Query().OnlyX(t.Context())).SetTerminatedAt(tx.Now).SetLastLines(lines).SaveX(t.Context())
			query = `{ replica(id: "` + replica.ID.String() + `") { logs } }`
		})
		return query
	}
	assert.Len(t, r.Must(ended(logBytes)).Get("replica.logs").String(), logBytes)
	assert.Contains(t, r.Fail("LIMIT_EXCEEDED", ended(logBytes+1)).Message, "limits.log-bytes")
}

func TestAnUpdateKeepsWhatIsOmittedAndNullClears(t *testing.T) {
	r := onSQLite(t)
	r.mutate("createDeployment", `{metadata: {name: "m", tags: ["b", "a", "b"]}, replicaCount: 2, scaling: {maxReplicas: 4},
		networkAccess: {preferredDomainName: "m.test", ports: [9000], basicAuth: {username: "u", password: "p"}}}`, "changed")
	const fields = `changed deployment { version name tags replicaCount scaling { maxReplicas } networkAccess { preferredDomainName ports basicAuthUsername } }`
	assert.JSONEq(t, `{"changed": false, "deployment": {"version": 1, "name": "m", "tags": ["b", "a"], "replicaCount": 2, "scaling": {"maxReplicas": 4},
		"networkAccess": {"preferredDomainName": "m.test", "ports": [9000], "basicAuthUsername": "u"}}}`,
		r.mutate("updateDeployment", `{id: "m", name: null, replicaCount: null, scaling: null, ports: null, basicAuth: {username: "u", password: "p"}}`, fields).Raw)
	assert.JSONEq(t, `{"changed": true, "deployment": {"version": 2, "name": "n", "tags": [], "replicaCount": 3, "scaling": {"maxReplicas": null},
		"networkAccess": {"preferredDomainName": null, "ports": [], "basicAuthUsername": null}}}`,
		r.mutate("updateDeployment", `{id: "m", expectedVersion: 1, name: "n", tags: null, preferredDomainName: null, basicAuth: null, ports: [], scaling: {minReplicas: 3}}`, fields).Raw)
	assert.Contains(t, r.refuse("CONFLICT", "updateDeployment", `{id: "n", expectedVersion: 1, replicaCount: -5}`).Message, "at version 2")
}

func TestAMutationSetsTheStatusAndCanBeRepeated(t *testing.T) {
	r := onSQLite(t)
	assert.Equal(t, "PENDING", r.mutate("createDeployment", `{metadata: {}}`, "deployment { status }").Get("deployment.status").String())
	id := r.Create("m")
	for _, step := range []struct{ mutation, status string }{{"stopDeployment", "STOP"}, {"activateDeployment", "DEPLOYING"}, {"deleteDeployment", "DESTROYING"}} {
		for _, changed := range []bool{true, false} {
			payload := r.mutate(step.mutation, `{id: "`+id+`"}`, "changed deployment { status }")
			assert.Equal(t, changed, payload.Get("changed").Bool(), step.mutation)
			assert.Contains(t, payload.Get("deployment.status").String(), step.status)
		}
	}
	history := r.Deployment(id, "version events { nodes { reason actor } }")
	assert.Equal(t, []string{"Deleted", "Activated", "Stopped", "Created"}, harness.Strings(history.Get("events.nodes.#.reason")))
	assert.Equal(t, "admin", history.Get("events.nodes.0.actor").String())
	assert.EqualValues(t, 4, history.Get("version").Int())
}

func TestACountOfZeroPutsADeploymentWithIdleSecondsToSleep(t *testing.T) {
	r := onSQLite(t)
	input := `{metadata: {name: "m"}, replicaCount: 0, scaling: {minReplicas: 0}, initialRevision: ` + simulator("") + `}`
	step := func(mutation, input string, changed bool, count int, asleep bool) {
		t.Helper()
		payload := r.mutate(mutation, input, "changed deployment { replicaCount }")
		assert.Equal(t, changed, payload.Get("changed").Bool())
		assert.EqualValues(t, count, payload.Get("deployment.replicaCount").Int())
		assert.Equal(t, asleep, r.store.Read().Deployment.Query().OnlyX(t.Context()).State.Asleep)
	}
	step("applyDeployment", input, true, 1, true)
	step("scaleDeployment", `{id: "m", replicas: 1}`, true, 1, false)
	step("applyDeployment", input, false, 1, false)
	step("scaleDeployment", `{id: "m", replicas: 3}`, true, 3, false)
	step("scaleDeployment", `{id: "m", replicas: 0}`, true, 3, true)
	step("scaleDeployment", `{id: "m", replicas: 0}`, false, 3, true)
	step("updateDeployment", `{id: "m", scaling: {}}`, true, 3, false)
}

func TestNamesThatCannotBeReadAreRefused(t *testing.T) {
	r := onSQLite(t)
	for _, name := range []string{"", " ", `\u200b`, `a\u202eb`, `a\u2028b`, `a\nb`, strings.Repeat("모", 257)} {
		r.refuse("BAD_USER_INPUT", "createDeployment", `{metadata: {name: "`+name+`"}}`)
	}
	for _, name := range []string{strings.Repeat("모", 256), "نیم\u200cفاصله", "00000000000000000000000000000000"} {
		r.Create(name)
		assert.Equal(t, name, r.Deployment(name, "name").Get("name").String())
	}
}

func TestRulesAreChangedSinglyAndDeletedAllOrNone(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.Create("m", object{"scaling": object{"maxReplicas": 5}})
		create := func() string {
			return r.mutate("createAutoScalingRule", `{deploymentId: "m", metricSource: GATEWAY, metricName: "concurrency", maxThreshold: "0.1234567890123456789", minReplicas: 1}`, "rule { id }").Get("rule.id").String()
		}
		a, b := create(), create()
		const fields = "rule { maxThreshold target minReplicas timeWindow }"
		assert.JSONEq(t, `{"maxThreshold": "0.1234567890123456789", "target": null, "minReplicas": 1, "timeWindow": 60}`,
			r.mutate("updateAutoScalingRule", `{id: "`+a+`", timeWindow: null}`, fields).Get("rule").Raw)
		r.refuse("BAD_USER_INPUT", "updateAutoScalingRule", `{id: "`+a+`", target: 2}`)
		assert.JSONEq(t, `{"maxThreshold": null, "target": "2", "minReplicas": null, "timeWindow": 5}`,
			r.mutate("updateAutoScalingRule", `{id: "`+a+`", target: 2, maxThreshold: null, minReplicas: null, timeWindow: 5}`, fields).Get("rule").Raw)
		r.mutate("updateAutoScalingRule", `{id: "`+b+`", maxThreshold: 0, minReplicas: 3}`, fields)
		assert.Equal(t, "0", r.Must(`{ node(id: "`+b+`") { ... on AutoScalingRule { maxThreshold } } }`).Get("node.maxThreshold").String())
		r.refuse("BAD_USER_INPUT", "updateDeployment", `{id: "m", scaling: {maxReplicas: 2}}`)
		assert.Contains(t, r.refuse("BAD_USER_INPUT", "updateDeployment", `{id: "m", scaling: {}}`).Message, "only upper bound")

		assert.Equal(t, []string{"input.ids[1]"}, pathsOf(r.refuse("NOT_FOUND", "bulkDeleteAutoScalingRules", `{ids: ["`+a+`", "none"]}`)))
		assert.Equal(t, []string{b, a}, harness.Strings(r.mutate("bulkDeleteAutoScalingRules", `{ids: ["`+b+`", "`+a+`", "`+b+`"]}`, "deletedIds").Get("deletedIds")))
		r.refuse("NOT_FOUND", "deleteAutoScalingRule", `{id: "`+a+`"}`)
	})
}

func TestConcurrentMutationsLoseNothing(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.Create("m", object{"options": object{"revisionHistoryLimit": 500}})
		var wg sync.WaitGroup
		for i := range 200 {
			mutation := []string{
				`addRevision(input: {deploymentId: "m", revision: ` + simulator("") + `})`,
				fmt.Sprintf(`setEnvironment(input: {deploymentId: "m", set: [{name: "V%d", value: "v"}]})`, i),
				fmt.Sprintf(`updateDeployment(input: {id: "m", tags: ["t%d"]})`, i),
				`createAutoScalingRule(input: {deploymentId: "m", metricSource: GATEWAY, metricName: "concurrency", target: 1, maxReplicas: 2})`,
				`applyDeployment(input: {metadata: {name: "once"}, initialRevision: ` + simulator("") + `})`,
			}[i%5]
			wg.Go(func() {
				response, err := r.Try("mutation { " + mutation + " { __typename } }")
				assert.NoError(t, err)
				assert.Empty(t, response.Errors)
			})
		}
		wg.Wait()
		d := r.Deployment("m", "version autoScalingRules { totalCount } latestRevision { environ { name } } revisions(first: 500) { nodes { revisionNumber } }")
		assert.EqualValues(t, 1+160, d.Get("version").Int())
		assert.EqualValues(t, 40, d.Get("autoScalingRules.totalCount").Int())
		assert.EqualValues(t, 40, d.Get("latestRevision.environ.#").Int())
		numbers := harness.Strings(d.Get("revisions.nodes.#.revisionNumber"))
		slices.Sort(numbers)
		require.Len(t, slices.Compact(numbers), 1+80)
		assert.JSONEq(t, `{"version": 1, "revisions": {"totalCount": 1}}`, r.Deployment("once", "version revisions { totalCount }").Raw)
	})
}
