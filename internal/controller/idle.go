package controller

import (
	"slices"
	"time"

	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// idleClock measures how long a deployment has had nothing to do. It begins anew with each leader.
type idleClock struct {
	since time.Time
	// lastActive and scaledAt come from other instances' clocks, so they are only watched for changes.
	lastActive, scaledAt time.Time
}

// keepIdle puts a deployment to sleep, and wakes it for reasons other than a request.
func (s *scaler) keepIdle(r *rescale, sub *subject, schedule spec.Schedule, now time.Time) {
	d := sub.d
	traffic := s.traffic()
	activity := traffic.activity[d.ID]
	busy := !traffic.known || activity.Running+activity.Held > 0 || !activity.LastActive.Equal(s.idle.lastActive)
	if busy || s.idle.since.IsZero() || d.State.Asleep || schedule.MinReplicas > 0 || !d.ScaledAt.Equal(s.idle.scaledAt) || sub.preparing() {
		s.idle = idleClock{now, activity.LastActive, d.ScaledAt}
	}

	switch limit := d.Scaling.IdleSeconds; {
	case d.State.Asleep && schedule.MinReplicas > 0:
		r.state = r.state.Wake()
		r.tell("Woken", "The schedule %q (%s) woke it.", schedule.Cron, schedule.TimeZone)
	case d.State.Asleep && limit == nil:
		r.state = r.state.Wake()
		r.tell("Woken", "It no longer has idleSeconds.")
	case limit != nil && r.count > 0 && now.Sub(s.idle.since) >= time.Duration(*limit)*time.Second:
		r.state = r.state.Sleep()
		r.tell("Sleeping", "It has had no request for %d s, and goes to zero until the next.", *limit)
	}
}

// preparing reports whether the deployment is loading, or waits in a rollout with its replicas in place.
// One healthy replica ends that, or another that never turns healthy would keep it awake for ever.
func (sub *subject) preparing() bool {
	state := sub.d.State
	if r := state.Rollout; r.Advancing() && (r.Step < len(r.Steps) || !r.TrialSince.IsZero()) {
		return true
	}
	roles := sub.revisions[state.Latest()].Templates
	for _, t := range roles {
		if !slices.ContainsFunc(sub.replicas, func(r rollout.Replica) bool {
			return r.Revision == state.Latest() && r.Role == t.Role && r.Healthy()
		}) {
			return true
		}
	}
	return false
}
