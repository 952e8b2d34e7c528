package cluster

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/internal/deployer"
	"infergate/test/harness"
)

func componentNames(server *harness.Server) []string {
	return harness.Strings(server.Must(`{ managedComponents { name } }`).Get("managedComponents.#.name"))
}

// withComponents returns the input for components whose pods stay Pending, as tests have not their images.
func withComponents(names ...string) object {
	components := []object{}
	for _, name := range names {
		components = append(components, object{"name": name, "podTemplate": object{"spec": object{"nodeSelector": nowhere["node-selector"]}}})
	}
	return object{"components": components}
}

// awaitComponents waits until just these components are reported, and returns their states.
func awaitComponents(server *harness.Server, id string, names ...string) gjson.Result {
	return await(server, id, `components { name wanted ready message }`, func(d gjson.Result) bool {
		return slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(harness.Strings(d.Get("components.#.name")))))
	}).Get("components")
}

// assertAccepted waits until the API server has the workload of each component, and has refused none of their objects.
func (s *site) assertAccepted(server *harness.Server, id string, names []string) {
	s.Helper()
	for _, state := range awaitComponents(server, id, names...).Array() {
		assert.NotContains(s, state.Get("message").String(), "refuses the", state.Raw)
	}
	for _, name := range names {
		selector := deployer.LabelComponent + "=" + name
		s.until(name, func() bool {
			return len(s.list("deployments", id, selector))+len(s.list("daemonsets", id, selector)) == 1
		})
	}
}

func TestEveryComponent(t *testing.T) {
	s := newSite(t)
	s.needsTestbed()
	tap := s.tap("")
	server := s.serve(tap.setting(), nowhere, object{"gateway": "public"})
	names := componentNames(server)
	a, b := server.Create("a", withComponents(names...)), server.Create("b", withComponents(names...))
	s.assertAccepted(server, a, names)
	s.assertAccepted(server, b, names)
	for _, resource := range []string{"inferencepools", "httproutes"} {
		s.one(resource, a)
	}
	engine := s.one("pods", a, deployer.LabelRole)
	await(server, a, `components { name wanted ready message }`, func(d gjson.Result) bool {
		state := d.Get(`components.#(name=="mooncake-master")`)
		return state.Get("wanted").Int() == 1 && state.Get("ready").Int() == 0 && strings.Contains(state.Get("message").String(), "cannot be scheduled")
	})
	tap.assertSettled(server, a, b)

	ours, theirs := s.inventory(a), s.inventory(b)
	for key := range ours {
		assert.NotContains(t, theirs, key)
	}
	assert.Len(t, s.list("clusterroles", a), 3)

	// A certificate that is of no use any more is replaced.
	selector := deployer.LabelComponent + "=pd-orchestrator-rsg"
	s.patch("secrets", nameOf(s.one("secrets", a, selector)), `{data: {tls.crt: ""}}`)
	s.until("a certificate", func() bool {
		data := s.one("secrets", a, selector).Get("data").Map()
		cert, _ := base64.StdEncoding.DecodeString(data["tls.crt"].String())
		key, _ := base64.StdEncoding.DecodeString(data["tls.key"].String())
		_, err := tls.X509KeyPair(cert, key)
		return err == nil
	})

	for i, name := range names {
		update(server, a, object{"disabledComponents": names[:i+1]})
		awaitComponents(server, a, names[i+1:]...)
		s.until(name+" to go", func() bool { return len(s.list("serviceaccounts", a, deployer.LabelComponent+"="+name)) == 0 })
	}
	s.until("only the engine to be left", func() bool { return len(s.inventory(a)) == len([]string{"Service", "Deployment", "ReplicaSet", "Pod"}) })
	assert.Equal(t, uidOf(engine), uidOf(s.one("pods", a)))

	maps.DeleteFunc(theirs, func(key, _ string) bool { return strings.HasPrefix(key, "pods/") })
	assert.Subset(t, s.inventory(b), theirs)
	s.destroy(server, b)
}

func TestAComponentOfAnotherKindIsPruned(t *testing.T) {
	s := newSite(t)
	server := s.serve(nowhere)
	id := server.Create("m", withComponents("mooncake-master"))
	now := s.one("deployments", id, deployer.LabelComponent)

	// As an earlier release might have left it.
	s.put("daemonsets", nameOf(now), fmt.Sprintf(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {labels: %s}, spec: {selector: %s, template: %s}}`,
		now.Get("metadata.labels").Raw, now.Get("spec.selector").Raw, now.Get("spec.template").Raw))
	s.until("the DaemonSet to go", func() bool { return len(s.list("daemonsets", id)) == 0 })
	assert.Equal(t, uidOf(now), uidOf(s.one("deployments", id, deployer.LabelComponent)))
}

func TestAComponentSaysWhatToInstallAndHoldsUpNoEngine(t *testing.T) {
	s := newSiteWithPods(t)
	s.needsTestbed()
	tap := s.tap("")
	tap.hide("inference.networking.k8s.io")
	server := s.serve(tap.setting())
	id := server.Create("m", withComponents("hermes-router"))
	await(server, id, `components { message }`, func(d gjson.Result) bool {
		return strings.Contains(d.Get("components.0.message").String(), "install the Gateway API Inference Extension")
	})
	awaitHealthy(server, id, 1)
	_, err := server.Chat(t.Context(), harness.Prompt{Model: "m"})
	require.NoError(t, err)

	tap.hide("")
	s.one("inferencepools", id)
}
