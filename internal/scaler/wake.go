package scaler

import (
	"context"

	"github.com/google/uuid"

	"infergate/internal/spec"
	"infergate/internal/store"
)

// Wake ends a deployment's sleep for a request, if it is asleep. Any instance can call it, any number of times.
func Wake(ctx context.Context, s *store.Store, deployment uuid.UUID) error {
	// Most callers find it woken already, and need not wait for the write lock.
	d, err := s.Read().Deployment.Get(ctx, deployment)
	if err != nil || !d.State.Asleep {
		return err
	}
	return s.Write(ctx, func(tx *store.Tx) error {
		d, err := tx.Deployment.Get(ctx, deployment)
		if err != nil || !d.State.Asleep {
			return err
		}
		state := d.State.Wake()
		state.Called = true
		return saveDeployment(ctx, tx, d.Update().SetState(state), spec.Event{Reason: "Woken", Message: "A request woke it."})
	})
}
