package service

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/folder"
	"infergate/ent/key"
	"infergate/ent/project"
	"infergate/ent/revision"
	"infergate/ent/secret"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

var (
	manageProjects = right{spec.Admin, "manage projects"}
	manageKeys     = right{spec.Admin, "manage API keys"}
)

// NewProject asks for a project.
type NewProject struct {
	Name       string
	DomainName string
}

// CreateProject makes a project.
func (s *Service) CreateProject(ctx context.Context, in NewProject) (*ent.Project, error) {
	return write(ctx, s, manageProjects, func(w writing) (*ent.Project, error) {
		var p fault.Problems
		name, err := spec.CleanName(in.Name)
		p.Merge("name", err)
		domain, err := spec.CleanName(in.DomainName)
		p.Merge("domainName", err)
		taken, err := w.tx.Project.Query().Where(project.Name(name)).Exist(ctx)
		if p.Merge("", err); taken {
			p.Merge("name", fault.New(fault.Conflict, "is %q, which a project has already; choose another", name))
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		w.tx.TouchAccess()
		return w.tx.Project.Create().SetName(name).SetDomainName(domain).SetCreatedAt(w.tx.Now).Save(ctx)
	})
}

// DeleteProject deletes a project that holds nothing but history, which goes with it.
func (s *Service) DeleteProject(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return deleteAll(ctx, s, manageProjects, query.Projects, One(ref), func(w writing, row *ent.Project) error {
		if row.ID == w.Store.DefaultProject() {
			return fault.At(fault.Conflict, "id", "is the project %q, which every installation keeps", row.Name)
		}
		deployments, err1 := w.tx.Deployment.Query().Where(deployment.ProjectID(row.ID), deployment.DestroyedAtIsNil()).Select(deployment.FieldName).Strings(ctx)
		keys, err2 := w.tx.Key.Query().Where(key.ProjectID(row.ID)).Select(key.FieldUserName).Strings(ctx)
		secrets, err3 := w.tx.Secret.Query().Where(secret.ProjectID(row.ID)).Select(secret.FieldName).Strings(ctx)
		folders, err4 := w.tx.Folder.Query().Where(folder.ProjectID(row.ID)).Select(folder.FieldName).Strings(ctx)
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return fmt.Errorf("list what the project holds: %w", err)
		}
		var held []string
		for _, kind := range []struct {
			noun  string
			names []string
		}{{"the deployments", deployments}, {"API keys of", keys}, {"the secrets", secrets}, {"the folders", folders}} {
			if len(kind.names) > 0 {
				held = append(held, kind.noun+" "+some(kind.names))
			}
		}
		if len(held) > 0 {
			return fault.At(fault.Conflict, "id", "is a project that still has %s; delete those first, and wait until the deployments are DESTROYED", strings.Join(held, ", and "))
		}
		w.tx.TouchAccess()
		return w.tx.Project.DeleteOne(row).Exec(ctx)
	})
}

// some lists names for a message, but not hundreds.
func some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s (and %d more)", fault.List("and", names[:most]), len(names)-most)
	}
	return fault.List("and", names)
}

// NewKey asks for an API key.
type NewKey struct {
	UserName  string
	Role      spec.CallerRole
	ProjectID *string
	ExpiresAt *time.Time
}

// IssuedKey has an API key's text, which is never stored.
type IssuedKey struct {
	APIKey *ent.Key
	Key    string
}

// CreateKey makes an API key.
func (s *Service) CreateKey(ctx context.Context, in NewKey) (IssuedKey, error) {
	return write(ctx, s, manageKeys, func(w writing) (IssuedKey, error) {
		var p fault.Problems
		user, err := spec.CleanName(in.UserName)
		p.Merge("userName", err)
		checkExpiry(&p, in.ExpiresAt, w.tx.Now)
		text := access.NewKey()
		create := w.newKey(text, user, in.Role)
		if in.ExpiresAt != nil {
			create.SetExpiresAt(in.ExpiresAt.Truncate(time.Microsecond))
		}
		switch {
		case in.Role == spec.Admin && in.ProjectID != nil:
			p.Add("projectId", "would not limit an ADMIN, who acts in every project; remove it, or choose the role MEMBER")
		case in.Role != spec.Admin && in.ProjectID == nil:
			p.Add("projectId", "is missing; the key of a %s is for one project", in.Role)
		case in.ProjectID != nil:
			row, err := w.project(ctx, "projectId", in.ProjectID)
			if p.Merge("", err); err == nil {
				create.SetProjectID(row.ID)
			}
		}
		if err := p.Err(); err != nil {
			return IssuedKey{}, err
		}
		row, err := create.Save(ctx)
		return IssuedKey{row, text}, err
	})
}

func (w writing) newKey(text, user string, role spec.CallerRole) *ent.KeyCreate {
	w.tx.TouchAccess()
	return w.tx.Key.Create().SetHash(store.Hash(text)).SetPrefix(prefix(text)).SetUserName(user).SetRole(role).SetCreatedAt(w.tx.Now)
}

// DeleteKey revokes an API key. That of a deployment's replicas is replaced by a new one.
func (s *Service) DeleteKey(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return deleteAll(ctx, s, manageKeys, query.Keys, One(ref), func(w writing, row *ent.Key) error {
		w.tx.TouchAccess()
		if err := w.tx.Key.DeleteOne(row).Exec(ctx); err != nil || row.Hash != store.Hash(w.Store.Credential(row.ID)) {
			return err
		}
		active, err := query.ActiveRevisions(ctx, w.view, row.ProjectID)
		if err != nil {
			return err
		}
		for _, d := range active.Using(func(r *ent.Revision) bool { return r.Credentials }) {
			if store.ReplicasUser(d) == row.UserName {
				return errors.Join(w.keepReplicasKey(ctx, d),
					w.record(ctx, d, "KeyReplaced", "Revoked the replicas' API key. They get a new one as they next start."))
			}
		}
		return nil
	})
}

// keepReplicasKey has an API key for a deployment's replicas exactly if a revision in use gives them one.
func (w writing) keepReplicasKey(ctx context.Context, d *ent.Deployment) error {
	needed, err := w.tx.Revision.Query().Where(revision.IDIn(d.State.InUse()...), revision.Credentials(true)).Exist(ctx)
	if err != nil {
		return fmt.Errorf("read the revisions in use: %w", err)
	}
	row, err := w.Store.ReplicasKey(ctx, w.db, d)
	switch needed = needed && d.Live; {
	case err != nil:
		return err
	case needed && row == nil:
		id := uuid.New()
		return w.newKey(w.Store.Credential(id), store.ReplicasUser(d), spec.Viewer).SetID(id).SetProjectID(d.ProjectID).Exec(ctx)
	case !needed && row != nil:
		w.tx.TouchAccess()
		return w.tx.Key.DeleteOne(row).Exec(ctx)
	}
	return nil
}
