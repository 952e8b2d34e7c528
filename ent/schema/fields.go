// Package schema declares the stored models. A change here needs a migration in ent/migrations.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/mixin"
	"github.com/google/uuid"

	"infergate/internal/spec"
)

// byCodePoint makes PostgreSQL sort a column as SQLite does, whatever the database's locale.
var byCodePoint = entsql.Annotation{Collation: "C"}

// document is a JSON column that keeps its text. PostgreSQL's jsonb would rewrite a caller's numbers.
func document(name string, shape any) ent.Field {
	return field.JSON(name, shape).SchemaType(map[string]string{dialect.Postgres: "json"})
}

// optionalDocument is a document that may be missing.
func optionalDocument(name string, shape any) ent.Field {
	return field.JSON(name, shape).SchemaType(map[string]string{dialect.Postgres: "json"}).Optional()
}

// enum is a column of an enum's names. The database does not list them, so a new one needs no migration.
func enum(name string, shape any) ent.Field {
	return field.Text(name).GoType(shape).Annotations(byCodePoint)
}

// primaryKey is ordered by time, so that new rows go to the end of the index.
func primaryKey() ent.Field {
	return field.UUID("id", uuid.UUID{}).Immutable().Default(func() uuid.UUID { return uuid.Must(uuid.NewV7()) })
}

// owner is an edge to a row whose deletion takes this one along.
func owner(name string, model any) ent.Edge {
	return edge.To(name, model).Field(name + "_id").Unique().Required().Immutable().
		Annotations(entsql.OnDelete(entsql.Cascade))
}

// node is a row that the API lists, newest first.
type node struct{ mixin.Schema }

func (node) Fields() []ent.Field {
	return []ent.Field{primaryKey(), field.Time("created_at").Immutable()}
}

// limited is a credential, with what its inference requests are held to.
type limited struct{ mixin.Schema }

func (limited) Fields() []ent.Field {
	return []ent.Field{
		field.Int("requests_per_minute").Optional().Nillable(),
		field.Int("tokens_per_minute").Optional().Nillable(),
		field.Int("max_concurrency").Optional().Nillable(),
		field.Text("priority").GoType(spec.Priority("")).Default(string(spec.Normal)),
		optionalDocument("budget", &spec.Budget{}),
		field.UUID("maker_id", uuid.UUID{}).Optional().Immutable().Comment("The API key that made it, whose limits it shares."),
	}
}

// ofProject is a row that only its project's callers see.
type ofProject struct{ mixin.Schema }

func (ofProject) Fields() []ent.Field {
	return []ent.Field{field.UUID("project_id", uuid.UUID{}).Immutable()}
}

func (ofProject) Edges() []ent.Edge {
	return []ent.Edge{owner("project", Project.Type)}
}

// ofDeployment is a row that belongs to a deployment. It repeats the project, so that the caller's scope
// is the same test on every table.
type ofDeployment struct{ mixin.Schema }

func (ofDeployment) Fields() []ent.Field {
	return []ent.Field{
		field.UUID("project_id", uuid.UUID{}).Immutable(),
		field.UUID("deployment_id", uuid.UUID{}).Immutable(),
	}
}

func (ofDeployment) Edges() []ent.Edge {
	return []ent.Edge{owner("deployment", Deployment.Type)}
}
