package documents

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/catalog"
	"infergate/internal/service/deployments"
	"infergate/internal/service/identity"
	"infergate/internal/service/models"
	"infergate/internal/service/webhooks"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// Kind is one kind of document.
type Kind string

// pageSize bounds the statements of one export, which takes a few for each document.
const pageSize = 100

// Thing is something stored that a document describes.
type Thing struct {
	ID   uuid.UUID
	Kind Kind
	Name string
	// ProjectName is nil for a preset, and for a webhook of all projects.
	ProjectName *string
	// Document is nil unless it is being exported.
	Document any
}

// kind is how to read the things of a Kind.
type kind struct {
	name Kind
	// adminOnly is true if a MEMBER could not apply its documents.
	adminOnly bool
	// read returns some things, in the order of their IDs, with their documents if those are wanted.
	read func(ctx context.Context, r service.Reader, which query.Range, documents bool) ([]Thing, error)
}

// kinds are in the order in which they need each other.
var kinds = []kind{
	{"PROJECT", true, reader(query.Projects, identity.ProjectDocument, func(p *ent.Project) (string, uuid.UUID) { return p.Name, p.ID })},
	{"PRESET", true, reader(query.Presets, catalog.PresetDocument, func(p *ent.Preset) (string, uuid.UUID) { return p.Name, uuid.Nil })},
	{"FOLDER", false, reader(query.Folders, catalog.FolderDocument, func(f *ent.Folder) (string, uuid.UUID) { return f.Name, f.ProjectID })},
	{"PROVIDER", true, reader(query.Providers, models.ProviderDocument, func(p *ent.Provider) (string, uuid.UUID) { return p.Name, p.ProjectID })},
	{"DEPLOYMENT", false, reader(query.Deployments, deployments.Document, func(d *ent.Deployment) (string, uuid.UUID) { return d.Name, d.ProjectID })},
	{"VIRTUAL_MODEL", false, reader(query.VirtualModels, models.Document, func(v *ent.VirtualModel) (string, uuid.UUID) { return v.Name, v.ProjectID })},
	{"WEBHOOK", true, reader(query.Webhooks, webhooks.Document, func(w *ent.Webhook) (string, uuid.UUID) { return w.Name, w.ProjectID })},
}

func reader[T, D any](table *query.Table[T], document func(context.Context, service.Reader, *T) (D, error), name func(*T) (string, uuid.UUID),
) func(context.Context, service.Reader, query.Range, bool) ([]Thing, error) {
	return func(ctx context.Context, r service.Reader, which query.Range, documents bool) ([]Thing, error) {
		rows, err := table.InRange(ctx, r.View, which)
		things, projects := make([]Thing, len(rows)), map[uuid.UUID]*string{uuid.Nil: nil}
		for i := 0; i < len(rows) && err == nil; i++ {
			var project uuid.UUID
			things[i].ID = table.ID(rows[i])
			things[i].Name, project = name(rows[i])
			if _, known := projects[project]; !known {
				projects[project], err = r.ProjectName(ctx, project)
			}
			if things[i].ProjectName = projects[project]; documents && err == nil {
				things[i].Document, err = document(ctx, r, rows[i])
			}
		}
		return things, err
	}
}

// Export returns the next page of one kind's documents, which is empty at the end. It has only what the caller could apply.
func (s *Service) Export(ctx context.Context, of Kind, after *string) ([]Thing, error) {
	r, err := service.Read(ctx, s.deps, service.MemberRight("export documents"))
	if err != nil {
		return nil, err
	}
	if r.Caller.PlanOnly {
		return nil, fault.New(fault.Forbidden, "a planOnly key cannot export, since documents have the values of variables; use a MEMBER's key")
	}
	which, err := pageAfter(after)
	for _, k := range kinds {
		if err == nil && k.name == of && (!k.adminOnly || r.Caller.Is(spec.Admin)) {
			return k.things(ctx, r, which, true)
		}
	}
	return nil, err
}

func pageAfter(after *string) (query.Range, error) {
	which, ok := query.Range{Limit: pageSize}, true
	if after != nil {
		which.After, ok = spec.ParseID(*after)
	}
	if !ok {
		return which, fault.At(fault.BadInput, "after", "is %q, but must be the last ID of the page before", *after)
	}
	return which, nil
}

func (k kind) things(ctx context.Context, r service.Reader, which query.Range, documents bool) ([]Thing, error) {
	things, err := k.read(ctx, r, which, documents)
	if err != nil {
		return nil, fmt.Errorf("read the things of the kind %s: %w", k.name, err)
	}
	for i := range things {
		things[i].Kind = k.name
	}
	return things, nil
}
