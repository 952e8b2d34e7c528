package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"

	"infergate/internal/deploystate"
	"infergate/internal/spec"
)

// Deployment is a served model: what callers asked of it, and how far the controller has come.
type Deployment struct{ ent.Schema }

// Mixin of the Deployment.
func (Deployment) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofProject{}} }

// Fields of the Deployment.
func (Deployment) Fields() []ent.Field {
	return []ent.Field{
		field.Text("name").Annotations(byCodePoint),
		field.Strings("tags"),
		field.Text("least_tag").Optional().Nillable().Annotations(byCodePoint).Comment("Follows from the tags, for sorting."),
		field.Text("project_name").Immutable().Annotations(byCodePoint),
		field.Text("domain_name").Immutable().Annotations(byCodePoint),
		field.Text("prefix").Immutable().Comment("Begins the names of its objects. A rename leaves it."),
		field.Text("resource_group").Optional().Nillable().Annotations(byCodePoint),
		field.Text("namespace").Default(""),
		optionalDocument("source", &spec.SourceRef{}),

		field.Bool("public"),
		field.Text("host").Optional().Nillable(),
		document("ports", []int{}),
		optionalDocument("login", &spec.Login{}),
		optionalDocument("shared_with", []uuid.UUID{}),
		optionalDocument("price", &spec.Price{}),

		enum("intent", spec.Intent("")),
		field.Bool("live").Default(true).Comment("Follows from the intent: false once it is deleted."),
		field.Int("replica_count"),
		field.Int("prefill_replica_count").Optional().Nillable(),
		field.Time("scaled_at").Comment("When a caller last set a count."),
		document("scaling", spec.Scaling{}),
		document("options", spec.Options{}),
		document("strategy", spec.Strategy{}),
		field.UUID("policy_id", uuid.UUID{}).Unique().Immutable().Comment("The ID of its strategy, as a node of the API."),
		field.Time("policy_updated_at"),
		optionalDocument("components", []spec.Component{}),
		optionalDocument("disabled_components", []string{}),

		document("state", deploystate.State{}),
		field.UUID("latest_revision_id", uuid.UUID{}).Optional().Comment("Follows from the state, for filtering."),
		field.Int("revisions_made").Default(0).Comment("Numbers are not used again once they leave the history."),
		enum("status", spec.DeploymentStatus("")),
		field.Text("status_message").Default(""),
		optionalDocument("component_statuses", []spec.ComponentStatus{}),

		field.Int("version").Comment("Rises when a caller changes it."),
		field.Int64("change").Default(0).Comment("The number of the last transaction that touched it, or a row of its own."),
		field.UUID("created_user_id", uuid.UUID{}).Immutable(),
		field.Text("created_by").Immutable(),
		field.Time("updated_at"),
		field.Time("destroyed_at").Optional().Nillable(),
	}
}

// Indexes of the Deployment. Deleting one frees its name and domain at once.
func (Deployment) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("project_id", "name").Unique().Annotations(entsql.IndexWhere("live")),
		index.Fields("name").Unique().StorageKey("deployment_public_name").
			Annotations(entsql.IndexWhere("(public AND live)")),
		index.Fields("host").Unique().Annotations(entsql.IndexWhere("live")),
		index.Fields("change"),
		index.Fields("created_at", "id"),
		index.Fields("name", "id"),
		index.Fields("status", "name", "id"),
		// For counts. PostgreSQL stores each status once, and so reads a tenth of the pages.
		index.Fields("status"),
		index.Fields("project_id", "created_at", "id"),
	}
}

// FormerName is a name by which a project has known a model: one that its deployment has given up, or that of a virtual
// or a shared model. It never leads the project to a stranger's public deployment.
type FormerName struct{ ent.Schema }

// Mixin of the FormerName.
func (FormerName) Mixin() []ent.Mixin { return []ent.Mixin{ofProject{}} }

// Fields of the FormerName.
func (FormerName) Fields() []ent.Field { return []ent.Field{primaryKey(), field.Text("name")} }

// Indexes of the FormerName.
func (FormerName) Indexes() []ent.Index {
	return []ent.Index{index.Fields("name", "project_id").Unique()}
}
