package model

import (
	"infergate/ent"
	"infergate/internal/allocator"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/fault"
)

// RuntimeVariant is an engine.
type RuntimeVariant struct{ *engine.Engine }

func (v *RuntimeVariant) DefaultImage() *string { return orNull(v.Engine.DefaultImage()) }

// ManagedComponent is a service that can run beside the engines.
type ManagedComponent struct{ deployer.Component }

func (c *ManagedComponent) Group() *string { return orNull(c.Component.Group) }

// ResourceGroup is a place where replicas run.
type ResourceGroup struct {
	Name, Platform string
	Machines       []MachineType
	// Use reads its devices, the first time that it is called.
	Use func() (allocator.GroupUse, error)
}

func (g *ResourceGroup) Capacity() ([]allocator.SlotUse, error) {
	use, err := g.Use()
	return use.Slots, err
}

func (g *ResourceGroup) CapacityMessage() (*string, error) {
	use, err := g.Use()
	return orNull(use.Unknown), err
}

// MachineType is a named set of slots.
type MachineType struct {
	Name          string
	ResourceSlots []deployer.Amount
}

// Preset is a RevisionPreset.
type Preset struct {
	*ent.Preset
	Cohort *Cohort[ent.Preset]
}

func (p *Preset) Spec() any { return p.Cohort.redact(p.Preset.Spec) }

// Image is a ContainerImage.
type Image struct{ *ent.Image }

// Folder is a VFolder.
type Folder struct{ *ent.Folder }

// Secret is a ProjectSecret.
type Secret struct {
	*ent.Secret
	Cohort *Cohort[ent.Secret]
}

// The payloads of mutations.
type (
	RevisionPresetPayload struct {
		Preset   *Preset
		Changed  bool
		Warnings []fault.Warning
	}
	VFolderPayload struct {
		VFolder *Folder
		Changed bool
	}
	ProjectSecretPayload struct{ Secret *Secret }
)
