package schema

import (
	"encoding/json"

	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"

	"infergate/internal/rollout"
)

// TrialSample is what one request has shown in a deployment's latest trial.
type TrialSample struct{ ent.Schema }

// Mixin of the TrialSample.
func (TrialSample) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofDeployment{}} }

// Fields of the TrialSample.
func (TrialSample) Fields() []ent.Field {
	return []ent.Field{
		field.UUID("rollout_id", uuid.UUID{}).Immutable(),
		document("sample", rollout.Sample{}),
		field.Float("severity"),
		field.Text("reason").Optional().Comment("This and the three texts are set only for a disagreement that may be kept."),
		field.Text("request").Optional(),
		field.Text("current").Optional(),
		field.Text("candidate").Optional(),
		field.Time("expires_at"),
	}
}

// Indexes of the TrialSample.
func (TrialSample) Indexes() []ent.Index {
	return []ent.Index{index.Fields("rollout_id"), index.Fields("deployment_id"), index.Fields("expires_at")}
}

// Tally is what live requests have shown of both revisions in a deployment's latest rollout. It has the rollout's ID.
type Tally struct{ ent.Schema }

// Mixin of the Tally.
func (Tally) Mixin() []ent.Mixin { return []ent.Mixin{ofDeployment{}} }

// Fields of the Tally.
func (Tally) Fields() []ent.Field {
	return []ent.Field{primaryKey(), document("totals", json.RawMessage{})}
}

// Indexes of the Tally.
func (Tally) Indexes() []ent.Index { return []ent.Index{index.Fields("deployment_id")} }
