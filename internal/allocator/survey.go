package allocator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/autoscale"
	"infergate/internal/capacity"
	"infergate/internal/config"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

// callersGoneAfter is long enough for a request that waits on another instance to be heard of.
const callersGoneAfter = 3 * time.Second

// survey is all that one round decides by.
type survey struct {
	now      time.Time
	config   config.Config
	holdings []*holding
	quotas   map[uuid.UUID]capacity.Slots
	// inventories has those of the groups with evict-idle in which somebody waits.
	inventories map[string]platform.Inventory
	activity    map[uuid.UUID]traffic.Activity
	// heard is false while the requests of some instance are unknown.
	heard bool
}

// decide returns what is to change.
func (s survey) decide() (changes []change) {
	decision := capacity.Plan(s.world())
	for _, h := range s.holdings {
		c := change{of: h, state: h.State}
		asker, evicted := decision.Evictions[h.ID]
		switch granted := decision.Grants[h.ID]; {
		case evicted:
			c.sleep("Evicted", "It gives its devices to %s, and sleeps until its next request.", s.nameFor(h, asker))
		case s.abandoned(h):
			c.sleep("Sleeping", "Its callers left before it could start.")
		case granted != nil:
			c.grant(granted)
			fallthrough
		case h.waits():
			c.state.Waits = s.explain(h, decision.Waits[h.ID])
		}
		if c.state.Waits != "" && h.State.Waits == "" {
			c.events = append(c.events, spec.Event{Reason: "WaitingForRoom", Message: c.state.Waits})
		}
		if len(c.events) > 0 || c.state.Waits != h.State.Waits {
			changes = append(changes, c)
		}
	}
	return changes
}

func (c *change) sleep(reason, format string, args ...any) {
	c.state, c.events = c.state.Sleep(), []spec.Event{{Reason: reason, Message: fmt.Sprintf(format, args...)}}
	c.state.Waits = ""
}

func (c *change) grant(counts []int) {
	sum := 0
	for _, n := range counts {
		sum += n
	}
	c.state.State, c.events = c.state.Grant(counts), []spec.Event{{Reason: "Starting", Message: fmt.Sprintf("There is room for %d of the replicas that it asked for.", sum)}}
}

// abandoned reports whether a request woke the deployment, and nobody is left to wait for its first replica.
func (s survey) abandoned(h *holding) bool {
	a := s.activity[h.ID]
	return h.State.Called && h.State.Returning && h.State.Asks() && s.heard && a.Open() == 0 && s.canSleep(h) &&
		s.now.Sub(a.LastActive) > callersGoneAfter && s.now.Sub(h.State.AskedAt) > callersGoneAfter &&
		!slices.ContainsFunc(h.members(), func(m member) bool { return !m.leaving() })
}

func (s survey) canSleep(h *holding) bool {
	return h.Scaling.IdleSeconds != nil && h.Intent == spec.Run && !h.State.Asleep && autoscale.NewTimetable(h.Scaling.Schedules).At(s.now).MinReplicas == 0
}

func (s survey) world() capacity.World {
	w := capacity.World{Now: s.now, Quotas: s.quotas, Nodes: map[string]map[string]capacity.Slots{}}
	for group, inventory := range s.inventories {
		if inventory.Nodes != nil {
			w.Nodes[group] = map[string]capacity.Slots{}
		}
		for _, node := range inventory.Nodes {
			free := maps.Clone(node.Slots)
			free.Add(heldByOthers(node, group, s.holdings), -1)
			w.Nodes[group][node.Name] = free
		}
	}
	for _, h := range s.holdings {
		if h.State.Asks() || s.quotas[h.ProjectID] != nil || w.Nodes[store.GroupOf(h.Deployment)] != nil {
			w.Deployments = append(w.Deployments, s.describe(h))
		}
	}
	return w
}

// heldByOthers sums what the pods hold on a node that are not those of a group's deployments. The database knows those better.
func heldByOthers(node platform.Node, group string, holdings []*holding) capacity.Slots {
	sum := capacity.Slots{}
	for id, held := range node.Held {
		if !slices.ContainsFunc(holdings, func(h *holding) bool { return h.ID == id && store.GroupOf(h.Deployment) == group }) {
			sum.Add(held, 1)
		}
	}
	return sum
}

func (s survey) describe(h *holding) *capacity.Deployment {
	a, update := s.activity[h.ID], h.State.Rollout
	d := &capacity.Deployment{
		ID: h.ID, Project: h.ProjectID, Group: store.GroupOf(h.Deployment), Priority: h.Scaling.DevicePriority(), AskedAt: h.State.AskedAt,
		// One whose rollout waits for a person would keep those waiting who count on its devices.
		Yields: s.canSleep(h) && (!update.Advancing() || update.WaitingSince.IsZero() && !update.OnTrial()), MinAwake: h.Scaling.MinAwake(),
		Busy: !s.heard || a.Open() > 0, LastUsed: a.LastActive,
	}
	// A batch whose lines have just left must not evict either, before the deployment is found abandoned.
	d.Evicts = a.Open() > a.Background || a.Background == 0 && s.now.Sub(a.LastBackground) > 2*callersGoneAfter
	// Nor must a trial, unless callers wait for the current revision to start.
	d.Evicts = d.Evicts && (!update.OnTrial() || a.Held > a.Background)
	ending := h.Intent != spec.Run || h.State.Asleep && !update.Advancing()
	// A rollout that has got no replica yet protects nothing, or two of them would wait for each other.
	preparing := h.snapshot().Preparing() && h.has(h.State.Latest(), func(set rollout.Set) bool { return set.Wanted > 0 })
	for _, m := range h.members() {
		pod := s.podOf(d.Group, m.shape)
		pod.Leaving = ending || m.leaving() || h.State.Asleep && !update.Trying() && m.row != nil && m.row.RevisionID != h.State.Latest()
		for i := range m.size {
			if d.Pods = append(d.Pods, pod); i == 0 && m.row != nil && pod.Node == "" { // only the first pod's node is known
				d.Pods[len(d.Pods)-1].Node = m.row.Node
			}
		}
		if !preparing && !pod.Leaving && m.row != nil && m.row.ReadyAt != nil && (d.ReadyAt.IsZero() || m.row.ReadyAt.Before(d.ReadyAt)) {
			d.ReadyAt = *m.row.ReadyAt
		}
	}
	// The controller has yet to see that one which is ending asks for nothing.
	if inventory := s.inventories[d.Group]; !ending && !s.abandoned(h) && (inventory.Nodes != nil || !inventory.Late) {
		d.Asks = s.asksOf(h)
	}
	return d
}

// asksOf has one for each set that asks. While the current revision has no replica, a rollout's come second.
func (s survey) asksOf(h *holding) (asks []capacity.Ask) {
	waking := h.has(h.State.Current, func(set rollout.Set) bool { return set.Asked > 0 && set.Wanted == 0 })
	for _, set := range h.State.Sets {
		if set.Asked == 0 {
			continue
		}
		shape := h.shapeOf(set)
		ask := capacity.Ask{Count: set.Asked, Size: shape.size, Pod: s.podOf(store.GroupOf(h.Deployment), shape)}
		if waking && set.Revision != h.State.Current {
			ask.Count = 0
		}
		asks = append(asks, ask)
	}
	return asks
}

func (s survey) podOf(group string, shape shape) capacity.Pod {
	pod := capacity.Pod{Slots: shape.slots, Devices: capacity.Slots{}, Nodes: []string{}}
	settings, _ := s.config.Group(group)
	for slot, amount := range shape.slots {
		if amount > 0 && (isDevice(slot) || slot == spec.SlotMemory && settings.Local()) {
			pod.Devices[slot] = amount
		}
	}
	for _, node := range s.inventories[group].Nodes {
		if settings.Local() {
			pod.Node = node.Name
		}
		if len(pod.Devices) > 0 && node.Takes(shape.template.Pod.Spec) {
			pod.Nodes = append(pod.Nodes, node.Name)
		}
	}
	return pod
}

func isDevice(slot string) bool { return spec.VendorOf(slot) != "" || strings.Contains(slot, "/") }
