package autoscale

import (
	"time"

	"infergate/internal/spec"
)

// idleClock measures how long a deployment has had nothing to do.
type idleClock struct {
	since time.Time
	// lastRequest and manualAt come from other instances' clocks, so they are compared only with their earlier values.
	lastRequest, manualAt time.Time
}

// applyIdleLimit puts a deployment to sleep, and wakes it for reasons other than a request.
func (o *Outcome) applyIdleLimit(d Deployment, schedule spec.Schedule, now time.Time) {
	clock := &o.Timers.idle
	used := d.Busy || d.LastRequest.After(clock.lastRequest) || !d.ManualAt.Equal(clock.manualAt)
	if used || clock.since.IsZero() || d.Asleep || d.Preparing || schedule.MinReplicas > 0 {
		*clock = idleClock{now, d.LastRequest, d.ManualAt}
	}

	switch limit := d.Scaling.IdleSeconds; {
	case d.Asleep && schedule.MinReplicas > 0:
		o.Asleep = false
		o.addEvent("Woken", "The schedule %q (%s) woke it.", schedule.Cron, schedule.TimeZone)
	case d.Asleep && limit == nil:
		o.Asleep = false
		o.addEvent("Woken", "It no longer has idleSeconds.")
	case limit != nil && o.Count > 0 && now.Sub(clock.since) >= time.Duration(*limit)*time.Second:
		o.Asleep = true
		o.addEvent("Sleeping", "It has had no request for %d s, and goes to zero until the next.", *limit)
	}
}
