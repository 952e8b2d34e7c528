package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"

	"infergate/internal/deployer"
	"infergate/internal/spec"
)

// Revision is what a replica runs. It is never updated.
type Revision struct{ ent.Schema }

// Mixin of the Revision.
func (Revision) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofDeployment{}} }

// Fields of the Revision.
func (Revision) Fields() []ent.Field {
	return []ent.Field{
		field.Int("number"),
		document("given", spec.Revision{}),
		document("spec", spec.Revision{}),
		document("templates", []deployer.Template{}),
		field.Text("created_by"),

		// The rest follows from the spec.
		field.Text("engine").Annotations(byCodePoint),
		field.Text("model").Optional().Nillable(),
		field.Text("served_name"),
		optionalDocument("adapters", []string{}),
		field.UUID("image_id", uuid.UUID{}).Optional(),
		field.UUID("model_folder_id", uuid.UUID{}).Optional(),
		optionalDocument("folders", []uuid.UUID{}),
		optionalDocument("secrets", []string{}),
		field.Bool("credentials").Default(false).Comment("Whether its replicas get an API key."),
		field.Text("resource_group").Annotations(byCodePoint),
		document("slots", []deployer.Amount{}),
		enum("cluster_mode", spec.ClusterMode("")),
		field.Int("cluster_size"),
	}
}

// Indexes of the Revision.
func (Revision) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("deployment_id", "number").Unique(),
		index.Fields("created_at", "id"),
		index.Fields("image_id"),
	}
}

// RevisionRef is one of a revision's secrets or folders, so that their users can be found by an index. A trigger
// writes it, also for the revisions that instances of the first release add.
type RevisionRef struct{ ent.Schema }

// Fields of the RevisionRef.
func (RevisionRef) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.UUID("project_id", uuid.UUID{}),
		field.UUID("deployment_id", uuid.UUID{}),
		field.UUID("revision_id", uuid.UUID{}).Immutable(),
		field.Text("item").Comment("A secret's name or a folder's ID."),
	}
}

// Edges of the RevisionRef.
func (RevisionRef) Edges() []ent.Edge { return []ent.Edge{owner("revision", Revision.Type)} }

// Indexes of the RevisionRef.
func (RevisionRef) Indexes() []ent.Index {
	return []ent.Index{index.Fields("project_id", "item"), index.Fields("revision_id")}
}
