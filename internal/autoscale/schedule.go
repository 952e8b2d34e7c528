package autoscale

import (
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
