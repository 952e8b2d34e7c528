// Package autoscale decides how many replicas a deployment wants, and whether it sleeps, from its rules,
// its schedules and its requests. It is pure: values in, values out.
package autoscale

import (
	"fmt"
	"time"

	"infergate/internal/spec"
)

// Deployment is what Plan needs to know of a deployment that runs and has an active revision.
type Deployment struct {
	Target
	Scaling   spec.Scaling
	Timetable Timetable
	Rules     []Rule
	// ManualAt is when a caller last set a count. It is zero if none has since the deployment was created.
	ManualAt time.Time

	// Busy is true while requests run or wait, and also while nobody can tell whether any do.
	Busy bool
	// LastRequest is when a request last began or ended. It may go back once that is long ago.
	LastRequest time.Time
	// Preparing is true while the deployment is not yet in a state to be called idle, as while it loads.
	Preparing bool
}

// Target is the part of a deployment that Plan may change.
type Target struct {
	// Count and PrefillCount are wanted while the deployment is awake.
	Count, PrefillCount int
	Asleep              bool
	Raised              *Raised
}

// Timers are handed from one Plan to the next. They are not stored: losing them only delays sleeping and scaling down.
type Timers struct {
	idle            idleClock
	decode, prefill countSince
}

// countSince is a count, and when it was first seen.
type countSince struct {
	count int
	since time.Time
}

// Outcome is what a deployment should be now, and why.
type Outcome struct {
	Target
	Events []spec.Event
	// Reasons says what each of the deployment's rules wants. It is nil while the deployment is asleep.
	Reasons []string
	// Triggered has the indexes of the rules that changed a count.
	Triggered []int
	Timers    Timers
}

// Plan applies a deployment's schedules, then its idle limit, and then its rules.
func Plan(d Deployment, timers Timers, now time.Time) Outcome {
	o := Outcome{Target: d.Target, Timers: timers}
	schedule := d.Timetable.At(now)
	o.applySchedule(d, schedule)
	o.applyIdleLimit(d, schedule, now)
	if !o.Asleep {
		o.Reasons = make([]string, len(d.Rules))
		o.applyRules(d, false, schedule, now)
		o.applyRules(d, true, schedule, now)
	}
	return o
}

// applyRules lets the rules of one count, decode or prefill, set it.
func (o *Outcome) applyRules(d Deployment, prefill bool, schedule spec.Schedule, now time.Time) {
	noun, count, seen := "count", &o.Count, &o.Timers.decode
	if prefill {
		noun, count, seen = "prefill count", &o.PrefillCount, &o.Timers.prefill
	}
	if seen.count != *count {
		*seen = countSince{*count, now}
	}
	in := Input{Now: now, Count: *count, ManualAt: d.ManualAt, ChangedAt: seen.since}
	if d.Scaling.MaxReplicas != nil {
		in.Max = *d.Scaling.MaxReplicas
	}
	if !prefill {
		in.Min = schedule.MinReplicas
		if d.Scaling.MinReplicas != nil {
			in.Min = max(in.Min, *d.Scaling.MinReplicas)
		}
	}
	var indexes []int
	for i, r := range d.Rules {
		if r.Prefill == prefill {
			indexes, in.Rules = append(indexes, i), append(in.Rules, r)
		}
	}

	decision := Decide(in)
	for i, proposal := range decision.Proposals {
		reason := proposal.Reason
		switch {
		case i == decision.Winner:
			change := fmt.Sprintf("changed the %s from %d to %d. %s", noun, in.Count, decision.Count, reason)
			o.addEvent("Autoscaled", "A rule %s", change)
			o.Triggered = append(o.Triggered, indexes[i])
			reason = "It " + change
		case proposal.Count != decision.Count && reason != "":
			reason += fmt.Sprintf(" It proposes %d, but another rule wants more.", proposal.Count)
		}
		o.Reasons[indexes[i]] = reason
	}
	*count = decision.Count
}

func (o *Outcome) addEvent(reason, format string, args ...any) {
	o.Events = append(o.Events, spec.Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}
