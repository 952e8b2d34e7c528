package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"
)

// Webhook is an address that is told of events.
type Webhook struct{ ent.Schema }

// Mixin of the Webhook.
func (Webhook) Mixin() []ent.Mixin { return []ent.Mixin{node{}} }

// Fields of the Webhook.
func (Webhook) Fields() []ent.Field {
	return []ent.Field{
		field.Text("name").Unique().Immutable(),
		field.UUID("project_id", uuid.UUID{}).Optional(),
		optionalDocument("events", []string{}),
		field.Text("host"),
		field.Text("url_secret").Optional().Nillable().Comment("The name of the secret from which the URL was copied."),
		field.Bytes("sealed").Sensitive().Comment("Its URL and its signing secret, as JSON."),
	}
}

// Edges of the Webhook.
func (Webhook) Edges() []ent.Edge {
	return []ent.Edge{edge.To("project", Project.Type).Field("project_id").Unique().Annotations(entsql.OnDelete(entsql.Cascade))}
}

// Delivery is one event on its way to one webhook. Its ID is the header webhook-id.
type Delivery struct{ ent.Schema }

// Mixin of the Delivery.
func (Delivery) Mixin() []ent.Mixin { return []ent.Mixin{node{}} }

// Fields of the Delivery.
func (Delivery) Fields() []ent.Field {
	return []ent.Field{
		field.UUID("webhook_id", uuid.UUID{}).Immutable(),
		field.Text("event").Immutable(),
		field.Text("body").Immutable(),
		field.Int("attempts").Default(0),
		field.Time("next_attempt_at").Optional().Nillable().Comment("Null once it has been delivered, or given up."),
		field.Time("delivered_at").Optional().Nillable(),
		field.Text("problem").Optional().Nillable(),
	}
}

// Edges of the Delivery.
func (Delivery) Edges() []ent.Edge { return []ent.Edge{owner("webhook", Webhook.Type)} }

// Indexes of the Delivery.
func (Delivery) Indexes() []ent.Index {
	return []ent.Index{index.Fields("webhook_id", "id"), index.Fields("next_attempt_at")}
}

// BudgetNotice records that webhooks were told of one threshold of one budget in one period. Its ID is a hash of those.
type BudgetNotice struct{ ent.Schema }

// Fields of the BudgetNotice.
func (BudgetNotice) Fields() []ent.Field { return []ent.Field{primaryKey(), field.Time("expires_at")} }
