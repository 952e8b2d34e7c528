package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

func TestAnEventSaysWhatChangedFromWhatToWhat(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Create("m", object{"replicaCount": 0})
	rule := s.Must(`mutation { createAutoScalingRule(input: {deploymentId: "m", metricSource: GATEWAY, metricName: "concurrency", target: 2, maxReplicas: 3}) { rule { id } } }`).
		Get("*.rule.id").Str
	s.Must(`mutation($id: ID!) { updateAutoScalingRule(input: {id: $id, target: 4}) { rule { id } } }`, object{"id": rule})
	s.Must(`mutation($id: ID!) { deleteAutoScalingRule(input: {id: $id}) { deletedIds } }`, object{"id": rule})
	for _, most := range []int{5, 6} {
		s.Must(`mutation($most: Int) { updateDeployment(input: {id: "m", scaling: {maxReplicas: $most}}) { changed } }`, object{"most": most})
	}
	for _, password := range []string{"hunter2", "hunter3"} {
		s.Must(`mutation($password: String!) { updateDeployment(input: {id: "m", basicAuth: {username: "u", password: $password}}) { changed } }`,
			object{"password": password})
	}

	got := harness.Strings(s.Deployment(id, `events(filter: {reason: {equals: "Updated"}}) { nodes { message } }`).Get("events.nodes.#.message"))
	slices.Reverse(got)
	require.Len(t, got, 7)
	assert.Equal(t, []string{
		"Changed autoScalingRules: added the rule on concurrency (target 2).",
		`Changed autoScalingRules: in the rule on concurrency, target from "2" to "4".`,
		"Changed autoScalingRules: removed the rule on concurrency (target 4).",
		"Changed scaling.maxReplicas from nothing to 5.",
		"Changed scaling.maxReplicas from 5 to 6.",
	}, got[:5])
	for _, message := range got[5:] {
		assert.Regexp(t, `^Changed networkAccess.basicAuth[\w., ]*$`, message)
		assert.NotContains(t, message, " from ")
	}
}

func TestReplicasThatAreAllSwitchedOffAreNotReadyNorPromoted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("m", object{"defaultDeploymentStrategy": object{"type": "BLUE_GREEN", "blueGreen": object{"autoPromote": false}}})
	switchNewest := func(status string) {
		newest := slices.Max(harness.Strings(s.Deployment(id, `replicas { nodes { id } }`).Get("replicas.nodes.#.id"))) // IDs sort by time
		s.Must(`mutation($id: ID!) { updateRouteTrafficStatus(input: {routeId: $id, trafficStatus: `+status+`}) { __typename } }`, object{"id": newest})
	}
	switchNewest("INACTIVE")
	assert.Contains(t, s.AwaitStatus(id, "DEGRADED").Get("statusMessage").Str, "traffic switched off")
	switchNewest("ACTIVE")
	s.AwaitStatus(id, "READY")

	s.RollOut(id, "A", "1")
	s.AwaitPhase(id, "AWAITING_PROMOTION")
	switchNewest("INACTIVE")
	assert.Contains(t, s.Fail("CONFLICT", `mutation { promoteRollout(input: {id: "m"}) { changed } }`).Message, "switched off")
	assert.Equal(t, http.StatusOK, s.Fetch(http.MethodPost, "/v1/completions", object{"model": "m", "prompt": "a"}).Status)
	switchNewest("ACTIVE")
	s.Act("promoteRollout", id)
	s.AwaitPhase(id, "SUCCEEDED")
}

func TestACrashedReplicasLastLinesAreKeptOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Create("m", object{"initialRevision": yamlObject(t, `modelDefinition: {models: [{service: {commands: ["echo run $$; exit 1"]}}]}`)})
	s.AwaitStatus(id, "FAILED")
	replica := s.AwaitField(id, `replicas { nodes { logs status } }`, "replicas.nodes.0.status", "FAILED_TO_START")
	harness.Eventually(t, func() error {
		replica = s.Deployment(id, `replicas { nodes { logs terminatedAt } }`).Get("replicas.nodes.0")
		if replica.Get("terminatedAt").Str == "" {
			return assert.AnError
		}
		return nil
	})
	lines := strings.Split(strings.TrimSpace(replica.Get("logs").Str), "\n")
	assert.Contains(t, lines[0], "run ")
	assert.Equal(t, slices.Compact(slices.Clone(lines)), lines)
}

func TestALogThatBreaksOffEndsItsSubscriptionInAnError(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config("limits: {log-bytes: 1KiB}"))
	id := s.Create("m", object{"initialRevision": yamlObject(t,
		`modelDefinition: {models: [{service: {commands: ["printf '%%09000d\\n' 1", "exec sleep 600"]}}]}`)})
	replica := s.AwaitField(id, `replicas { nodes { id } }`, "replicas.nodes.#", "1").Get("replicas.nodes.0.id").Str
	harness.Eventually(t, func() error {
		if len(s.Do(`{ deployment(id: "m") { replicas { nodes { logs } } } }`).Errors) == 0 {
			return assert.AnError // the long line is not written yet
		}
		return nil
	})
	for _, transport := range harness.Transports {
		errs := s.Subscribe(transport, `subscription { replicaLogs(replicaId: "`+replica+`") { text } }`).End()
		require.Len(t, errs, 1)
		assert.Equal(t, "UNAVAILABLE", errs[0].Code)
	}
	assert.Contains(t, s.Log(), "a replica's log broke off")
}
