package e2e

import (
	"errors"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

func replicaIDsOf(s *harness.Server, id string) []string {
	ids := harness.Strings(s.Deployment(id, "replicas { nodes { id } }").Get("replicas.nodes.#.id"))
	slices.Sort(ids)
	return ids
}

// simulatorPIDs asks a deployment that routes round robin who answers.
func simulatorPIDs(t *testing.T, s *harness.Server, id string) (pids []int64) {
	for range 12 {
		reply := s.Fetch(http.MethodGet, "/d/"+id+"/v1/simulator", nil)
		require.Equal(t, http.StatusOK, reply.Status, reply.Body)
		pids = append(pids, reply.Get("pid").Int())
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

func inTurn(replicas int) object {
	return object{"replicaCount": replicas, "options": object{"routing": "ROUND_ROBIN"}}
}

func TestAfterKill9TheSameReplicasServeAndNoneIsDoubled(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database)
		id := s.Deploy("chat", inTurn(2))
		ids, pids := replicaIDsOf(s, id), simulatorPIDs(t, s, id)
		require.Len(t, pids, 2)

		s.Kill()
		s.Restart()
		assert.Equal(t, pids, simulatorPIDs(t, s, id))
		// A third replica shows that the controller has been over the deployment, and kept the two.
		s.Scale(id, 3)
		s.AwaitStatus(id, "READY")
		assert.Subset(t, replicaIDsOf(s, id), ids)
		assert.Subset(t, simulatorPIDs(t, s, id), pids)
		assert.EqualValues(t, 3, s.Deployment(id, "replicas(includeTerminated: true) { totalCount }").Get("replicas.totalCount").Int())

		pids = simulatorPIDs(t, s, id)
		s.Act("deleteDeployment", id)
		s.Kill()
		s.Restart()
		s.AwaitStatus(id, "DESTROYED")
		for _, pid := range pids {
			assert.ErrorIs(t, syscall.Kill(int(pid), 0), syscall.ESRCH)
		}
	})
}

func TestADeadReplicaIsStartedAgain(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat")
	dead := simulatorPIDs(t, s, id)
	require.NoError(t, syscall.Kill(int(dead[0]), syscall.SIGKILL))
	s.AwaitStatus(id, "DEGRADED")
	s.AwaitStatus(id, "READY")
	assert.NotEqual(t, dead, simulatorPIDs(t, s, id))
	assert.EqualValues(t, 1, s.Deployment(id, "replicas { nodes { restartCount } }").Get("replicas.nodes.0.restartCount").Int())
}

func TestASlowStartIsLeftAloneUntilTheStartTimeoutAndAQuickOneServesAtOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	loading := func(flag string, check, options object) object {
		service := object{"healthCheck": check}
		return object{"options": options, "initialRevision": harness.Merge(harness.Simulator(flag), object{"modelDefinition": object{"models": []object{{"service": service}}}})}
	}
	strict := object{"interval": 1, "maxRetries": 1}
	slow := s.Create("slow", loading("--load-time=5s", strict, nil))
	endless := s.Create("endless", loading("--load-time=1h", strict, object{"startTimeoutSeconds": 2, "maxRetries": 2}))
	// Were its first check left to the delay or the interval, this would wait for ten minutes.
	s.Deploy("quick", loading("--load-time=1s", object{"interval": 600, "initialDelay": 600}, nil))

	s.AwaitStatus(slow, "READY")
	all := "replicas(includeTerminated: true) { nodes { status restartCount } }"
	assert.JSONEq(t, `[{"status": "RUNNING", "restartCount": 0}]`, s.Deployment(slow, all).Get("replicas.nodes").Raw)

	assert.Contains(t, s.AwaitStatus(endless, "FAILED").Get("statusMessage").String(), "within 2 s (startTimeoutSeconds)")
	assert.Equal(t, []string{"FAILED_TO_START", "FAILED_TO_START"}, harness.Strings(s.Deployment(endless, all).Get("replicas.nodes.#.status")))
}

func TestAFirstRevisionThatCannotStartSaysWhyAndCanBeMended(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	revision := harness.Simulator()
	revision["modelRuntimeConfig"].(object)["environ"] = object{"entries": []object{{"name": "SIMULATOR_CRASH_AT_START", "value": "true"}}}
	id := s.Create("chat", object{"initialRevision": revision, "options": object{"maxRetries": 2}})
	assert.Contains(t, s.AwaitStatus(id, "FAILED").Get("statusMessage").String(), "exit code 3")
	assert.Equal(t, "FAILED", s.Deployment(id, "rollout { phase }").Get("rollout.phase").String())
	harness.Eventually(t, func() error {
		if !s.Deployment(id, "replicas { nodes { terminatedAt } }").Get("replicas.nodes.0.terminatedAt").Time().After(time.Time{}) {
			return errors.New("the replica has not ended")
		}
		return nil
	})
	assert.Contains(t, s.Deployment(id, "replicas { nodes { logs } }").Get("replicas.nodes.0.logs").String(), "crash")

	s.RollOut(id, "SIMULATOR_CRASH_AT_START", "false")
	assert.Len(t, s.AwaitStatus(id, "READY").Get("replicas.nodes").Array(), 1, "the failed replica has left the list")
}

func TestRestartsAndReloadsLoseNoRequest(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	revision := harness.Simulator()
	revision["modelRuntimeConfig"].(object)["enableWeightReload"] = true
	id := s.Deploy("chat", object{"initialRevision": revision})
	load := s.StartLoad("chat", 4, 30)
	change := func(do func()) (replaced bool) {
		before := replicaIDsOf(s, id)
		load.Await(4)
		do()
		s.AwaitStatus(id, "READY")
		return !slices.Equal(before, replicaIDsOf(s, id))
	}

	assert.False(t, change(func() { s.Act("reloadWeights", id) }), "the only replica reloads in place, while requests wait")
	assert.EqualValues(t, 1, s.Fetch(http.MethodGet, "/d/"+id+"/v1/simulator", nil).Get("reloads").Int())
	assert.True(t, change(func() { s.Act("restartDeployment", id) }))
	assert.True(t, change(func() { s.Act("restartReplica", replicaIDsOf(s, id)[0]) }))
	load.Finish()

	id = s.Deploy("plain")
	load = s.StartLoad("plain", 4, 30)
	assert.True(t, change(func() { s.Act("reloadWeights", id) }), "an engine that cannot reload is replaced")
	load.Finish()
}

func TestAReplicaPastItsRuntimeIsReplacedAfterASpareIsHealthy(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"initialRevision": harness.Merge(harness.Simulator(), object{"resourceConfig": object{"maxRuntimeSeconds": 3}})})
	load := s.StartLoad("chat", 4, 30)
	s.AwaitField(id, "replicas(filter: {status: {equals: TERMINATED}}, first: 1) { nodes { statusMessage } }",
		"replicas.nodes.0.statusMessage", "It was retired because it is older than maxRuntimeSeconds.")
	load.Finish()
}
