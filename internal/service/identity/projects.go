package identity

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/capture"
	"infergate/ent/deployment"
	"infergate/ent/folder"
	"infergate/ent/key"
	"infergate/ent/project"
	"infergate/ent/provider"
	"infergate/ent/secret"
	"infergate/ent/virtualmodel"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

var manageProjects = service.AdminRight("manage projects")

// NewProject asks for a project.
type NewProject struct {
	Name       string
	DomainName string
}

// CreateProject makes a project.
func (s *Service) CreateProject(ctx context.Context, in NewProject) (*ent.Project, error) {
	return service.Write(ctx, s.deps, manageProjects, func(w service.Writer) (*ent.Project, error) {
		var p fault.Problems
		name, err := spec.CleanName(in.Name)
		p.Merge("name", err)
		domain, err := spec.CleanName(in.DomainName)
		p.Merge("domainName", err)
		taken, err := w.Tx.Project.Query().Where(project.Name(name)).Exist(ctx)
		p.Merge("", err)
		if taken {
			p.Merge("name", fault.New(fault.Conflict, "is %q, which a project has already; choose another", name))
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		row, err := w.Tx.Project.Create().SetName(name).SetDomainName(domain).SetCreatedAt(w.Tx.Now).Save(ctx)
		if err == nil {
			w.Audit(row)
		}
		return row, err
	})
}

// ProjectUpdate changes a project.
type ProjectUpdate struct {
	ID     string
	Budget service.Patch[*spec.Budget]
	Quota  service.Patch[*spec.Slots]
}

// UpdateProject sets or clears a project's budget and quota.
func (s *Service) UpdateProject(ctx context.Context, in ProjectUpdate) (*ent.Project, error) {
	return service.Write(ctx, s.deps, manageProjects, func(w service.Writer) (*ent.Project, error) {
		var p fault.Problems
		row, err := service.Find(ctx, w.View, query.Projects, "id", in.ID)
		p.Merge("", err)
		p.Merge("budget", in.Budget.Value.Validate())
		quota := resolveQuota(&p, in.Quota.Value)
		if p.Err() != nil || !in.Budget.Set && !in.Quota.Set {
			return row, p.Err()
		}
		before := describeProject(row)
		if in.Budget.ApplyTo(&row.Budget); in.Quota.Set {
			row.Quota = quota
		}
		w.Audit(row, spec.Diff(before, describeProject(row))...)
		return saveBounds(ctx, w, row)
	})
}

// DeleteProject deletes a project that holds nothing but history, which goes with it.
func (s *Service) DeleteProject(ctx context.Context, ref string) ([]uuid.UUID, error) {
	// A full project is refused before the lock is taken, so the check under the lock finds next to nothing to read.
	r, err := service.Read(ctx, s.deps, manageProjects)
	if err != nil {
		return nil, err
	}
	row, err := service.Find(ctx, r.View, query.Projects, "id", ref)
	if err == nil {
		err = checkDeletable(ctx, r, row)
	}
	if err == nil && !r.Caller.PlanOnly { // which the write refuses
		err = deleteHistory(ctx, r.Store, row.ID)
	}
	if err != nil {
		return nil, service.InInput(err)
	}
	return service.DeleteAll(ctx, s.deps, manageProjects, query.Projects, service.One(ref), func(w service.Writer, row *ent.Project) error {
		if err := checkDeletable(ctx, w.Reader, row); err != nil {
			return err
		}
		if err := w.Tx.Purge.Create().SetID(row.ID).Exec(ctx); err != nil {
			return err
		}
		return w.Tx.Project.DeleteOne(row).Exec(ctx)
	})
}

// deleteHistory removes a project's deleted deployments in small steps. They would all go with the project otherwise,
// and every other write would wait for that.
func deleteHistory(ctx context.Context, s *store.Store, project uuid.UUID) error {
	const destroyed = "project_id = $1 AND destroyed_at IS NOT NULL"
	if err := s.DeleteInSteps(ctx, capture.Table, 50, "deployment_id IN (SELECT id FROM deployments WHERE "+destroyed+")", project); err != nil {
		return err
	}
	return s.DeleteInSteps(ctx, deployment.Table, 2, destroyed, project)
}

func checkDeletable(ctx context.Context, r service.Reader, row *ent.Project) error {
	if row.ID == r.Store.DefaultProject() {
		return fault.At(fault.Conflict, "id", "is the project %q, which every installation keeps", row.Name)
	}
	deployments, err1 := r.DB.Deployment.Query().Where(deployment.ProjectID(row.ID), deployment.DestroyedAtIsNil()).Select(deployment.FieldName).Strings(ctx)
	keys, err2 := r.DB.Key.Query().Where(key.ProjectID(row.ID)).Select(key.FieldUserName).Strings(ctx)
	secrets, err3 := r.DB.Secret.Query().Where(secret.ProjectID(row.ID)).Select(secret.FieldName).Strings(ctx)
	folders, err4 := r.DB.Folder.Query().Where(folder.ProjectID(row.ID)).Select(folder.FieldName).Strings(ctx)
	virtuals, err5 := r.DB.VirtualModel.Query().Where(virtualmodel.ProjectID(row.ID)).Select(virtualmodel.FieldName).Strings(ctx)
	providers, err6 := r.DB.Provider.Query().Where(provider.ProjectID(row.ID)).Select(provider.FieldName).Strings(ctx)
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		return fmt.Errorf("list what the project holds: %w", err)
	}
	var held []string
	for _, kind := range []struct {
		noun  string
		names []string
	}{
		{"the deployments", deployments}, {"API keys of", keys}, {"the secrets", secrets}, {"the folders", folders},
		{"the virtual models", virtuals}, {"the providers", providers},
	} {
		if len(kind.names) > 0 {
			held = append(held, kind.noun+" "+service.ListNames(kind.names))
		}
	}
	if len(held) > 0 {
		return fault.At(fault.Conflict, "id", "is a project that still has %s; delete those first, and wait until the deployments are DESTROYED", strings.Join(held, ", and "))
	}
	return nil
}
