package allocator

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent/deployment"
	"infergate/internal/capacity"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// Summary is a deployment in a few figures.
type Summary struct {
	ID              uuid.UUID
	Name, Project   string
	Status          spec.DeploymentStatus
	Wanted, Healthy int
	// Phase is that of its latest rollout, or empty.
	Phase spec.RolloutPhase
	// Held and Waiting count devices, by their slots.
	Held, Waiting map[string]float64
}

// Summarize returns those of the deployments that are not destroyed.
func Summarize(ctx context.Context, s *store.Store, ids []uuid.UUID) (all []Summary, _ error) {
	holdings, err := read(ctx, s, deployment.IDIn(ids...))
	for _, h := range holdings {
		held, waiting, asked := h.amounts()
		waiting.Add(asked, 1)
		summary := Summary{ID: h.ID, Name: h.Name, Project: h.ProjectName, Status: h.Status, Held: devices(held), Waiting: devices(waiting)}
		snapshot := h.snapshot()
		summary.Wanted = snapshot.Wanted()
		for _, r := range snapshot.Replicas {
			if r.Healthy() {
				summary.Healthy++
			}
		}
		if r := h.State.Rollout; r != nil {
			summary.Phase = r.Phase
		}
		all = append(all, summary)
	}
	return all, err
}

func devices(slots capacity.Slots) (counts map[string]float64) {
	for slot, amount := range slots {
		if isDevice(slot) && amount > 0 {
			if counts == nil {
				counts = map[string]float64{}
			}
			counts[slot] = quantity(amount).InexactFloat64()
		}
	}
	return counts
}
