package cluster

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

// The testbed pulls no image, so the pod gets vLLM, and the system that it needs, from the node.
func TestVLLMServesFromAPod(t *testing.T) {
	prefix := os.Getenv("INFERGATE_TEST_VLLM")
	if prefix == "" {
		t.Skip("make test-engines runs it")
	}
	harness.Patience = 10 * time.Minute // it runs alone
	s := newSiteWithPods(t)
	var volumes, mounts []object
	for i, dir := range []string{prefix, "/usr", "/lib", "/lib64"} {
		name := fmt.Sprint("node-", i)
		volumes = append(volumes, object{"name": name, "hostPath": object{"path": dir}})
		mounts = append(mounts, object{"name": name, "mountPath": dir, "readOnly": true})
	}
	revision := input(t, `{model: %q, image: {variant: cpu},
  resourceConfig: {resourceSlots: {entries: [{resourceType: mem, quantity: 6g}]}},
  modelRuntimeConfig: {environ: {entries: [
    {name: PATH, value: "%s/bin:/usr/bin:/bin"}, {name: USER, value: root}, {name: VLLM_NO_USAGE_STATS, value: "1"}]}}}`,
		os.Getenv("INFERGATE_TEST_SNAPSHOT"), prefix)
	revision["podTemplate"] = object{"spec": object{"volumes": volumes, "containers": []object{{"image": busybox(), "volumeMounts": mounts}}}}

	server := s.serve()
	id := server.Create("chat", object{"initialRevision": revision, "options": object{"maxRetries": 1}})
	awaitMessage(server, id, "is starting its engine")
	settled := server.AwaitStatus(id, "READY", "FAILED")
	require.Equal(t, "READY", settled.Get("status").Str, settled.Get("statusMessage").Str)
	reply := server.Fetch(http.MethodPost, "/v1/chat/completions", object{
		"model": "chat", "temperature": 0, "messages": []object{{"role": "user", "content": "What is the capital of France?"}},
	})
	assert.Contains(t, reply.Get("choices.0.message.content").Str, "Paris", reply.Body)
}

func runningScript(t *testing.T, script string) object {
	return object{"initialRevision": input(t, `{image: {reference: %q}, modelDefinition: {models: [{service: {commands: [%q]}}]}}`, busybox(), script)}
}

func TestAPodsOutputSaysWhatItDoesAndWhyItFailed(t *testing.T) {
	s := newSiteWithPods(t)
	server := s.serve()
	loading := server.Create("loading", runningScript(t, `echo "Loading safetensors checkpoint shards:  40% Completed"; exec sleep 600`))
	// The cause is far above the 80 lines that the pod's status keeps.
	crashing := server.Create("crashing", runningScript(t, `echo "errors.GatedRepoError: 401"; seq 300; exit 1`))

	awaitMessage(server, loading, "is loading the model (40%)")
	assert.Regexp(t, `^The model is gated: `, awaitMessage(server, crashing, "hfTokenSecret"))
}

func TestAPodsWrongHealthPathIsSaid(t *testing.T) {
	s := newSiteWithPods(t)
	server := s.serve()
	revision := harness.Merge(harness.Simulator(), input(t, `modelDefinition: {models: [{service: {healthCheck: {path: /healthz}}}]}`))
	awaitMessage(server, server.Create("m", object{"initialRevision": revision}), "GET /healthz, with 404")
}

func TestEveryPodOfAHybridReplicaGetsRequests(t *testing.T) {
	s := newSiteWithPods(t)
	s.needs(lwsCRD)
	server := s.serve()
	server.Deploy("m", object{"initialRevision": harness.Merge(multiNode(2), harness.Simulator("--data-parallel-hybrid-lb"))})
	pods := map[string]int{}
	for range 10 {
		reply := server.Fetch(http.MethodPost, "/v1/embeddings", object{"model": "m", "input": "a"})
		require.Equal(t, http.StatusOK, reply.Status, reply.Body)
		pods[reply.Header.Get("X-Simulator-Replica")]++
	}
	require.Len(t, pods, 2)
	for _, requests := range pods {
		assert.Equal(t, 5, requests)
	}
}
