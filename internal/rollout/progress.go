package rollout

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// judge moves a rollout through its steps, or ends it as a failure.
func (p *planner) judge() {
	r := p.State.Rollout
	if !r.Advancing() {
		return
	}
	if verdict := p.verdict(); verdict != "" {
		r.Harmful = true
		p.fail(verdict)
		return
	}
	if p.Control != Managed || (p.Intent == spec.Run && p.Count == 0) {
		r.Step = len(r.Steps) // There is nothing to run side by side.
	}
	for r.staged() && p.stepIsOver() {
		p.tell("Promoted", "Revision %d has passed step %d of %d.", p.number(r.To), r.Step+1, len(r.Steps))
		r.advance(p.Now)
	}
	p.try()

	if healthy := p.all.of(r.To).count(Replica.Healthy); healthy > r.Best {
		r.Best, r.ProgressAt = healthy, p.Now
	}
	if !p.waits() && !r.ProgressAt.IsZero() && p.passed(p.deadline()) {
		p.fail(sentences(fmt.Sprintf("It made no progress for %d s (progressDeadlineSeconds).", p.Options.ProgressDeadlineSeconds),
			p.problem(p.all.of(r.To)), p.Refusals[r.To]))
	}
}

func (p *planner) deadline() time.Time {
	return p.State.Rollout.ProgressAt.Add(seconds(p.Options.ProgressDeadlineSeconds))
}

// waits reports whether the rollout stands still for a reason that is not the new revision's fault.
func (p *planner) waits() bool {
	r := p.State.Rollout
	return p.Intent != spec.Run || !r.WaitingSince.IsZero() || p.onTrial() || p.all.notOf(r.To).has(Replica.Draining)
}

// stepIsOver keeps the rollout waiting while the replicas of its step are healthy, until the hold ends.
func (p *planner) stepIsOver() bool {
	r := p.State.Rollout
	step := r.Steps[r.Step]
	if p.Intent != spec.Run || !p.reached(r.To, step.Size) {
		r.Phase, r.Message, r.WaitingSince = spec.Progressing, "", time.Time{}
		return false
	}
	if r.WaitingSince.IsZero() {
		r.WaitingSince = p.Now
		r.Message = fmt.Sprintf("Revision %d is healthy, and gets %.4g%% of requests ", p.number(r.To), 100*step.Share)
		if step.HoldSeconds == nil {
			r.Message += "until it is promoted (promoteRollout)."
		} else {
			r.Message += fmt.Sprintf("for %d s.", *step.HoldSeconds)
		}
		if step.HoldSeconds == nil || r.Strategy == spec.BlueGreen {
			r.Phase = spec.AwaitingPromotion
		}
		p.tell("Waiting", "%s", r.Message)
	}
	return step.HoldSeconds != nil && p.passed(r.WaitingSince.Add(seconds(*step.HoldSeconds)))
}

// reached reports whether a revision has a part of its wanted replicas healthy, in every track.
func (p *planner) reached(revision uuid.UUID, size float64) bool {
	for _, prefill := range tracks {
		if p.all.of(revision).track(prefill).count(Replica.Healthy) < part(size, p.want(revision, prefill)) {
			return false
		}
	}
	return true
}

// fail ends a rollout that cannot succeed.
func (p *planner) fail(cause string) {
	r := p.State.Rollout
	if p.State.Current != uuid.Nil {
		p.State.rollBack(cause)
		p.warn("RollingBack", "Revision %d is being rolled back to revision %d. %s", p.number(r.To), p.number(r.From), cause)
		return
	}
	r.Phase, r.Message, r.EndedAt = spec.RolloutFailed, cause, new(p.Now)
	p.State.GivenUp = &GivenUp{Revision: r.To, Cause: cause}
	p.warn("RolloutFailed", "Revision %d failed, and there is none to return to. %s", p.number(r.To), cause)
}

// conclude ends a rollout once only its revision is left to take requests.
func (p *planner) conclude() {
	r, latest := p.State.Rollout, p.State.Latest()
	if !r.UnderWay() {
		return
	}
	alone := !p.all.notOf(latest).has(Replica.live)
	switch {
	case r.Phase == spec.RollingBack:
		if alone {
			r.Phase, r.EndedAt = spec.RolledBack, new(p.Now)
			p.tell("RolledBack", "Revision %d has taken over again from revision %d.", p.number(latest), p.number(r.To))
		}
	case alone && p.Intent == spec.Run && !r.staged() && p.reached(latest, 1) && !p.onTrial():
		p.State.Current, p.State.GivenUp = latest, nil
		r.Phase, r.Message, r.EndedAt = spec.Succeeded, "", new(p.Now)
		p.tell("RolledOut", "Revision %d has been rolled out.", p.number(latest))
		if p.State.Asleep && p.Control == Managed {
			p.converge() // The replica that proved it is not wanted.
		}
	case p.waits():
		r.ProgressAt = time.Time{}
	case r.ProgressAt.IsZero():
		r.ProgressAt = p.Now
		p.passed(p.deadline())
	}
}

// route sets the shares of requests, for revisions and for replicas.
func (p *planner) route() {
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
	if p.Intent != spec.Run {
		p.State.Asleep = false // No request is to wait for it, or wake it.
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
	case r.staged() && !r.WaitingSince.IsZero():
		return &Split{r.To, r.Steps[r.Step].Share}
	case r.staged() && r.Step > 0:
		return &Split{r.To, r.Steps[r.Step-1].Share} // The next share waits for the replicas to bear it.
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
