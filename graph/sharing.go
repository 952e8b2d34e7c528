package graph

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/service/models"
)

// Sharing is the one thing that crosses projects. These fields give names, and nothing that leads further.

type networkFields struct{ *resolver }

func (f networkFields) SharedWith(ctx context.Context, n *model.NetworkAccess) ([]*model.SharedProject, error) {
	return sharedProjects(ctx, f.resolver, n.Of.Cohort, n.Of.Deployment, func(d *ent.Deployment) []uuid.UUID { return d.SharedWith })
}

func (f virtualModelFields) SharedWith(ctx context.Context, v *model.VirtualModel) ([]*model.SharedProject, error) {
	return sharedProjects(ctx, f.resolver, v.Cohort, v.VirtualModel, func(v *ent.VirtualModel) []uuid.UUID { return v.SharedWith })
}

// sharedProjects leaves out those that have been deleted.
func sharedProjects[T any](ctx context.Context, r *resolver, cohort *model.Cohort[T], row *T, ids func(*T) []uuid.UUID) (list []*model.SharedProject, _ error) {
	names, err := namesFor(ctx, r, cohort, ids, models.ProjectNames)
	for _, id := range ids(row) {
		if name, ok := names[id]; ok {
			list = append(list, &model.SharedProject{ID: id, Name: name})
		}
	}
	slices.SortFunc(list, func(a, b *model.SharedProject) int { return strings.Compare(a.Name, b.Name) })
	return list, err
}

func (f keyFields) Models(ctx context.Context, k *model.Key) ([]string, error) {
	if k.Models == nil {
		return nil, nil
	}
	names, err := namesFor(ctx, f.resolver, k.Cohort, func(k *ent.Key) []uuid.UUID { return k.Models }, models.Names)
	list := []string{}
	for _, id := range k.Models {
		if name, ok := names[id]; ok {
			list = append(list, name)
		}
	}
	return list, err
}

// namesFor reads the names of all that a cohort's rows list.
func namesFor[T any](ctx context.Context, r *resolver, cohort *model.Cohort[T], ids func(*T) []uuid.UUID,
	read func(context.Context, *ent.Client, []uuid.UUID) (map[uuid.UUID]string, error),
) (map[uuid.UUID]string, error) {
	return model.Once(cohort, currentField(ctx), func() (map[uuid.UUID]string, error) {
		var all []*uuid.UUID
		for _, row := range cohort.Rows {
			all = append(all, pointers(ids(row))...)
		}
		return read(ctx, r.Store.Read(), distinctIDs(all, func(id *uuid.UUID) uuid.UUID { return *id }))
	})
}
