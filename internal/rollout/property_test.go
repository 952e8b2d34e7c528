package rollout_test

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// TestMain seeds the property test. -rapid.seed=0 on the command line makes it random.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "200")
	_ = flag.Set("rapid.steps", "80")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestRandomRolloutsKeepTheirBoundsAndSettle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		surge := rapid.IntRange(0, 3).Draw(t, "surge")
		unavailable := rapid.IntRange(max(0, 1-surge), 2).Draw(t, "unavailable")
		strategy := rolling(surge, unavailable)
		switch strategy.Type = rapid.SampledFrom([]spec.StrategyType{spec.Rolling, spec.BlueGreen, spec.Canary}).Draw(t, "strategy"); strategy.Type {
		case spec.BlueGreen:
			strategy.BlueGreen = &spec.BlueGreenConfig{AutoPromote: rapid.Bool().Draw(t, "auto")}
		case spec.Canary:
			strategy.Canary = &spec.CanaryConfig{Steps: []spec.CanaryStep{{TrafficRatio: 0.1, HoldSeconds: new(2)}, {TrafficRatio: 0.5}}}
		}
		if rapid.Bool().Draw(t, "trial") {
			strategy.Trial = &spec.Trial{Source: spec.Mirror, Requests: 1, TimeoutSeconds: 3}
		}
		shapes := rapid.SampledFrom([][]map[spec.ReplicaRole]rollout.Role{
			{aggregate}, {aggregate}, {ordered}, {apart}, {aggregate, apart, ordered},
		}).Draw(t, "shapes")

		w := newWorld(t, rapid.IntRange(1, 6).Draw(t, "count"), strategy)
		w.PrefillCount = rapid.IntRange(1, 3).Draw(t, "prefill")
		revisions := []uuid.UUID{w.deploy(shapes[0])}
		w.settle()

		lagging := w.view()
		pass := func(view rollout.World) {
			before := w.Snapshot
			w.record(view)
			t.Log(w)
			checkBounds(t, before, w.last, surge, unavailable)
			for _, r := range w.Replicas {
				untried := r.Notes.Untried || w.State.Rollout.Untried() && r.Revision == w.State.Rollout.To
				require.False(t, untried && r.TrafficRatio > 0, "%s gets requests before it has passed its trial", r.Name)
			}
		}
		onPod := func(do func(*pod)) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(w.pods) > 0 {
					do(w.pods[rapid.IntRange(0, len(w.pods)-1).Draw(t, "pod")])
					w.keepCounts()
				}
			}
		}
		fresh := func(*rapid.T) { lagging = w.view(); pass(lagging); w.apply() }
		t.Repeat(map[string]func(*rapid.T){
			"pass":           fresh,
			"pass again":     fresh,
			"crash mid-pass": func(*rapid.T) { lagging = w.view(); pass(lagging) },
			"lagging pass":   func(*rapid.T) { lagging.Now = w.now; pass(lagging); w.apply() },
			"all pods move": func(t *rapid.T) {
				for _, p := range slices.Clone(w.pods) {
					w.step(p)
				}
				w.keepCounts()
				fresh(t)
			},
			"a pod moves":      onPod(w.step),
			"a pod crashes":    onPod(func(p *pod) { p.crash() }),
			"a pod is evicted": onPod(func(p *pod) { p.Stopping, p.Ready = true, false }),
			"a request":        onPod(func(p *pod) { p.busy = !p.busy }),
			"time": func(t *rapid.T) {
				w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Second, time.Second, time.Minute, time.Hour}).Draw(t, "wait"))
			},
			"a sample": func(t *rapid.T) { w.samples = []rollout.Sample{{Failed: rapid.Bool().Draw(t, "failed")}} },
			"scale":    func(t *rapid.T) { w.Count = rapid.IntRange(0, 6).Draw(t, "count") },
			"deploy": func(t *rapid.T) {
				id := w.deploy(rapid.SampledFrom(shapes).Draw(t, "shape"))
				w.crashing[id] = rapid.IntRange(0, 3).Draw(t, "broken") == 0
				revisions = append(revisions, id)
			},
			"a caller": func(t *rapid.T) {
				switch rapid.IntRange(0, 7).Draw(t, "call") {
				case 0:
					w.State, _ = w.State.Activate(rapid.SampledFrom(revisions).Draw(t, "revision"), w.Strategy, w.id(), w.now)
				case 1:
					w.State, _ = w.State.Abort(w.now)
				case 2:
					w.State = w.State.Restart(w.now)
				case 3:
					w.Intent = spec.Stop
				case 4:
					w.sleep()
				default:
					w.Intent = spec.Run
					w.wake()
					w.State, _ = w.State.Promote(nil, w.now)
				}
			},
		})

		// Left in peace, it ends with exactly what is wanted.
		w.Intent, w.Count = spec.Run, max(1, w.Count)
		w.wake()
		for _, p := range w.pods {
			p.busy = false
		}
		clear(w.crashing)
		for range 6 {
			w.settle()
			w.State, _ = w.State.Retry().Promote(nil, w.now)
		}
		t.Log(w)
		w.is(spec.Ready)
		want := w.Count
		if len(w.Revisions[w.State.Current].Roles) == 2 {
			want += w.PrefillCount
		}
		require.Equal(t, want, w.healthy(w.State.Current))
		require.Len(t, w.pods, want)

		w.Intent = spec.Delete
		w.settle()
		require.Empty(t, w.pods)
		require.Empty(t, w.counts)
	})
}

// checkBounds holds a decision to the budgets: it may find a track outside them, but never takes it further.
func checkBounds(t *rapid.T, before rollout.Snapshot, d rollout.Decision, surge, unavailable int) {
	if before.Intent != spec.Run || before.Asleep || before.Count == 0 {
		return
	}
	r := d.State.Rollout
	staged := r.StepNumber() != nil
	serving := d.State.Latest()
	if staged {
		serving = d.State.Current
	}
	for prefill, want := range map[bool]int{false: before.Count, true: before.PrefillCount} {
		// At a step each side has its own count and surge, and the new one also yields to the other's excess.
		held, grew := map[bool]int{}, map[bool]bool{}
		isNew := func(revision uuid.UUID) bool { return staged && revision == r.To }
		for _, set := range d.State.Sets {
			if (set.Role == spec.RolePrefill) == prefill {
				held[isNew(set.Revision)] += set.Wanted
				grew[isNew(set.Revision)] = grew[isNew(set.Revision)] || set.Wanted > wanted(before.State, set.Revision, set.Role)
			}
		}
		healthy, retired, buried := 0, false, false
		for i, replica := range d.Replicas {
			if (replica.Role == spec.RolePrefill) != prefill || replica.Ended() {
				continue
			}
			isOrdered := before.Revisions[replica.Revision].Roles[replica.Role].Ordered
			live := replica.Status == spec.Running || replica.Status == spec.Provisioning
			if !live && (!isOrdered || replica.Notes.Index >= wanted(d.State, replica.Revision, replica.Role)) {
				held[isNew(replica.Revision)]++
			}
			switch {
			case isNew(replica.Revision), replica.Notes.Untried: // it has answered no caller
			case replica.Healthy():
				healthy++
			case !live && replica.Health == spec.Healthy && replica.Draining() && (i >= len(before.Replicas) || before.Replicas[i].Status != spec.Terminating):
				retired = true
			}
			buried = buried || (isOrdered && replica.Health != spec.Healthy && replica.Revision != serving)
		}

		if grew[false] {
			require.LessOrEqual(t, held[false], want+surge, "surge")
		}
		if grew[true] {
			require.LessOrEqual(t, held[false]+held[true], 2*want+surge, "surge of both sides")
		}
		// A failing replica low in an ordered set can only be reached through the healthy ones above it.
		if _, prefills := before.Revisions[serving].Roles[spec.RolePrefill]; retired && !buried && (prefills || !prefill) {
			require.GreaterOrEqual(t, healthy, want-unavailable, "availability")
		}
	}
}

func wanted(s rollout.State, revision uuid.UUID, role spec.ReplicaRole) int {
	for _, set := range s.Sets {
		if set.Revision == revision && set.Role == role {
			return set.Wanted
		}
	}
	return 0
}
