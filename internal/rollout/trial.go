package rollout

import (
	"fmt"
	"time"

	"infergate/internal/spec"
)

// Trial is the stage before a rollout's steps. One new replica runs, and gets only the trial's requests.
type Trial struct {
	Settings spec.Trial        `json:"settings"`
	Verdict  spec.TrialVerdict `json:"verdict"`
	// Message has figures, and nothing of any request or answer.
	Message  string `json:"message,omitzero"`
	Findings `json:"findings"`
	// Since is when the timeout began to run. It is zero while the new replica starts.
	Since time.Time `json:"since,omitzero"`
	// Cleared is true once the new revision may answer callers: it has passed, or a person has promoted it.
	Cleared bool `json:"cleared,omitzero"`
}

// Untried reports whether the rollout has a trial that its revision has not got past. It may be nil.
func (r *Rollout) Untried() bool { return r != nil && r.Trial != nil && !r.Trial.Cleared }

// OnTrial reports whether the rollout stands at its trial, which may have ended as inconclusive. It may be nil.
func (r *Rollout) OnTrial() bool { return r.Advancing() && r.Untried() }

// Trying reports whether the trial wants requests. The rollout may be nil.
func (r *Rollout) Trying() bool { return r.OnTrial() && r.Trial.Verdict == spec.TrialRunning }

func (r *Rollout) cutTrialShort(why string) {
	if r.Trying() {
		r.Trial.Verdict, r.Trial.Message = spec.TrialInconclusive, why
	}
}

// runTrial ends a trial that has a verdict, or else says how far it has come.
func (p *planner) runTrial() {
	r := p.State.Rollout
	t := r.Trial
	if !r.Trying() {
		return
	}
	judged := judge(t.Settings, p.Samples)
	t.Findings = judged.Findings
	healthy, noRoom := p.all.of(r.To).has(Replica.Healthy) && p.reached(r.To, 0), p.trialLacksRoom()
	switch {
	case p.Intent != spec.Run, !healthy && !noRoom && len(p.Samples) == 0:
		t.Since = time.Time{}
	case t.Since.IsZero():
		t.Since = p.Now
	}
	timedOut := !t.Since.IsZero() && p.passed(t.Since.Add(seconds(t.Settings.TimeoutSeconds)))
	switch {
	case judged.objection != "":
		t.Verdict, t.Message, r.Harmful = spec.TrialFailed, judged.objection, true
		p.fail(sentences(fmt.Sprintf("Revision %d failed its trial.", p.number(r.To)), t.Message))
	case t.Requests >= t.Settings.Requests:
		t.Verdict, t.Message = spec.TrialPassed, judged.summary()
		p.addEvent("TrialPassed", "Revision %d passed its trial. %s", p.number(r.To), t.Message)
		r.advance(p.Now)
	case p.Intent == spec.Run && p.Count == 0:
		p.leaveUndecided("The deployment is scaled to 0, so no replica could be tried.")
	case judged.end != "":
		p.leaveUndecided(judged.end, judged.summary())
	case timedOut && noRoom:
		p.leaveUndecided(fmt.Sprintf("There was no room for its replica within %d s (timeoutSeconds).", t.Settings.TimeoutSeconds))
	case timedOut:
		p.leaveUndecided(fmt.Sprintf("It had %d of its %d requests after %d s (timeoutSeconds).", t.Requests, t.Settings.Requests, t.Settings.TimeoutSeconds), judged.summary())
	case healthy && p.Intent == spec.Run:
		// In tenths, as each new message is a line for those who follow the rollout.
		r.Message = fmt.Sprintf("Revision %d is on trial: %d%% of %s compared.", p.number(r.To), 10*t.Requests/t.Settings.Requests*10, plural(t.Settings.Requests, "request"))
	default:
		r.Message = ""
	}
}

func (p *planner) leaveUndecided(why ...string) {
	r := p.State.Rollout
	r.Trial.Verdict, r.Trial.Message = spec.TrialInconclusive, sentences(why...)
	r.Phase, r.WaitingSince = spec.AwaitingPromotion, p.Now
	r.Message = sentences(fmt.Sprintf("The trial of revision %d is inconclusive.", p.number(r.To)), r.Trial.Message,
		"It gets no requests until it is promoted (promoteRollout).")
	p.addWarning("TrialInconclusive", "%s", r.Message)
}

func (p *planner) trialLacksRoom() bool {
	to := p.State.Rollout.To
	for _, set := range p.sets {
		if set.Revision == to && set.Asked > 0 {
			return true
		}
	}
	return p.all.of(to).has(Replica.LacksRoom)
}

// markUntried keeps Notes.Untried in step with the trial. It retires a replica whose revision has lost its rollout
// before it was cleared, however few others there are, since it must answer no caller.
func (p *planner) markUntried() {
	r := p.State.Rollout
	for _, replica := range p.all.where(Replica.live) {
		switch {
		case r.Advancing() && replica.Revision == r.To:
			replica.Notes.Untried = r.Untried()
		case replica.Notes.Untried:
			p.retire(replica, "its revision did not pass its trial")
		}
	}
}
