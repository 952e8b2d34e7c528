package models

import (
	"context"
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/virtualmodel"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

const noPrice = "NO_PRICE"

// WarnUnpriced warns if a cost budget would not count some of the models that its holder calls: those with these
// IDs, or with nil those of its project and those shared with that. It reads much, so call it outside the write lock.
func WarnUnpriced(ctx context.Context, db *ent.Client, b *spec.Budget, project uuid.UUID, ids []uuid.UUID) ([]fault.Warning, error) {
	if !b.BoundsCost() {
		return nil, nil
	}
	var called []model
	var err error
	switch {
	case ids != nil:
		called, err = readModels(ctx, db, virtualmodel.Or(virtualmodel.IDIn(ids...), virtualmodel.ReplacesIDIn(ids...)), deployment.IDIn(ids...))
	case project == uuid.Nil: // an ADMIN's key
		called, err = readModels(ctx, db, virtualmodel.IDNEQ(uuid.Nil), deployment.PriceIsNil())
	default:
		ownOrShared := func(s *sql.Selector) {
			s.Where(sql.Or(sql.EQ("project_id", project), sql.Like("CAST(shared_with AS TEXT)", "%"+project.String()+"%")))
		}
		called, err = readModels(ctx, db, ownOrShared, deployment.And(ownOrShared, deployment.PriceIsNil()))
	}
	if err != nil {
		return nil, err
	}
	names, err := unpriced(ctx, db, called)
	if len(names) == 0 {
		return nil, err
	}
	return []fault.Warning{{Code: noPrice, Message: fmt.Sprintf(
		"Requests to %s cost nothing where no price is set, so maxCost does not bound them. Have an ADMIN set a price, or give the budget maxTokens.",
		service.ListNames(names))}}, err
}

// unpriced names the deployments that have no price, and the virtual models with a target that has none.
func unpriced(ctx context.Context, db *ent.Client, models []model) (names []string, _ error) {
	var targets []uuid.UUID
	for _, m := range models {
		for _, t := range m.targets {
			targets = append(targets, t.Deployment)
		}
	}
	free := map[uuid.UUID]bool{}
	for some := range slices.Chunk(targets, 10_000) {
		ids, err := db.Deployment.Query().Where(deployment.IDIn(some...), deployment.PriceIsNil()).IDs(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the targets' prices: %w", err)
		}
		for _, id := range ids {
			free[id] = true
		}
	}
	for _, m := range models {
		if m.targets == nil && m.price == nil ||
			slices.ContainsFunc(m.targets, func(t spec.Target) bool { return free[t.Deployment] || t.Provider != uuid.Nil && t.Price == nil }) {
			names = append(names, m.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
