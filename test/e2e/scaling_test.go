package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

func ruled(source, metric string, fields object) object {
	rule := harness.Merge(object{"metricSource": source, "metricName": metric, "timeWindow": 3, "maxReplicas": 2}, fields)
	return object{"autoScalingRules": []object{rule}}
}

func sleepsAfter(seconds int) object { return object{"scaling": object{"idleSeconds": seconds}} }

func awaitCount(s *harness.Server, id string, count int) {
	s.AwaitField(id, "replicaCount autoScalingRules { nodes { currentValue statusMessage } }", "replicaCount", strconv.Itoa(count))
}

func awaitRuleSays(s *harness.Server, id, part string) {
	s.Await(`query($id: ID!) { deployment(id: $id) { autoScalingRules { nodes { statusMessage } } } }`, object{"id": id},
		func(data gjson.Result) bool { return strings.Contains(data.Raw, part) })
}

// eventsOf returns the messages of the events with a reason, oldest first, once for each time they happened.
func eventsOf(s *harness.Server, id, reason string) (messages []string) {
	selection := fmt.Sprintf(`events(first: 100, filter: {reason: {equals: %q}}) { nodes { message count } }`, reason)
	for _, event := range slices.Backward(s.Deployment(id, selection).Get("events.nodes").Array()) {
		messages = append(messages, slices.Repeat([]string{event.Get("message").String()}, int(event.Get("count").Int()))...)
	}
	return messages
}

// raisesAndLowers sees a load take a deployment from 1 replica to 2, and its end back.
func raisesAndLowers(t *testing.T, s *harness.Server, id string, begin func() (end func())) {
	t.Helper()
	awaitRuleSays(s, id, "The lower bound is 1")
	end := begin()
	awaitCount(s, id, 2)
	s.AwaitStatus(id, "READY")
	end()
	awaitCount(s, id, 1)
	events := eventsOf(s, id, "Autoscaled")
	assert.Contains(t, events[0], "from 1 to 2")
	assert.Contains(t, events[len(events)-1], "from 2 to 1")
	t.Log(events)
}

func underLoad(s *harness.Server, callers, tokens int) func() func() {
	return func() func() {
		load := s.StartLoad("chat", callers, tokens)
		return func() { load.Finish() }
	}
}

func TestGatewayRulesFollowTheLoad(t *testing.T) {
	t.Parallel()
	for metric, rule := range map[string]object{
		"requests_per_minute": {"target": 60},
		"tokens_per_second":   {"minThreshold": 1, "maxThreshold": 10},
		"ttft_p95_seconds":    {"minThreshold": 0.01, "maxThreshold": 0.1},
	} {
		t.Run(metric, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t)
			id := s.Deploy("chat", ruled("GATEWAY", metric, rule), object{"initialRevision": harness.Simulator("--first-token-delay=200ms")})
			raisesAndLowers(t, s, id, underLoad(s, 4, 10))
		})
	}
}

func TestAnEngineRuleFollowsRealLlamasMetrics(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Llama())
	revision := object{
		"model":              harness.Need(t, "INFERGATE_TEST_MODEL"),
		"modelRuntimeConfig": object{"extraArgs": []string{"-np", "1", "-t", "1", "-c", "4096", "--cache-ram", "16"}},
	}
	id := s.Deploy("chat", ruled("INFERENCE_FRAMEWORK", "waiting", object{"target": 1}), object{"initialRevision": revision})
	raisesAndLowers(t, s, id, func() func() {
		ctx, stop := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		for range 6 {
			callers.Go(func() {
				for ctx.Err() == nil {
					_, _ = s.Chat(ctx, harness.Prompt{Model: "chat", MaxTokens: 1000})
				}
			})
		}
		return func() { stop(); callers.Wait() }
	})
}

func TestAKernelRuleFollowsRealCPUUse(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	slots := object{"resourceConfig": object{"resourceSlots": object{"entries": []object{{"resourceType": "cpu", "quantity": "100m"}}}}}
	id := s.Deploy("chat", ruled("KERNEL", "cpu_util", object{"minThreshold": 25, "maxThreshold": 60}),
		object{"initialRevision": harness.Merge(harness.Simulator("--burn-cpu"), slots)})
	raisesAndLowers(t, s, id, underLoad(s, 2, 30))
}

func TestAPrometheusRuleFollowsARealPrometheus(t *testing.T) {
	t.Parallel()
	var depth atomic.Int64
	address := harness.Prometheus(t, func() string {
		return fmt.Sprintf("queue_depth %d\nshard{n=\"1\"} 1\nshard{n=\"2\"} 1\n", depth.Load())
	})
	s := harness.Start(t, harness.Config("prometheus-url: "+address))
	id := s.Deploy("chat", ruled("PROMETHEUS", "max(queue_depth)", object{"minThreshold": 1, "maxThreshold": 10}))
	raisesAndLowers(t, s, id, func() func() {
		depth.Store(50)
		return func() { depth.Store(0) }
	})

	for query, why := range map[string]string{"no_such_series": "matches no series", "shard": "gives 2 series", "sum(": "parse error", "0/0": "gives NaN"} {
		id := s.Create(query, ruled("PROMETHEUS", query, object{"target": 1}), object{"replicaCount": 0})
		awaitRuleSays(s, id, why)
		assert.Zero(t, s.Deployment(id, "replicaCount").Get("replicaCount").Int(), "no data is no decision")
	}
}

func TestARuleThatCannotWorkIsRefusedWithTheNamesThatCan(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Create("chat", object{"replicaCount": 0})
	for rule, want := range map[string]string{
		`GATEWAY, metricName: "qps"`:                "requests_per_minute",
		`INFERENCE_FRAMEWORK, metricName: "queued"`: "waiting",
		`KERNEL, metricName: "gpu_util"`:            "cpu_util",
		`PROMETHEUS, metricName: "up"`:              "prometheus-url",
	} {
		refusal := s.Fail("BAD_USER_INPUT", `mutation { createAutoScalingRule(input: {deploymentId: "chat", target: 1, maxReplicas: 2, metricSource: `+rule+`}) { rule { id } } }`)
		assert.Contains(t, refusal.Message, want)
	}
}

func TestHeldRequestsDoNotOvershootThoughStartsAreSlow(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	revision := harness.Simulator("--token-delay=1s")
	id := s.Deploy("chat", ruled("GATEWAY", "concurrency", object{"target": 2, "maxReplicas": 10, "timeWindow": 20}), object{"initialRevision": revision})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	s.RollOut(id, "SIMULATOR_LOAD_TIME", "10s")
	for range 8 {
		_, err := s.OpenChat(ctx, harness.Prompt{Model: "chat", MaxTokens: 1000})
		require.NoError(t, err)
	}
	s.AwaitField(id, "replicas(filter: {status: {equals: RUNNING}}) { totalCount }", "replicas.totalCount", "4")
	awaitRuleSays(s, id, "near its target")
	assert.EqualValues(t, 4, s.Deployment(id, "replicaCount").Get("replicaCount").Int())
	for _, event := range eventsOf(s, id, "Autoscaled") {
		assert.Regexp(t, `from [1-3] to [2-4]\.`, event)
	}

	hangUp()
	s.AwaitField(id, "autoScalingRules { nodes { currentValue } }", "autoScalingRules.nodes.0.currentValue", "0")
}

func TestAManualCountHoldsForAWindowAndBoundsClampAStep(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", ruled("KERNEL", "mem_util", object{"maxThreshold": 0, "stepSize": 3, "maxReplicas": 4, "timeWindow": 4}), object{"replicaCount": 2})
	awaitCount(s, id, 4)
	assert.Contains(t, eventsOf(s, id, "Autoscaled")[0], "from 2 to 4")

	asked := time.Now()
	s.Scale(id, 1)
	awaitCount(s, id, 4)
	assert.GreaterOrEqual(t, time.Since(asked), 4*time.Second)
}

func TestAScheduleRaisesTheCountButNotPastAStop(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	always := object{"idleSeconds": 1, "schedules": []object{{"cron": "* * * * *", "timeZone": "Asia/Kathmandu", "durationSeconds": 120, "minReplicas": 2}}}
	id := s.Create("chat", object{"scaling": always})
	awaitCount(s, id, 2)
	s.AwaitStatus(id, "READY")
	s.Act("stopDeployment", id)
	s.AwaitStatus(id, "STOPPED")
	answer, _ := s.Chat(t.Context(), harness.Prompt{Model: "chat"})
	assert.Equal(t, http.StatusServiceUnavailable, answer.Status)
	// Another deployment's whole way to sleep is time enough for the schedule to have acted.
	s.AwaitStatus(s.Create("clock", sleepsAfter(1)), "IDLE")
	assert.Equal(t, "STOPPED", s.Deployment(id, "status").Get("status").String())

	s.Act("activateDeployment", id)
	assert.Len(t, s.AwaitStatus(id, "READY").Get("replicas.nodes").Array(), 2)
	assert.Empty(t, eventsOf(s, id, "Sleeping"))

	s.Must(`mutation { updateDeployment(input: {id: "chat", scaling: {idleSeconds: 1}}) { changed } }`)
	s.AwaitStatus(id, "IDLE")
	assert.EqualValues(t, 1, s.Deployment(id, "replicaCount").Get("replicaCount").Int(), "the count is back to what it was")
}

func TestFiveHundredRequestsWakeItOnceAndAreAllAnswered(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Create("chat", sleepsAfter(2), object{"initialRevision": harness.Simulator("--load-time=3s")})
	s.AwaitStatus(id, "IDLE")
	assert.Len(t, eventsOf(s, id, "ReplicaHealthy"), 1, "time spent loading is not idle time")
	assert.Equal(t, "chat", s.Fetch(http.MethodGet, "/v1/models", nil).Get("data.0.id").String())
	answer, _ := s.As("not a key").Chat(t.Context(), harness.Prompt{Model: "chat"})
	assert.Equal(t, http.StatusUnauthorized, answer.Status)
	assert.Empty(t, eventsOf(s, id, "Woken"))

	var callers sync.WaitGroup
	for range 500 {
		callers.Go(func() {
			_, err := s.Chat(t.Context(), harness.Prompt{Model: "chat"})
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.Len(t, eventsOf(s, id, "Woken"), 1)
}

func TestARequestThatArrivesAsItFallsAsleepIsNotLost(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", sleepsAfter(1))
	for range 3 {
		// The replica may still be in the routing table, or draining, or gone.
		harness.Eventually(t, func() error {
			for range 100 {
				if s.Deployment(id, "status").Get("status").String() != "READY" {
					return nil
				}
			}
			return errors.New("it is still awake")
		})
		slept := len(eventsOf(s, id, "Sleeping"))
		// The answer takes longer than idleSeconds, and must not be slept through.
		_, err := s.Chat(t.Context(), harness.Prompt{Model: "chat", MaxTokens: 250})
		require.NoError(t, err)
		require.Len(t, eventsOf(s, id, "Sleeping"), slept)
	}
}

func TestHoldsEndWithAHangUpATimeoutOrADeletion(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	// The engine starts the first time, and never again.
	mark := filepath.Join(t.TempDir(), "started")
	script := fmt.Sprintf(`if [ -e %[1]q ]; then exec sleep 600; fi; touch %[1]q; exec %[2]q simulate --port "$PORT"`, mark, harness.Binary(t))
	service := object{"startCommand": []string{"sh", "-c", script}, "healthCheck": object{"path": "/health"}}
	id := s.Create("chat", sleepsAfter(1), ruled("GATEWAY", "concurrency", object{"target": 100}), object{
		"initialRevision": object{"modelDefinition": object{"models": []object{{"service": service}}}},
		"options":         object{"holdTimeoutSeconds": 1},
	})
	s.AwaitStatus(id, "IDLE")
	answer, _ := s.Chat(t.Context(), harness.Prompt{Model: "chat"})
	assert.Equal(t, http.StatusServiceUnavailable, answer.Status)
	assert.NotEmpty(t, answer.Header.Get("Retry-After"))

	s.Must(`mutation { replaceDeploymentOptions(input: {deploymentId: "chat", options: {holdTimeoutSeconds: 3600}}) { changed } }`)
	held := func(n string) {
		s.AwaitField(id, "autoScalingRules { nodes { currentValue } }", "autoScalingRules.nodes.0.currentValue", n)
	}
	ctx, hangUp := context.WithCancel(t.Context())
	answers := make(chan harness.Answer, 2)
	for _, ctx := range []context.Context{ctx, t.Context()} {
		go func() {
			answer, _ := s.Chat(ctx, harness.Prompt{Model: "chat"})
			answers <- answer
		}()
	}
	held("2")
	hangUp()
	<-answers
	held("1")

	s.Act("deleteDeployment", id)
	assert.Contains(t, []int{http.StatusNotFound, http.StatusServiceUnavailable}, (<-answers).Status)
	s.AwaitStatus(id, "DESTROYED")
}

func TestAfterARestartItSleepsThoughOneReplicaNeverTurnsHealthy(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	script := fmt.Sprintf(`mkdir %q || exec sleep 600; exec %q simulate --port "$PORT"`, filepath.Join(t.TempDir(), "first"), harness.Binary(t))
	service := object{"startCommand": []string{"sh", "-c", script}, "healthCheck": object{"path": "/health"}}
	id := s.Create("chat", sleepsAfter(4), object{"replicaCount": 2, "initialRevision": object{"modelDefinition": object{"models": []object{{"service": service}}}}})
	s.AwaitField(id, "replicaState { running }", "replicaState.running", "1")
	s.Kill()
	restarted := time.Now()
	s.Restart()
	assert.Empty(t, s.AwaitStatus(id, "IDLE").Get("replicas.nodes").Array())
	assert.GreaterOrEqual(t, time.Since(restarted), 4*time.Second)
}

func TestARevisionActivatedInItsSleepIsProvenFirst(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Create("chat", sleepsAfter(1), object{"options": object{"maxRetries": 1}})
	s.AwaitStatus(id, "IDLE")
	s.RollOut(id, "SIMULATOR_CRASH_AT_START", "true")
	s.AwaitPhase(id, "ROLLED_BACK")
	s.RollOut(id, "SIMULATOR_LABEL", "proven")
	s.AwaitPhase(id, "SUCCEEDED")
	s.AwaitStatus(id, "IDLE")
	assert.Equal(t, "proven", labelOf(t, s.Client, "Hello"))
}

func TestACanarysReplicasDoNotRaiseALevelThatIsNotShared(t *testing.T) {
	t.Parallel()
	address := harness.Prometheus(t, func() string { return "" })
	s := harness.Start(t, harness.Config("prometheus-url: "+address))
	canary := object{"type": "CANARY", "canary": object{"steps": []object{{"trafficRatio": 0.5}}}}
	id := s.Deploy("chat", ruled("PROMETHEUS", "vector(1)", object{"target": 1}), object{"defaultDeploymentStrategy": canary})
	s.RollOut(id, "A", "1")
	s.AwaitPhase(id, "AWAITING_PROMOTION")
	// Another deployment's way to sleep is time enough for a whole window.
	s.AwaitStatus(s.Create("clock", sleepsAfter(4)), "IDLE")
	awaitRuleSays(s, id, "near its target")
	assert.Empty(t, eventsOf(s, id, "Autoscaled"))
}
