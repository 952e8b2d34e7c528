package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/rule"
	"infergate/internal/autoscale"
	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	// tick is how often a scaler looks at its deployment.
	tick = time.Second
	// tickTimeout bounds a tick's readings, and then its write.
	tickTimeout = 5 * time.Second
)

// A scaler sets the counts of one deployment by its rules, schedules and idleness. Each has its own
// goroutine, so that a metric that is slow to come delays no other deployment and no rollout.
type scaler struct {
	*leader
	stop    context.CancelFunc
	subject atomic.Pointer[subject]

	watches map[uuid.UUID]*watch
	// counts has, for decode and prefill, the count as last seen and since when.
	counts map[bool]countSince
	idle   idleClock
}

// subject is a deployment as the last pass read it.
type subject struct {
	d         *ent.Deployment
	owner     deployer.Owner
	platform  platform.Platform
	replicas  []rollout.Replica
	revisions map[uuid.UUID]*ent.Revision
	rules     []*ent.Rule
	timetable autoscale.Timetable
}

type countSince struct {
	count int
	since time.Time
}

// briefScaler tells the deployment's scaler what the pass has read, and starts or stops it.
func (p *pass) briefScaler(ctx context.Context) error {
	d := p.d
	var rules []*ent.Rule
	if d.Intent != spec.Delete && p.before.Control == rollout.Managed {
		var err error
		if rules, err = p.Store.Read().Rule.Query().Where(rule.DeploymentID(d.ID)).Order(ent.Asc(rule.FieldID)).All(ctx); err != nil {
			return fmt.Errorf("read the autoscaling rules: %w", err)
		}
	}
	needed := len(rules) > 0 || (d.Intent == spec.Run &&
		(d.Scaling.IdleSeconds != nil || len(d.Scaling.Schedules) > 0 || d.State.Asleep || d.State.Raised != nil))
	if !needed {
		if p.scaler != nil {
			p.scaler.stop()
			p.scaler = nil
		}
		return nil
	}
	latest := &subject{d, p.owner(), p.platform, p.before.Replicas, maps.Clone(p.revisions), rules, autoscale.NewTimetable(d.Scaling.Schedules)}
	if p.scaler != nil {
		p.scaler.subject.Store(latest)
		return nil
	}
	ctx, stop := context.WithCancel(p.term)
	s := &scaler{leader: p.leader, stop: stop, watches: map[uuid.UUID]*watch{}, counts: map[bool]countSince{}}
	s.subject.Store(latest)
	p.scaler = s
	p.tasks.Go(func() { s.run(ctx) })
	return nil
}

func (s *scaler) run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for failing := false; ; {
		sub := s.subject.Load()
		err := s.tick(ctx, sub)
		if errors.Is(err, errOvertaken) {
			err = nil
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.Log.WarnContext(ctx, "a deployment cannot be scaled; trying on", "deployment", sub.d.ID, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// rescale is what a tick wants to change of its deployment.
type rescale struct {
	count, prefill int
	state          rollout.State
	events         []store.Event
}

func (r *rescale) tell(reason, format string, args ...any) {
	r.events = append(r.events, store.Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (s *scaler) tick(ctx context.Context, sub *subject) error {
	s.read(ctx, sub)
	// The readings took time, in which the deployment may have changed.
	sub = s.subject.Load()
	d, now := sub.d, time.Now()
	r := &rescale{count: sub.count(false), prefill: sub.count(true), state: d.State}
	var triggered []*watch
	if d.Intent == spec.Run && d.State.Latest() != uuid.Nil {
		schedule := sub.timetable.At(now)
		keepSchedule(r, sub, schedule)
		s.keepIdle(r, sub, schedule, now)
		if !r.state.Asleep {
			triggered = s.keepRules(r, sub, schedule, now)
		}
	} else {
		s.idle = idleClock{}
	}

	ctx, cancel := context.WithTimeout(ctx, tickTimeout)
	defer cancel()
	if len(r.events) > 0 || !sameJSON(r.state.Raised, d.State.Raised) {
		if err := s.save(ctx, d, r, triggered); err != nil {
			return err
		}
	}
	return s.report(ctx, sub, now)
}

// save writes a rescale, unless the deployment has changed since it was read.
func (s *scaler) save(ctx context.Context, d *ent.Deployment, r *rescale, triggered []*watch) error {
	err := s.lease.Write(ctx, func(tx *store.Tx) error {
		row := tx.Deployment.UpdateOneID(d.ID).Where(deployment.Change(d.Change)).SetState(r.state).SetReplicaCount(r.count)
		if d.PrefillReplicaCount != nil {
			row.SetPrefillReplicaCount(r.prefill)
		}
		if err := update(ctx, tx, row, r.events...); ent.IsNotFound(err) {
			return errOvertaken
		} else if err != nil {
			return err
		}
		for _, w := range triggered {
			if err := tx.Rule.UpdateOneID(w.id).SetLastTriggeredAt(tx.Now).Exec(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		for _, w := range triggered {
			w.TriggeredAt, w.reportedAt = time.Now(), time.Time{}
		}
	}
	return err
}

// keepSchedule raises the count to a schedule's minimum, and takes that back when the schedule ends.
// Rules, if there are any, take it back themselves.
func keepSchedule(r *rescale, sub *subject, schedule spec.Schedule) {
	base := r.count
	if raised := r.state.Raised; raised != nil && raised.To == r.count && !sub.hasRules(false) {
		base = raised.From
	}
	count := max(base, schedule.MinReplicas)
	switch {
	case count > r.count:
		r.tell("Scheduled", "The schedule %q (%s) raised the count from %d to %d.", schedule.Cron, schedule.TimeZone, r.count, count)
	case count < r.count:
		r.tell("Scheduled", "A schedule has ended, so the count went from %d back to %d.", r.count, count)
	}
	r.count, r.state.Raised = count, nil
	if count > base && !sub.hasRules(false) {
		r.state.Raised = &rollout.Raised{From: base, To: count}
	}
}

func (sub *subject) hasRules(prefill bool) bool {
	for _, r := range sub.rules {
		if r.Spec.Prefill == prefill {
			return true
		}
	}
	return false
}

// keepRules lets the rules set each count, and returns those that changed one.
func (s *scaler) keepRules(r *rescale, sub *subject, schedule spec.Schedule, now time.Time) (triggered []*watch) {
	d := sub.d
	for prefill, count := range map[bool]*int{false: &r.count, true: &r.prefill} {
		if seen := s.counts[prefill]; seen.count != *count {
			s.counts[prefill] = countSince{*count, now}
		}
		in := autoscale.Input{Now: now, Count: *count, ChangedAt: s.counts[prefill].since}
		if d.ScaledAt.After(d.CreatedAt) {
			in.ManualAt = d.ScaledAt
		}
		if d.Scaling.MaxReplicas != nil {
			in.Max = *d.Scaling.MaxReplicas
		}
		noun := "prefill count"
		if !prefill {
			noun, in.Min = "count", schedule.MinReplicas
			if d.Scaling.MinReplicas != nil {
				in.Min = max(in.Min, *d.Scaling.MinReplicas)
			}
		}
		var watches []*watch
		for _, row := range sub.rules {
			if w := s.watchOf(row); w.Prefill == prefill {
				watches, in.Rules = append(watches, w), append(in.Rules, w.Rule)
			}
		}
		decision := autoscale.Decide(in)
		for i, w := range watches {
			w.reason = decision.Proposals[i].Reason
			if proposed := decision.Proposals[i].Count; proposed != decision.Count && w.reason != "" {
				w.reason += fmt.Sprintf(" It proposes %d, but another rule wants more.", proposed)
			}
		}
		if decision.Winner >= 0 {
			w := watches[decision.Winner]
			r.tell("Autoscaled", "A rule changed the %s from %d to %d. %s", noun, *count, decision.Count, w.reason)
			w.reason = fmt.Sprintf("It changed the %s from %d to %d. %s", noun, *count, decision.Count, w.reason)
			*count, triggered = decision.Count, append(triggered, w)
		}
	}
	return triggered
}
