package catalog

import (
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
	ProjectID  *string
	Name       string
	URI        string
	Permission spec.MountPermission
}

// CreateFolder gives a name to a place that holds a model or other files.
func (s *Service) CreateFolder(ctx context.Context, in NewFolder) (*ent.Folder, error) {
	return service.Write(ctx, s.deps, manageFolders, func(w service.Writer) (*ent.Folder, error) {
		var p fault.Problems
		name, err := spec.CleanName(in.Name)
		p.Merge("name", err)
		switch address, err := spec.ParseAddress(in.URI); {
		case err != nil:
			p.Add("uri", "%s", err)
		case address.Privileged():
			p.Merge("uri", w.Require(managePrivilegedFolders))
		case in.Permission == spec.ReadWrite:
			p.Add("permission", "is READ_WRITE, but %s:// can only be read; choose READ_ONLY", address.Scheme)
		}
		project, err := w.Project(ctx, "projectId", in.ProjectID)
		p.Merge("", err)
		if err == nil {
			taken, err := w.Tx.Folder.Query().Where(folder.ProjectID(project.ID), folder.Name(name)).Exist(ctx)
			p.Merge("", err)
			if taken {
				p.Merge("name", fault.New(fault.Conflict, "is %q, which a folder of this project has already; choose another", name))
			}
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		return w.Tx.Folder.Create().SetProjectID(project.ID).SetName(name).SetURI(in.URI).SetPermission(in.Permission).SetCreatedAt(w.Tx.Now).Save(ctx)
	})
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
