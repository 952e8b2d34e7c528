package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"

	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// Replica is a pod, a group of pods or a process, as the controller last saw it. Its ID is the platform's.
type Replica struct{ ent.Schema }

// Mixin of the Replica.
func (Replica) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofDeployment{}} }

// Fields of the Replica.
func (Replica) Fields() []ent.Field {
	return []ent.Field{
		field.UUID("revision_id", uuid.UUID{}).Optional(),
		field.Text("name"),
		enum("role", spec.ReplicaRole("")),
		enum("status", spec.ReplicaStatus("")),
		enum("health", spec.HealthStatus("")),
		enum("traffic", spec.TrafficStatus("")),
		field.Float("traffic_ratio").Default(0),
		field.Text("status_message").Default(""),
		field.Text("node").Default(""),
		field.Text("address").Default(""),
		field.Int("restart_count").Default(0),
		field.Bool("stale").Default(false).Comment("It is to be replaced, within the rolling budgets."),
		document("notes", rollout.Notes{}),
		field.Text("last_lines").Default("").Comment("Kept once it has ended. Each line begins with its time and a space."),
		field.Time("ready_at").Optional().Nillable(),
		field.Time("terminated_at").Optional().Nillable(),
	}
}

// Edges of the Replica.
func (Replica) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("revision", Revision.Type).Field("revision_id").Unique().Annotations(entsql.OnDelete(entsql.SetNull)),
	}
}

// Indexes of the Replica.
func (Replica) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("deployment_id", "created_at", "id"),
		index.Fields("created_at", "id"),
		index.Fields("revision_id"),
	}
}
