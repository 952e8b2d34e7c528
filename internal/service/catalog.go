package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/folder"
	"infergate/ent/preset"
	"infergate/ent/secret"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

var (
	managePresets = right{spec.Admin, "manage presets"}
	manageFolders = right{spec.Member, "manage folders"}
	manageSecrets = right{spec.Member, "manage secrets"}
	nameStorage   = right{spec.Admin, "register or delete a file:// or pvc:// folder"}
)

const maxDescriptionBytes = 8 << 10

// Preset creates or replaces the preset of its name.
type Preset struct {
	Name        string
	Description *string
	Revision    spec.Revision
}

// UpsertPreset stores a preset. Revisions that were made from it stay as they are.
func (s *Service) UpsertPreset(ctx context.Context, in Preset) (*ent.Preset, error) {
	return write(ctx, s, managePresets, func(w writing) (*ent.Preset, error) {
		var p fault.Problems
		name, err := spec.CleanName(in.Name)
		p.Merge("name", err)
		if in.Description != nil && len(*in.Description) > maxDescriptionBytes {
			p.Add("description", "has %d bytes, but must have at most %d", len(*in.Description), maxDescriptionBytes)
		}
		layer, err := w.checkPreset(ctx, in.Revision)
		if p.Merge("revision", err); p.Err() != nil {
			return nil, p.Err()
		}
		old, err := w.tx.Preset.Query().Where(preset.Name(name)).Only(ctx)
		switch {
		case ent.IsNotFound(err):
			return w.tx.Preset.Create().SetName(name).SetNillableDescription(in.Description).SetSpec(layer).SetCreatedAt(w.tx.Now).Save(ctx)
		case err != nil:
			return nil, fmt.Errorf("read the preset: %w", err)
		}
		update := old.Update().SetSpec(layer)
		setOrClear(in.Description, update.Mutation().SetDescription, update.Mutation().ClearDescription)
		return update.Save(ctx)
	})
}

// checkPreset checks what can be without the layers above. Folders and secrets are looked up in each project that uses it.
func (r reading) checkPreset(ctx context.Context, layer spec.Revision) (spec.Revision, error) {
	var p fault.Problems
	p.Merge("", layer.Validate())
	p.Merge("", r.resolveImage(ctx, &layer))
	if layer.PresetID != nil {
		p.Add("revisionPresetId", "cannot be used in a preset; copy that preset's `spec` instead")
	}
	if len(layer.Unset) > 0 {
		p.Add("unset", "has nothing to drop, as a preset is the lowest layer; remove it")
	}
	if variant := layer.Runtime.Variant; variant != nil {
		if _, ok := engine.Find(*variant); !ok {
			p.Add("modelRuntimeConfig.runtimeVariantId", "is %q, but must be one of `runtimeVariants`", *variant)
		}
	}
	if name := layer.Resources.Group.Name; name != "" {
		if _, ok := r.Config.Group(name); !ok {
			p.Add("resourceConfig.resourceGroup.name", "is %q, but there is no such resource group; choose one of `resourceGroups`", name)
		}
	}
	return layer, p.Err()
}

// DeletePreset deletes a preset. Revisions have their own copy of it.
func (s *Service) DeletePreset(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return deleteAll(ctx, s, managePresets, query.Presets, One(ref), func(w writing, row *ent.Preset) error {
		return w.tx.Preset.DeleteOne(row).Exec(ctx)
	})
}

// NewFolder registers a folder.
type NewFolder struct {
	ProjectID  *string
	Name       string
	URI        string
	Permission spec.MountPermission
}

// CreateFolder gives a name to a place that holds a model or other files.
func (s *Service) CreateFolder(ctx context.Context, in NewFolder) (*ent.Folder, error) {
	return write(ctx, s, manageFolders, func(w writing) (*ent.Folder, error) {
		var p fault.Problems
		name, err := spec.CleanName(in.Name)
		p.Merge("name", err)
		switch address, err := spec.ParseAddress(in.URI); {
		case err != nil:
			p.Add("uri", "%s", err)
		case address.Privileged():
			w.require(&p, "uri", nameStorage)
		case in.Permission == spec.ReadWrite:
			p.Add("permission", "is READ_WRITE, but %s:// can only be read; choose READ_ONLY", address.Scheme)
		}
		project, err := w.project(ctx, "projectId", in.ProjectID)
		if p.Merge("", err); err == nil {
			taken, err := w.tx.Folder.Query().Where(folder.ProjectID(project.ID), folder.Name(name)).Exist(ctx)
			if p.Merge("", err); taken {
				p.Merge("name", fault.New(fault.Conflict, "is %q, which a folder of this project has already; choose another", name))
			}
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		return w.tx.Folder.Create().SetProjectID(project.ID).SetName(name).SetURI(in.URI).SetPermission(in.Permission).SetCreatedAt(w.tx.Now).Save(ctx)
	})
}

// DeleteFolder forgets a folder that no deployment uses. Its files stay.
func (s *Service) DeleteFolder(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return deleteAll(ctx, s, manageFolders, query.Folders, One(ref), func(w writing, row *ent.Folder) error {
		var p fault.Problems
		if privileged(row.URI) {
			w.require(&p, "id", nameStorage)
		}
		p.Merge("", w.unused(ctx, row.ProjectID, "folder", func(r *ent.Revision) bool { return slices.Contains(r.Folders, row.ID) }))
		if err := p.Err(); err != nil {
			return err
		}
		return w.tx.Folder.DeleteOne(row).Exec(ctx)
	})
}

func privileged(uri string) bool {
	address, err := spec.ParseAddress(uri)
	return err == nil && address.Privileged()
}

// unused refuses to delete something that a deployment's revisions in use depend on.
func (r reading) unused(ctx context.Context, project uuid.UUID, noun string, uses func(*ent.Revision) bool) error {
	active, err := query.ActiveRevisions(ctx, r.view, project)
	if err != nil {
		return err
	}
	var names []string
	for _, row := range active.Using(uses) {
		names = append(names, row.Name)
	}
	if len(names) == 0 {
		return nil
	}
	return fault.At(fault.Conflict, "id", "is a %s that is in use, by %s; roll out revisions without it, or delete those deployments, first", noun, some(names))
}

// Secret sets a project's secret.
type Secret struct {
	ProjectID *string
	Name      string
	Value     string
}

// maxSecretBytes keeps a value within what the kernel allows for one variable.
const maxSecretBytes = 64 << 10

// SetSecret stores a value, encrypted. Replicas get it as they next start.
func (s *Service) SetSecret(ctx context.Context, in Secret) (*ent.Secret, error) {
	return write(ctx, s, manageSecrets, func(w writing) (*ent.Secret, error) {
		var p fault.Problems
		name, err := spec.CleanName(in.Name)
		p.Merge("name", err)
		if len(in.Value) > maxSecretBytes {
			p.Add("value", "has %d bytes, but a variable can hold %d; mount a folder for more", len(in.Value), maxSecretBytes)
		}
		project, err := w.project(ctx, "projectId", in.ProjectID)
		if p.Merge("", err); p.Err() != nil {
			return nil, p.Err()
		}
		sealed := w.Store.Seal(project.ID, name, in.Value)
		old, err := w.tx.Secret.Query().Where(secret.ProjectID(project.ID), secret.Name(name)).Only(ctx)
		switch {
		case ent.IsNotFound(err):
			return w.tx.Secret.Create().SetProjectID(project.ID).SetName(name).SetSealed(sealed).SetCreatedAt(w.tx.Now).SetUpdatedAt(w.tx.Now).Save(ctx)
		case err != nil:
			return nil, fmt.Errorf("read the secret: %w", err)
		}
		active, err := query.ActiveRevisions(ctx, w.view, project.ID)
		if err != nil {
			return nil, err
		}
		for _, row := range active.Using(query.UsesSecret(old)) {
			if err := w.record(ctx, row, "SecretChanged", "Set the secret %q. Replicas get it as they next start.", name); err != nil {
				return nil, err
			}
		}
		return old.Update().SetSealed(sealed).SetUpdatedAt(w.tx.Now).Save(ctx)
	})
}

// DeleteSecret deletes a secret that no deployment uses.
func (s *Service) DeleteSecret(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return deleteAll(ctx, s, manageSecrets, query.Secrets, One(ref), func(w writing, row *ent.Secret) error {
		if err := w.unused(ctx, row.ProjectID, "secret", query.UsesSecret(row)); err != nil {
			return err
		}
		return w.tx.Secret.DeleteOne(row).Exec(ctx)
	})
}
