package spec

import "github.com/google/uuid"

// Target is one of the things that answer for a virtual model: a deployment or its adapter, or a provider's model.
type Target struct {
	Deployment uuid.UUID `json:"deployment,omitzero"`
	Adapter    string    `json:"adapter,omitzero"`
	Provider   uuid.UUID `json:"provider,omitzero"`
	Model      string    `json:"model,omitzero"`
	Tier       int       `json:"tier"`
	Weight     int       `json:"weight"`
	// Price is that of a provider's model. A deployment has its own.
	Price *Price `json:"price,omitzero"`
}

// Same reports whether two targets are answered by the same thing, whatever their tiers, weights and prices.
func (t Target) Same(other Target) bool {
	return t.Deployment == other.Deployment && t.Adapter == other.Adapter && t.Provider == other.Provider && t.Model == other.Model
}
