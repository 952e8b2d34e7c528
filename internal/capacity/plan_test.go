package capacity

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/spec"
)

const gpu = "cuda.device"

var start = time.Unix(1e9, 0)

func pod(devices int64) Pod { return Pod{Slots: Slots{gpu: devices}, Devices: Slots{gpu: devices}} }

func id(name string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(name)) }

// holder has been ready for an hour, and was last used so many minutes ago.
func holder(name, node string, devices int64, unused int) *Deployment {
	p := pod(devices)
	p.Node = node
	return &Deployment{ID: id(name), Pods: []Pod{p}, Yields: true, ReadyAt: start.Add(-time.Hour), LastUsed: start.Add(-time.Duration(unused) * time.Minute)}
}

func asker(name string, devices int64) *Deployment {
	return &Deployment{ID: id(name), Asks: []Ask{{Count: 1, Size: 1, Pod: pod(devices)}}, AskedAt: start, Evicts: true}
}

func TestWhoGivesWay(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(a, b, c, asking *Deployment)
		victims []string
	}{
		"the longest unused":         {func(_, _, _, _ *Deployment) {}, []string{"a"}},
		"the lowest priority first":  {func(_, _, c, _ *Deployment) { c.Priority = spec.Low }, []string{"c"}},
		"never a higher one":         {func(_, _, _, asking *Deployment) { asking.Priority = spec.Low }, nil},
		"nor one that cannot sleep":  {func(a, _, _, _ *Deployment) { a.Yields = false }, []string{"b"}},
		"nor one that has just come": {func(a, _, _, _ *Deployment) { a.MinAwake = 2 * time.Hour }, []string{"b"}},
		"an idle before a busy one":  {func(a, b, _, _ *Deployment) { a.Busy, b.Busy = true, true }, []string{"c"}},
		"only on one node":           {func(_, _, _, asking *Deployment) { asking.Asks[0].Pod = pod(2) }, []string{"a", "c"}},
		"none for half of the need":  {func(_, _, c, asking *Deployment) { asking.Asks[0].Pod, c.Yields = pod(2), false }, nil},
		"none for half of a pair":    {func(_, _, _, asking *Deployment) { asking.Asks = []Ask{{1, 1, pod(2)}, {1, 1, pod(2)}} }, nil},
		"none for a batch":           {func(_, _, _, asking *Deployment) { asking.Evicts = false }, nil},
		"none while one is leaving":  {func(_, b, _, _ *Deployment) { b.Pods[0].Leaving = true }, nil},
		"where the pod may run":      {func(_, _, _, asking *Deployment) { asking.Asks[0].Pod.Nodes = []string{"small"} }, []string{"b"}},
	} {
		all := []*Deployment{holder("a", "large", 1, 3), holder("b", "small", 1, 2), holder("c", "large", 1, 1), asker("x", 1)}
		c.change(all[0], all[1], all[2], all[3])
		d := Plan(World{Now: start, Nodes: map[string]map[string]Slots{"": {"large": {gpu: 2}, "small": {gpu: 1}}}, Deployments: all})
		want := map[uuid.UUID]uuid.UUID{}
		for _, victim := range c.victims {
			want[id(victim)] = id("x")
		}
		assert.Equal(t, want, d.Evictions, name)
		assert.Empty(t, d.Grants, name)
		assert.Equal(t, gpu, d.Waits[id("x")].Slot, name)
	}
}

// fleet is a cluster in which replicas take a second to load and to stop, and callers keep waking whatever sleeps.
type fleet struct {
	World
	devices map[*Deployment]int64
}

func newFleet(random *rand.Rand) *fleet {
	nodes, limited := map[string]Slots{}, id("limited")
	for i := range 1 + random.IntN(3) {
		nodes[fmt.Sprint(i)] = Slots{gpu: 2 + random.Int64N(3)}
	}
	f := &fleet{World{Now: start, Nodes: map[string]map[string]Slots{"": nodes}, Quotas: map[uuid.UUID]Slots{limited: {gpu: 3}}}, map[*Deployment]int64{}}
	for i := range 3 + random.IntN(8) {
		d := &Deployment{ID: id(fmt.Sprint(i)), Evicts: true, Yields: true, MinAwake: time.Duration(random.IntN(4)) * time.Second, Busy: random.IntN(3) == 0}
		if random.IntN(4) == 0 {
			d.Project = limited
		}
		f.Deployments, f.devices[d] = append(f.Deployments, d), 1+random.Int64N(2)
	}
	return f
}

// free is what is left of the nodes, if the pods that are gone are not counted.
func (f *fleet) free(gone func(*Deployment, Pod) bool) room {
	r := room(f.Nodes[""]).clone()
	for _, d := range f.Deployments {
		for _, p := range d.Pods {
			if !gone(d, p) {
				r.add(-1, p)
			}
		}
	}
	return r
}

func (f *fleet) step(t *testing.T, random *rand.Rand) {
	f.Now = f.Now.Add(time.Second)
	for _, d := range f.Deployments {
		if d.Pods = slices.DeleteFunc(d.Pods, func(p Pod) bool { return p.Leaving }); len(d.Pods) > 0 && !d.serves() {
			d.ReadyAt = f.Now
		} else if len(d.Pods)+len(d.Asks) == 0 && random.IntN(2) == 0 {
			d.Asks, d.AskedAt = []Ask{{Count: 1, Size: 1, Pod: pod(f.devices[d])}}, f.Now
		}
	}
	decision := Plan(f.World)
	// The scheduler takes pods in the order in which they were granted, which is that of their asking.
	for _, d := range slices.SortedStableFunc(slices.Values(f.Deployments), func(a, b *Deployment) int { return a.AskedAt.Compare(b.AskedAt) }) {
		if decision.Grants[d.ID] != nil {
			placed, ok := place(d.Asks[0].Pod, f.free(func(*Deployment, Pod) bool { return false }))
			require.True(t, ok, "a device is overdrawn")
			d.Pods, d.Asks = append(d.Pods, placed), nil
		}
	}
	used := int64(0)
	for _, d := range f.Deployments {
		if d.Project != uuid.Nil {
			used += int64(len(d.Pods)) * f.devices[d]
		}
		if beneficiary, evicted := decision.Evictions[d.ID]; evicted {
			f.checkEviction(t, decision, d, beneficiary)
		}
	}
	require.LessOrEqual(t, used, int64(3), "the quota is overdrawn")
	for _, d := range f.Deployments {
		if _, evicted := decision.Evictions[d.ID]; evicted {
			d.Pods[0].Leaving, d.ReadyAt = true, time.Time{}
		}
	}
}

func (f *fleet) checkEviction(t *testing.T, decision Decision, victim *Deployment, beneficiary uuid.UUID) {
	require.GreaterOrEqual(t, f.Now.Sub(victim.ReadyAt), victim.MinAwake)
	asking := f.Deployments[slices.IndexFunc(f.Deployments, func(d *Deployment) bool { return d.ID == beneficiary })]
	theirs := func(d *Deployment, p Pod) bool { return p.Leaving || decision.Evictions[d.ID] == beneficiary }
	_, ok := place(asking.Asks[0].Pod, f.free(func(d *Deployment, p Pod) bool { return theirs(d, p) && d != victim }))
	earlier := slices.ContainsFunc(f.Deployments, func(d *Deployment) bool { return d != asking && len(d.Asks) > 0 && !d.AskedAt.After(asking.AskedAt) })
	require.False(t, ok && !earlier, "a victim was needless")
}

func TestNothingIsOverdrawnAndNobodyStarves(t *testing.T) {
	evictions := 0
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f := newFleet(random)
			turn := BusyGrace + 6*time.Second
			for range 300 {
				f.step(t, random)
				for _, d := range f.Deployments {
					// A quota is not taken in turns.
					require.False(t, len(d.Asks) > 0 && d.Project == uuid.Nil && f.Now.Sub(d.AskedAt) > turn*time.Duration(len(f.Deployments)), "one starves")
					if len(d.Pods) > 0 && d.Pods[0].Leaving {
						evictions++
					}
				}
			}
			again := Plan(f.World)
			assert.Empty(t, again.Grants, "its own outcome plans nothing")
			for _, d := range f.Deployments {
				d.Asks = nil
			}
			settled := Plan(f.World)
			assert.Zero(t, len(settled.Grants)+len(settled.Evictions)+len(settled.Waits))
		})
	}
	assert.Greater(t, evictions, 1000)
}

func TestAQuotaGivesWhatIsLeft(t *testing.T) {
	draining, asking := holder("a", "", 1, 0), asker("x", 1)
	draining.Pods[0].Leaving, asking.Asks[0].Count = true, 5
	w := World{Quotas: map[uuid.UUID]Slots{uuid.Nil: {gpu: 3}}, Deployments: []*Deployment{draining, asking}}
	d := Plan(w)
	assert.Equal(t, []any{[]int{2}, Wait{gpu, 3, true}}, []any{d.Grants[id("x")], d.Waits[id("x")]})

	asking.Asks = append(asking.Asks, Ask{Count: 1, Size: 2, Pod: pod(1)})
	assert.Empty(t, slices.Collect(maps.Keys(Plan(w).Grants)), "decode does not start without prefill")
}
