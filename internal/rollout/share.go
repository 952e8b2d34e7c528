package rollout

import (
	"github.com/google/uuid"

	"infergate/internal/spec"
)

// shareTraffic sets the shares of requests, for revisions and for replicas.
func (p *planner) shareTraffic() {
	p.State.Split = p.split()
	routable := p.all.where(Replica.routable)
	for _, r := range p.all {
		r.TrafficRatio = 0
	}
	for _, prefill := range tracks {
		track := routable.track(prefill)
		s := p.State.Split
		if s == nil {
			spread(track, 1)
			continue
		}
		one, rest, share := track.of(s.Revision), track.notOf(s.Revision), s.Share
		switch {
		case len(one) == 0 && share < 1:
			share = 0
		case len(rest) == 0 && share > 0:
			share = 1
		}
		spread(one, share)
		spread(rest, 1-share)
	}

	switch r := p.State.Rollout; {
	case r == nil:
	case r.Phase == spec.Succeeded:
		r.TrafficRatio = 1
	case p.State.Split != nil:
		r.TrafficRatio = p.State.Split.Share
	default:
		track := routable.track(false)
		r.TrafficRatio = float64(len(track.of(r.To))) / float64(max(1, len(track)))
	}

	reloading := p.all.has(func(r Replica) bool { return r.live() && r.Notes.Reloading })
	latest := p.State.Latest()
	serves := p.serves(latest) || routable.notOf(latest).has(func(r Replica) bool { return r.TrafficRatio > 0 })
	if (serves && !reloading) || p.want(latest, false) == 0 {
		p.State.Returning = false
	}
}

func spread(all replicas, share float64) {
	for _, r := range all {
		r.TrafficRatio = share / float64(len(all))
	}
}

// serves reports whether a revision can answer a request, and is not kept from it.
func (p *planner) serves(revision uuid.UUID) bool {
	return p.answers(revision) && p.all.of(revision).has(func(r Replica) bool { return r.TrafficRatio > 0 })
}

// answers reports whether a revision has a replica for each part of a request.
func (p *planner) answers(revision uuid.UUID) bool {
	routable := p.all.of(revision).where(Replica.routable)
	_, prefills := p.Revisions[revision].role(true)
	return len(routable.track(false)) > 0 && (!prefills || len(routable.track(true)) > 0)
}

func (p *planner) split() *Split {
	switch r := p.State.Rollout; {
	case !r.UnderWay():
		return nil
	case r.Untried():
		return &Split{r.To, 0}
	case r.staged() && !r.WaitingSince.IsZero():
		return &Split{r.To, r.Steps[r.Step].Share}
	case r.staged() && r.Step > 0:
		return &Split{r.To, r.Steps[r.Step-1].Share} // The next step's share waits until its replicas are healthy.
	case r.staged():
		return &Split{r.To, 0}
	case r.Phase == spec.RollingBack:
		if (r.Harmful || len(r.Steps) > 0) && p.answers(r.From) {
			return &Split{r.To, 0}
		}
	case len(r.Steps) > 0 && r.Steps[len(r.Steps)-1].Size == 1 && p.answers(r.To):
		return &Split{r.To, 1} // A full set takes over at once.
	}
	return nil
}
