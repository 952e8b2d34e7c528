package allocator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/predicate"
	"infergate/ent/replica"
	"infergate/ent/revision"
	"infergate/internal/capacity"
	"infergate/internal/deployer"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// readBatch is how many deployments' replicas and revisions are read with one statement.
const readBatch = 500

// holding is a deployment's rows at one moment. They are never changed.
type holding struct {
	*ent.Deployment
	replicas  []*ent.Replica
	revisions []*ent.Revision
}

// read returns the deployments that are not destroyed, and meet some conditions.
func read(ctx context.Context, s *store.Store, where ...predicate.Deployment) (all []*holding, _ error) {
	err := s.Consistent(ctx, func(ctx context.Context, db *ent.Client) error {
		rows, err := db.Deployment.Query().Where(deployment.DestroyedAtIsNil()).Where(where...).Order(deployment.ByName(), deployment.ByID()).All(ctx)
		for some := range slices.Chunk(rows, readBatch) {
			byID := map[uuid.UUID]*holding{}
			var inUse []uuid.UUID
			for _, row := range some {
				byID[row.ID], inUse = &holding{Deployment: row}, append(inUse, row.State.InUse()...)
				all = append(all, byID[row.ID])
			}
			replicas, err1 := db.Replica.Query().Where(replica.DeploymentIDIn(slices.Collect(maps.Keys(byID))...), replica.TerminatedAtIsNil()).
				Order(ent.Asc(replica.FieldCreatedAt, replica.FieldID)).All(ctx)
			revisions, err2 := db.Revision.Query().Where(revision.IDIn(inUse...)).
				Select(revision.FieldDeploymentID, revision.FieldNumber, revision.FieldSpec, revision.FieldTemplates).All(ctx)
			if err := errors.Join(err1, err2); err != nil {
				return err
			}
			for _, r := range replicas {
				byID[r.DeploymentID].replicas = append(byID[r.DeploymentID].replicas, r)
			}
			for _, r := range revisions {
				byID[r.DeploymentID].revisions = append(byID[r.DeploymentID].revisions, r)
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read what deployments hold: %w", err)
	}
	return all, nil
}

func (h *holding) snapshot() rollout.Snapshot {
	return store.Snapshot(h.Deployment, h.revisions, h.replicas)
}

// has reports whether a revision has a set that meets a condition.
func (h *holding) has(revision uuid.UUID, meets func(rollout.Set) bool) bool {
	return slices.ContainsFunc(h.State.Sets, func(set rollout.Set) bool { return set.Revision == revision && meets(set) })
}

// shape is what each replica of a set needs: so many pods, each with these slots.
type shape struct {
	template deployer.Template
	size     int
	slots    capacity.Slots
}

func (h *holding) shapeOf(set rollout.Set) shape {
	s := shape{size: 1}
	for _, r := range h.revisions {
		for _, t := range r.Templates {
			if r.ID == set.Revision && t.Role == set.Role {
				s = shape{t, max(1, t.Size), thousandths(r.Spec.PodSlots(t.Role == spec.RolePrefill))}
			}
		}
	}
	return s
}

func thousandths(slots spec.Slots) capacity.Slots {
	amounts := capacity.Slots{}
	for _, amount := range deployer.Amounts(slots) {
		// No cluster has more, and sums of these cannot overflow.
		amounts[amount.ResourceType] = decimal.Min(amount.Quantity, decimal.New(1, 14)).Shift(3).IntPart()
	}
	return amounts
}

func quantity(thousandths int64) decimal.Decimal { return decimal.New(thousandths, -3) }

// member is a replica of a set. It has no row if it is wanted, and has not appeared yet.
type member struct {
	shape
	row *ent.Replica
}

func (m member) leaving() bool {
	return m.row != nil && m.row.Status != spec.Provisioning && m.row.Status != spec.Running
}

func (m member) lacksRoom() bool { return m.row != nil && m.row.Notes.NoRoom }

// members lists all that count against the project's quota.
func (h *holding) members() (all []member) {
	for _, set := range h.State.Sets {
		s, unseen := h.shapeOf(set), set.Wanted
		for _, r := range h.replicas {
			if m := (member{s, r}); r.RevisionID == set.Revision && r.Role == set.Role {
				if all = append(all, m); !m.leaving() {
					unseen--
				}
			}
		}
		for range unseen {
			all = append(all, member{shape: s})
		}
	}
	return all
}

// amounts returns what the deployment's replicas hold, what those that have no room need, and what it has asked for.
func (h *holding) amounts() (held, lacking, asked capacity.Slots) {
	held, lacking, asked = capacity.Slots{}, capacity.Slots{}, capacity.Slots{}
	for _, m := range h.members() {
		if !m.lacksRoom() {
			held.Add(m.slots, m.size)
		} else if !m.leaving() {
			lacking.Add(m.slots, m.size)
		}
	}
	for _, set := range h.State.Sets {
		if set.Asked > 0 {
			s := h.shapeOf(set)
			asked.Add(s.slots, s.size*set.Asked)
		}
	}
	return held, lacking, asked
}

func (h *holding) waits() bool {
	return h.State.Asks() || slices.ContainsFunc(h.replicas, func(r *ent.Replica) bool { return member{row: r}.lacksRoom() })
}
