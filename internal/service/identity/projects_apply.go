package identity

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/project"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

// Project is a whole project as a caller gives it.
type Project struct {
	Name       string       `json:"name"`
	DomainName *string      `json:"domainName,omitzero"`
	Budget     *spec.Budget `json:"budget,omitzero"`
	Quota      *spec.Slots  `json:"quota,omitzero"`
}

// ProjectDocument returns a stored project as an input.
func ProjectDocument(_ context.Context, _ service.Reader, row *ent.Project) (Project, error) {
	return describeProject(row), nil
}

func describeProject(row *ent.Project) Project {
	return Project{row.Name, spec.Unless(row.DomainName, store.DefaultName), row.Budget, row.Quota}
}

// PlanProject works out an apply, and writes nothing.
func (s *Service) PlanProject(ctx context.Context, in Project) (service.Preview, error) {
	return service.Plan(ctx, s.deps, manageProjects, in, previewProject)
}

// ApplyProject makes the project of this name exactly the input, or creates it.
func (s *Service) ApplyProject(ctx context.Context, in Project) (service.Applied[ent.Project], error) {
	return service.Apply(ctx, s.deps, manageProjects, in, previewProject, func(w service.Writer, row *ent.Project, isNew bool) (*ent.Project, error) {
		if isNew {
			if err := w.Tx.Project.Create().SetID(row.ID).SetName(row.Name).SetDomainName(row.DomainName).SetCreatedAt(w.Tx.Now).Exec(ctx); err != nil {
				return nil, err
			}
		}
		return saveBounds(ctx, w, row)
	})
}

func previewProject(ctx context.Context, r service.Reader, in Project) (preview service.Preview, _ error) {
	var p fault.Problems
	row := &ent.Project{ID: uuid.Must(uuid.NewV7()), DomainName: store.DefaultName, Budget: in.Budget}
	var err error
	row.Name, err = spec.CleanName(in.Name)
	p.Merge("name", err)
	if in.DomainName != nil {
		row.DomainName, err = spec.CleanName(*in.DomainName)
		p.Merge("domainName", err)
	}
	p.Merge("budget", in.Budget.Validate())
	row.Quota = resolveQuota(&p, in.Quota)
	switch old, err := r.DB.Project.Query().Where(project.Name(row.Name)).Only(ctx); {
	case ent.IsNotFound(err):
	case err != nil:
		return preview, fmt.Errorf("read the project: %w", err)
	case in.DomainName != nil && row.DomainName != old.DomainName:
		p.Add("domainName", "is %q, but the project was created in the domain %q, which cannot change; use that, or omit it", row.DomainName, old.DomainName)
	default:
		row.ID, row.DomainName, row.CreatedAt, preview.Before = old.ID, old.DomainName, old.CreatedAt, describeProject(old)
	}
	preview.Planned, preview.After = query.Planned{Name: row.Name, Project: row.ID, Row: row}, describeProject(row)
	return preview, p.Err()
}

// resolveQuota returns nil for one that bounds nothing.
func resolveQuota(p *fault.Problems, given *spec.Slots) *spec.Slots {
	if given == nil || len(given.Entries) == 0 {
		return nil
	}
	resolved, err := given.ResolveQuota()
	p.Merge("quota", err)
	return &resolved
}

// saveBounds stores a project's budget and quota.
func saveBounds(ctx context.Context, w service.Writer, row *ent.Project) (*ent.Project, error) {
	update := w.Tx.Project.UpdateOneID(row.ID)
	service.SetOrClear(row.Budget, func(b spec.Budget) { update.SetBudget(&b) }, update.Mutation().ClearBudget)
	service.SetOrClear(row.Quota, func(q spec.Slots) { update.SetQuota(&q) }, update.Mutation().ClearQuota)
	return update.Save(ctx)
}
