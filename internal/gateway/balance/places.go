package balance

import (
	"slices"

	"infergate/internal/spec"
)

// places returns how many of each replica's places are this instance's. The instances divide them by how many
// requests each has. Each rounds up, so none is shut out.
func (p *Pool) places() int {
	if p.elsewhere == 0 {
		return p.settings.Places
	}
	here := p.activity.Running + max(1, p.activity.Queued)
	all := here + p.elsewhere
	return (p.settings.Places*here + all - 1) / all
}

// withRoom narrows candidates to those on which the request may take a place.
func (p *Pool) withRoom(candidates []*backend, want Want) []*backend {
	places, free, deepest := p.places(), 0, 0
	cached := func(b *backend) int {
		if !want.CachedOnly || want.Prompt == nil {
			return 0
		}
		return b.seen.depth(want.Prompt)
	}
	for _, b := range candidates {
		free, deepest = free+max(0, places-b.placed), max(deepest, cached(b))
	}
	if want.LeaveOne && free == 1 && places*len(candidates) > 1 {
		return nil
	}
	return slices.DeleteFunc(candidates, func(b *backend) bool { return b.placed >= places || cached(b) < deepest })
}

// Full reports whether every place is taken.
func (p *Pool) Full() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	places := p.places()
	return places > 0 && !slices.ContainsFunc(p.backends, func(b *backend) bool { return b.replica.Role != spec.RolePrefill && b.placed < places })
}

// ObserveOthers takes how many requests the other instances run or queue.
func (p *Pool) ObserveOthers(requests int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.elsewhere = requests
}
