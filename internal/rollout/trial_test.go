package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/fault"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

func withTrial(s spec.Strategy) spec.Strategy {
	s.Trial = &spec.Trial{Source: spec.Mirror, Requests: 50, TimeoutSeconds: 3600}
	return s
}

// onTrial returns a world whose second revision has its one replica.
func onTrial(t *testing.T, strategy spec.Strategy) (w *world, next uuid.UUID) {
	w = running(t, 3, withTrial(strategy))
	require.Nil(t, w.State.Rollout.Trial, "a first revision has none")
	next = w.deploy(aggregate)
	w.settle()
	require.Equal(t, []int{3, 1}, []int{w.healthy(w.State.Current), w.healthy(next)})
	require.Zero(t, w.share(next))
	return w, next
}

func samples(n int, s rollout.Sample) []rollout.Sample { return slices.Repeat([]rollout.Sample{s}, n) }

func timed(current, candidate time.Duration) rollout.Sample {
	return rollout.Sample{Current: rollout.Timing{TokenTime: current}, Candidate: rollout.Timing{TokenTime: candidate}}
}

func TestATrialsVerdicts(t *testing.T) {
	alike, unlike, ms := rollout.Sample{}, rollout.Sample{Difference: "the text"}, time.Millisecond
	for name, c := range map[string]struct {
		samples [][]rollout.Sample
		verdict spec.TrialVerdict
		says    string
	}{
		"alike":               {[][]rollout.Sample{samples(40, alike), samples(10, unlike)}, spec.TrialPassed, "agreement is 0.80 over 50 requests"},
		"unlike":              {[][]rollout.Sample{samples(39, alike), samples(11, unlike)}, spec.TrialFailed, "is 0.78, where minAgreement is 0.8. Of 50 answers, these differ: 11 in the text."},
		"unlike by chance":    {[][]rollout.Sample{samples(35, rollout.Sample{Chance: 0.25}), samples(15, unlike)}, spec.TrialPassed, "agreement is 0.85"},
		"one error":           {[][]rollout.Sample{samples(49, alike), {{Failed: true}}}, spec.TrialPassed, "with 1 error"},
		"two errors, at once": {[][]rollout.Sample{samples(2, rollout.Sample{Failed: true})}, spec.TrialFailed, "failed 2 of 2 requests"},
		"slow":                {[][]rollout.Sample{samples(50, timed(10*ms, 21*ms))}, spec.TrialFailed, "each further token is 21ms, against 10ms"},
		"slow, so far":        {[][]rollout.Sample{samples(49, timed(10*ms, 21*ms))}, spec.TrialRunning, ""},
		"far too slow":        {[][]rollout.Sample{samples(10, timed(10*ms, 80*ms))}, spec.TrialFailed, "8 times as long"},
		"a few slow":          {[][]rollout.Sample{samples(40, timed(10*ms, 10*ms)), samples(10, timed(10*ms, 900*ms))}, spec.TrialPassed, ""},
		"slow within noise":   {[][]rollout.Sample{samples(50, timed(ms/10, ms))}, spec.TrialPassed, ""},
		"skipped":             {[][]rollout.Sample{samples(50, rollout.Sample{Skipped: true})}, spec.TrialRunning, ""},
		"too few":             {[][]rollout.Sample{samples(49, alike), {{End: "The file has 49."}}}, spec.TrialInconclusive, "The file has 49."},
	} {
		t.Run(name, func(t *testing.T) {
			w, next := onTrial(t, rolling(1, 0))
			w.samples = slices.Concat(c.samples...)
			w.settle()
			trial := w.State.Rollout.Trial
			assert.Equal(t, c.verdict, trial.Verdict)
			assert.Contains(t, trial.Message, c.says)
			assert.Equal(t, c.verdict == spec.TrialPassed, w.share(next) > 0)
			assert.Equal(t, c.verdict == spec.TrialFailed, w.State.Rollout.Phase == spec.RolledBack)
		})
	}
}

func TestATrialWithoutRequestsWaitsForAPersonAndThenForEachStep(t *testing.T) {
	w, next := onTrial(t, spec.Strategy{Type: spec.Canary, Canary: &spec.CanaryConfig{Steps: []spec.CanaryStep{{TrafficRatio: 0.1}}}})
	w.wait(50 * time.Minute) // past the progress deadline
	assert.Equal(t, spec.TrialRunning, w.State.Rollout.Trial.Verdict)
	w.wait(10 * time.Minute)
	w.samples = samples(50, rollout.Sample{})
	w.wait(24 * time.Hour)
	assert.Equal(t, spec.AwaitingPromotion, w.State.Rollout.Phase)
	assert.Contains(t, w.is(spec.Deploying), "It had 0 of its 50 requests")

	promoted, err := w.State.Promote(new(0), w.now)
	require.NoError(t, err)
	w.State = promoted
	w.settle()
	_, err = w.State.Promote(new(0), w.now)
	assert.Equal(t, fault.Conflict, fault.CodeOf(err), "a second click")
	assert.InDelta(t, 0.1, w.share(next), 1e-9)
	assert.Equal(t, spec.TrialInconclusive, w.State.Rollout.Trial.Verdict)
}

func TestATrialWithoutRoomOrReplicasIsNoPass(t *testing.T) {
	for says, prepare := range map[string]func(*world){"no room": func(w *world) { w.devices = 2 }, "scaled to 0": func(w *world) { w.Count = 0 }} {
		w := running(t, 2, withTrial(rolling(0, 1)))
		prepare(w)
		next := w.deploy(aggregate)
		w.settle()
		w.wait(time.Hour)
		assert.Equal(t, spec.AwaitingPromotion, w.State.Rollout.Phase)
		assert.Contains(t, w.State.Rollout.Message, says)
		w.promote()
		w.settle()
		assert.Equal(t, next, w.State.Current)
	}
}

func TestAnUntriedReplicaNeverStandsInForOneThatFails(t *testing.T) {
	w, next := onTrial(t, rolling(1, 0))
	for _, p := range w.pods[:3] {
		p.crash()
	}
	w.pass()
	assert.Zero(t, w.share(next))
	w.deploy(aggregate)
	w.pass()
	assert.Zero(t, w.healthy(next))
}

func TestASleepingDeploymentStartsBothRevisionsForItsTrial(t *testing.T) {
	w := running(t, 3, withTrial(rolling(1, 0)))
	w.sleep()
	w.settle()
	next := w.deploy(aggregate)
	w.settle()
	assert.Equal(t, []int{1, 1}, []int{w.healthy(w.State.Current), w.healthy(next)})
	w.samples = samples(50, rollout.Sample{})
	w.settle()
	w.is(spec.Idle)
	assert.Equal(t, next, w.State.Current)
}

func TestTheGuardWatchesTheTimeForEachToken(t *testing.T) {
	strategy := rolling(1, 0)
	strategy.Guard = &spec.Guard{MaxTokenTimeRatio: new(2.0), MinRequests: 5}
	w := running(t, 1, strategy)
	next := w.deploy(aggregate)
	w.evidence = map[uuid.UUID]rollout.Evidence{
		w.State.Current: {Requests: 5, Timing: rollout.Timing{TokenTime: time.Millisecond}},
		next:            {Requests: 5, Timing: rollout.Timing{TokenTime: 8 * time.Millisecond}},
	}
	w.settle()
	assert.Contains(t, w.State.Rollout.Message, "8 times as long, where maxTokenTimeRatio is 2")
}
