package controller

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/replica"
	"infergate/internal/notify"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// record writes what the pass has decided, in one transaction, or nothing if nothing has changed.
// It fails with store.ErrStale if what the pass read is out of date.
func (p *pass) record(ctx context.Context, o outcome) error {
	status, message := o.snapshot.Status()
	message = store.Text(message)
	o.stored.Alarm = nextAlarm(o.stored.Alarm, status)
	var changed []rollout.Replica
	for i, r := range o.Replicas {
		if i >= len(p.before.Replicas) || r != p.before.Replicas[i] {
			changed = append(changed, r)
		}
	}
	rescaled := o.snapshot.Count != p.before.Count || o.snapshot.PrefillCount != p.before.PrefillCount
	if len(changed) == 0 && !rescaled && status == p.d.Status && message == p.d.StatusMessage && store.SameJSON(o.stored, p.d.State) &&
		slices.EqualFunc(o.components, p.d.ComponentStatuses, store.SameJSON) {
		return nil
	}
	if trouble := o.State.Trouble; trouble != "" && trouble != p.d.State.Trouble {
		o.Events = append(o.Events, spec.Event{Reason: "PlatformTrouble", Message: trouble, Warning: true})
	}
	lines := p.lastLines(ctx, changed)

	return p.lease.Write(ctx, func(tx *store.Tx) error {
		if err := tx.CheckUnchanged(ctx, p.d, p.replicaRows); err != nil {
			return err
		}
		row := tx.Deployment.Update().Where(deployment.ID(p.d.ID)).
			SetState(o.stored).SetStatus(status).SetStatusMessage(message).SetComponentStatuses(o.components)
		if rescaled {
			row.SetReplicaCount(o.snapshot.Count)
			if p.d.PrefillReplicaCount != nil {
				row.SetPrefillReplicaCount(o.snapshot.PrefillCount)
			}
		}
		if o.State.Gone && p.d.DestroyedAt == nil {
			row.SetDestroyedAt(tx.Now)
			if err := tx.Purge.Create().SetID(p.d.ID).Exec(ctx); err != nil {
				return fmt.Errorf("have the captures removed: %w", err)
			}
		}
		if err := row.Exec(ctx); err != nil {
			return fmt.Errorf("record the deployment: %w", err)
		}
		tx.Touch(p.d.ID)
		if err := p.saveReplicas(ctx, tx, changed, lines); err != nil {
			return err
		}
		for _, e := range o.Events {
			if err := tx.Record(ctx, p.d, e); err != nil {
				return fmt.Errorf("record an event: %w", err)
			}
		}
		if err := notify.Enqueue(ctx, tx.Client, notices(p.d, o, status, message)...); err != nil {
			return err
		}
		if o.State.Gone || o.State.Current != p.d.State.Current {
			if err := closeFailures(ctx, tx, p.d.ID); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(changed, rollout.Replica.Ended) {
			return pruneReplicas(ctx, tx, p.d.ID)
		}
		return nil
	})
}

func (p *pass) recorded(id uuid.UUID) (rollout.Replica, bool) {
	i := slices.IndexFunc(p.before.Replicas, func(r rollout.Replica) bool { return r.ID == id })
	if i < 0 {
		return rollout.Replica{}, false
	}
	return p.before.Replicas[i], true
}

func (p *pass) saveReplicas(ctx context.Context, tx *store.Tx, changed []rollout.Replica, lines map[uuid.UUID]string) error {
	// When one replica turns healthy, all the others change in their share alone. Those are updated together.
	reshared := map[float64][]uuid.UUID{}
	for _, r := range changed {
		before, _ := p.recorded(r.ID)
		before.TrafficRatio = r.TrafficRatio
		if before == r {
			reshared[r.TrafficRatio] = append(reshared[r.TrafficRatio], r.ID)
		} else if err := p.saveReplica(ctx, tx, r, lines[r.ID]); err != nil {
			return fmt.Errorf("record the replica %s: %w", r.Name, err)
		}
	}
	for ratio, ids := range reshared {
		if err := tx.Replica.Update().Where(replica.IDIn(ids...)).SetTrafficRatio(ratio).Exec(ctx); err != nil {
			return fmt.Errorf("record the shares of requests: %w", err)
		}
	}
	return nil
}

func (p *pass) saveReplica(ctx context.Context, tx *store.Tx, r rollout.Replica, lastLines string) error {
	if _, known := p.recorded(r.ID); known {
		row := tx.Replica.UpdateOneID(r.ID)
		setReplica(row.Mutation(), r, lastLines)
		return row.Exec(ctx)
	}
	// A replica comes back if a new leader's cache had not seen it yet, or KServe's are shown again.
	if _, err := tx.Replica.Delete().Where(replica.ID(r.ID)).Exec(ctx); err != nil {
		return err
	}
	row := tx.Replica.Create().SetID(r.ID).SetProjectID(p.d.ProjectID).SetDeploymentID(p.d.ID).SetCreatedAt(r.CreatedAt).
		SetName(r.Name).SetRole(r.Role).SetTraffic(r.Traffic)
	if p.revisions[r.Revision] != nil {
		row.SetRevisionID(r.Revision)
	}
	setReplica(row.Mutation(), r, lastLines)
	return row.Exec(ctx)
}

// setReplica sets the columns that are the controller's. The traffic switch and staleness are the caller's.
func setReplica(m *ent.ReplicaMutation, r rollout.Replica, lastLines string) {
	m.SetStatus(r.Status)
	m.SetHealth(r.Health)
	m.SetTrafficRatio(r.TrafficRatio)
	m.SetStatusMessage(r.Message)
	m.SetNode(r.Node)
	m.SetAddress(r.Address)
	m.SetRestartCount(r.Restarts)
	m.SetNotes(r.Notes)
	if !r.ReadyAt.IsZero() {
		m.SetReadyAt(r.ReadyAt)
	}
	if r.Ended() {
		m.SetTerminatedAt(r.EndedAt)
	}
	if lastLines != "" {
		m.SetLastLines(lastLines)
	}
}
