package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/replica"
	"infergate/ent/revision"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// RefreshStatus makes a deployment's status follow from the row d as it now is, and from its replicas.
func (tx *Tx) RefreshStatus(ctx context.Context, d *ent.Deployment) (*ent.Deployment, error) {
	revisions, err := tx.Revision.Query().Where(revision.IDIn(d.State.InUse()...)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the revisions in use: %w", err)
	}
	replicas, err := Present(ctx, tx.Client, d.ID)
	if err != nil {
		return nil, err
	}
	status, message := Snapshot(d, revisions, replicas).Status()
	if message = Text(message); status == d.Status && message == d.StatusMessage {
		return d, nil
	}
	tx.Touch(d.ID)
	return tx.Deployment.UpdateOneID(d.ID).SetStatus(status).SetStatusMessage(message).Save(ctx)
}

// Present returns the replicas of a deployment that have not ended, oldest first.
func Present(ctx context.Context, client *ent.Client, deployment uuid.UUID) ([]*ent.Replica, error) {
	replicas, err := client.Replica.Query().Where(replica.DeploymentID(deployment), replica.TerminatedAtIsNil()).
		Order(ent.Asc(replica.FieldCreatedAt, replica.FieldID)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the replicas: %w", err)
	}
	return replicas, nil
}

// Snapshot puts a deployment's rows into the planner's terms.
func Snapshot(d *ent.Deployment, revisions []*ent.Revision, replicas []*ent.Replica) rollout.Snapshot {
	s := rollout.Snapshot{
		Intent: d.Intent, Count: d.ReplicaCount, PrefillCount: valueOr(d.PrefillReplicaCount, 1),
		Options: d.Options, Strategy: d.Strategy, State: d.State.State, Asleep: d.State.Asleep, KServeStopped: d.State.SourceStopped,
		Revisions: make(map[uuid.UUID]rollout.Revision, len(revisions)),
	}
	switch {
	case d.Source != nil:
		s.Control = rollout.KServe
	case d.Scaling.External:
		s.Control = rollout.External
	}
	for _, r := range revisions {
		roles := map[spec.ReplicaRole]rollout.Role{}
		for _, t := range r.Templates {
			runtime := r.Spec.Resources.MaxRuntimeSeconds
			if prefill := r.Spec.Prefill; t.Role == spec.RolePrefill && prefill != nil {
				runtime = cmp.Or(prefill.Resources.MaxRuntimeSeconds, runtime)
			}
			roles[t.Role] = rollout.Role{
				Ordered: t.Size > 1, ReloadsInPlace: len(t.Serving.Reload) > 0,
				MaxRuntime: time.Duration(valueOr(runtime, 0)) * time.Second,
			}
		}
		s.Revisions[r.ID] = rollout.Revision{Number: r.Number, Roles: roles}
	}
	for _, r := range replicas {
		s.Replicas = append(s.Replicas, rollout.Replica{
			ID: r.ID, Revision: r.RevisionID, Role: r.Role, Name: r.Name, Node: r.Node, Address: r.Address, Restarts: r.RestartCount,
			Status: r.Status, Health: r.Health, Traffic: r.Traffic, TrafficRatio: r.TrafficRatio, Message: r.StatusMessage,
			Stale: r.Stale, Notes: r.Notes,
			CreatedAt: r.CreatedAt, ReadyAt: valueOr(r.ReadyAt, time.Time{}), EndedAt: valueOr(r.TerminatedAt, time.Time{}),
		})
	}
	return s
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
