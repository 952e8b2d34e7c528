package store

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/hook"
	"infergate/internal/spec"
)

// deriveColumns keeps the columns that follow from others in step, whoever writes.
func deriveColumns(next ent.Mutator) ent.Mutator {
	return hook.DeploymentFunc(func(ctx context.Context, m *ent.DeploymentMutation) (ent.Value, error) {
		if tags, set := m.Tags(); len(tags) > 0 {
			m.SetLeastTag(slices.Min(tags))
		} else if set {
			m.ClearLeastTag()
		}
		if state, set := m.State(); state.Latest() != uuid.Nil {
			m.SetLatestRevisionID(state.Latest())
		} else if set {
			m.ClearLatestRevisionID()
		}
		if intent, set := m.Intent(); set {
			m.SetLive(intent != spec.Delete)
		}
		return next.Mutate(ctx, m)
	})
}
