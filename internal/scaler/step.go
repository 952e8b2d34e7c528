package scaler

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/autoscale"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// stepTimeout bounds a step's readings, and then its writes.
const stepTimeout = 5 * time.Second

// scaled is a deployment that needs a scaler, and what its steps hand on to each other.
type scaled struct {
	rows atomic.Pointer[rows]

	// stepping is held during a step, and protects the fields below.
	stepping sync.Mutex
	// watches has one for each rule, in the order of the rules.
	watches []*watch
	timers  autoscale.Timers
	// failing and panicking tell how the last step ended, so that a lasting failure is logged once.
	failing, panicking bool
}

// step scales one deployment once.
func (l *loop) step(ctx context.Context, d *scaled) error {
	r := d.rows.Load()
	d.watchRules(r.rules)
	readErr := l.readMetrics(ctx, r, d.watches)

	// A slow metric may have outlasted several ticks.
	r, now := d.rows.Load(), l.latest.Load()
	d.watchRules(r.rules)
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if r.Intent != spec.Run || r.State.Latest() == uuid.Nil {
		d.timers = autoscale.Timers{}
	} else if err := l.scale(ctx, d, r, now); err != nil {
		return errors.Join(readErr, err)
	}
	return errors.Join(readErr, l.saveStatuses(ctx, d.watches, now.at))
}

// scale plans, and saves the outcome if it changes anything.
func (l *loop) scale(ctx context.Context, d *scaled, r *rows, now *moment) error {
	in := describe(r, d.watches, now)
	o := autoscale.Plan(in, d.timers, now.at)
	d.timers = o.Timers
	for i, reason := range o.Reasons {
		d.watches[i].reason = reason
	}
	if reflect.DeepEqual(o.Target, in.Target) && len(o.Events) == 0 {
		return nil
	}
	if err := l.lease.Write(ctx, func(tx *store.Tx) error { return saveOutcome(ctx, tx, r, o) }); err != nil {
		return err
	}
	for _, i := range o.Triggered {
		d.watches[i].TriggeredAt = now.at
		d.watches[i].savedAt = time.Time{} // Its status tells of the change at once.
	}
	return nil
}

// describe puts a deployment into the terms of the autoscale package.
func describe(r *rows, watches []*watch, now *moment) autoscale.Deployment {
	snapshot, activity := store.Snapshot(r.Deployment, r.revisions, r.replicas), now.activity[r.ID]
	d := autoscale.Deployment{
		Target:  autoscale.Target{Count: snapshot.Count, PrefillCount: snapshot.PrefillCount, Asleep: r.State.Asleep, Raised: r.State.Raised},
		Scaling: r.Scaling, Timetable: r.timetable(), Preparing: snapshot.Preparing(),
		Busy: !now.known || activity.Open() > 0, LastRequest: activity.LastActive,
	}
	if !r.ScaledAt.Equal(r.CreatedAt) {
		d.ManualAt = r.ScaledAt
	}
	for _, w := range watches {
		d.Rules = append(d.Rules, w.Rule)
	}
	return d
}

// saveOutcome fails with store.ErrStale if the rows that the outcome was planned from are out of date.
func saveOutcome(ctx context.Context, tx *store.Tx, r *rows, o autoscale.Outcome) error {
	// This covers the rules too: whoever changes one raises the deployment's version.
	if err := tx.CheckUnchanged(ctx, r.Deployment, r.replicas); err != nil {
		return err
	}
	state := r.State
	state.Raised = o.Raised
	if o.Asleep {
		state = state.Sleep()
	} else {
		state = state.Wake()
	}
	update := tx.Deployment.UpdateOneID(r.ID).SetState(state).SetReplicaCount(o.Count)
	if r.PrefillReplicaCount != nil {
		update.SetPrefillReplicaCount(o.PrefillCount)
	}
	for _, i := range o.Triggered {
		if err := tx.Rule.UpdateOneID(r.rules[i].ID).SetLastTriggeredAt(tx.Now).Exec(ctx); err != nil {
			return err
		}
	}
	return saveDeployment(ctx, tx, update, o.Events...)
}

// saveDeployment updates a deployment, says why, and has its status follow.
func saveDeployment(ctx context.Context, tx *store.Tx, update *ent.DeploymentUpdateOne, events ...spec.Event) error {
	d, err := update.Save(ctx)
	if err != nil {
		return err
	}
	tx.Touch(d.ID)
	for _, event := range events {
		if err := tx.Record(ctx, d, event); err != nil {
			return err
		}
	}
	_, err = tx.RefreshStatus(ctx, d)
	return err
}
