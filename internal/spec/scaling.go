package spec

import (
	"cmp"
	"strings"
	"time"
	_ "time/tzdata" // Schedules have to work in an image without zone files.

	"github.com/robfig/cron/v3"

	"infergate/internal/fault"
)

// Scaling bounds a deployment's count, and says when it sleeps.
type Scaling struct {
	MinReplicas *int       `json:"minReplicas,omitzero"`
	MaxReplicas *int       `json:"maxReplicas,omitzero"`
	IdleSeconds *int       `json:"idleSeconds,omitzero"`
	Schedules   []Schedule `json:"schedules,omitempty"`
	External    bool       `json:"external,omitzero"`
	// MinAwakeSeconds and Priority are nil for their defaults.
	MinAwakeSeconds *int      `json:"minAwakeSeconds,omitzero"`
	Priority        *Priority `json:"priority,omitzero"`
}

// MinAwake returns how long it keeps its devices, whoever needs them.
func (s Scaling) MinAwake() time.Duration {
	return time.Duration(*cmp.Or(s.MinAwakeSeconds, new(defaultMinAwakeSeconds))) * time.Second
}

// DevicePriority says to whom it gives its devices up.
func (s Scaling) DevicePriority() Priority { return *cmp.Or(s.Priority, new(Normal)) }

// Schedule keeps replicas awake for a time after each match of Cron.
type Schedule struct {
	Cron            string `json:"cron"`
	TimeZone        string `json:"timeZone"`
	DurationSeconds int    `json:"durationSeconds"`
	MinReplicas     int    `json:"minReplicas"`
}

const (
	defaultIdleSeconds     = 300
	defaultMinAwakeSeconds = 30
)

// Resolve checks the settings and fills in the defaults. No count of replicas may be above limit.
func (s Scaling) Resolve(limit int) (Scaling, error) {
	var p fault.Problems
	checkBounds(&p, s.MinReplicas, s.MaxReplicas, limit)
	checkRange(&p, "idleSeconds", s.IdleSeconds, 1, unbounded)
	for i, schedule := range s.Schedules {
		at := fault.Path("schedules").Index(i)
		_, err := schedule.Times()
		p.Merge(at, err)
		checkRange(&p, at.Field("durationSeconds"), &schedule.DurationSeconds, 1, 366*24*60*60)
		checkRange(&p, at.Field("minReplicas"), &schedule.MinReplicas, 1, unbounded)
		p.Merge(at.Field("minReplicas"), CheckLimit(schedule.MinReplicas, limit))
		if s.MaxReplicas != nil && schedule.MinReplicas > *s.MaxReplicas {
			p.Add(at.Field("minReplicas"), "is %d, but must not be above maxReplicas (%d)", schedule.MinReplicas, *s.MaxReplicas)
		}
	}
	if s.External && (s.MinReplicas != nil || s.MaxReplicas != nil || s.IdleSeconds != nil || len(s.Schedules) > 0) {
		p.Add("external", "leaves the count to another scaler, so remove minReplicas, maxReplicas, idleSeconds and schedules")
	}
	if s.MinReplicas != nil && *s.MinReplicas == 0 && s.IdleSeconds == nil {
		s.IdleSeconds = new(defaultIdleSeconds)
	}
	if checkRange(&p, "minAwakeSeconds", s.MinAwakeSeconds, 0, unbounded); s.MinAwakeSeconds != nil && s.IdleSeconds == nil {
		p.Add("minAwakeSeconds", "has no effect on a deployment that never sleeps; give idleSeconds too, or remove it")
	}
	if s.DevicePriority() == Normal {
		s.Priority = nil
	} else if s.External {
		p.Add("priority", "has no effect while another scaler sets the count; remove it")
	}
	return s, p.Err()
}

// Times returns the times at which the schedule begins.
func (s Schedule) Times() (cron.Schedule, error) {
	var p fault.Problems
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil || s.TimeZone == "" || s.TimeZone == "Local" {
		p.Add("timeZone", "is %q, but must be a zone's name, such as UTC or Europe/Berlin", s.TimeZone)
	}
	var times *cron.SpecSchedule
	// The parser takes a zone within the text too, and panics on one that nothing follows.
	if !strings.Contains(s.Cron, "TZ=") {
		parsed, _ := cron.ParseStandard(strings.TrimSpace(s.Cron))
		times, _ = parsed.(*cron.SpecSchedule)
	}
	switch {
	case times == nil:
		p.Add("cron", `is %q, but must have five fields, for minute, hour, day, month and weekday (0 to 6), as in "0 9 * * 1-5"`, s.Cron)
	case times.Next(time.Unix(0, 0).UTC()).IsZero():
		p.Add("cron", "is %q, which matches no date; choose a day that the month has", s.Cron)
	default:
		times.Location = zone
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	return times, nil
}

// CheckLimit refuses a number of replicas above the limit.
func CheckLimit(count, limit int) error {
	if count > limit {
		return fault.New(fault.LimitExceeded, "is %d, above the limit of %d replicas for this deployment (limits.replicas, or limits.local-replicas on a local group)", count, limit)
	}
	return nil
}

func checkBounds(p *fault.Problems, lower, upper *int, limit int) {
	checkRange(p, "minReplicas", lower, 0, unbounded)
	checkRange(p, "maxReplicas", upper, 1, unbounded)
	if lower != nil {
		p.Merge("minReplicas", CheckLimit(*lower, limit))
	}
	if upper != nil {
		p.Merge("maxReplicas", CheckLimit(*upper, limit))
	}
	if lower != nil && upper != nil && *lower > *upper {
		p.Add("minReplicas", "is %d, but must not be above maxReplicas (%d)", *lower, *upper)
	}
}
