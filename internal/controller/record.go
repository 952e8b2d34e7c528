package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/replica"
	"infergate/internal/rollout"
	"infergate/internal/store"
)

// errOvertaken means that the deployment changed during the pass, which then has to be made again.
var errOvertaken = errors.New("the deployment has changed")

// record writes what the pass has decided, in one transaction, or nothing if nothing has changed.
func (p *pass) record(ctx context.Context, o outcome) error {
	status, message := o.snapshot.Status()
	message = store.Text(message)
	var changed []rollout.Replica
	for i, r := range o.Replicas {
		if i >= len(p.before.Replicas) || r != p.before.Replicas[i] {
			changed = append(changed, r)
		}
	}
	rescaled := o.snapshot.Count != p.before.Count || o.snapshot.PrefillCount != p.before.PrefillCount
	if len(changed) == 0 && !rescaled && status == p.d.Status && message == p.d.StatusMessage && sameJSON(o.State, p.d.State) &&
		slices.EqualFunc(o.components, p.d.ComponentStatuses, sameJSON) {
		return nil
	}
	if trouble := o.State.Trouble; trouble != "" && trouble != p.d.State.Trouble {
		o.Events = append(o.Events, rollout.Event{Reason: "PlatformTrouble", Message: trouble, Warning: true})
	}
	lines := p.lastLines(ctx, changed)

	return p.lease.Write(ctx, func(tx *store.Tx) error {
		row := tx.Deployment.Update().Where(deployment.ID(p.d.ID), deployment.Change(p.d.Change)).
			SetState(o.State).SetStatus(status).SetStatusMessage(message).SetComponentStatuses(o.components)
		if rescaled {
			row.SetReplicaCount(o.snapshot.Count)
			if p.d.PrefillReplicaCount != nil {
				row.SetPrefillReplicaCount(o.snapshot.PrefillCount)
			}
		}
		if o.State.Gone && p.d.DestroyedAt == nil {
			row.SetDestroyedAt(tx.Now)
		}
		if n, err := row.Save(ctx); err != nil {
			return fmt.Errorf("record the deployment: %w", err)
		} else if n == 0 {
			return errOvertaken
		}
		tx.Touch(p.d.ID)
		if err := p.saveReplicas(ctx, tx, changed, lines); err != nil {
			return err
		}
		for _, e := range o.Events {
			if err := tx.Record(ctx, p.d, store.Event{Reason: e.Reason, Message: e.Message, Warning: e.Warning}); err != nil {
				return fmt.Errorf("record an event: %w", err)
			}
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

// sameJSON compares two values as they would be stored.
func sameJSON[T any](a, b T) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

func (p *pass) recorded(id uuid.UUID) (rollout.Replica, bool) {
	i := slices.IndexFunc(p.before.Replicas, func(r rollout.Replica) bool { return r.ID == id })
	if i < 0 {
		return rollout.Replica{}, false
	}
	return p.before.Replicas[i], true
}

func (p *pass) saveReplicas(ctx context.Context, tx *store.Tx, changed []rollout.Replica, lines map[uuid.UUID]string) error {
	// One replica turning healthy changes the share of all the others, which takes one statement.
	reshared := map[float64][]uuid.UUID{}
	for _, r := range changed {
		before, _ := p.recorded(r.ID)
		if before.TrafficRatio = r.TrafficRatio; before == r {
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
