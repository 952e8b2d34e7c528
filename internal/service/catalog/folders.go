package catalog

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/folder"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

var (
	manageFolders           = service.MemberRight("manage folders")
	managePrivilegedFolders = service.AdminRight("register or delete a file:// or pvc:// folder")
)

// NewFolder registers a folder.
type NewFolder struct {
	Name       string               `json:"name"`
	ProjectID  *string              `json:"projectId,omitzero"`
	URI        string               `json:"uri"`
	Permission spec.MountPermission `json:"permission"`
}

// FolderDocument returns a stored folder as an input.
func FolderDocument(ctx context.Context, r service.Reader, row *ent.Folder) (NewFolder, error) {
	project, err := r.ProjectName(ctx, row.ProjectID)
	return NewFolder{row.Name, project, row.URI, row.Permission}, err
}

// CreateFolder gives a name to a place that holds a model or other files.
func (s *Service) CreateFolder(ctx context.Context, in NewFolder) (service.Applied[ent.Folder], error) {
	return s.writeFolder(ctx, in, func(ctx context.Context, r service.Reader, in NewFolder) (service.Preview, error) {
		return previewFolder(ctx, r, in, false)
	})
}

// ApplyFolder makes the folder of this name exactly the input, or creates it.
func (s *Service) ApplyFolder(ctx context.Context, in NewFolder) (service.Applied[ent.Folder], error) {
	return s.writeFolder(ctx, in, previewAnyFolder)
}

// PlanFolder works out an apply, and writes nothing.
func (s *Service) PlanFolder(ctx context.Context, in NewFolder) (service.Preview, error) {
	return service.Plan(ctx, s.deps, manageFolders, in, previewAnyFolder)
}

func (s *Service) writeFolder(ctx context.Context, in NewFolder, preview func(context.Context, service.Reader, NewFolder) (service.Preview, error),
) (service.Applied[ent.Folder], error) {
	return service.Apply(ctx, s.deps, manageFolders, in, preview, func(w service.Writer, row *ent.Folder, isNew bool) (*ent.Folder, error) {
		if isNew {
			return w.Tx.Folder.Create().SetID(row.ID).SetProjectID(row.ProjectID).SetName(row.Name).SetURI(row.URI).SetPermission(row.Permission).SetCreatedAt(w.Tx.Now).Save(ctx)
		}
		return w.Tx.Folder.UpdateOneID(row.ID).SetURI(row.URI).SetPermission(row.Permission).Save(ctx)
	})
}

func previewAnyFolder(ctx context.Context, r service.Reader, in NewFolder) (service.Preview, error) {
	return previewFolder(ctx, r, in, true)
}

func previewFolder(ctx context.Context, r service.Reader, in NewFolder, mayExist bool) (preview service.Preview, _ error) {
	var p fault.Problems
	name, err := spec.CleanName(in.Name)
	p.Merge("name", err)
	row := &ent.Folder{ID: uuid.Must(uuid.NewV7()), Name: name, URI: in.URI, Permission: in.Permission}
	var old *ent.Folder
	project, err := r.Project(ctx, "projectId", in.ProjectID)
	if p.Merge("", err); err == nil {
		row.ProjectID = project.ID
		old, err = r.DB.Folder.Query().Where(folder.ProjectID(project.ID), folder.Name(name)).Only(ctx)
		p.Merge("", ent.MaskNotFound(err))
	}
	unchanged := mayExist && old != nil && old.URI == row.URI && old.Permission == row.Permission
	switch address, err := spec.ParseAddress(in.URI); {
	case unchanged:
	case err != nil:
		p.Add("uri", "%s", err)
	case address.Privileged():
		p.Merge("uri", r.Require(managePrivilegedFolders))
	case in.Permission == spec.ReadWrite:
		p.Add("permission", "is READ_WRITE, but %s:// can only be read; choose READ_ONLY", address.Scheme)
	}
	if old != nil && !mayExist {
		p.Merge("name", fault.New(fault.Conflict, "is %q, which a folder of this project has already; choose another", name))
	} else if old != nil && !unchanged {
		p.Merge("uri", checkChangeable(ctx, r, old))
	}
	if err := p.Err(); err != nil {
		return preview, err
	}
	if old != nil {
		row.ID, row.CreatedAt, preview.Before = old.ID, old.CreatedAt, NewFolder{name, &project.Name, old.URI, old.Permission}
	}
	preview.Planned, preview.After = query.Planned{Name: name, Project: project.ID, Row: row}, NewFolder{name, &project.Name, row.URI, row.Permission}
	return preview, nil
}

// checkChangeable takes an ADMIN, since a preset may name the folder by its ID.
func checkChangeable(ctx context.Context, r service.Reader, row *ent.Folder) error {
	users, err := query.FolderUsers(ctx, r.View, row)
	if len(users) > 0 {
		return fault.New(fault.Conflict, "would change a folder that the deployment %q uses, whose revision keeps the old one; add a folder of another name, and use that", users[0].Name)
	}
	return cmp.Or(err, r.Require(service.AdminRight("change a folder in place")))
}

// DeleteFolder forgets a folder that no deployment uses. Its files stay.
func (s *Service) DeleteFolder(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, manageFolders, query.Folders, service.One(ref), func(w service.Writer, row *ent.Folder) error {
		var p fault.Problems
		if spec.PrivilegedAddress(row.URI) {
			p.Merge("id", w.Require(managePrivilegedFolders))
		}
		users, err := query.FolderUsers(ctx, w.View, row)
		p.Merge("", err)
		p.Merge("", checkUnused("folder", users))
		if err := p.Err(); err != nil {
			return err
		}
		return w.Tx.Folder.DeleteOne(row).Exec(ctx)
	})
}
