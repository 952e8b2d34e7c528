package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// putSource makes the LLMInferenceService "llm". The testbed has no KServe to act on it.
func (s *site) putSource(spec string) {
	s.put("llminferenceservices", "llm", `{apiVersion: serving.kserve.io/v1alpha1, kind: LLMInferenceService, spec: `+spec+`}`)
}

// putEngines makes a Deployment of simulators, labelled as KServe would.
func (s *site) putEngines(name, source, part string, count int) gjson.Result {
	labels := fmt.Sprintf(`{app.kubernetes.io/name: %s, app.kubernetes.io/part-of: llminferenceservice, app.kubernetes.io/component: llminferenceservice-%s}`, source, part)
	return s.put("deployments", name, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {labels: %[1]s}, spec: {
  replicas: %[2]d, selector: {matchLabels: %[1]s}, template: {metadata: {labels: %[1]s}, spec: {terminationGracePeriodSeconds: 1, containers: [{
    name: main, image: %[3]q, args: [simulate, --host=0.0.0.0, --port=8000, --served-model-name=org/served, --lora=sql],
    readinessProbe: {httpGet: {path: /health, port: 8000}, periodSeconds: 1}}]}}}}`,
		labels, count, s.group("")["simulator-image"]))
}

func link(server *harness.Server, name string, ref object, fields ...object) string {
	in := harness.Merge(object{"metadata": object{"name": name}, "sourceRef": harness.Merge(object{"name": "llm"}, ref)}, harness.Merge(fields...))
	return server.Must(createDeployment, object{"input": in}).Get("createDeployment.deployment.id").String()
}

func TestKServesPodsServeAsReplicasAndAreNeverTouched(t *testing.T) {
	s := newSiteWithPods(t)
	s.needsTestbed()
	theirs := s.neighbour()
	server := s.serve()
	id := link(server, "m", object{"namespace": theirs.namespace}, withComponents("cache-indexer"))
	awaitMessage(server, id, "LLMInferenceService llm does not exist")

	theirs.putSource(`{model: {name: org/served}}`)
	engines := theirs.putEngines("llm-kserve", "llm", "workload", 2)
	theirs.putEngines("llm-kserve-router", "llm", "router-scheduler", 1)
	theirs.putEngines("other-kserve", "other", "workload", 1)
	before := awaitHealthy(server, id, 2)
	_, err := server.Chat(t.Context(), harness.Prompt{Model: "m"})
	require.NoError(t, err)
	replica := server.Deployment(id, `replicas { nodes { logs revision { id } } }`).Get("replicas.nodes.0")
	assert.Contains(t, replica.Get("logs").String(), "simulator")
	assert.Nil(t, replica.Get("revision").Value())
	theirs.one("rolebindings", id)

	for _, mutation := range []string{`scaleDeployment(input: {id: $id, replicas: 3})`, `restartDeployment(input: {id: $id})`} {
		response := server.Do(`mutation($id: ID!) { `+mutation+` { changed } }`, object{"id": id})
		require.NotEmpty(t, response.Errors, mutation)
		assert.Contains(t, response.Errors[0].Message, "KServe")
	}

	s.destroy(server, id)
	assert.Empty(t, theirs.inventory(id))
	assert.Equal(t, engines.Get("spec").Raw, theirs.get("deployments", "llm-kserve").Get("spec").Raw)
	for _, r := range before {
		pod := theirs.get("pods", r.Get("name").String())
		assert.True(t, pod.Exists() && !pod.Get("metadata.deletionTimestamp").Exists())
	}
}

func TestKServesModelIsNamedByItsLastBaseAndItsAdaptersCanBeCalled(t *testing.T) {
	s := newSiteWithPods(t)
	s.needsTestbed()
	for name, model := range map[string]string{"first": "org/other", "last": "org/served"} {
		s.put("llminferenceserviceconfigs", name, `{apiVersion: serving.kserve.io/v1alpha1, kind: LLMInferenceServiceConfig, spec: {model: {name: `+model+`}}}`)
	}
	s.putSource(`{baseRefs: [{name: first}, {name: last}], model: {lora: {adapters: [{name: sql}]}}}`)
	s.putEngines("llm-kserve", "llm", "workload", 1)
	server := s.serve()
	awaitHealthy(server, link(server, "m", nil), 1)
	for _, model := range []string{"m", "m:sql"} {
		_, err := server.Chat(t.Context(), harness.Prompt{Model: model})
		assert.NoError(t, err, model)
	}
}

func TestKServesPrefillBringsTheProxyServer(t *testing.T) {
	s := newSite(t)
	s.needsTestbed()
	s.putSource(`{}`)
	server := s.serve()
	id := link(server, "m", nil, withComponents("mooncake-master"))
	without := func() { awaitComponents(server, id, "mooncake-master") }
	with := func() { awaitComponents(server, id, "mooncake-master", "proxy-server") }
	without()

	s.putSource(`{prefill: {replicas: 1}}`)
	with()
	s.putSource(`{baseRefs: [{name: missing}, {name: split}]}`)
	without()

	s.put("llminferenceserviceconfigs", "split", `{apiVersion: serving.kserve.io/v1alpha1, kind: LLMInferenceServiceConfig, spec: {prefill: {replicas: 1}}}`)
	with()
	s.remove("llminferenceserviceconfigs", "split")
	without()

	s.putEngines("llm-kserve-prefill", "llm", "workload-prefill", 0)
	with()
}

func TestKServesAnnotationsAreFollowed(t *testing.T) {
	s := newSite(t)
	s.needsTestbed()
	s.putSource(`{}`)
	server := s.serve()
	id := link(server, "m", nil, withComponents("mooncake", "cache-indexer"))
	all := []string{"cache-indexer", "mooncake-master", "mooncake-metadata"}
	awaitComponents(server, id, all...)
	annotate := func(annotations string) {
		s.patch("llminferenceservices", "llm", `metadata: {annotations: `+annotations+`}`)
	}

	annotate(`{infernex.io/disabled-components: " mooncake , unknown"}`)
	awaitComponents(server, id, "cache-indexer")

	annotate(`{serving.kserve.io/stop: "True"}`)
	server.AwaitStatus(id, "STOPPED")
	s.until("the components to go", func() bool { return len(s.inventory(id)) == 0 })

	annotate(`null`)
	awaitComponents(server, id, all...)

	s.remove("llminferenceservices", "llm")
	awaitMessage(server, id, "does not exist")
}

func TestKServesVersionsAreTriedInOrder(t *testing.T) {
	s := newSite(t)
	s.needsTestbed()
	s.putSource(`{}`)
	for _, c := range []struct{ given, hidden, want string }{
		{given: "v1beta1", want: "v1beta1"},
		{given: "v9", want: "v1alpha2"},
		{given: "v9", hidden: "v1alpha2", want: "v1alpha1"},
		{given: "v9", hidden: "serving.kserve.io"},
	} {
		tap := s.tap("")
		tap.hide(c.hidden)
		server := s.serve(tap.setting())
		id := link(server, "m", object{"apiVersion": "serving.kserve.io/" + c.given}, withComponents("mooncake-master"))
		if c.want == "" {
			awaitMessage(server, id, "install KServe")
			continue
		}
		s.one("deployments", id)
		asked := tap.reads("llminferenceservices")
		assert.Contains(t, asked[0], c.given)
		assert.Contains(t, asked[len(asked)-1], c.want, "the last version to be tried")
	}
}
