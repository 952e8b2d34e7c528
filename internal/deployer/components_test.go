package deployer_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"infergate/internal/deployer"
	"infergate/internal/spec"
)

func everyComponent() (all []spec.Component) {
	for _, c := range deployer.Components() {
		all = append(all, spec.Component{Name: c.Name})
	}
	return all
}

func wantedNames(d deployer.Desired) (names []string) {
	for _, c := range d.Wanted() {
		names = append(names, c.Name)
	}
	return names
}

func objectsOf(t *testing.T, d deployer.Desired) map[string]*unstructured.Unstructured {
	t.Helper()
	objects, err := deployer.Objects(d)
	require.NoError(t, err)
	byName := map[string]*unstructured.Unstructured{}
	for _, o := range objects {
		key := o.GetKind() + "/" + o.GetName()
		require.NotContains(t, byName, key)
		byName[key] = o
	}
	return byName
}

func asJSON(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

func TestGoldenComponents(t *testing.T) {
	in := input(cluster, read[spec.Revision](t, `{model: org/m, resourceConfig: {machine: h100x4}, prefill: {}}`))
	d := desired(in, mustBuild(t, in))
	engines, err := deployer.Manifests(d)
	require.NoError(t, err)

	d.Components, d.Gateway = everyComponent(), "gateways/public"
	all, err := deployer.Manifests(d)
	require.NoError(t, err)
	components, ok := strings.CutPrefix(all, engines)
	require.True(t, ok, "components change nothing of the engines")
	assert.NotContains(t, components, `'*'`)
	assert.NotContains(t, components, "- secrets")
	golden(t, "components", components)
}

func TestNoComponentIsOnUnlessAskedFor(t *testing.T) {
	assert.Len(t, deployer.Components(), 11)
	assert.Empty(t, objectsOf(t, deployer.Desired{Owner: input(cluster, spec.Revision{}).Owner}))
}

func TestTwoDeploymentsShareNoObject(t *testing.T) {
	of := func(id uuid.UUID) map[string]*unstructured.Unstructured {
		owner := deployer.Owner{Installation: installationID, Deployment: id, Prefix: deployer.Prefix("chat", id), Namespace: "models"}
		return objectsOf(t, deployer.Desired{Owner: owner, Components: everyComponent(), Gateway: "public"})
	}
	other := of(revisionID)
	for name, o := range of(deploymentID) {
		assert.NotContains(t, other, name)
		assert.Equal(t, deploymentID.String(), o.GetLabels()[deployer.LabelDeployment], name)
		assert.NotEmpty(t, o.GetLabels()[deployer.LabelComponent], name)
		assert.Equal(t, strings.HasPrefix(name, "Cluster"), o.GetNamespace() == "", name)
	}
}

func TestGroupsAndOverrides(t *testing.T) {
	d := deployer.Desired{
		Owner: input(cluster, spec.Revision{}).Owner,
		Components: read[[]spec.Component](t, `
- {name: mooncake-master, servicePort: 7000, podTemplate: {spec: {containers: [{image: "mirror/mooncake:1"}]}}}
- {name: mooncake, replicas: 2}
- {name: pd-orchestrator}
- {name: eagle-eye-hardware-monitor}`),
		DisabledComponents: []string{"pd-orchestrator-tidal", "eagle-eye"},
		ImagePullSecrets:   []string{"mirror"},
	}
	assert.Equal(t, []string{"mooncake-master", "mooncake-metadata", "pd-orchestrator-elastic-scaler", "pd-orchestrator-rsg"}, wantedNames(d))

	objects := objectsOf(t, d)
	master := asJSON(t, objects["Deployment/chat-1a2b3c4d-mooncake-master"])
	assert.Contains(t, master, `"image":"mirror/mooncake:1"`)
	assert.Contains(t, master, `"replicas":1`)
	assert.Contains(t, master, `"imagePullSecrets":[{"name":"mirror"}]`)
	assert.Contains(t, asJSON(t, objects["Service/chat-1a2b3c4d-mooncake-master"]), `"port":7000`)
	assert.Contains(t, asJSON(t, objects["Deployment/chat-1a2b3c4d-mooncake-metadata"]), `"replicas":2`)
}

func TestBesideKServe(t *testing.T) {
	d := deployer.Desired{Owner: input(cluster, spec.Revision{}).Owner, Components: []spec.Component{{Name: "cache-indexer"}, {Name: "mooncake"}}}
	d.Owner.Source = &spec.SourceRef{Name: "qwen", Namespace: new("serving")}

	assert.Equal(t, []string{"cache-indexer"}, wantedNames(deployer.Linked(d, false, []string{" mooncake", "unknown"})))
	assert.NotContains(t, wantedNames(deployer.Linked(d, true, []string{"proxy-server"})), "proxy-server")

	objects := objectsOf(t, deployer.Linked(d, true, nil))
	proxy := asJSON(t, objects["Deployment/chat-1a2b3c4d-proxy-server"])
	assert.Contains(t, proxy, "--namespace=serving")
	assert.Contains(t, proxy, "in (llminferenceservice-workload-prefill,llminferenceservice-workload-leader-prefill),app.kubernetes.io/name=qwen")
	assert.Equal(t, "serving", objects["Role/chat-1a2b3c4d-proxy-server-engines"].GetNamespace())
	assert.Contains(t, asJSON(t, objects["ConfigMap/chat-1a2b3c4d-cache-indexer"]), "llminferenceservice-workload-worker-prefill")
}

func TestComponentProblems(t *testing.T) {
	_, err := deployer.CheckComponents(read[[]spec.Component](t, `
- {name: cache-indexr}
- {name: eagle-eye-hardware-monitor, replicas: 2}
- {name: mooncake, servicePort: 1}
- {name: mooncake}
- {name: hermes-router}
- {name: proxy-server, podTemplate: {spec: {containers: [{imag: x}]}}}
- {name: pd-orchestrator-tidal, servicePort: 80}`), []string{"nothing"}, deployer.Surroundings{Linked: true})
	assertProblems(t, err, map[string]string{
		"components[0].name":                                `did you mean "cache-indexer"`,
		"components[1].replicas":                            "once on each node",
		"components[2].servicePort":                         "whole group",
		"components[3].name":                                "repeats",
		"components[4].name":                                "KServe owns the router",
		"components[5].podTemplate.spec.containers[0].imag": `did you mean "image"`,
		"components[6].servicePort":                         "no port",
		"disabledComponents[0]":                             "managedComponents",
	})

	_, err = deployer.CheckComponents([]spec.Component{{Name: "mooncake"}}, nil, deployer.Surroundings{Local: true})
	assertProblems(t, err, map[string]string{"components[0].name": "need a Kubernetes group"})
}

func TestComponentWarnings(t *testing.T) {
	for _, c := range []struct {
		component, revision string
		want                []string
	}{
		{"cache-indexer", `{model: org/m}`, []string{"NO_KV_EVENTS"}},
		{"cache-indexer", `{model: org/m, modelRuntimeConfig: {publishKvEvents: true}}`, nil},
		{"cache-indexer", `{model: org/m, prefill: {modelRuntimeConfig: {publishKvEvents: true}}}`, nil},
		{"proxy-server", `{model: org/m}`, []string{"COMPONENT_NEEDS"}},
		{"proxy-server", `{model: org/m, prefill: {}}`, nil},
		{"eagle-eye-hardware-monitor", `{model: org/m}`, []string{"COMPONENT_NEEDS", "PRIVILEGED_COMPONENT"}},
	} {
		built := build(t, cluster, c.revision)
		warnings, err := deployer.CheckComponents([]spec.Component{{Name: c.component}}, nil, deployer.Surroundings{Revision: &built.Spec})
		require.NoError(t, err)
		assert.Equal(t, c.want, codes(warnings), "%s beside %s", c.component, c.revision)
	}
}
