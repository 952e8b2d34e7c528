package rollout

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// advanceRollout moves a rollout through its steps, or ends it as a failure.
func (p *planner) advanceRollout() {
	r := p.State.Rollout
	if !r.Advancing() {
		return
	}
	if verdict := p.verdict(); verdict != "" {
		r.Harmful = true
		p.fail(verdict)
		return
	}
	if p.runTrial(); !r.Advancing() {
		return
	}
	if !r.OnTrial() && (p.Control != Managed || (p.Intent == spec.Run && p.Count == 0)) {
		r.Step = len(r.Steps) // There is nothing to run side by side.
	}
	for r.staged() && !r.OnTrial() && p.stepIsOver() {
		p.addEvent("Promoted", "Revision %d has passed step %d of %d.", p.number(r.To), r.Step+1, len(r.Steps))
		r.advance(p.Now)
	}
	p.holdForGuard()

	if healthy := p.all.of(r.To).count(Replica.Healthy); healthy > r.Best {
		r.Best, r.ProgressAt = healthy, p.Now
	}
	if !p.waits() && !r.ProgressAt.IsZero() && p.passed(p.deadline()) {
		p.fail(sentences(fmt.Sprintf("It made no progress for %d s (progressDeadlineSeconds).", p.Options.ProgressDeadlineSeconds),
			p.State.Waits, p.problem(p.all.of(r.To)), p.Refusals[r.To]))
	}
}

func (p *planner) deadline() time.Time {
	return p.State.Rollout.ProgressAt.Add(seconds(p.Options.ProgressDeadlineSeconds))
}

// waits reports whether the rollout stands still for a reason that is not the new revision's fault.
func (p *planner) waits() bool {
	r := p.State.Rollout
	timedByTrial := r.Trying() && !r.Trial.Since.IsZero()
	return p.Intent != spec.Run || !r.WaitingSince.IsZero() || timedByTrial || p.heldByGuard() || p.awaitsTurn() || p.all.notOf(r.To).has(Replica.Draining)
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
		p.addEvent("Waiting", "%s", r.Message)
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
		p.addWarning("RollingBack", "Revision %d is being rolled back to revision %d. %s", p.number(r.To), p.number(r.From), cause)
		return
	}
	r.Phase, r.Message, r.EndedAt = spec.RolloutFailed, cause, new(p.Now)
	p.State.GivenUp = &GivenUp{Revision: r.To, Cause: cause}
	p.addWarning("RolloutFailed", "Revision %d failed, and there is none to return to. %s", p.number(r.To), cause)
}

// finishRollout ends a rollout once only its revision is left to take requests.
func (p *planner) finishRollout() {
	r, latest := p.State.Rollout, p.State.Latest()
	if !r.UnderWay() {
		return
	}
	alone := !p.all.notOf(latest).has(Replica.live)
	switch {
	case r.Phase == spec.RollingBack:
		if alone {
			r.Phase, r.EndedAt = spec.RolledBack, new(p.Now)
			p.addEvent("RolledBack", "Revision %d has taken over again from revision %d.", p.number(latest), p.number(r.To))
		}
	case alone && p.Intent == spec.Run && !r.staged() && p.reached(latest, 1) && !p.heldByGuard():
		if p.State.Current != uuid.Nil {
			p.State.Former = appendBounded(p.State.Former, p.State.Current)
		}
		p.State.Current, p.State.GivenUp = latest, nil
		r.Phase, r.Message, r.EndedAt = spec.Succeeded, "", new(p.Now)
		p.addEvent("RolledOut", "Revision %d has been rolled out.", p.number(latest))
		if p.Asleep && p.Control == Managed {
			p.converge() // Stops the one replica that was started to show that the revision works.
		}
	case p.waits():
		r.ProgressAt = time.Time{}
	case r.ProgressAt.IsZero():
		r.ProgressAt = p.Now
		p.passed(p.deadline()) // Only to be planned again at the deadline.
	}
}
