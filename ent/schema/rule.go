package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/shopspring/decimal"

	"infergate/internal/spec"
)

// Rule is an autoscaling rule, and what it last saw.
type Rule struct{ ent.Schema }

// Mixin of the Rule.
func (Rule) Mixin() []ent.Mixin { return []ent.Mixin{node{}, ofDeployment{}} }

// Fields of the Rule.
func (Rule) Fields() []ent.Field {
	return []ent.Field{
		document("spec", spec.Rule{}),
		enum("metric_source", spec.MetricSource("")),
		field.Text("metric_name"),
		field.Text("current_value").GoType(decimal.Decimal{}).Optional().Nillable(),
		field.Text("status_message").Default(""),
		field.Time("last_triggered_at").Optional().Nillable(),
	}
}

// Indexes of the Rule.
func (Rule) Indexes() []ent.Index {
	return []ent.Index{index.Fields("deployment_id")}
}
