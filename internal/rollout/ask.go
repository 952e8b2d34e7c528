package rollout

import (
	"slices"
	"time"
)

// Asks reports whether replicas wait to be granted.
func (s State) Asks() bool {
	return slices.ContainsFunc(s.Sets, func(set Set) bool { return set.Asked > 0 })
}

// Grant lets so many replicas start of each set that asks, in the order of those sets.
func (s State) Grant(counts []int) State {
	s = s.clone()
	for i := range s.Sets {
		if set := &s.Sets[i]; set.Asked > 0 && len(counts) > 0 {
			set.Wanted, set.Asked, counts = set.Wanted+counts[0], set.Asked-counts[0], counts[1:]
		}
	}
	if !s.Asks() {
		s.AskedAt = time.Time{}
	}
	return s
}

// noteAsks keeps the time of the asking, and forgets why replicas wait once none does.
func (d *Decision) noteAsks(now time.Time) {
	switch s := &d.State; {
	case !s.Asks():
		if s.AskedAt = (time.Time{}); !slices.ContainsFunc(d.Replicas, Replica.LacksRoom) {
			s.Waits = ""
		}
	case s.AskedAt.IsZero():
		s.AskedAt = now
	}
}

// LacksRoom reports whether the replica waits for devices, a port or a node.
func (r Replica) LacksRoom() bool { return r.live() && r.Notes.NoRoom }

// awaitsTurn reports whether the deployment has nothing, and waits to be granted its first replica.
func (p *planner) awaitsTurn() bool {
	return slices.ContainsFunc(p.sets, func(set *Set) bool { return set.Asked > 0 }) && !slices.ContainsFunc(p.sets, func(set *Set) bool { return set.Wanted > 0 })
}
