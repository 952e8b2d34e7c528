// Package rollout decides how a deployment gets from the replicas that it has to those that it wants.
// It is pure: values in, values out.
//
// Callers change a State through its methods. Plan then takes one step at a time towards what the State
// asks for, and can be repeated at any point: with the same input it gives the same answer, and with its
// own output as input it changes nothing more.
package rollout

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/internal/fault"
	"infergate/internal/spec"
)

// State is what the planner remembers of a deployment. It is stored as JSON, within a deploystate.State.
type State struct {
	// Current is the revision that last finished rolling out.
	Current uuid.UUID `json:"current,omitzero"`
	// Rollout is the one under way, or else the last one.
	Rollout *Rollout `json:"rollout,omitzero"`
	// Sets has the counts that were decided. They are recorded before they are applied.
	Sets []Set `json:"sets,omitempty"`
	// Split is nil while all replicas that can take requests get the same share.
	Split *Split `json:"split,omitzero"`
	// GivenUp is set while no more replicas of a revision are started.
	GivenUp *GivenUp `json:"givenUp,omitzero"`
	// RolledBack has the latest revisions that were rolled back, and not activated since.
	RolledBack []uuid.UUID `json:"rolledBack,omitempty"`
	// Former has the latest revisions that were current before this one.
	Former []uuid.UUID `json:"former,omitempty"`

	// RestartedAt and ReloadedAt are only compared for equality with a replica's copy, so that the
	// instances' clocks need not agree.
	RestartedAt time.Time `json:"restartedAt,omitzero"`
	ReloadedAt  time.Time `json:"reloadedAt,omitzero"`

	// Returning is true while nothing serves for a reason that is known to pass: a wake, or a reload.
	Returning bool `json:"returning,omitzero"`
	// AskedAt is since when a set has asked for replicas. Waits says why those, or replicas that have no room, do not start.
	AskedAt time.Time `json:"askedAt,omitzero"`
	Waits   string    `json:"waits,omitzero"`
	// Trouble is what keeps the platform from doing as it is told.
	Trouble string `json:"trouble,omitzero"`
	// Diagnosis is that of the last replica that was given up. A status message that contains it is made to begin with it.
	Diagnosis string `json:"diagnosis,omitzero"`
	// Gone is true once nothing is left of a deleted deployment.
	Gone bool `json:"gone,omitzero"`
}

// Rollout is one move from a revision to another.
type Rollout struct {
	ID           uuid.UUID         `json:"id"`
	Phase        spec.RolloutPhase `json:"phase"`
	Strategy     spec.StrategyType `json:"strategy"`
	From         uuid.UUID         `json:"from,omitzero"`
	To           uuid.UUID         `json:"to"`
	TrafficRatio float64           `json:"trafficRatio"`
	Message      string            `json:"message,omitzero"`
	StartedAt    time.Time         `json:"startedAt"`
	EndedAt      *time.Time        `json:"endedAt,omitzero"`

	// Trial, if it has one, comes before the steps.
	Trial *Trial `json:"trial,omitzero"`
	// Steps are the stages at which both revisions run side by side. Once Step is past the last, the
	// rest is a rolling update.
	Steps []Step `json:"steps,omitempty"`
	Step  int    `json:"step,omitzero"`
	// WaitingSince is when the last replica of this step turned healthy.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// Best is the most new replicas that were healthy at once, and ProgressAt is when the deadline began
	// to run. It is zero while the rollout waits for something that has a bound of its own.
	Best       int       `json:"best,omitzero"`
	ProgressAt time.Time `json:"progressAt,omitzero"`
	// GuardHoldSince is when the guard began to keep the old replicas running, to gather requests to judge by.
	// GuardHoldOver is true once it has stopped doing so.
	GuardHoldSince time.Time `json:"trialSince,omitzero"`
	GuardHoldOver  bool      `json:"tried,omitzero"`
	// Harmful is true if the guard ended it, so that To should get no more requests than it must.
	Harmful bool `json:"harmful,omitzero"`
}

// Step is one stage of a blue/green or canary rollout.
type Step struct {
	// Size is the new revision's part of the wanted count, and Share its part of the requests.
	Size  float64 `json:"size"`
	Share float64 `json:"share"`
	// HoldSeconds is nil if only a caller moves it on.
	HoldSeconds *int `json:"holdSeconds,omitzero"`
}

// Set is the replicas of one revision and role.
type Set struct {
	Revision uuid.UUID        `json:"revision"`
	Role     spec.ReplicaRole `json:"role"`
	// Wanted leaves out those that are draining, and includes those that have not appeared yet.
	Wanted int `json:"wanted"`
	// Asked is how many more it would start, if a quota or its turn at the devices allowed that.
	Asked int `json:"asked,omitzero"`
	// FailedStarts has, for each replica that was lost while it failed, the count that its successor
	// begins with.
	FailedStarts []int `json:"failedStarts,omitempty"`
}

// Split gives one revision a share of the requests, and the others the rest. If one side has no replicas,
// the other gets all requests, unless its own share is 0.
type Split struct {
	Revision uuid.UUID `json:"revision"`
	Share    float64   `json:"share"`
}

// GivenUp is a revision that used up its retries, with none to return to.
type GivenUp struct {
	Revision uuid.UUID `json:"revision"`
	Cause    string    `json:"cause"`
	// RetryAt is zero for a revision that has never run.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// revisionsKept bounds State.RolledBack and State.Former.
const revisionsKept = 100

func appendBounded(revisions []uuid.UUID, more uuid.UUID) []uuid.UUID {
	return slices.Concat(revisions[max(0, len(revisions)+1-revisionsKept):], []uuid.UUID{more})
}

// Advancing reports whether the rollout is on its way to its target. It may be nil.
func (r *Rollout) Advancing() bool {
	return r != nil && (r.Phase == spec.Progressing || r.Phase == spec.AwaitingPromotion)
}

// UnderWay reports whether the rollout has yet to end, one way or the other. It may be nil.
func (r *Rollout) UnderWay() bool {
	return r != nil && r.EndedAt == nil
}

// staged reports whether the rollout keeps both revisions running for now.
func (r *Rollout) staged() bool {
	return r.OnTrial() || r.Advancing() && r.Step < len(r.Steps)
}

// stage returns the step at which a staged rollout stands. That of a trial has one replica, and no share.
func (r *Rollout) stage() Step {
	if r.OnTrial() {
		return Step{}
	}
	return r.Steps[r.Step]
}

// StepNumber counts steps from 1, and gives a trial 0. It is nil unless the rollout stands at either.
func (r *Rollout) StepNumber() *int {
	switch {
	case r.OnTrial():
		return new(0)
	case r.staged():
		return new(r.Step + 1)
	}
	return nil
}

// Latest returns the target of the rollout under way, or else the current revision. A first revision
// that failed stays the latest.
func (s State) Latest() uuid.UUID {
	if r := s.Rollout; r != nil && r.Phase != spec.RollingBack && r.Phase != spec.RolledBack {
		return r.To
	}
	return s.Current
}

// InUse returns the revisions that the history has to keep.
func (s State) InUse() []uuid.UUID {
	all := []uuid.UUID{s.Current, s.Latest()}
	if r := s.Rollout; r.UnderWay() {
		all = append(all, r.To)
	}
	for _, set := range s.Sets {
		all = append(all, set.Revision)
	}
	var ids []uuid.UUID
	for _, id := range all {
		if id != uuid.Nil && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// WasRolledBack reports whether the last rollout of a revision was rolled back.
func (s State) WasRolledBack(revision uuid.UUID) bool {
	return slices.Contains(s.RolledBack, revision)
}

// WasCurrent reports whether a revision has been the current one, before the one that is.
func (s State) WasCurrent(revision uuid.UUID) bool {
	return slices.Contains(s.Former, revision) || s.Rollout != nil && s.Rollout.From == revision // the first release kept only the last
}

// ExpectsReplica reports whether a replica is on its way after a wake or a reload.
func (s State) ExpectsReplica() bool {
	return s.Returning && s.GivenUp == nil
}

// Activate begins a rollout of a revision, in place of any under way, and reports whether anything
// changed. Activating the current revision returns to it, and one that was given up is tried again.
func (s State) Activate(revision uuid.UUID, strategy spec.Strategy, id uuid.UUID, now time.Time) (State, bool) {
	switch revision {
	case s.Latest():
		return s.Retry(), s.GivenUp != nil
	case s.Current:
		s = s.clone()
		s.rollBack("The current revision was activated again.")
		return s, true
	}
	s = s.clone()
	s.clearFailures()
	s.RolledBack = slices.DeleteFunc(s.RolledBack, func(r uuid.UUID) bool { return r == revision })
	s.Rollout = &Rollout{ID: id, Phase: spec.Progressing, Strategy: strategy.Type, From: s.Current, To: revision, StartedAt: now}
	if s.Current != uuid.Nil {
		s.Rollout.Steps = steps(strategy)
	}
	if s.Current != uuid.Nil && strategy.Trial != nil {
		s.Rollout.Trial = &Trial{Settings: *strategy.Trial, Verdict: spec.TrialRunning}
	}
	return s, true
}

func steps(strategy spec.Strategy) []Step {
	var all []Step
	switch strategy.Type {
	case spec.BlueGreen:
		all = []Step{{Size: 1}}
		if c := strategy.BlueGreen; c != nil && c.AutoPromote {
			all[0].HoldSeconds = new(c.PromoteDelaySeconds)
		}
	case spec.Canary:
		for _, step := range strategy.Canary.Steps {
			all = append(all, Step{Size: step.TrafficRatio, Share: step.TrafficRatio, HoldSeconds: step.HoldSeconds})
		}
	}
	return all
}

// Promote moves a waiting rollout on by one step, or past its trial. expected, if set, is the StepNumber that it has to have.
func (s State) Promote(expected *int, now time.Time) (State, error) {
	switch r := s.Rollout; {
	case expected != nil && r.staged() && *r.StepNumber() != *expected:
		return s, fault.New(fault.Conflict, "expectedStep is %d, but the rollout is at step %d; read it again before you promote it", *expected, *r.StepNumber())
	case !r.Advancing():
		return s, fault.New(fault.Conflict, "there is no rollout to promote; activate a revision to begin one")
	case !r.staged():
		return s, fault.New(fault.Conflict, "this rollout has no step to wait at, and finishes by itself; abortRollout would undo it")
	case r.Trying() && r.Trial.Since.IsZero(), !r.Trying() && r.WaitingSince.IsZero():
		return s, fault.New(fault.Conflict, "the new replicas are not all healthy yet; promote the rollout once it is waiting")
	}
	s = s.clone()
	s.Rollout.cutTrialShort("It was promoted before the trial had ended.")
	s.Rollout.advance(now)
	return s, nil
}

func (r *Rollout) advance(now time.Time) {
	if r.OnTrial() {
		r.Trial.Cleared = true
	} else {
		r.Step++
	}
	r.Phase, r.Message, r.WaitingSince, r.ProgressAt = spec.Progressing, "", time.Time{}, now
}

// Abort returns to the current revision.
func (s State) Abort(time.Time) (State, error) {
	switch r := s.Rollout; {
	case r != nil && r.Phase == spec.RollingBack:
		return s, fault.New(fault.Conflict, "the rollout is being rolled back already")
	case !r.Advancing():
		return s, fault.New(fault.Conflict, "there is no rollout to abort; to return to an earlier revision, activate it")
	case s.Current == uuid.Nil:
		return s, fault.New(fault.Conflict, "this is the first rollout, so there is no revision to return to; "+
			"activate another revision, or stop the deployment")
	}
	s = s.clone()
	s.rollBack("It was aborted.")
	return s, nil
}

func (s *State) rollBack(cause string) {
	r := s.Rollout
	r.cutTrialShort("The rollout ended before the trial did.")
	r.Phase, r.Message, r.WaitingSince = spec.RollingBack, cause, time.Time{}
	s.RolledBack = appendBounded(s.RolledBack, r.To)
}

// Restart has every replica replaced, within the rolling budgets.
func (s State) Restart(now time.Time) State {
	s = s.Retry()
	s.RestartedAt = now
	return s
}

// ReloadWeights has every replica read its weights again, one at a time.
func (s State) ReloadWeights(now time.Time) State {
	s = s.Retry()
	s.ReloadedAt = now
	return s
}

// Retry forgets failed starts, and tries a revision that was given up again.
func (s State) Retry() State {
	s = s.clone()
	s.retry()
	return s
}

func (s *State) retry() {
	s.clearFailures()
	if r := s.Rollout; r != nil && r.Phase == spec.RolloutFailed {
		r.Phase, r.Message, r.EndedAt, r.ProgressAt, r.Best = spec.Progressing, "", nil, time.Time{}, 0
	}
}

func (s *State) clearFailures() {
	s.GivenUp = nil
	for i := range s.Sets {
		s.Sets[i].FailedStarts = nil
	}
}

// Resume brings a deployment back from its sleep. Requests wait until a replica serves.
func (s State) Resume() State {
	s = s.clone()
	s.Returning = true
	// Requests must not wait on a revision that may never start, so the current one starts beside it.
	if r := s.Rollout; r.Advancing() && s.Current != uuid.Nil && len(r.Steps) == 0 && r.Best == 0 && !r.OnTrial() {
		r.Steps = []Step{{HoldSeconds: new(0)}}
	}
	return s
}

// clone copies all that is ever changed in place.
func (s State) clone() State {
	if s.Rollout != nil {
		s.Rollout = new(*s.Rollout)
	}
	if s.Rollout != nil && s.Rollout.Trial != nil {
		s.Rollout.Trial = new(*s.Rollout.Trial)
	}
	s.RolledBack = slices.Clone(s.RolledBack)
	s.Sets = slices.Clone(s.Sets)
	for i := range s.Sets {
		s.Sets[i].FailedStarts = slices.Clone(s.Sets[i].FailedStarts)
	}
	return s
}
