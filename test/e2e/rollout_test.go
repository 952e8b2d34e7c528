package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// The default outlasts the lease, which is the longest timer that an outage runs into.
var outage = flag.Duration("outage", 12*time.Second, "how long PostgreSQL stays away")

// labelOf returns the label of the simulator that answers a conversation.
func labelOf(t *testing.T, c *harness.Client, text string, headers ...string) string {
	t.Helper()
	reply := c.Fetch(http.MethodPost, "/v1/chat/completions",
		object{"model": "chat", "max_tokens": 1, "messages": []object{{"role": "user", "content": text}}}, headers...)
	require.Equal(t, http.StatusOK, reply.Status, reply.Body)
	return reply.Header.Get("X-Simulator-Label")
}

func TestTwentyChangesUnderLoadLoseNoRequest(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"replicaCount": 2})
	load := s.StartLoad("chat", 8, 30)
	for n := range 20 {
		s.Churn(id, n, nil)
		load.Await(8)
	}
	assert.Len(t, load.Finish().Labels, 16, "every revision answered")
}

func TestLongStreamsOutliveEveryKindOfChange(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for name, change := range map[string]func(id string){
		"scale-down": func(id string) { s.Scale(id, 1) },
		"rolling": func(id string) {
			s.SetPolicy(id, object{"strategy": "ROLLING", "rollingUpdate": object{"maxSurge": object{"percent": 1}}})
			s.RollOut(id, "A", "1")
		},
		"blue/green": func(id string) {
			s.SetPolicy(id, object{"strategy": "BLUE_GREEN", "blueGreen": object{"autoPromote": true}})
			s.RollOut(id, "A", "1")
		},
		"stop": func(id string) { s.Act("stopDeployment", id) },
	} {
		t.Run(name, func(t *testing.T) {
			id := s.Deploy(name, inTurn(2))
			var streams []*harness.Stream
			for range 2 {
				stream, err := s.OpenChat(t.Context(), harness.Prompt{Model: name, MaxTokens: 400})
				require.NoError(t, err)
				streams = append(streams, stream)
			}
			change(id)
			s.Await(`query($id: ID!) { deployment(id: $id) { replicaState { deleting } } }`, object{"id": id},
				func(data gjson.Result) bool { return data.Get("deployment.replicaState.deleting").Int() > 0 })
			for _, stream := range streams {
				assert.NoError(t, stream.Finish())
			}
			s.AwaitStatus(id, "READY", "STOPPED")
		})
	}
}

func TestTheDrainTimeoutEndsAStreamThatWouldNot(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"initialRevision": harness.Simulator("--token-delay=1s"), "options": object{"drainTimeoutSeconds": 1}})
	stream, err := s.OpenChat(t.Context(), harness.Prompt{Model: "chat", MaxTokens: 1000})
	require.NoError(t, err)
	s.Scale(id, 0)
	assert.Error(t, stream.Finish())
	s.AwaitStatus(id, "IDLE")
	assert.Contains(t, harness.Strings(s.Deployment(id, "events { nodes { reason } }").Get("events.nodes.#.reason")), "DrainTimedOut")
}

func TestGreenTakesNoTrafficUntilItIsPromoted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"replicaCount": 2, "defaultDeploymentStrategy": object{"type": "BLUE_GREEN"}})
	s.Fail("CONFLICT", `mutation { promoteRollout(input: {id: "chat"}) { changed } }`)
	s.RollOut(id, "SIMULATOR_LABEL", "green")
	assert.Zero(t, s.AwaitPhase(id, "AWAITING_PROMOTION").Get("trafficRatio").Float())
	for n := range 20 {
		require.Empty(t, labelOf(t, s.Client, strconv.Itoa(n)))
	}
	assert.Equal(t, "green", labelOf(t, s.NewKey("MEMBER", "default"), "try", "X-Infergate-Revision", "2"))

	s.Act("promoteRollout", id)
	s.AwaitStatus(id, "READY")
	assert.Equal(t, "green", labelOf(t, s.Client, "after"))

	kept := replicaIDsOf(s, id)
	s.RollOut(id, "SIMULATOR_LABEL", "never")
	s.AwaitPhase(id, "AWAITING_PROMOTION")
	s.Act("abortRollout", id)
	s.AwaitStatus(id, "READY")
	assert.Equal(t, kept, replicaIDsOf(s, id))
}

func TestACanaryGetsItsShareWhateverTheCountsAndKeepsItsConversations(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	steps := []object{{"trafficRatio": 0.1}, {"trafficRatio": 0.75}}
	id := s.Deploy("chat", object{
		"initialRevision":           harness.Simulator("--token-delay=0"),
		"defaultDeploymentStrategy": object{"type": "CANARY", "canary": object{"steps": steps}},
	})
	s.RollOut(id, "SIMULATOR_LABEL", "canary")
	const conversations = 400
	onCanary := func(share string) (found []int) {
		s.AwaitField(id, "rollout { trafficRatio }", "rollout.trafficRatio", share)
		for n := range conversations {
			if labelOf(t, s.Client, fmt.Sprintf("Conversation %d", n)) == "canary" {
				found = append(found, n)
			}
		}
		return found
	}
	// The bounds are five standard deviations, as the split is keyed by the revision's random ID.
	few := onCanary("0.1")
	assert.InDelta(t, 0.1*conversations, len(few), 30)
	s.Act("promoteRollout", id)
	most := onCanary("0.75")
	assert.InDelta(t, 0.75*conversations, len(most), 44)
	assert.Subset(t, most, few)

	s.Act("promoteRollout", id)
	s.AwaitPhase(id, "SUCCEEDED")
}

func TestTheGuardRollsBackWhatTheHealthCheckPasses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		guard           object
		variable, value string
		says            string
	}{
		"errors":  {object{"maxErrorRate": 0.1}, "SIMULATOR_ERROR_RATE", "1", "a rate of 1 where maxErrorRate is 0.1"},
		"latency": {object{"maxLatencyRatio": 2, "minRequests": 5}, "SIMULATOR_FIRST_TOKEN_DELAY", "2s", "p95 time to first token"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t)
			id := s.Deploy("chat", inTurn(1), object{"defaultDeploymentStrategy": object{"type": "ROLLING", "guard": c.guard}})
			kept := replicaIDsOf(s, id)
			load := s.StartLoad("chat", 6, 2)
			s.RollOut(id, c.variable, c.value)
			assert.Contains(t, s.AwaitPhase(id, "ROLLED_BACK").Get("message").String(), c.says)
			load.Stop()
			s.AwaitStatus(id, "READY")
			assert.Equal(t, kept, replicaIDsOf(s, id))
		})
	}
}

func TestTheGuardDoesNotBlameARevisionForItsCallers(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"defaultDeploymentStrategy": object{
		"type": "BLUE_GREEN", "guard": object{"maxErrorRate": 0, "minRequests": 3},
	}})
	s.RollOut(id, "SIMULATOR_LABEL", "green")
	s.AwaitPhase(id, "AWAITING_PROMOTION")
	s.Act("promoteRollout", id)
	s.AwaitField(id, "rollout { trafficRatio }", "rollout.trafficRatio", "1")
	for range 5 {
		require.Equal(t, http.StatusBadRequest, s.Fetch(http.MethodPost, "/v1/chat/completions", object{"model": "chat", "prompt": "Hello", "max_tokens": -1}).Status)
		response, err := s.Send(t.Context(), http.MethodPost, "/v1/chat/completions",
			object{"model": "chat", "stream": true, "max_tokens": 1000, "messages": []object{{"role": "user", "content": "Hello"}}})
		require.NoError(t, err)
		response.Body.Close()
	}
	for range 3 {
		labelOf(t, s.Client, "Hello")
	}
	s.AwaitPhase(id, "SUCCEEDED")
}

func TestARevisionThatCrashesAtStartIsRetriedGivenUpAndRolledBack(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat")
	load := s.StartLoad("chat", 2, 30)
	s.RollOut(id, "SIMULATOR_CRASH_AT_START", "true")
	d := s.Await(`{ deployment(id: "chat") { status statusMessage rollout { phase message } currentRevision { revisionNumber }
		replicas(filter: {status: {equals: FAILED_TO_START}}) { nodes { restartCount logs } } } }`, nil, func(data gjson.Result) bool {
		ready := data.Get("deployment.status").String() == "READY"
		require.True(t, !ready || data.Get("deployment.rollout.phase").String() == "ROLLED_BACK", data.Raw)
		return ready
	}).Get("deployment")
	load.Finish()

	assert.EqualValues(t, 1, d.Get("currentRevision.revisionNumber").Int())
	assert.EqualValues(t, 2, d.Get("replicas.nodes.0.restartCount").Int())
	for _, text := range []string{d.Get("statusMessage").String(), d.Get("rollout.message").String()} {
		assert.Contains(t, text, "3 failed starts")
		assert.Regexp(t, `exit code 3.*\n(?s:.*)crash`, text)
	}
}

func TestWithEveryGPUTakenTheStatusNamesTheWayOut(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config(`resource-groups: [{name: default, devices: {cuda.device: ["0"]}}]`))
	gpu := object{"resourceConfig": object{"resourceSlots": object{"entries": []object{{"resourceType": "cuda.device", "quantity": 1}}}}}
	id := s.Deploy("chat", object{"initialRevision": harness.Merge(harness.Simulator(), gpu)})
	s.RollOut(id, "SIMULATOR_LABEL", "new")
	s.AwaitField(id, "", `[statusMessage].#(%"*maxUnavailable*")#|#`, "1")
	assert.Empty(t, labelOf(t, s.Client, "The old replica serves on."))

	s.SetPolicy(id, object{"strategy": "ROLLING", "rollingUpdate": object{"maxSurge": object{"count": 0}, "maxUnavailable": object{"count": 1}}})
	s.AwaitStatus(id, "READY")
	assert.Equal(t, "new", labelOf(t, s.Client, "Hello"))
}

func TestCallersCanChangeTheirMindsInTheMiddleOfARollout(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"replicaCount": 2})
	load := s.StartLoad("chat", 2, 30)
	stall := func() {
		s.RollOut(id, "SIMULATOR_LOAD_TIME", "1h")
		s.AwaitField(id, "replicaState { pending }", "replicaState.pending", "1")
	}

	stall()
	s.Scale(id, 1)
	s.RollOut(id, "SIMULATOR_LOAD_TIME", "0s", "SIMULATOR_LABEL", "third")
	s.AwaitStatus(id, "READY")
	assert.Len(t, replicaIDsOf(s, id), 1)
	load.Finish()

	stall()
	s.Act("stopDeployment", id)
	s.AwaitStatus(id, "STOPPED")
	s.Act("abortRollout", id)
	s.Act("activateDeployment", id)
	s.AwaitStatus(id, "READY")
	assert.Equal(t, "third", labelOf(t, s.Client, "Hello"))

	stall()
	count := "replicas(includeTerminated: true) { totalCount }"
	started := s.Deployment(id, count).Raw
	s.Act("deleteDeployment", id)
	assert.Empty(t, s.AwaitStatus(id, "DESTROYED").Get("replicas.nodes").Array())
	assert.Equal(t, started, s.Deployment(id, count).Raw, "nothing of it started again")
}

func TestWithPostgresAwayInferenceGoesOnAndAllRecovers(t *testing.T) {
	t.Parallel()
	link := harness.NewLink(t, harness.NewDatabase(t))
	s := harness.Start(t, harness.Database(link.URL))
	id := s.Deploy("chat", object{"replicaCount": 2})
	replicas := replicaIDsOf(s, id)
	load := s.StartLoad("chat", 4, 30)

	link.Cut(true)
	for end := time.Now().Add(*outage); time.Now().Before(end); load.Await(8) {
		s.Fail("UNAVAILABLE", `mutation { scaleDeployment(input: {id: "chat", replicas: 1}) { changed } }`)
		require.Equal(t, http.StatusOK, s.Fetch(http.MethodGet, "/readyz", nil).Status)
	}
	link.Cut(false)

	harness.Eventually(t, func() error {
		if errors := s.Do(`{ deployment(id: "chat") { id } }`).Errors; len(errors) > 0 {
			return fmt.Errorf("%v", errors)
		}
		return nil
	})
	assert.Equal(t, replicas, replicaIDsOf(s, id))
	s.Churn(id, 0, nil)
	load.Finish()
}
