package graph

import (
	"context"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/fault"
	"infergate/internal/service/models"
	"infergate/internal/spec"
	"infergate/internal/traffic/budget"
)

func (f tokenFields) Budget(ctx context.Context, t *model.AccessToken) (*model.Budget, error) {
	return budgetOf(ctx, f.resolver, t.Cohort, t.AccessToken, func(t *ent.AccessToken) (uuid.UUID, *spec.Budget) { return t.ID, t.Budget })
}

func (f keyFields) Budget(ctx context.Context, k *model.Key) (*model.Budget, error) {
	return budgetOf(ctx, f.resolver, k.Cohort, k.Key, func(k *ent.Key) (uuid.UUID, *spec.Budget) { return k.ID, k.Budget })
}

func (f projectFields) Budget(ctx context.Context, p *model.Project) (*model.Budget, error) {
	return budgetOf(ctx, f.resolver, p.Cohort, p.Project, func(p *ent.Project) (uuid.UUID, *spec.Budget) { return p.ID, p.Budget })
}

// budgetOf reads what a row's whole cohort has spent.
func budgetOf[T any](ctx context.Context, r *resolver, cohort *model.Cohort[T], row *T, held func(*T) (uuid.UUID, *spec.Budget)) (*model.Budget, error) {
	holder, b := held(row)
	if b == nil {
		return nil, nil
	}
	now := time.Now()
	spent, err := model.Once(cohort, currentField(ctx), func() (map[uuid.UUID]budget.Amount, error) {
		budgets := map[uuid.UUID]*spec.Budget{}
		for _, row := range cohort.Rows {
			if holder, b := held(row); b != nil {
				budgets[holder] = b
			}
		}
		r.FlushSpend()
		return budget.Spent(ctx, r.Store.Read(), budgets, now)
	})
	_, next := b.Period.Around(now)
	return &model.Budget{Budget: b, SpentCost: spent[holder].Cost, SpentTokens: spent[holder].Tokens, ResetsAt: next}, err
}

// unpriced returns the warnings about a budget that has just been stored. Their failure must not fail the mutation,
// whose answer may have the only copy of a key.
func (m mutationResolver) unpriced(ctx context.Context, b *spec.Budget, project uuid.UUID, opened []uuid.UUID) []fault.Warning {
	warnings, _ := models.WarnUnpriced(ctx, m.Store.Read(), b, project, opened)
	return warnings
}
