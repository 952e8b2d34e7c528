package capacity

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
)

// BusyGrace is how long a deployment that has requests may keep one of its own priority waiting, beyond its MinAwake.
// So the requests that woke it are served in one stay.
const BusyGrace = 10 * time.Second

type planner struct {
	World
	Decision
	groups map[string]*group
	// left is what each project with a quota has left of it.
	left map[uuid.UUID]Slots
	// spoken has the deployments that are to sleep for someone, or have just been granted replicas.
	spoken map[*Deployment]bool
}

// Plan serves those who ask in turn. Each takes what is free, and then claims what it still needs, so that nobody
// who comes after it can take that: from pods that are leaving, and from deployments that it has put to sleep.
func Plan(w World) Decision {
	p := &planner{
		World: w, groups: map[string]*group{}, left: map[uuid.UUID]Slots{}, spoken: map[*Deployment]bool{},
		Decision: Decision{Grants: map[uuid.UUID][]int{}, Evictions: map[uuid.UUID]uuid.UUID{}, Waits: map[uuid.UUID]Wait{}},
	}
	for project, quota := range w.Quotas {
		p.left[project] = maps.Clone(quota)
	}
	members := map[string][]*Deployment{}
	for _, d := range w.Deployments {
		members[d.Group] = append(members[d.Group], d)
		for _, pod := range d.Pods {
			spend(p.left[d.Project], pod.Slots, 1)
		}
	}
	for name, nodes := range w.Nodes {
		p.groups[name] = newGroup(nodes, members[name])
	}
	askers := slices.DeleteFunc(slices.Clone(w.Deployments), func(d *Deployment) bool { return len(d.Asks) == 0 })
	slices.SortStableFunc(askers, func(a, b *Deployment) int {
		return cmp.Or(first(a.Evicts, b.Evicts), a.Priority.Rank()-b.Priority.Rank(), first(!a.serves(), !b.serves()), a.AskedAt.Compare(b.AskedAt))
	})
	for _, d := range askers {
		if _, evicted := p.Evictions[d.ID]; !evicted {
			p.serve(d)
		}
	}
	return p.Decision
}

// spend takes from the slots that a quota lists. It does nothing for nil.
func spend(quota, slots Slots, times int) {
	for slot := range quota {
		quota[slot] -= slots[slot] * int64(times)
	}
}

func (p *planner) serve(d *Deployment) {
	g, asks := p.groups[d.Group], slices.Clone(d.Asks)
	// A decode replica is of no use without a prefill replica, so a first grant has one of each.
	least := 1
	if !slices.ContainsFunc(d.Pods, func(pod Pod) bool { return !pod.Leaving }) {
		least = len(slices.DeleteFunc(slices.Clone(asks), func(ask Ask) bool { return ask.Count == 0 }))
	}
	replicas := p.withinQuota(d, asks)
	if len(replicas) < least {
		return
	}
	granted := len(replicas)
	if g != nil {
		for i := range asks {
			if fitting([]*Ask{&asks[i]}, g.empty) == 0 { // only its pod can have the cluster add a node for it
				asks[i].Pod.Devices = nil
			}
		}
		if granted = fitting(replicas, g.now, g.later); granted < least {
			granted = 0
		}
		take(replicas[:granted], g.now, g.later)
	}
	if granted > 0 {
		p.Grants[d.ID], p.spoken[d] = make([]int, len(asks)), true
	}
	for _, replica := range replicas[:granted] {
		for i := range asks {
			if replica == &asks[i] {
				p.Grants[d.ID][i]++
			}
		}
	}
	claimed := granted
	if rest := replicas[granted:]; len(rest) > 0 {
		p.Waits[d.ID] = g.waitFor(rest)
		claimed += p.claim(d, g, replicas[:granted], rest, least)
	}
	for _, replica := range replicas[:claimed] {
		spend(p.left[d.Project], replica.Pod.Slots, replica.Size)
	}
}

// withinQuota lists the replicas of some asks, one of each in turn, as far as the project's quota allows.
func (p *planner) withinQuota(d *Deployment, asks []Ask) (replicas []*Ask) {
	left, most := maps.Clone(p.left[d.Project]), slices.MaxFunc(asks, func(a, b Ask) int { return a.Count - b.Count }).Count
	for round := range most {
		for i := range asks {
			ask, need := &asks[i], Slots{}
			if round >= ask.Count {
				continue
			}
			need.Add(ask.Pod.Slots, ask.Size)
			if slot := left.lacks(need, math.MaxInt64); slot != "" {
				p.Waits[d.ID] = Wait{Slot: slot, Amount: need[slot] * int64(ask.Count-round), Quota: true}
				return replicas
			}
			spend(left, need, 1)
			replicas = append(replicas, ask)
		}
	}
	return replicas
}

func (g *group) waitFor(replicas []*Ask) Wait {
	need, free := Slots{}, Slots{}
	for _, replica := range replicas {
		need.Add(replica.Pod.Devices, replica.Size)
	}
	for _, slots := range g.now {
		free.Add(slots, 1)
	}
	slot := cmp.Or(free.lacks(need, 0), Slots{}.lacks(need, 0)) // enough may be free, but scattered or claimed
	return Wait{Slot: slot, Amount: need[slot]}
}

// claim sets room aside for all the replicas that could ever run beside those granted, or for none. It returns how many
// that is. Fewer than least in all are of no use.
func (p *planner) claim(d *Deployment, g *group, granted, rest []*Ask, least int) int {
	alone := g.empty.clone()
	alone.add(-1, g.staying[d]...)
	take(granted, alone)
	rest = rest[:fitting(rest, alone)]
	victims, enough := g.fewest(p.candidates(d, g), rest)
	if !enough || len(granted)+len(rest) < least {
		return 0
	}
	g.later = g.without(victims)
	take(rest, g.later)
	// Those who are ready to go stay awake until the others are, as their devices would lie idle.
	allReady := !slices.ContainsFunc(victims, func(victim *Deployment) bool { return !p.givesWay(victim, d) })
	for _, victim := range victims {
		if p.spoken[victim] = true; allReady {
			p.Evictions[victim.ID] = d.ID
		}
	}
	return len(rest)
}

// candidates returns the deployments that have to give way to another, now or in time, in the order in which they do.
func (p *planner) candidates(d *Deployment, g *group) (all []*Deployment) {
	for other := range g.staying {
		// One that serves does not wait for anyone, or it could keep out those who have no replica at all.
		if d.Evicts && other != d && other.Yields && !p.spoken[other] && !other.Priority.Outranks(d.Priority) && (!d.serves() || p.givesWay(other, d)) {
			all = append(all, other)
		}
	}
	slices.SortFunc(all, func(a, b *Deployment) int {
		return cmp.Or(first(p.givesWay(a, d), p.givesWay(b, d)), b.Priority.Rank()-a.Priority.Rank(), first(a.serves(), b.serves()),
			first(!a.Busy, !b.Busy), a.LastUsed.Compare(b.LastUsed), slices.Compare(a.ID[:], b.ID[:]))
	})
	return all
}

// givesWay reports whether a candidate's time is over.
func (p *planner) givesWay(victim, asker *Deployment) bool {
	until := victim.ReadyAt.Add(victim.MinAwake)
	switch {
	case !victim.serves() || p.Now.Before(until):
		return false
	case !victim.Busy || asker.Priority.Outranks(victim.Priority):
		return true
	}
	return !asker.serves() && p.Now.Sub(until) >= BusyGrace && p.Now.Sub(asker.AskedAt) >= BusyGrace
}

// fewest returns the first of some candidates that make room for the replicas, without any that is not needed.
func (g *group) fewest(candidates []*Deployment, replicas []*Ask) (victims []*Deployment, enough bool) {
	suffice := func(victims []*Deployment) bool { return take(replicas, g.without(victims)) == len(replicas) }
	if !suffice(candidates) {
		return nil, false
	}
	n := 0
	for !suffice(candidates[:n]) {
		n++
	}
	victims = candidates[:n]
	for i := len(victims) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(victims), i, i+1); suffice(fewer) {
			victims = fewer
		}
	}
	return victims, true
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
