package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// Event is something that a caller or the controller did to a deployment.
type Event struct{ ent.Schema }

// Mixin of the Event.
func (Event) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofDeployment{}} }

// Fields of the Event.
func (Event) Fields() []ent.Field {
	return []ent.Field{
		field.Text("reason"),
		field.Text("message"),
		field.Bool("warning"),
		field.Text("actor").Optional().Nillable(),
		field.Int("count").Default(1),
		field.Time("repeated_at").Comment("When it last happened."),
	}
}

// Indexes of the Event.
func (Event) Indexes() []ent.Index {
	return []ent.Index{index.Fields("deployment_id", "created_at", "id"), index.Fields("created_at", "id")}
}
