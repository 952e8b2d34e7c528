package deployments

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/spec"
)

// What is shown as changed must be what rights were checked for.
func TestChangedSettingsAgreeWithTheListedChanges(t *testing.T) {
	variants := []*settings{nil}
	for _, text := range []string{
		`{}`, `{"metadata": {"name": "a"}}`, `{"metadata": {"tags": ["a"]}}`, `{"networkAccess": {"openToPublic": true}}`,
		`{"networkAccess": {"preferredDomainName": ""}}`, `{"networkAccess": {"preferredDomainName": "a.test"}}`,
		`{"networkAccess": {"ports": []}}`, `{"networkAccess": {"ports": [1, 2]}}`, `{"networkAccess": {"ports": [2, 1]}}`,
		`{"defaultDeploymentStrategy": {"type": "CANARY"}}`, `{"replicaCount": 2}`, `{"prefillReplicaCount": 0}`, `{"prefillReplicaCount": 1}`,
		`{"components": []}`, `{"components": [{"name": ""}]}`, `{"components": [{"name": "", "podTemplate": {}}]}`,
		`{"components": [{"name": "", "podTemplate": {"spec": {}}}]}`, `{"components": [{"name": "", "podTemplate": {"spec": null}}]}`,
		`{"disabledComponents": []}`, `{"disabledComponents": [""]}`, `{"disabledComponents": ["a"]}`,
		`{"sourceRef": {}}`, `{"sourceRef": {"name": "a"}}`, `{"sourceRef": {"name": "a", "namespace": ""}}`,
	} {
		s := &settings{Strategy: spec.Strategy{Type: spec.Rolling}}
		require.NoError(t, json.Unmarshal([]byte(text), s))
		variants = append(variants, s)
	}
	for _, old := range variants {
		for _, s := range variants[1:] {
			changes := s.changesSince(old)
			listed := func(path string) bool {
				return slices.ContainsFunc(changes, func(c spec.Change) bool { return spec.Within(c.Path, path) })
			}
			assert.Equal(t, changedSettings{
				name: listed("metadata.name"), public: listed("networkAccess.openToPublic"),
				host: listed("networkAccess.preferredDomainName"), ports: listed("networkAccess.ports"),
				strategy: listed("defaultDeploymentStrategy"), counts: listed("replicaCount") || listed("prefillReplicaCount"),
				components: listed("components"), disabledComponents: listed("disabledComponents"), sourceRef: listed("sourceRef"),
			}, s.compare(old), "%+v", changes)
		}
	}
}
