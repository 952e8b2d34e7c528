package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/test/harness"
)

// shown is all that a response tells.
func shown(response harness.Response) string {
	return response.Data.Raw + fmt.Sprint(response.Errors)
}

func TestNoFieldLeaksOrLetsAStrangerWrite(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		w := newWorld(r)
		viewer, stranger := r.as("VIEWER", "red"), r.as("MEMBER", "blue")
		callers := []*rig{r.as("CALLER", "red"), r.as("CALLER", "blue")}
		planner := r.As(r.mutate("createApiKey", `{userName: "pipeline", role: ADMIN, planOnly: true}`, "key").Get("key").Str)
		queries := w.operations("query", schema.Query)

		// The walk proves something only if it finds the marks where they may be seen.
		var seen strings.Builder
		for _, query := range queries {
			response := r.Do(query)
			seen.WriteString(shown(response))
			assert.NotContains(t, shown(response), "INTERNAL", query)
			assert.NotContains(t, shown(response), "GRAPHQL_", query)
			assert.NotContains(t, shown(response), "LIMIT_EXCEEDED", query)
		}
		for kind, id := range w.ids {
			assert.Equal(t, kind, r.Must(`{ node(id: "`+id+`") { __typename } }`).Get("node.__typename").String())
		}
		require.Contains(t, seen.String(), markProject)
		require.Contains(t, seen.String(), markValue)
		require.NotContains(t, seen.String(), markSecret)

		before := r.dump()
		for _, operation := range append(queries, w.operations("mutation", schema.Mutation)...) {
			name, _, _ := strings.Cut(strings.Fields(operation)[2], "(")
			r.As("").Fail("UNAUTHENTICATED", operation)
			for _, caller := range callers {
				caller.Fail("FORBIDDEN", operation)
			}

			response := viewer.Do(operation)
			assert.NotContains(t, shown(response), markValue, "a VIEWER's %s", name)
			if strings.HasPrefix(operation, "mutation") && assert.NotEmpty(t, response.Errors, operation) {
				assert.Equal(t, "FORBIDDEN", response.Errors[0].Code, operation)
			}

			response = planner.Do(operation)
			assert.NotContains(t, shown(response), markValue, "a planOnly key's %s", name)

			// Without a project's ID these act in the stranger's own, as they may.
			if strings.Contains(operation, `"`+`"`) && strings.HasPrefix(operation, "mutation") {
				continue
			}
			response = stranger.Do(operation)
			assert.NotContains(t, shown(response), markProject, "a stranger's %s", name)
			assert.NotContains(t, shown(response), "INTERNAL", operation)
			for kind, id := range w.ids {
				if kind != "RevisionPreset" {
					assert.NotContains(t, response.Data.Raw, id, "a stranger's %s shows the %s", name, kind)
				}
			}
			if count := response.Data.Get(name + ".totalCount"); name == "apiKeys" {
				assert.LessOrEqual(t, count.Int(), int64(1), "a stranger counts more than its own CALLER key")
			} else if name != "projects" && name != "revisionPresets" {
				assert.Zero(t, count.Int(), "a stranger's count of %s", name)
			}
		}
		assert.Equal(t, before, r.dump())
	})
}

func TestNoSubscriptionLeaks(t *testing.T) {
	r := onSQLite(t)
	w := newWorld(r)
	viewer, stranger := r.as("VIEWER", "red"), r.as("MEMBER", "blue")
	// One that has ended is no news.
	r.write(func(tx *store.Tx) {
		d := tx.Deployment.Query().OnlyX(t.Context())
		storetest.Replica(tx, d).SetStatusMessage(d.StatusMessage).SetRevisionID(d.LatestRevisionID).ExecX(t.Context())
	})
	var everyDeployment string
	for _, operation := range w.operations("subscription", schema.Subscription) {
		assert.Equal(t, "UNAUTHENTICATED", r.As("").Subscribe(harness.SSE, operation).End()[0].Code)
		if head, _, _ := strings.Cut(operation[len("subscription {"):], "{"); !strings.Contains(head, "(") {
			everyDeployment = operation
			continue
		}
		assert.Equal(t, "NOT_FOUND", stranger.Subscribe(harness.SSE, operation).End()[0].Code, operation)
		subscription := viewer.Subscribe(harness.SSE, operation)
		first, _ := subscription.Next()
		assert.NotContains(t, shown(first), markValue)
		subscription.Close()
	}

	subscription := stranger.Subscribe(harness.SSE, everyDeployment)
	r.mutate("stopDeployment", `{id: "`+w.ids["ModelDeployment"]+`"}`, "changed")
	own := stranger.Create("own")
	subscription.Until(func(data gjson.Result) bool {
		assert.Equal(t, own, data.Get("deploymentChanged.id").String())
		return true
	})
}

func TestOnlyAnAdminWritesPrivilegedFields(t *testing.T) {
	r := onSQLite(t)
	member := r.as("MEMBER", "red")
	for path, fields := range map[string]string{
		"initialRevision.model":                                    `initialRevision: {model: "/etc"}`,
		"initialRevision.podTemplate":                              `initialRevision: {model: "org/m", podTemplate: {spec: {hostPID: true}}}`,
		"initialRevision.modelRuntimeConfig.loraAdapters[0].model": `initialRevision: {model: "org/m", modelRuntimeConfig: {loraAdapters: [{name: "a", model: "pvc://other/x"}]}}`,
		"initialRevision.prefill.podTemplate":                      `initialRevision: {model: "org/m", prefill: {podTemplate: {spec: {hostPID: true}}}}`,
		"initialRevision":                                          `initialRevision: {modelRuntimeConfig: {runtimeVariantId: "simulator"}, resourceConfig: {resourceGroup: {name: "laptop"}}}`,
		"networkAccess.preferredDomainName":                        `networkAccess: {preferredDomainName: "bank.test"}`,
		"components":                                               `components: [{name: "cache-indexer"}]`,
		"sourceRef":                                                `sourceRef: {name: "theirs"}`,
		"autoScalingRules[0].metricSource":                         `autoScalingRules: [{metricSource: PROMETHEUS, metricName: "up", target: 1, maxReplicas: 2}]`,
	} {
		assert.Contains(t, member.refuse("FORBIDDEN", "createDeployment", `{metadata: {name: "m"}, `+fields+`}`).Fields, "input."+path)
	}
	member.refuse("FORBIDDEN", "createVFolder", `{name: "root", uri: "file:///"}`)
	member.mutate("createVFolder", `{name: "hub", uri: "hf://org/m"}`, "vfolder { id }")
	member.refuse("FORBIDDEN", "createDeployment", `{metadata: {}, initialRevision: {modelMountConfig: {vfolderId: "hub"}, resourceConfig: {resourceGroup: {name: "laptop"}}}}`)
}

func TestAMemberInheritsPrivilegesOnlyUnchanged(t *testing.T) {
	r := onSQLite(t)
	member := r.as("MEMBER", "red")
	const variable = `modelRuntimeConfig: {environ: {entries: [{name: "LD_PRELOAD", value: "x"}]}}`
	for name, revision := range map[string]string{
		"templated": `{model: "org/m-GGUF", podTemplate: {spec: {hostIPC: true}}}`,
		"local":     `{modelRuntimeConfig: {runtimeVariantId: "simulator"}, resourceConfig: {resourceGroup: {name: "laptop"}}}`,
	} {
		r.mutate("upsertRevisionPreset", `{name: "`+name+`", revision: `+revision+`}`, "preset { id }")
		member.refuse("FORBIDDEN", "createDeployment", `{metadata: {}, initialRevision: {revisionPresetId: "`+name+`", `+variable+`}}`)
		member.mutate("createDeployment", `{metadata: {name: "`+name+`"}, initialRevision: {revisionPresetId: "`+name+`"}}`, "changed")
		member.mutate("addRevision", `{deploymentId: "`+name+`", baseRevisionId: "1", revision: {name: "again"}}`, "revision { id }")
		member.mutate("scaleDeployment", `{id: "`+name+`", replicas: 2}`, "changed")
		member.refuse("FORBIDDEN", "addRevision", `{deploymentId: "`+name+`", baseRevisionId: "1", revision: {`+variable+`}}`)
		member.refuse("FORBIDDEN", "setEnvironment", `{deploymentId: "`+name+`", set: [{name: "A", value: "b"}]}`)
	}
	member.refuse("FORBIDDEN", "addRevision", `{deploymentId: "templated", baseRevisionId: "1", revision: {unset: ["podTemplate"]}}`)

	// A folder's name in a preset is no way to put one's own model into its template.
	r.mutate("upsertRevisionPreset", `{name: "by name", revision: {modelMountConfig: {vfolderId: "weights"}, podTemplate: {spec: {hostIPC: true}}}}`, "preset { id }")
	member.mutate("createVFolder", `{name: "weights", uri: "hf://member/own-GGUF"}`, "vfolder { id }")
	member.refuse("FORBIDDEN", "createDeployment", `{metadata: {}, initialRevision: {revisionPresetId: "by name"}}`)

	// An address is inherited, and the rest stays the member's to change.
	r.mutate("upsertRevisionPreset", `{name: "claim", revision: {model: "pvc://weights/m.gguf"}}`, "preset { id }")
	member.mutate("createDeployment", `{metadata: {name: "claim"}, initialRevision: {revisionPresetId: "claim", `+variable+`}}`, "changed")
	member.mutate("addRevision", `{deploymentId: "claim", revision: {model: "pvc://weights/m.gguf"}}`, "revision { id }")
	member.refuse("FORBIDDEN", "addRevision", `{deploymentId: "claim", revision: {model: "pvc://weights/other"}}`)
	member.refuse("FORBIDDEN", "createDeployment", `{metadata: {}, initialRevision: {model: "pvc://weights/m.gguf"}}`)
}

func TestAGroupCanBeLimitedToProjects(t *testing.T) {
	r := onSQLite(t)
	red, blue := r.as("MEMBER", "red"), r.as("MEMBER", "blue")
	assert.Equal(t, []string{"default", "laptop"}, harness.Strings(blue.Must(`{ resourceGroups { name } }`).Get("resourceGroups.#.name")))
	const input = `{metadata: {name: "m"}, initialRevision: {model: "org/m-GGUF", resourceConfig: {resourceGroup: {name: "reserved"}}}}`
	assert.Contains(t, blue.refuse("BAD_USER_INPUT", "createDeployment", input).Message, `choose "default" or "laptop"`)
	assert.Contains(t, red.mutate("createDeployment", input, "deployment { latestRevision { manifests } }").Raw, "namespace: red-models")

	// Nor does an ADMIN's revision reach across projects.
	red.mutate("createVFolder", `{name: "f", uri: "hf://org/m"}`, "vfolder { id }")
	red.mutate("setProjectSecret", `{name: "s", value: "v"}`, "secret { id }")
	folder := red.Must(`{ vfolders { nodes { id } } }`).Get("vfolders.nodes.0.id").String()
	r.refuse("NOT_FOUND", "createDeployment", `{metadata: {projectId: "blue"}, initialRevision: {modelMountConfig: {vfolderId: "`+folder+`"}}}`)
	r.refuse("NOT_FOUND", "createDeployment", `{metadata: {projectId: "blue"}, initialRevision: {model: "org/m", modelRuntimeConfig: {hfTokenSecret: "s"}}}`)
}

func TestKeysAreShownOnceAndCanBeRevoked(t *testing.T) {
	r := onSQLite(t)
	created := r.mutate("createApiKey", `{userName: " ann ", role: VIEWER, projectId: "default"}`, "key apiKey { id prefix project { name } }")
	key := created.Get("key").String()
	assert.True(t, strings.HasPrefix(key, created.Get("apiKey.prefix").String()))
	assert.NotContains(t, fmt.Sprint(r.dump()), key)
	assert.JSONEq(t, `{"name": "ann", "role": "VIEWER", "projects": [{"name": "default"}]}`, r.As(key).Must(`{ viewer { name role projects { name } } }`).Get("viewer").Raw)

	r.refuse("CONFLICT", "createAccessToken", `{modelDeploymentId: "`+r.Create("m")+`", expiresAt: "2999-01-01", token: "`+key+`"}`)

	r.mutate("deleteApiKey", `{id: "`+created.Get("apiKey.id").String()+`"}`, "deletedIds")
	r.As(key).Fail("UNAUTHENTICATED", `{ viewer { name } }`)

	assert.Equal(t, []string{"input.expiresAt", "input.projectId", "input.userName"},
		pathsOf(r.refuse("BAD_USER_INPUT", "createApiKey", `{userName: "", role: MEMBER, expiresAt: "2001-01-01"}`)))
	r.refuse("BAD_USER_INPUT", "createApiKey", `{userName: "root", role: ADMIN, projectId: "default"}`)
}
