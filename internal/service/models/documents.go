package models

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/project"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// ProviderDocument returns a stored provider as an input.
func ProviderDocument(ctx context.Context, r service.Reader, row *ent.Provider) (Provider, error) {
	project, err := r.ProjectName(ctx, row.ProjectID)
	return Provider{row.Name, project, row.BaseURL, row.APIKeySecret, spec.Unless(row.APIKeyHeader, standardKeyHeader)}, err
}

// Document returns a stored virtual model as an input.
func Document(ctx context.Context, r service.Reader, row *ent.VirtualModel) (doc VirtualModel, err error) {
	doc.Name = row.Name
	if doc.ProjectID, err = r.ProjectName(ctx, row.ProjectID); err != nil {
		return doc, err
	}
	for _, t := range row.Targets {
		target := Target{Adapter: spec.Unless(t.Adapter, ""), Model: spec.Unless(t.Model, ""), Tier: t.Tier, Weight: t.Weight, Price: t.Price.AsInput()}
		if t.Deployment != uuid.Nil {
			target.DeploymentID, err = nameOf(ctx, r, query.Deployments, t.Deployment, func(d *ent.Deployment) string { return d.Name })
		} else {
			target.ProviderID, err = nameOf(ctx, r, query.Providers, t.Provider, func(p *ent.Provider) string { return p.Name })
		}
		if doc.Targets = append(doc.Targets, target); err != nil {
			return doc, err
		}
	}
	doc.SharedWith, err = SharedNames(ctx, r, row.SharedWith)
	return doc, err
}

func nameOf[T any](ctx context.Context, r service.Reader, table *query.Table[T], id uuid.UUID, name func(*T) string) (*string, error) {
	row, err := table.Find(ctx, r.View, id.String())
	if err != nil {
		return nil, err
	}
	return new(name(row)), nil
}

// SharedNames returns those of the projects that still exist, sorted. A MEMBER gets nil, which keeps a stored list.
func SharedNames(ctx context.Context, r service.Reader, projects []uuid.UUID) (names []string, _ error) {
	if len(projects) == 0 || !r.Caller.Is(spec.Admin) {
		return nil, nil
	}
	rows, err := r.DB.Project.Query().Where(project.IDIn(projects...)).All(ctx)
	for _, row := range append(rows, query.Projects.PlannedRows(r.View, "")...) {
		if slices.Contains(projects, row.ID) {
			names = append(names, row.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
