package model

import (
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// VirtualModel is a name with targets.
type VirtualModel struct {
	*ent.VirtualModel
	Cohort *Cohort[ent.VirtualModel]
}

// ModelTarget is one of them, with what it refers to.
type ModelTarget struct {
	Deployment     *Deployment
	Provider       *Provider
	Adapter, Model *string
	Tier, Weight   int
	Price          *spec.Price
	Available      bool
	StatusMessage  *string
}

// NewModelTarget takes the deployment or the provider that a target names, and why it would not take a request.
func NewModelTarget(t spec.Target, d *Deployment, p *Provider, obstacle string) *ModelTarget {
	target := &ModelTarget{
		Deployment: d, Provider: p, Adapter: orNull(t.Adapter), Model: orNull(t.Model), Tier: t.Tier, Weight: t.Weight, Price: t.Price,
		Available: obstacle == "", StatusMessage: orNull(obstacle),
	}
	if d != nil {
		target.Price = d.Price
	}
	return target
}

// SharedProject is all that a model's owner learns of a project that may call it.
type SharedProject struct {
	ID   uuid.UUID
	Name string
}

// Provider is a server outside Infergate.
type Provider struct {
	*ent.Provider
	Cohort *Cohort[ent.Provider]
}

// The payloads of mutations.
type (
	VirtualModelPayload struct {
		VirtualModel *VirtualModel
		Changed      bool
		Warnings     []fault.Warning
	}
	ProviderPayload struct {
		Provider *Provider
		Changed  bool
	}
)
