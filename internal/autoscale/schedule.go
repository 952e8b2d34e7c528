package autoscale

import (
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"infergate/internal/spec"
)

// Timetable is a deployment's schedules, parsed.
type Timetable []period

type period struct {
	spec.Schedule
	times *cron.SpecSchedule
}

// NewTimetable parses schedules, and leaves out any that are not valid.
func NewTimetable(schedules []spec.Schedule) Timetable {
	var t Timetable
	for _, s := range schedules {
		parsed, _ := s.Times()
		if times, ok := parsed.(*cron.SpecSchedule); ok {
			t = append(t, period{s, times})
		}
	}
	return t
}

// At returns the schedule with the highest minimum among those that are on. Its MinReplicas is 0 if none is.
func (t Timetable) At(now time.Time) spec.Schedule {
	var highest spec.Schedule
	for _, p := range t {
		if p.MinReplicas > highest.MinReplicas && p.on(now) {
			highest = p.Schedule
		}
	}
	return highest
}

func (p period) on(now time.Time) bool {
	from := now.Add(-time.Duration(p.DurationSeconds) * time.Second)
	if next := p.times.Next(from); !next.IsZero() && !next.After(now) {
		return true
	}

	// When clocks go forward the parser skips the times that do not exist. They begin when they would
	// have without the change.
	local := now.In(p.times.Location)
	change, _ := local.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := local.Zone()
	if change.IsZero() || after <= before {
		return false
	}
	unchanged := *p.times
	unchanged.Location = time.FixedZone("", before)
	if earliest := change.Add(-time.Second); from.Before(earliest) {
		from = earliest
	}
	next := unchanged.Next(from)
	return !next.IsZero() && !next.After(now) && next.Before(change.Add(time.Duration(after-before)*time.Second))
}

// Raised is the count to return to when a schedule ends. It is stored as JSON.
type Raised struct {
	From int `json:"from"`
	// To is the count that the schedule set. If a caller has set another since, that one stays.
	To int `json:"to"`
}

// applySchedule raises the count to a schedule's minimum, and lowers it again when the schedule ends.
// If the count has rules, the lowering is left to them.
func (o *Outcome) applySchedule(d Deployment, schedule spec.Schedule) {
	hasRules := slices.ContainsFunc(d.Rules, func(r Rule) bool { return !r.Prefill })
	unraised := d.Count
	if d.Raised != nil && d.Raised.To == d.Count && !hasRules {
		unraised = d.Raised.From
	}
	o.Count, o.Raised = max(unraised, schedule.MinReplicas), nil
	if o.Count > unraised && !hasRules {
		o.Raised = &Raised{From: unraised, To: o.Count}
	}
	switch {
	case o.Count > d.Count:
		o.addEvent("Scheduled", "The schedule %q (%s) raised the count from %d to %d.", schedule.Cron, schedule.TimeZone, d.Count, o.Count)
	case o.Count < d.Count:
		o.addEvent("Scheduled", "A schedule has ended, so the count went from %d back to %d.", d.Count, o.Count)
	}
}
