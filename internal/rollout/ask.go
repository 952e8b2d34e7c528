package rollout

import (
	"slices"
	"time"

	"github.com/google/uuid"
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

// awaitsTurn reports whether the deployment waits to be granted replicas, and going back would not help it: it has none
// at all, or no earlier revision, and those that it has got are healthy.
func (p *planner) awaitsTurn() bool {
	asked, wanted := 0, 0
	for _, set := range p.sets {
		asked, wanted = asked+set.Asked, wanted+set.Wanted
	}
	return asked > 0 && (wanted == 0 || p.State.Current == uuid.Nil && p.all.count(Replica.Healthy) >= wanted)
}
