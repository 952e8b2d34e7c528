package spec

import (
	"strings"

	"github.com/shopspring/decimal"

	"infergate/internal/fault"
)

// Rule scales a deployment by one metric. It has thresholds or a target.
type Rule struct {
	MetricSource MetricSource `json:"metricSource"`
	MetricName   string       `json:"metricName"`
	// omitzero would drop a threshold of 0, as a Decimal has an IsZero method.
	MinThreshold *decimal.Decimal `json:"minThreshold,omitempty"`
	MaxThreshold *decimal.Decimal `json:"maxThreshold,omitempty"`
	Target       *decimal.Decimal `json:"target,omitempty"`
	StepSize     int              `json:"stepSize"`
	TimeWindow   int              `json:"timeWindow"`
	MinReplicas  *int             `json:"minReplicas,omitzero"`
	MaxReplicas  *int             `json:"maxReplicas,omitzero"`
	Prefill      bool             `json:"prefill"`
}

// Validate checks the rule's own form. No count of replicas may be above limit.
func (r Rule) Validate(limit int) error {
	var p fault.Problems
	if strings.TrimSpace(r.MetricName) == "" {
		p.Add("metricName", "is empty; name the metric to scale by")
	}
	thresholds := r.MinThreshold != nil || r.MaxThreshold != nil
	switch {
	case r.Target == nil && !thresholds:
		p.Add("target", "is missing; give a target, or minThreshold, maxThreshold or both")
	case r.Target != nil && thresholds:
		p.Add("target", "cannot stand beside minThreshold or maxThreshold; remove one or the other")
	case r.Target != nil && !r.Target.IsPositive():
		p.Add("target", "is %s, but must be above 0", r.Target)
	case r.Target != nil && r.StepSize > 1:
		p.Add("stepSize", "is %d, but a rule with a target sizes the deployment in one move; remove it, or use thresholds", r.StepSize)
	case r.MinThreshold != nil && r.MaxThreshold != nil && !r.MinThreshold.LessThan(*r.MaxThreshold):
		p.Add("minThreshold", "is %s, but must be below maxThreshold (%s)", r.MinThreshold, r.MaxThreshold)
	}
	checkRange(&p, "stepSize", &r.StepSize, 1, unbounded)
	checkRange(&p, "timeWindow", &r.TimeWindow, 1, 24*60*60)
	checkBounds(&p, r.MinReplicas, r.MaxReplicas, limit)
	return p.Err()
}
