package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/uuid"
)

// flow is the requests of one priority, of one project within that, or of one credential within that.
//
// Among its siblings, the flow that has been served the fewest tokens goes first. One that begins to wait is first
// raised to where its siblings stand, so being idle earns no credit.
type flow struct {
	parent   *flow
	children map[uuid.UUID]*flow
	// line has a credential's waiting requests, in their order.
	line             []*Ticket
	waiting, running int

	served int64
	// turn settles ties: the flow that has waited longest since it was last served goes first.
	turn uint64
	// level is where the children stand: the least that any of them had been served, when one last got a place.
	level int64
}

func (f *flow) child(id uuid.UUID) *flow {
	c := f.children[id]
	if c == nil {
		if f.children == nil {
			f.children = map[uuid.UUID]*flow{}
		}
		c = &flow{parent: f}
		f.children[id] = c
	}
	return c
}

// addWaiting counts one more waiting request, in f and all that contain it.
func (f *flow) addWaiting(turn uint64) {
	for ; f != nil; f = f.parent {
		if f.waiting == 0 && f.parent != nil {
			f.served, f.turn = max(f.served, f.parent.level), turn
		}
		f.waiting++
	}
}

// start charges for a waiting request that has got its place.
func (f *flow) start(tokens int64, turn uint64) {
	for ; f != nil; f = f.parent {
		if p := f.parent; p != nil {
			least := f.served
			for _, sibling := range p.children {
				if sibling.waiting > 0 {
					least = min(least, sibling.served)
				}
			}
			p.level = max(p.level, least)
		}
		f.served, f.turn = f.served+tokens, turn
		f.waiting--
		f.running++
	}
}

// end takes a waiting or a running request out, and charges further tokens for it.
func (f *flow) end(waiting, running int, tokens int64) {
	for ; f != nil; f = f.parent {
		f.waiting, f.running, f.served = f.waiting-waiting, f.running-running, f.served+tokens
		// An idle child is remembered only while it is ahead of siblings that are at work.
		maps.DeleteFunc(f.children, func(_ uuid.UUID, c *flow) bool { return c.idle() && (f.idle() || c.served <= f.level) })
	}
}

func (f *flow) idle() bool { return f.waiting+f.running == 0 }

// inOrder yields the waiting requests, the most entitled first. A request is close if giving it the place instead
// of the first would keep shares fair to within a request.
func (f *flow) inOrder(isClose bool, yield func(t *Ticket, isClose bool) bool) bool {
	for _, t := range f.line {
		if !yield(t, isClose) {
			return false
		}
	}
	var children []*flow
	for _, c := range f.children {
		if c.waiting > 0 {
			children = append(children, c)
		}
	}
	slices.SortFunc(children, func(a, b *flow) int { return cmp.Or(cmp.Compare(a.served, b.served), cmp.Compare(a.turn, b.turn)) })
	for _, c := range children {
		first := children[0]
		if !c.inOrder(isClose && c.served <= first.served+first.anyWaiting().Tokens, yield) {
			return false
		}
	}
	return true
}

// longest returns the credential with the most waiting requests, of the project with the most.
func (f *flow) longest() *flow {
	var most *flow
	for _, c := range f.children {
		if most == nil || c.waiting > most.waiting || c.waiting == most.waiting && c.turn > most.turn {
			most = c
		}
	}
	if most == nil {
		return f
	}
	return most.longest()
}

func (f *flow) anyWaiting() *Ticket { return f.longest().line[0] }
