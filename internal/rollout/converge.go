package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// unreadyGrace is how long an old replica that was healthy may be unready before it counts as failing.
const unreadyGrace = 30 * time.Second

// A lane is a rolling update: it turns the replicas that it owns into want of one revision. Mostly a
// track is one lane. While a blue/green or canary rollout is at a step, the new revision has its own,
// and the other keeps the current revision whole.
type lane struct {
	revision uuid.UUID
	prefill  bool
	want     int
	owns     func(revision uuid.UUID) bool
	// otherSurge is how far the other lane is above its count, which takes from this one's surge.
	otherSurge int
}

// converge starts and retires replicas.
func (p *planner) converge() {
	latest, r := p.State.Latest(), p.State.Rollout
	for _, prefill := range tracks {
		if !r.staged() {
			p.roll(lane{revision: latest, prefill: prefill, want: p.want(latest, prefill), owns: func(uuid.UUID) bool { return true }})
			continue
		}
		stable := lane{
			revision: r.From, prefill: prefill, want: p.want(r.From, prefill),
			owns: func(revision uuid.UUID) bool { return revision != r.To },
		}
		p.roll(stable)
		p.roll(lane{
			revision: r.To, prefill: prefill, want: part(r.stage().Size, p.want(r.To, prefill)),
			owns:       func(revision uuid.UUID) bool { return revision == r.To },
			otherSurge: max(0, -p.room(stable, p.all.track(prefill).notOf(r.To), budget{})),
		})
	}
	p.reload()
}

func (p *planner) roll(l lane) {
	members := p.all.track(l.prefill).where(func(r Replica) bool { return l.owns(r.Revision) })
	b := p.budget(l, members)
	role, hasRole := p.Revisions[l.revision].role(l.prefill)
	for _, set := range p.sets {
		if (set.Role == spec.RolePrefill) == l.prefill && l.owns(set.Revision) && (set.Revision != l.revision || p.givenUp(set)) {
			n := p.unseen(set)
			if p.keptAsFallback(l, b, set) {
				n = min(n, set.Wanted-l.want)
			}
			p.cancel(set, n)
		}
	}
	if hasRole {
		p.trim(l, p.set(l.revision, role), members, b)
	}
	p.retireOld(l, members, b)
	if hasRole {
		p.grow(l, p.set(l.revision, role), members, b)
	}
}

func (p *planner) budget(l lane, members replicas) budget {
	b := budgetFor(p.Strategy.Rolling, l.want)
	old := members.where(func(r Replica) bool { return !r.Ended() && p.old(l, r) })
	switch {
	case p.Asleep && p.Rationed:
		b.unavailable = l.want // It may have been evicted during its rollout, and another waits for the old replicas' devices.
	case len(old) == 0 || len(old.notOf(l.revision)) > 0:
	case !old.has(func(r Replica) bool { return r.outdated(p.State) }):
		b = budget{surge: max(1, b.surge)} // They are only too old, so a spare comes first.
	case old.has(func(r Replica) bool { return r.needsReload(p.State) }):
		b = budget{surge: min(1, b.surge), unavailable: 1 - min(1, b.surge)}
	}
	return b
}

// keptAsFallback reports whether a set of the current revision is kept whole, lost replicas replaced, because the
// new revision has yet to show that it can start, and does not need its room.
func (p *planner) keptAsFallback(l lane, b budget, set *Set) bool {
	r := p.State.Rollout
	return r.Advancing() && r.Best == 0 && l.revision == r.To && set.Revision == p.State.Current &&
		l.want > 0 && b.surge > 0 && !p.Asleep && !p.all.of(r.To).has(func(r Replica) bool { return r.Notes.NoRoom })
}

// old reports whether the lane is to get rid of a replica.
func (p *planner) old(l lane, r Replica) bool {
	return r.Revision != l.revision || p.stale(r)
}

// stale reports whether a replica is to be replaced by another of its revision.
func (p *planner) stale(r Replica) bool {
	traits := p.traits(r.Revision, r.Role)
	switch {
	case r.Stale || !r.Notes.RestartedAt.Equal(p.State.RestartedAt):
		return true
	case r.needsReload(p.State) && !traits.ReloadsInPlace:
		return true
	}
	return traits.MaxRuntime > 0 && !r.ReadyAt.IsZero() && p.passed(r.CreatedAt.Add(traits.MaxRuntime))
}

// available counts the members that serve. New decode replicas do not before one prefills for them.
func (p *planner) available(l lane, members replicas) int {
	n := members.count(Replica.Healthy)
	if !l.prefill && p.want(l.revision, true) > 0 && !p.all.of(l.revision).track(true).has(Replica.Healthy) {
		n -= members.of(l.revision).count(Replica.Healthy)
	}
	return n
}

// fresh returns the live members that are to stay.
func (p *planner) fresh(l lane, members replicas) replicas {
	return members.where(func(r Replica) bool { return r.live() && !p.old(l, r) })
}

// trim takes the lane's own revision down to the wanted count.
func (p *planner) trim(l lane, set *Set, members replicas, b budget) {
	if l.want == 0 {
		set.FailedStarts = nil
	}
	fresh := p.fresh(l, members)
	excess := len(fresh) + p.unseen(set) - l.want
	excess -= p.cancel(set, excess)
	p.sortForRemoval(l, fresh)
	for _, r := range fresh {
		// Only an ordered set could be made to give up a healthy replica before the others are.
		needed := p.ordered(set) && r.Healthy() && members.count(Replica.Healthy) <= l.want-b.unavailable
		if excess <= 0 || !p.removable(r) || needed {
			return
		}
		p.retire(r, p.reasonForFewer())
		excess -= 1 + p.cancel(set, excess-1)
	}
}

// retireOld retires as many old replicas as the lane can do without.
func (p *planner) retireOld(l lane, members replicas, b budget) {
	old := members.where(func(r Replica) bool { return r.live() && p.old(l, r) })
	if len(old) == 0 {
		return
	}
	p.sortForRemoval(l, old)
	spare := p.available(l, members) - (l.want - b.unavailable)
	// An ordered set may have failing replicas beneath healthy ones. Once nothing more can start, the
	// healthy ones have to make way for them.
	if fresh := p.fresh(l, members); len(fresh) > 0 && len(fresh) == fresh.count(Replica.Healthy) && p.room(l, members, b) <= 0 &&
		!members.has(Replica.leaving) && p.unseen(p.set(l.revision, fresh[0].Role)) == 0 {
		spare += old.notOf(l.revision).count(func(r Replica) bool { return !r.Healthy() && !p.removable(&r) })
	}
	keep, held := p.prefillToKeep(l, b), l.want > 0 && p.heldByGuard()
	for _, r := range old {
		replaced := r.Revision == l.revision
		switch {
		case !replaced && !p.removable(r):
			continue
		case !r.Healthy():
			set := p.set(r.Revision, r.Role)
			recovering := !r.ReadyAt.IsZero() && !p.passed(r.Notes.StartingSince.Add(unreadyGrace))
			starting := r.Health == spec.NotChecked && set.Wanted <= l.want && p.keptAsFallback(l, b, set)
			if spare < 0 && (recovering || starting) {
				continue
			}
		case spare <= 0, held && !replaced:
			continue
		case l.prefill && p.all.of(r.Revision).track(true).count(Replica.Healthy) <= keep[r.Revision]:
			continue
		default:
			spare--
		}
		p.retire(r, p.reasonForReplacing(l, *r))
		if set := p.set(r.Revision, r.Role); !replaced {
			p.cancel(set, p.unseen(set))
		}
	}
}

// prefillToKeep returns how many healthy prefill replicas each revision needs for the decode replicas
// that it still has. It always leaves the lane room to start one.
func (p *planner) prefillToKeep(l lane, b budget) map[uuid.UUID]int {
	if !l.prefill || p.Intent != spec.Run || p.Count == 0 {
		return nil
	}
	keep, room := map[uuid.UUID]int{}, l.want+b.surge-1
	for _, set := range p.sets {
		decodes := p.all.in(set).count(Replica.Healthy)
		if set.Role != spec.RoleDecode || decodes == 0 {
			continue
		}
		n := min(p.PrefillCount, (p.PrefillCount*decodes+p.Count-1)/p.Count)
		switch {
		case l.want == 0:
		case set.Revision == l.revision:
			n = min(1, l.want+b.surge-1)
		default:
			n = min(n, room)
			room -= n
		}
		keep[set.Revision] = n
	}
	return keep
}

// room returns how many more replicas the lane may hold. Those that are leaving still hold devices.
func (p *planner) room(l lane, members replicas, b budget) int {
	held := l.otherSurge + members.count(func(r Replica) bool { return !r.Ended() })
	for _, set := range p.sets {
		if (set.Role == spec.RolePrefill) == l.prefill && l.owns(set.Revision) {
			held += p.unseen(set)
		}
	}
	return l.want + b.surge - held
}

// grow starts as many of the missing replicas as there is room for.
func (p *planner) grow(l lane, set *Set, members replicas, b budget) {
	if p.givenUp(set) {
		return
	}
	if n := min(l.want-len(p.fresh(l, members))-p.unseen(set), p.room(l, members, b)); n > 0 && p.Rationed {
		set.Asked = n
	} else if n > 0 {
		set.Wanted += n
		p.addEvent("Starting", "Starting %s of revision %d.", plural(n, noun(l.prefill)), p.number(l.revision))
	}
}

// cancel stops wanting up to n replicas that have not appeared, and returns how many that was.
func (p *planner) cancel(set *Set, n int) int {
	n = max(0, min(n, p.unseen(set)))
	if p.ordered(set) {
		for _, r := range p.all.in(set).where(Replica.live) {
			n = min(n, max(0, set.Wanted-1-r.Notes.Index))
		}
	}
	set.Wanted -= n
	return n
}

// sortForRemoval sorts replicas so that those that are missed least come first.
func (p *planner) sortForRemoval(l lane, all replicas) {
	// A revision that is neither current nor the lane's was abandoned on its way in.
	abandoned := func(r *Replica) bool { return r.Revision != l.revision && r.Revision != p.State.Current }
	// In an ordered set the index comes before all else, so its replicas are ranked alike.
	rank := func(r *Replica) (failing, unready, off bool, index int) {
		if p.traits(r.Revision, r.Role).Ordered {
			return false, false, false, r.Notes.Index
		}
		return r.failing(), !r.Healthy(), r.Traffic != spec.TrafficActive, 0
	}
	slices.SortStableFunc(all, func(a, b *Replica) int {
		aFailing, aUnready, aOff, aIndex := rank(a)
		bFailing, bUnready, bOff, bIndex := rank(b)
		return cmp.Or(first(aFailing, bFailing), first(aUnready, bUnready), first(abandoned(a), abandoned(b)),
			first(aOff, bOff), cmp.Compare(bIndex, aIndex), b.CreatedAt.Compare(a.CreatedAt))
	})
}

func (p *planner) givenUp(set *Set) bool {
	return p.State.GivenUp != nil && p.State.GivenUp.Revision == set.Revision
}

func (p *planner) ordered(set *Set) bool { return p.traits(set.Revision, set.Role).Ordered }

// removable reports whether lowering its set's count can remove this replica.
func (p *planner) removable(r *Replica) bool {
	set := p.set(r.Revision, r.Role)
	return !p.ordered(set) || r.Notes.Index >= set.Wanted-1
}

func (p *planner) reasonForFewer() string {
	switch {
	case p.Intent == spec.Delete:
		return "the deployment was deleted"
	case p.Intent == spec.Stop:
		return "the deployment was stopped"
	case p.Asleep:
		return "the deployment is idle"
	}
	return "fewer replicas are wanted"
}

func (p *planner) reasonForReplacing(l lane, r Replica) string {
	switch {
	case p.want(l.revision, false) == 0:
		return p.reasonForFewer()
	case r.Revision != l.revision:
		return fmt.Sprintf("revision %d takes over", p.number(l.revision))
	case r.needsReload(p.State):
		return "the weights are being reloaded"
	case r.outdated(p.State):
		return "a restart was asked for"
	}
	return "it is older than maxRuntimeSeconds"
}
