package model

import (
	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/internal/fault"
)

// Rule is an AutoScalingRule.
type Rule struct {
	*ent.Rule
	Cohort *Cohort[ent.Rule]
}

// AutoScalingRulePayload is what a rule's mutations return.
type AutoScalingRulePayload struct {
	Rule     *Rule
	Warnings []fault.Warning
}

func (r *Rule) MinThreshold() *decimal.Decimal { return r.Spec.MinThreshold }
func (r *Rule) MaxThreshold() *decimal.Decimal { return r.Spec.MaxThreshold }
func (r *Rule) Target() *decimal.Decimal       { return r.Spec.Target }
func (r *Rule) StepSize() int                  { return r.Spec.StepSize }
func (r *Rule) TimeWindow() int                { return r.Spec.TimeWindow }
func (r *Rule) MinReplicas() *int              { return r.Spec.MinReplicas }
func (r *Rule) MaxReplicas() *int              { return r.Spec.MaxReplicas }
func (r *Rule) Prefill() bool                  { return r.Spec.Prefill }
func (r *Rule) StatusMessage() *string         { return orNull(r.Rule.StatusMessage) }
