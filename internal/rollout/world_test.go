package rollout_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"infergate/internal/deploystate"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// world is a deployment on a model of a platform, with a clock of its own.
type world struct {
	t require.TestingT
	rollout.Snapshot
	now      time.Time
	pods     []*pod
	counts   []rollout.Workload
	crashing map[uuid.UUID]bool
	evidence map[uuid.UUID]rollout.Evidence
	samples  []rollout.Sample
	reloaded map[uuid.UUID]error
	ejected  map[uuid.UUID]rollout.Ejection
	// devices is how many pods fit at once, or 0 for any number.
	devices int
	events  []spec.Event
	last    rollout.Decision
	made    int
}

type pod struct {
	rollout.ObservedReplica
	// busy is true while a request runs on it.
	busy bool
}

var (
	aggregate = map[spec.ReplicaRole]rollout.Role{spec.RoleAggregate: {}}
	ordered   = map[spec.ReplicaRole]rollout.Role{spec.RoleAggregate: {Ordered: true}}
	apart     = map[spec.ReplicaRole]rollout.Role{spec.RoleDecode: {}, spec.RolePrefill: {}}
)

func newWorld(t require.TestingT, count int, strategy spec.Strategy) *world {
	options, err := spec.OptionsInput{}.Resolve()
	require.NoError(t, err)
	w := &world{t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), crashing: map[uuid.UUID]bool{}, reloaded: map[uuid.UUID]error{}}
	w.Snapshot = rollout.Snapshot{Intent: spec.Run, Count: count, PrefillCount: 1, Options: options, Revisions: map[uuid.UUID]rollout.Revision{}}
	w.use(strategy)
	return w
}

// running returns a world in which a first revision is rolled out.
func running(t require.TestingT, count int, strategy spec.Strategy) *world {
	w := newWorld(t, count, strategy)
	w.deploy(aggregate)
	w.settle()
	w.is(spec.Ready)
	return w
}

func (w *world) use(strategy spec.Strategy) {
	var err error
	w.Strategy, err = strategy.Resolve()
	require.NoError(w.t, err)
}

func rolling(surge, unavailable int) spec.Strategy {
	return spec.Strategy{Type: spec.Rolling, Rolling: spec.RollingUpdate{
		MaxSurge: spec.IntOrPercent{Count: &surge}, MaxUnavailable: spec.IntOrPercent{Count: &unavailable},
	}}
}

func (w *world) id() uuid.UUID {
	w.made++
	return uuid.UUID{byte(w.made >> 8), byte(w.made)}
}

func (w *world) deploy(roles map[spec.ReplicaRole]rollout.Role) uuid.UUID {
	id := w.id()
	w.Revisions[id] = rollout.Revision{Number: len(w.Revisions) + 1, Roles: roles}
	w.State, _ = w.State.Activate(id, w.Strategy, w.id(), w.now)
	w.samples = nil
	return id
}

func (w *world) stored() deploystate.State {
	return deploystate.State{State: w.State, Asleep: w.Asleep}
}

func (w *world) sleep() { w.State, w.Asleep = w.stored().Sleep().State, true }

func (w *world) wake() { w.State, w.Asleep = w.stored().Wake().State, false }

func (w *world) view() rollout.World {
	view := rollout.World{Now: w.now, Drained: map[uuid.UUID]bool{}, Evidence: w.evidence, Samples: w.samples, Reloaded: w.reloaded, Ejected: w.ejected}
	for _, p := range w.pods {
		view.Observed = append(view.Observed, p.ObservedReplica)
		view.Drained[p.ID] = !p.busy && slices.ContainsFunc(w.Replicas, func(r rollout.Replica) bool { return r.ID == p.ID && r.Draining() })
	}
	return view
}

// record makes a decision, and stores it as the database would.
func (w *world) record(view rollout.World) {
	w.last = rollout.Plan(w.Snapshot, view)
	stored, err := json.Marshal(w.last.State)
	require.NoError(w.t, err)
	w.State, w.Asleep = rollout.State{}, w.Asleep && w.Intent == spec.Run
	require.NoError(w.t, json.Unmarshal(stored, &w.State))
	w.Replicas = slices.DeleteFunc(slices.Clone(w.last.Replicas), rollout.Replica.Ended)
	w.events = append(w.events, w.last.Events...)
}

// pass is one pass of the controller.
func (w *world) pass() {
	w.record(w.view())
	w.apply()
}

func (w *world) apply() {
	for _, p := range w.pods {
		if slices.Contains(w.last.Remove, p.ID) {
			p.Stopping, p.Ready = true, false
		}
	}
	w.counts = w.last.Workloads
	w.keepCounts()
}

// keepCounts does as a ReplicaSet or a LeaderWorkerSet does, and fails if that stops a pod in use.
func (w *world) keepCounts() {
	kept := map[*pod]bool{}
	for _, c := range w.counts {
		var members []*pod
		for _, p := range w.pods {
			if p.Revision == c.Revision && p.Role == c.Role {
				members = append(members, p)
			}
		}
		if w.Revisions[c.Revision].Roles[c.Role].Ordered {
			for index := range c.Count {
				if i := slices.IndexFunc(members, func(p *pod) bool { return p.Index == index }); i >= 0 {
					kept[members[i]] = true
				} else {
					kept[w.create(c, index)] = true
				}
			}
			continue
		}
		members = slices.DeleteFunc(members, func(p *pod) bool { return p.Stopping })
		for len(members) < c.Count {
			members = append(members, w.create(c, 0))
		}
		for _, p := range members[:c.Count] {
			kept[p] = true
		}
	}
	for _, p := range w.pods {
		if !kept[p] && !p.Stopping {
			inUse := slices.ContainsFunc(w.Replicas, func(r rollout.Replica) bool {
				return r.ID == p.ID && !r.ReadyAt.IsZero() && !r.Notes.Released
			})
			require.False(w.t, inUse, "%s was stopped by its count, without a drain", p.Name)
			p.Stopping, p.Ready = true, false
		}
	}
}

func (w *world) create(c rollout.Workload, index int) *pod {
	p := &pod{ObservedReplica: rollout.ObservedReplica{ID: w.id(), Revision: c.Revision, Role: c.Role, Index: index, CreatedAt: w.now}}
	p.Name = fmt.Sprintf("r%d-%d", w.Revisions[c.Revision].Number, w.made)
	placed := slices.DeleteFunc(slices.Clone(w.pods), func(p *pod) bool { return p.NoRoom })
	if w.devices > 0 && len(placed) >= w.devices {
		p.NoRoom, p.Problem = true, "No node has a free GPU."
	}
	w.pods = append(w.pods, p)
	return p
}

// step lets one pod do the next thing: end, be placed, crash, or turn ready.
func (w *world) step(p *pod) {
	switch placed := slices.DeleteFunc(slices.Clone(w.pods), func(p *pod) bool { return p.NoRoom }); {
	case p.Stopping:
		w.pods = slices.DeleteFunc(w.pods, func(other *pod) bool { return other == p })
	case p.NoRoom && len(placed) >= w.devices:
	case w.crashing[p.Revision]:
		p.crash()
	default:
		p.Ready, p.NoRoom, p.Problem = true, false, ""
	}
}

func (p *pod) crash() {
	p.Ready, p.NoRoom, p.Problem = false, false, "It exited with code 3. Its last lines: no such file"
	p.Exits++
}

func (w *world) tick() {
	w.now = w.now.Add(time.Second)
	for _, p := range slices.Clone(w.pods) {
		w.step(p)
	}
	w.keepCounts()
	w.pass()
}

// settle runs until nothing has changed for a few seconds.
func (w *world) settle() {
	var before string
	for turn, same := 0, 0; same < 5; turn++ {
		require.Less(w.t, turn, 1000, "it does not settle: %s", w)
		w.tick()
		after, err := json.Marshal([]any{w.State, w.Replicas, w.view().Observed})
		require.NoError(w.t, err)
		if same++; string(after) != before {
			before, same = string(after), 0
		}
	}
}

func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	w.pass()
}

// is checks the status, and returns its message.
func (w *world) is(want spec.DeploymentStatus) string {
	status, message := w.Status()
	require.Equal(w.t, want, status, message)
	return message
}

func (w *world) count(match func(rollout.Replica) bool) (n int) {
	for _, r := range w.Replicas {
		if match(r) {
			n++
		}
	}
	return n
}

func (w *world) healthy(revision uuid.UUID) int {
	return w.count(func(r rollout.Replica) bool { return r.Revision == revision && r.Healthy() })
}

func (w *world) share(revision uuid.UUID) (sum float64) {
	for _, r := range w.Replicas {
		if r.Revision == revision && r.Role != spec.RolePrefill {
			sum += r.TrafficRatio
		}
	}
	return sum
}

func (w *world) promote() {
	var err error
	w.State, err = w.State.Promote(nil, w.now)
	require.NoError(w.t, err)
}

func (w *world) ids() (ids []uuid.UUID) {
	for _, r := range w.Replicas {
		ids = append(ids, r.ID)
	}
	return ids
}

// String lays the world out for a failing test.
func (w *world) String() string {
	text := fmt.Sprintf("count %d+%d, latest r%d, asleep %v;", w.Count, w.PrefillCount, w.Revisions[w.State.Latest()].Number, w.Asleep)
	if r := w.State.Rollout; r != nil {
		text += fmt.Sprintf(" %s step %d;", r.Phase, r.Step)
	}
	for _, s := range w.State.Sets {
		revision := w.Revisions[s.Revision]
		text += fmt.Sprintf(" r%d/%.1s/ordered=%v wants %d;", revision.Number, s.Role, revision.Roles[s.Role].Ordered, s.Wanted)
	}
	for _, r := range w.Replicas {
		text += fmt.Sprintf(" %s/%.1s[%d] %.4s %.3s released=%v;", r.Name, r.Role, r.Notes.Index, r.Status, r.Health, r.Notes.Released)
	}
	return text
}
