package graph

import (
	"context"
	"sync"

	"github.com/google/uuid"

	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/allocator"
	"infergate/internal/fit"
	"infergate/internal/service/deployments"
)

type planFields struct{ *resolver }

func (planFields) Memory(_ context.Context, plan *deployments.Plan) (*fit.Estimate, error) {
	if plan.Memory == nil {
		return nil, nil
	}
	return plan.Memory(), nil
}

func (r *resolver) useOfGroup(ctx context.Context, name string) func() (allocator.GroupUse, error) {
	return sync.OnceValues(func() (allocator.GroupUse, error) {
		return allocator.UseOfGroup(ctx, r.Store, name, r.Platforms[name], access.From(ctx).In)
	})
}

func (f projectFields) Quota(ctx context.Context, p *model.Project) ([]*allocator.SlotUse, error) {
	uses, err := model.Once(p.Cohort, "quota", func() (map[uuid.UUID][]allocator.SlotUse, error) {
		return allocator.UseOfQuotas(ctx, f.Store, p.Cohort.Rows)
	})
	return pointers(uses[p.ID]), err
}
