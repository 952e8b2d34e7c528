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
	Name        string        `json:"name"`
	Description *string       `json:"description,omitzero"`
	Revision    spec.Revision `json:"revision"`
}

// PresetDocument returns a stored preset as an input.
func PresetDocument(_ context.Context, _ service.Reader, row *ent.Preset) (Preset, error) {
	return Preset{row.Name, row.Description, row.Spec}, nil
}

// PlanPreset works out an upsert, and writes nothing.
func (s *Service) PlanPreset(ctx context.Context, in Preset) (service.Preview, error) {
	return service.Plan(ctx, s.deps, managePresets, in, previewPreset)
}

// UpsertPreset stores a preset. Revisions that were made from it stay as they are.
func (s *Service) UpsertPreset(ctx context.Context, in Preset) (service.Applied[ent.Preset], error) {
	return service.Apply(ctx, s.deps, managePresets, in, previewPreset, func(w service.Writer, row *ent.Preset, isNew bool) (*ent.Preset, error) {
		if isNew {
			return w.Tx.Preset.Create().SetID(row.ID).SetName(row.Name).SetNillableDescription(row.Description).SetSpec(row.Spec).SetCreatedAt(w.Tx.Now).Save(ctx)
		}
		update := w.Tx.Preset.UpdateOneID(row.ID).SetSpec(row.Spec)
		service.SetOrClear(row.Description, update.Mutation().SetDescription, update.Mutation().ClearDescription)
		return update.Save(ctx)
	})
}

func previewPreset(ctx context.Context, r service.Reader, in Preset) (preview service.Preview, _ error) {
	var p fault.Problems
	name, err := spec.CleanName(in.Name)
	p.Merge("name", err)
	if in.Description != nil && len(*in.Description) > maxDescriptionBytes {
		p.Add("description", "has %d bytes, but must have at most %d", len(*in.Description), maxDescriptionBytes)
	}
	layer, err := checkPreset(ctx, r, in.Revision)
	if p.Merge("revision", err); p.Err() != nil {
		return preview, p.Err()
	}
	row := &ent.Preset{ID: uuid.Must(uuid.NewV7()), Name: name, Description: in.Description, Spec: layer}
	switch old, err := r.DB.Preset.Query().Where(preset.Name(name)).Only(ctx); {
	case err == nil:
		row.ID, row.CreatedAt, preview.Before = old.ID, old.CreatedAt, Preset{name, old.Description, old.Spec}
	case !ent.IsNotFound(err):
		return preview, fmt.Errorf("read the preset: %w", err)
	}
	copied, _ := spec.Merge(layer) // building fills in defaults
	preview.Planned, preview.After, preview.Warnings = query.Planned{Name: name, Row: row}, Preset{name, in.Description, layer}, presetWarnings(r, copied)
	return preview, nil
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
