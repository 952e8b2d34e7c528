package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Project is a team's share of the installation.
type Project struct{ ent.Schema }

// Mixin of the Project.
func (Project) Mixin() []ent.Mixin { return []ent.Mixin{node{}} }

// Fields of the Project.
func (Project) Fields() []ent.Field {
	return []ent.Field{field.Text("name").Unique().Immutable(), field.Text("domain_name").Immutable(), optionalDocument("quota", &spec.Slots{}),
		optionalDocument("budget", &spec.Budget{})}
}

// Key is an API key.
type Key struct{ ent.Schema }

// Mixin of the Key.
func (Key) Mixin() []ent.Mixin { return []ent.Mixin{node{}, limited{}} }

// Fields of the Key.
func (Key) Fields() []ent.Field {
	return []ent.Field{
		field.Text("user_name"),
		field.Text("prefix"),
		field.Text("hash").Unique().Sensitive().Comment("SHA-256 of the key, in hex."),
		enum("role", spec.CallerRole("")),
		field.UUID("project_id", uuid.UUID{}).Optional(),
		field.Time("expires_at").Optional().Nillable(),
		optionalDocument("models", []uuid.UUID{}),
		field.Text("created_by").Optional().Nillable(),
		field.Bool("plan_only").Default(false),
		field.Time("last_used_at").Optional().Nillable(),
		field.Bytes("sealed").Optional().Sensitive().Comment("The text of replicas' key, once the encryption key that it was derived from has been rotated."),
	}
}

// Edges of the Key.
func (Key) Edges() []ent.Edge {
	return []ent.Edge{edge.To("project", Project.Type).Field("project_id").Unique().Annotations(entsql.OnDelete(entsql.Cascade))}
}

// Indexes of the Key.
func (Key) Indexes() []ent.Index {
	return []ent.Index{index.Fields("project_id", "user_name"), index.Fields("maker_id")}
}
