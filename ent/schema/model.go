package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"

	"infergate/internal/spec"
)

// VirtualModel is a name that callers use, and the deployments or providers that answer for it.
type VirtualModel struct{ ent.Schema }

// Mixin of the VirtualModel.
func (VirtualModel) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofProject{}} }

// Fields of the VirtualModel.
func (VirtualModel) Fields() []ent.Field {
	return []ent.Field{
		field.Text("name").Immutable().Annotations(byCodePoint),
		document("targets", []spec.Target{}),
		document("shared_with", []uuid.UUID{}),
		field.UUID("replaces_id", uuid.UUID{}).Optional().Immutable().Comment("The deployment whose name it took, and whose access tokens open it."),
		field.Int("version"),
		field.Time("updated_at"),
	}
}

// Indexes of the VirtualModel.
func (VirtualModel) Indexes() []ent.Index {
	return []ent.Index{index.Fields("project_id", "name").Unique(), index.Fields("name")}
}

// Provider is a server outside Infergate that speaks OpenAI's or Anthropic's API.
type Provider struct{ ent.Schema }

// Mixin of the Provider.
func (Provider) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofProject{}} }

// Fields of the Provider.
func (Provider) Fields() []ent.Field {
	return []ent.Field{
		field.Text("name").Immutable().Annotations(byCodePoint),
		field.Text("base_url"),
		field.Text("api_key_secret").Optional().Nillable(),
		field.Text("api_key_header"),
		field.Time("updated_at").Comment("It also moves when its secret is set."),
	}
}

// Indexes of the Provider.
func (Provider) Indexes() []ent.Index {
	return []ent.Index{index.Fields("project_id", "name").Unique()}
}
