package rollout_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/fault"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

var (
	byDefault = spec.Strategy{Type: spec.Rolling}
	blueGreen = spec.Strategy{Type: spec.BlueGreen}
)

func TestASettledDeploymentChangesNothing(t *testing.T) {
	w := running(t, 3, byDefault)
	before := w.Snapshot
	w.wait(24 * time.Hour)
	assert.Equal(t, before, w.Snapshot)
	assert.Empty(t, w.last.Events)
	assert.Zero(t, w.last.Next)
}

func TestBudgetsRoundAsWritten(t *testing.T) {
	fractions := func(surge, unavailable float64) spec.Strategy {
		return spec.Strategy{Type: spec.Rolling, Rolling: spec.RollingUpdate{
			MaxSurge: spec.IntOrPercent{Percent: &surge}, MaxUnavailable: spec.IntOrPercent{Percent: &unavailable},
		}}
	}
	w := running(t, 25, fractions(0.28, 0))
	w.deploy(aggregate)
	w.pass()
	assert.Len(t, w.pods, 25+7)
	assert.Equal(t, 25+7, rollout.Peak(w.Strategy, 25))

	w = running(t, 3, fractions(0, 0.1))
	next := w.deploy(aggregate)
	w.pass()
	assert.Equal(t, 1, w.count(rollout.Replica.Draining))
	w.settle()
	assert.Equal(t, 3, w.healthy(next))
}

func TestScalingDownWaitsForRequestsUntilTheDrainTimeout(t *testing.T) {
	w := running(t, 3, byDefault)
	for _, p := range w.pods {
		p.busy = true
	}
	w.Count = 1
	w.settle()
	assert.Contains(t, w.is(spec.Rescaling), "Waiting for 2 replicas")
	assert.Equal(t, 3, w.counts[0].Count)
	assert.Empty(t, w.last.Remove)

	w.wait(w.last.Next.Sub(w.now))
	assert.Len(t, w.last.Remove, 2)
	assert.Equal(t, 1, w.counts[0].Count)
	assert.Equal(t, "DrainTimedOut", w.last.Events[0].Reason)
}

func TestFailingReplicasGoFirst(t *testing.T) {
	w := running(t, 3, rolling(0, 1))
	w.pods[1].crash()
	w.deploy(aggregate)
	w.pass()
	assert.Equal(t, 1, w.count(rollout.Replica.Draining))
	assert.True(t, w.Replicas[1].Draining())
}

func TestAnOldReplicaSurvivesABlipWhileItIsNeeded(t *testing.T) {
	w := running(t, 1, byDefault)
	w.deploy(aggregate)
	w.pods[0].Ready = false
	w.pass()
	assert.Equal(t, spec.Running, w.Replicas[0].Status)
	w.wait(time.Minute)
	assert.Equal(t, spec.Terminating, w.Replicas[0].Status)
}

func TestWithoutRoomTheStatusNamesTheWayOut(t *testing.T) {
	w := running(t, 1, byDefault)
	w.devices = 1
	old, next := w.State.Current, w.deploy(aggregate)
	w.settle()
	message := w.is(spec.Deploying)
	assert.Contains(t, message, "maxUnavailable")
	assert.Contains(t, message, "No node has a free GPU.")
	assert.Equal(t, 1, w.healthy(old))

	w.use(rolling(0, 1))
	w.settle()
	w.is(spec.Ready)
	assert.Equal(t, next, w.State.Current)
}

func TestARevisionThatCrashesIsRolledBack(t *testing.T) {
	w := running(t, 2, byDefault)
	old, ids, bad := w.State.Current, w.ids(), w.deploy(aggregate)
	w.crashing[bad] = true
	w.settle()
	assert.Equal(t, spec.RolledBack, w.State.Rollout.Phase)
	assert.Contains(t, w.State.Rollout.Message, "3 failed starts")
	assert.Contains(t, w.is(spec.Ready), "code 3. Its last lines: no such file")
	assert.Equal(t, old, w.State.Latest())
	assert.Equal(t, ids, w.ids())
	assert.True(t, w.State.WasRolledBack(bad))
	assert.Equal(t, []uuid.UUID{old}, w.State.InUse())

	w.State, _ = w.State.Activate(bad, w.Strategy, w.id(), w.now)
	assert.False(t, w.State.WasRolledBack(bad))
}

func TestAFirstRevisionThatCrashesFailsUntilItIsRetried(t *testing.T) {
	w := newWorld(t, 2, byDefault)
	first := w.deploy(aggregate)
	w.crashing[first] = true
	w.settle()
	w.wait(time.Hour)
	assert.Contains(t, w.is(spec.Failed), "code 3")
	assert.Equal(t, spec.RolloutFailed, w.State.Rollout.Phase)
	assert.Empty(t, w.pods)

	clear(w.crashing)
	w.State = w.State.Retry()
	w.is(spec.Deploying)
	w.settle()
	w.is(spec.Ready)
}

func TestARevisionThatOnceRanIsRetriedByItself(t *testing.T) {
	w := running(t, 1, byDefault)
	w.crashing[w.State.Current] = true
	w.settle()
	w.is(spec.Failed)
	clear(w.crashing)
	w.wait(w.last.Next.Sub(w.now))
	w.settle()
	w.is(spec.Ready)
}

func TestStartTimeoutsCountAcrossReplacements(t *testing.T) {
	w := newWorld(t, 1, byDefault)
	w.Options.StartTimeoutSeconds = 10
	w.deploy(aggregate)
	for range w.Options.MaxRetries {
		w.pass()
		w.pass()
		require.Len(t, w.pods, 1)
		w.wait(9 * time.Second)
		require.False(t, w.pods[0].Stopping, "a slow start is left alone")
		w.wait(time.Second)
		require.True(t, w.pods[0].Stopping)
		w.step(w.pods[0])
		w.pods = nil
		w.keepCounts()
	}
	assert.Contains(t, w.is(spec.Failed), "within 10 s (startTimeoutSeconds)")
}

func TestTheProgressDeadlineRollsBackButNotWhileStopped(t *testing.T) {
	w := running(t, 1, byDefault)
	w.devices = 1
	w.deploy(aggregate)
	w.settle()
	w.wait(w.last.Next.Sub(w.now))
	assert.Contains(t, w.State.Rollout.Message, "progressDeadlineSeconds")
	w.settle()
	w.is(spec.Ready)

	next := w.deploy(aggregate)
	w.Intent = spec.Stop
	w.settle()
	w.wait(24 * time.Hour)
	w.is(spec.Stopped)
	w.Intent = spec.Run
	w.settle()
	assert.Equal(t, next, w.State.Current)
}

func TestBlueGreenSwitchesAllAtOnce(t *testing.T) {
	w := running(t, 3, blueGreen)
	blue, green := w.State.Current, w.deploy(aggregate)
	w.pass()
	_, err := w.State.Promote(nil, w.now)
	assert.Equal(t, fault.Conflict, fault.CodeOf(err))

	w.settle()
	w.wait(24 * time.Hour)
	assert.Equal(t, spec.AwaitingPromotion, w.State.Rollout.Phase)
	assert.Equal(t, []int{3, 3}, []int{w.healthy(blue), w.healthy(green)})
	assert.Zero(t, w.share(green))

	w.promote()
	w.pass()
	assert.InDelta(t, 1, w.share(green), 1e-9)
	assert.Equal(t, 3, w.count(rollout.Replica.Draining))
}

func TestThePromotionDelayCountsFromTheLastHealthyReplica(t *testing.T) {
	w := running(t, 2, spec.Strategy{Type: spec.BlueGreen, BlueGreen: &spec.BlueGreenConfig{AutoPromote: true, PromoteDelaySeconds: 60}})
	green := w.deploy(aggregate)
	w.pass()
	w.step(w.pods[2])
	w.wait(50 * time.Second)
	w.step(w.pods[3])
	w.pass()
	w.wait(59 * time.Second)
	assert.Zero(t, w.share(green))
	w.wait(time.Second)
	assert.Equal(t, green, w.State.Current)
}

func TestCanarySharesDoNotFollowFromCounts(t *testing.T) {
	w := running(t, 4, spec.Strategy{Type: spec.Canary, Canary: &spec.CanaryConfig{
		Steps: []spec.CanaryStep{{TrafficRatio: 0.05, HoldSeconds: new(60)}, {TrafficRatio: 0.6}},
	}})
	stable, canary := w.State.Current, w.deploy(aggregate)
	w.settle()
	assert.Equal(t, 1, w.healthy(canary))
	assert.InDelta(t, 0.05, w.share(canary), 1e-9)

	w.wait(time.Minute)
	assert.InDelta(t, 0.05, w.share(canary), 1e-9, "the share waits for its replicas")
	w.settle()
	assert.Equal(t, []int{4, 3}, []int{w.healthy(stable), w.healthy(canary)})
	assert.Equal(t, 0.6, w.State.Rollout.TrafficRatio)

	var err error
	w.State, err = w.State.Abort(w.now)
	require.NoError(t, err)
	w.pass()
	assert.Zero(t, w.share(canary))
	assert.Equal(t, 4, w.healthy(stable))
}

func TestTheGuard(t *testing.T) {
	for name, c := range map[string]struct {
		after rollout.Evidence
		cause string
	}{
		"errors":        {rollout.Evidence{Requests: 20, Errors: 5}, "5 of 20 requests fail"},
		"latency":       {rollout.Evidence{Requests: 20, Timing: rollout.Timing{FirstToken: 300 * time.Millisecond}}, "300ms over 20 requests, against 100ms"},
		"at the limits": {rollout.Evidence{Requests: 20, Errors: 2, Timing: rollout.Timing{FirstToken: 200 * time.Millisecond}}, ""},
		"too few":       {rollout.Evidence{Requests: 19, Errors: 19}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			strategy := byDefault
			strategy.Guard = &spec.Guard{MaxErrorRate: new(0.1), MaxLatencyRatio: new(2.0), MinRequests: 20}
			w := running(t, 1, strategy)
			old, next := w.State.Current, w.deploy(aggregate)
			w.settle()
			require.Equal(t, []int{1, 1}, []int{w.healthy(old), w.healthy(next)}, "the old replica stays until the guard has judged")

			w.evidence = map[uuid.UUID]rollout.Evidence{old: {Requests: 50, Timing: rollout.Timing{FirstToken: 100 * time.Millisecond}}, next: c.after}
			w.wait(time.Minute)
			w.settle()
			assert.Contains(t, w.State.Rollout.Message, c.cause)
			assert.Equal(t, c.cause != "", w.State.Current == old)
		})
	}
}

func TestRestartReplacesEveryReplicaWithoutADip(t *testing.T) {
	for name, roles := range map[string]map[spec.ReplicaRole]rollout.Role{"pods": aggregate, "groups": ordered} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 3, rolling(1, 0))
			revision := w.deploy(roles)
			w.settle()
			ids := w.ids()
			w.State = w.State.Restart(w.now)
			w.is(spec.Deploying)
			for range 50 {
				w.tick()
				require.GreaterOrEqual(t, w.healthy(revision), 3)
				require.LessOrEqual(t, len(w.pods), 4)
			}
			w.is(spec.Ready)
			for _, id := range ids {
				assert.NotContains(t, w.ids(), id)
			}
		})
	}
}

func TestAnAgedReplicaWaitsForItsSpareWhateverTheBudgets(t *testing.T) {
	w := newWorld(t, 1, rolling(0, 1))
	w.deploy(map[spec.ReplicaRole]rollout.Role{spec.RoleAggregate: {MaxRuntime: time.Hour}})
	w.settle()
	w.wait(w.last.Next.Sub(w.now))
	assert.Len(t, w.pods, 2)
	assert.True(t, w.Replicas[0].Healthy())
	w.tick()
	assert.True(t, w.Replicas[0].Draining())
}

func TestWeightsAreReloadedInPlaceOneDrainedReplicaAtATime(t *testing.T) {
	w := newWorld(t, 2, byDefault)
	revision := w.deploy(map[spec.ReplicaRole]rollout.Role{spec.RoleAggregate: {ReloadsInPlace: true}})
	w.settle()
	ids := w.ids()
	w.pods[0].busy = true
	w.State = w.State.ReloadWeights(w.now)
	w.settle()
	assert.Equal(t, 1, w.healthy(revision))
	assert.Empty(t, w.last.Reload)

	w.pods[0].busy = false
	w.settle()
	assert.Equal(t, ids[:1], w.last.Reload)
	w.reloaded[ids[0]] = nil
	w.settle()
	assert.Equal(t, ids[1:], w.last.Reload)

	w.reloaded[ids[1]] = errors.New("no such file")
	w.settle()
	w.is(spec.Ready)
	assert.Contains(t, w.ids(), ids[0])
	assert.NotContains(t, w.ids(), ids[1], "one that cannot reload is replaced")
}

func TestDecodeReplicasAreNeverLeftWithoutPrefill(t *testing.T) {
	for name, to := range map[string]map[spec.ReplicaRole]rollout.Role{"apart": apart, "aggregate": aggregate} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 4, rolling(1, 0))
			old := w.deploy(apart)
			w.settle()
			w.deploy(to)
			for range 50 {
				w.tick()
				has := func(role spec.ReplicaRole) bool {
					return w.count(func(r rollout.Replica) bool { return r.Revision == old && r.Role == role && r.Healthy() }) > 0
				}
				require.True(t, has(spec.RolePrefill) || !has(spec.RoleDecode))
			}
			w.is(spec.Ready)
		})
	}
}

func TestARevisionActivatedInItsSleepIsProvenByOneStart(t *testing.T) {
	w := running(t, 3, byDefault)
	good := w.State.Current
	w.sleep()
	w.settle()
	w.is(spec.Idle)

	w.crashing[w.deploy(aggregate)] = true
	w.settle()
	assert.Equal(t, good, w.State.Latest())

	next := w.deploy(aggregate)
	w.pass()
	assert.Len(t, w.pods, 1)
	w.settle()
	w.is(spec.Idle)
	assert.Equal(t, next, w.State.Current)

	w.wake()
	w.pass()
	assert.True(t, w.stored().Holds())
	w.settle()
	assert.False(t, w.stored().Holds())
	assert.Equal(t, 3, w.healthy(next))
}

func TestASparePodGetsNoRow(t *testing.T) {
	w := running(t, 2, byDefault)
	w.create(w.counts[0], 0)
	w.record(w.view())
	assert.Len(t, w.Replicas, 2)
}

func TestAnOutsideScalersReplicasAreFollowedAndDrainedOnAStop(t *testing.T) {
	w := newWorld(t, 2, blueGreen)
	w.Control = rollout.External
	w.deploy(aggregate)
	w.settle()
	w.is(spec.Ready)

	w.pods[0].busy = true
	w.Intent = spec.Stop
	w.record(w.view())
	w.record(w.view())
	assert.Len(t, w.last.Workloads, 1, "the workload stays while a replica drains")
	assert.Empty(t, w.last.Remove, "the scaler would replace a replica that went alone")

	w.pods[0].busy = false
	w.settle()
	w.is(spec.Stopped)
	assert.Empty(t, w.pods)
}

func BenchmarkPlanARolloutOfAThousand(b *testing.B) {
	w := running(b, 1000, byDefault)
	w.deploy(aggregate)
	w.pass()
	for _, p := range w.pods {
		w.step(p)
	}
	view := w.view()
	for b.Loop() {
		rollout.Plan(w.Snapshot, view)
	}
}
