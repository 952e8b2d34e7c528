package usage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/devicespan"
	"infergate/ent/replica"
	"infergate/ent/revision"
	"infergate/internal/deployer"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// promptly is the age up to which a replica that has a place is taken to have had it from its creation.
const promptly = 10 * time.Second

// Follow notes which deployments have changed. It is a feed.Follower.
func (r *Recorder) Follow(_ context.Context, changes store.Changes) error {
	r.markChanged(changes.Deployments)
	return nil
}

func (r *Recorder) markChanged(ids []uuid.UUID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		r.changed[id] = struct{}{}
	}
}

// flushSpans keeps a span for each replica that holds devices. Recording only beginnings and ends costs no
// write at rest, and counts the time for which Infergate itself was down.
func (r *Recorder) flushSpans(ctx context.Context, now time.Time) error {
	r.mu.Lock()
	ids := slices.Collect(maps.Keys(r.changed))
	clear(r.changed)
	r.mu.Unlock()
	for some := range slices.Chunk(ids, batch) {
		var change spanChange
		err := r.deps.Store.Consistent(ctx, func(ctx context.Context, db *ent.Client) error { return change.find(ctx, db, some, stored(now)) })
		if err == nil && len(change.begun)+len(change.ended) > 0 {
			err = r.deps.Store.WriteWithoutLock(ctx, func(db *ent.Client) error { return change.write(ctx, db) })
		}
		if err != nil {
			r.markChanged(ids)
			return fmt.Errorf("store device time: %w", err)
		}
	}
	return nil
}

// spanChange is how the stored spans differ from the replicas.
type spanChange struct {
	begun []ent.DeviceSpan
	ended map[uuid.UUID]time.Time
}

func (c *spanChange) find(ctx context.Context, db *ent.Client, deployments []uuid.UUID, now time.Time) error {
	open, err := db.DeviceSpan.Query().Where(devicespan.DeploymentIDIn(deployments...), devicespan.EndedAtIsNil()).IDs(ctx)
	if err != nil {
		return err
	}
	// A replica that waits to be scheduled holds nothing.
	placed, err := db.Replica.Query().
		Where(replica.DeploymentIDIn(deployments...), replica.Or(replica.AddressNEQ(""), replica.NodeNEQ(""), replica.TerminatedAtNotNil())).
		Select(replica.FieldProjectID, replica.FieldDeploymentID, replica.FieldRevisionID, replica.FieldRole, replica.FieldCreatedAt, replica.FieldTerminatedAt).
		All(ctx)
	if err != nil {
		return err
	}
	c.ended = map[uuid.UUID]time.Time{}
	for _, id := range open {
		c.ended[id] = now // unless its row is still there to say otherwise
	}
	var unknown []*ent.Replica
	for _, row := range placed {
		switch _, known := c.ended[row.ID]; {
		case known && row.TerminatedAt != nil:
			c.ended[row.ID] = *row.TerminatedAt
		case known:
			delete(c.ended, row.ID)
		case row.TerminatedAt == nil:
			unknown = append(unknown, row)
		}
	}
	return c.begin(ctx, db, unknown, now)
}

func (c *spanChange) begin(ctx context.Context, db *ent.Client, replicas []*ent.Replica, now time.Time) error {
	byRevision := map[uuid.UUID][]*ent.Replica{}
	for _, row := range replicas {
		byRevision[row.RevisionID] = append(byRevision[row.RevisionID], row)
	}
	revisions, err := db.Revision.Query().Where(revision.IDIn(slices.Collect(maps.Keys(byRevision))...)).Select(revision.FieldTemplates).All(ctx)
	for _, rev := range revisions {
		for _, row := range byRevision[rev.ID] {
			span := ent.DeviceSpan{
				ID: row.ID, ProjectID: row.ProjectID, DeploymentID: row.DeploymentID, RevisionID: rev.ID,
				Devices: devices(rev.Templates, row.Role), StartedAt: now,
			}
			if now.Sub(row.CreatedAt) < promptly {
				span.StartedAt = row.CreatedAt
			}
			if span.Devices > 0 {
				c.begun = append(c.begun, span)
			}
		}
	}
	return err
}

// write does no harm if another instance has written the same.
func (c *spanChange) write(ctx context.Context, db *ent.Client) error {
	for _, s := range c.begun {
		_, err := db.ExecContext(ctx, `INSERT INTO device_spans (id, project_id, deployment_id, revision_id, devices, started_at)
			VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`, s.ID, s.ProjectID, s.DeploymentID, s.RevisionID, s.Devices, s.StartedAt)
		if err != nil {
			return err
		}
	}
	for id, end := range c.ended {
		if err := db.DeviceSpan.Update().Where(devicespan.ID(id), devicespan.EndedAtIsNil()).SetEndedAt(end).Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

func devices(templates []deployer.Template, role spec.ReplicaRole) int {
	for _, t := range templates {
		if t.Role == role {
			return t.Devices()
		}
	}
	return 0
}
