package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// AccessToken lets its bearer call one deployment.
type AccessToken struct{ ent.Schema }

// Mixin of the AccessToken.
func (AccessToken) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofDeployment{}, limited{}} }

// Fields of the AccessToken.
func (AccessToken) Fields() []ent.Field {
	return []ent.Field{
		field.Text("name").Optional().Nillable(),
		field.Text("prefix"),
		field.Text("hash").Sensitive().Comment("SHA-256 of the token, in hex."),
		field.Time("expires_at"),
	}
}

// Indexes of the AccessToken. Were hashes unique across deployments, a refusal would confirm a guess.
func (AccessToken) Indexes() []ent.Index {
	return []ent.Index{index.Fields("deployment_id", "hash").Unique(), index.Fields("maker_id")}
}

// Usage is one minute of one credential's requests for one model to one revision, as one instance saw it. An ID
// that does not apply is all zeros. It is purged after the project that pays, and outlives what answered.
type Usage struct{ ent.Schema }

// Fields of the Usage.
func (Usage) Fields() []ent.Field {
	return []ent.Field{
		primaryKey(),
		field.UUID("payer_id", uuid.UUID{}).Immutable().Comment("The caller's project."),
		field.UUID("project_id", uuid.UUID{}).Immutable().Comment("The project of the deployment that answered."),
		field.UUID("deployment_id", uuid.UUID{}).Immutable(),
		field.Text("model").Comment("The name that was asked for."),
		field.Text("target").Comment("The name of what answered, as it was then."),
		field.Text("credential").Default("").Comment("The caller's name. It is empty in rows of the first release."),
		field.Text("price").Default("").Comment("The target's at the time, as spec.Price writes it."),
		field.Time("minute"),
		field.UUID("revision_id", uuid.UUID{}),
		field.UUID("access_token_id", uuid.UUID{}),
		field.UUID("api_key_id", uuid.UUID{}),
		field.Int64("requests").Default(0),
		field.Int64("errors").Default(0),
		field.Int64("prompt_tokens").Default(0),
		field.Int64("cached_tokens").Default(0),
		field.Int64("completion_tokens").Default(0),
		field.Int64("estimated_tokens").Default(0).Comment("Those of the prompt and completion tokens that no engine reported."),
		optionalDocument("first_token_buckets", []int64{}),
		field.Bool("summed").Default(false).Comment("Whether it has been added to the sums, after which it never changes."),
	}
}

// Indexes of the Usage.
func (Usage) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("deployment_id", "minute", "revision_id", "access_token_id", "api_key_id").StorageKey("usage_series"),
		index.Fields("project_id", "minute"),
		index.Fields("payer_id", "minute"),
		index.Fields("minute"),
		index.Fields("project_id", "minute").StorageKey("usage_unsummed").Annotations(entsql.IndexWhere("(NOT summed)")),
	}
}

// UsageSum adds up the summed rows of Usage that one selection has in a minute, an hour or a day.
type UsageSum struct{ ent.Schema }

// Fields of the UsageSum.
func (UsageSum) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id"),
		field.UUID("subject", uuid.UUID{}).Comment("A hash of the IDs that select its rows."),
		field.UUID("payer_id", uuid.UUID{}),
		field.Int64("span").Comment("In seconds."),
		field.Int64("start").Comment("In seconds since 1970."),
		field.Bytes("counts").Comment("Varints: the counts in the order of Usage, and then each bucket's number and count."),
	}
}

// Indexes of the UsageSum.
func (UsageSum) Indexes() []ent.Index {
	return []ent.Index{index.Fields("subject", "span", "start"), index.Fields("payer_id"), index.Fields("start")}
}

// Spend is what one run of an instance has charged to one budget on one day, and how much more it has set aside.
type Spend struct{ ent.Schema }

// Fields of the Spend.
func (Spend) Fields() []ent.Field {
	return []ent.Field{
		primaryKey(),
		field.UUID("holder_id", uuid.UUID{}).Comment("The key, access token or project that has the budget."),
		field.Time("day"),
		field.Text("cost").GoType(decimal.Decimal{}),
		field.Int64("tokens"),
		field.Text("claimed_cost").GoType(decimal.Decimal{}).Comment("It includes the cost."),
		field.Int64("claimed_tokens"),
		field.Time("claimed_until"),
		field.Time("waiting_since").Optional().Nillable().Comment("When its oldest request began to wait for a part of the budget."),
	}
}

// Indexes of the Spend.
func (Spend) Indexes() []ent.Index {
	return []ent.Index{index.Fields("holder_id", "day"), index.Fields("day")}
}

// Purge has the ID of a deleted project whose usage, or a deleted deployment whose captures, are still to be removed.
type Purge struct{ ent.Schema }

// Fields of the Purge.
func (Purge) Fields() []ent.Field { return []ent.Field{primaryKey()} }

// DeviceSpan is the time for which one replica held devices. It has the replica's ID, and outlives its row.
type DeviceSpan struct{ ent.Schema }

// Mixin of the DeviceSpan.
func (DeviceSpan) Mixin() []ent.Mixin { return []ent.Mixin{ofDeployment{}} }

// Fields of the DeviceSpan.
func (DeviceSpan) Fields() []ent.Field {
	return []ent.Field{
		primaryKey(),
		field.UUID("revision_id", uuid.UUID{}),
		field.Int("devices"),
		field.Time("started_at"),
		field.Time("ended_at").Optional().Nillable(),
	}
}

// Indexes of the DeviceSpan.
func (DeviceSpan) Indexes() []ent.Index {
	return []ent.Index{index.Fields("deployment_id", "ended_at"), index.Fields("project_id", "ended_at")}
}

// Capture is one request and its answer. It was created when the request was received.
type Capture struct{ ent.Schema }

// Mixin of the Capture.
func (Capture) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofDeployment{}} }

// Fields of the Capture.
func (Capture) Fields() []ent.Field {
	return []ent.Field{
		field.Text("method"),
		field.Text("path"),
		field.Int("status_code"),
		field.Float("latency_ms"),
		field.UUID("replica_id", uuid.UUID{}).Optional().Nillable(),
		field.UUID("revision_id", uuid.UUID{}).Optional().Nillable(),
		field.Int64("request_body_size"),
		field.Int64("response_body_size"),
		field.Bytes("request_body").Optional().Nillable(),
		field.Bytes("response_body").Optional().Nillable(),
		field.Bool("truncated"),
		field.Text("request_id").Optional().Nillable(),
		field.Text("caller").Optional().Nillable(),
		field.Text("outcome").Optional().Nillable(),
		field.Time("expires_at"),
	}
}

// Indexes of the Capture.
func (Capture) Indexes() []ent.Index {
	return []ent.Index{index.Fields("deployment_id", "created_at", "id"), index.Fields("expires_at"), index.Fields("request_id")}
}
