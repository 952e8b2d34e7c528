package catalog

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/preset"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

var managePresets = service.AdminRight("manage presets")

const maxDescriptionBytes = 8 << 10

// Preset creates or replaces the preset of its name.
type Preset struct {
	Name        string
	Description *string
	Revision    spec.Revision
}

// UpsertPreset stores a preset. Revisions that were made from it stay as they are.
func (s *Service) UpsertPreset(ctx context.Context, in Preset) (*ent.Preset, error) {
	return service.Write(ctx, s.deps, managePresets, func(w service.Writer) (*ent.Preset, error) {
		var p fault.Problems
		name, err := spec.CleanName(in.Name)
		p.Merge("name", err)
		if in.Description != nil && len(*in.Description) > maxDescriptionBytes {
			p.Add("description", "has %d bytes, but must have at most %d", len(*in.Description), maxDescriptionBytes)
		}
		layer, err := checkPreset(ctx, w.Reader, in.Revision)
		p.Merge("revision", err)
		if p.Err() != nil {
			return nil, p.Err()
		}
		old, err := w.Tx.Preset.Query().Where(preset.Name(name)).Only(ctx)
		switch {
		case ent.IsNotFound(err):
			return w.Tx.Preset.Create().SetName(name).SetNillableDescription(in.Description).SetSpec(layer).SetCreatedAt(w.Tx.Now).Save(ctx)
		case err != nil:
			return nil, fmt.Errorf("read the preset: %w", err)
		}
		update := old.Update().SetSpec(layer)
		if in.Description == nil {
			update.ClearDescription()
		}
		return update.SetNillableDescription(in.Description).Save(ctx)
	})
}

// checkPreset checks a preset by itself. Its folders and secrets are looked up later, in each project that uses it.
func checkPreset(ctx context.Context, r service.Reader, layer spec.Revision) (spec.Revision, error) {
	var p fault.Problems
	p.Merge("", layer.Validate())
	p.Merge("", ResolveImage(ctx, r, &layer))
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
	return service.DeleteAll(ctx, s.deps, managePresets, query.Presets, service.One(ref), func(w service.Writer, row *ent.Preset) error {
		return w.Tx.Preset.DeleteOne(row).Exec(ctx)
	})
}
