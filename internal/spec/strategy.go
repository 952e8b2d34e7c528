package spec

import "infergate/internal/fault"

// Strategy is how one revision takes over from another. Every type has maxSurge and maxUnavailable,
// since restarts and the end of a canary are rolling updates too.
type Strategy struct {
	Type      StrategyType     `json:"type"`
	Rolling   RollingUpdate    `json:"rollingUpdate,omitzero"`
	BlueGreen *BlueGreenConfig `json:"blueGreen,omitzero"`
	Canary    *CanaryConfig    `json:"canary,omitzero"`
	Guard     *Guard           `json:"guard,omitzero"`
	Trial     *Trial           `json:"trial,omitzero"`
}

// RollingUpdate has the budgets within which replicas are replaced.
type RollingUpdate struct {
	MaxSurge       IntOrPercent `json:"maxSurge,omitzero"`
	MaxUnavailable IntOrPercent `json:"maxUnavailable,omitzero"`
}

// IntOrPercent is a count, or a fraction from 0 to 1 of the wanted replicas.
type IntOrPercent struct {
	Count   *int     `json:"count,omitzero"`
	Percent *float64 `json:"percent,omitzero"`
}

// BlueGreenConfig says when a full new set takes over.
type BlueGreenConfig struct {
	AutoPromote         bool `json:"autoPromote"`
	PromoteDelaySeconds int  `json:"promoteDelaySeconds"`
}

// CanaryConfig has the steps by which a new revision gets traffic.
type CanaryConfig struct {
	Steps []CanaryStep `json:"steps"`
}

// CanaryStep is a share of requests. It lasts for HoldSeconds or, if that is nil, until a caller promotes it.
type CanaryStep struct {
	TrafficRatio float64 `json:"trafficRatio"`
	HoldSeconds  *int    `json:"holdSeconds,omitzero"`
}

// Guard rolls a new revision back if too many of its requests fail, or if they are too slow.
type Guard struct {
	MaxErrorRate      *float64 `json:"maxErrorRate,omitzero"`
	MaxLatencyRatio   *float64 `json:"maxLatencyRatio,omitzero"`
	MaxTokenTimeRatio *float64 `json:"maxTokenTimeRatio,omitzero"`
	MinRequests       int      `json:"minRequests"`
}

// Resolve checks the strategy and fills in the defaults.
func (s Strategy) Resolve() (Strategy, error) {
	var p fault.Problems
	s.Rolling = s.Rolling.resolve(&p)
	switch {
	case s.Type != BlueGreen && s.BlueGreen != nil:
		p.Add("blueGreen", "has no effect on the strategy %s; remove it, or choose BLUE_GREEN", s.Type)
	case s.Type == BlueGreen && s.BlueGreen == nil:
		s.BlueGreen = &BlueGreenConfig{}
	case s.Type == BlueGreen:
		checkRange(&p, "blueGreen.promoteDelaySeconds", &s.BlueGreen.PromoteDelaySeconds, 0, unbounded)
		if s.BlueGreen.PromoteDelaySeconds > 0 && !s.BlueGreen.AutoPromote {
			p.Add("blueGreen.promoteDelaySeconds", "has no effect while promotion is by hand; remove it, or set autoPromote")
		}
	}
	switch {
	case s.Type != Canary && s.Canary != nil:
		p.Add("canary", "has no effect on the strategy %s; remove it, or choose CANARY", s.Type)
	case s.Type == Canary && (s.Canary == nil || len(s.Canary.Steps) == 0):
		p.Add("canary.steps", "is empty; give at least one step, such as {trafficRatio: 0.1}")
	case s.Type == Canary:
		s.Canary.check(&p)
	}
	if s.Guard != nil {
		s.Guard.check(&p)
	}
	if s.Trial != nil {
		s.Trial = s.Trial.resolve(&p)
	}
	return s, p.Err()
}

// ForUndo returns the strategy without its trial and its waits, so that a revision takes over as soon as it is healthy.
func (s Strategy) ForUndo() Strategy {
	s.Trial, s.BlueGreen, s.Canary = nil, &BlueGreenConfig{AutoPromote: true}, &CanaryConfig{}
	return s
}

func (r RollingUpdate) resolve(p *fault.Problems) RollingUpdate {
	if r.MaxSurge == (IntOrPercent{}) {
		r.MaxSurge.Percent = new(0.5)
	}
	if r.MaxUnavailable == (IntOrPercent{}) {
		r.MaxUnavailable.Count = new(0)
	}
	r.MaxSurge.check(p, "rollingUpdate.maxSurge")
	r.MaxUnavailable.check(p, "rollingUpdate.maxUnavailable")
	if r.MaxSurge.none() && r.MaxUnavailable.none() {
		p.Add("rollingUpdate.maxSurge", "is 0 while maxUnavailable is 0, so nothing could be replaced; raise either")
	}
	return r
}

func (v IntOrPercent) check(p *fault.Problems, at fault.Path) {
	checkRange(p, at.Field("count"), v.Count, 0, unbounded)
	checkFraction(p, at.Field("percent"), v.Percent)
}

func (v IntOrPercent) none() bool {
	return (v.Count == nil || *v.Count == 0) && (v.Percent == nil || *v.Percent == 0)
}

func (c CanaryConfig) check(p *fault.Problems) {
	for i, step := range c.Steps {
		at := fault.Path("canary.steps").Index(i)
		checkFraction(p, at.Field("trafficRatio"), &step.TrafficRatio)
		checkRange(p, at.Field("holdSeconds"), step.HoldSeconds, 0, unbounded)
		if i > 0 && step.TrafficRatio < c.Steps[i-1].TrafficRatio {
			p.Add(at.Field("trafficRatio"), "is %v, but must not be below the step before it (%v)", step.TrafficRatio, c.Steps[i-1].TrafficRatio)
		}
	}
}

func (g Guard) check(p *fault.Problems) {
	if g.MaxErrorRate == nil && g.MaxLatencyRatio == nil && g.MaxTokenTimeRatio == nil {
		p.Add("guard", "has nothing to watch; give maxErrorRate, maxLatencyRatio or maxTokenTimeRatio")
	}
	checkFraction(p, "guard.maxErrorRate", g.MaxErrorRate)
	checkRatio(p, "guard.maxLatencyRatio", g.MaxLatencyRatio)
	checkRatio(p, "guard.maxTokenTimeRatio", g.MaxTokenTimeRatio)
	checkRange(p, "guard.minRequests", &g.MinRequests, 1, unbounded)
}

func checkRatio(p *fault.Problems, at fault.Path, ratio *float64) {
	if ratio != nil && !(*ratio > 0) {
		p.Add(at, "is %v, but must be above 0, such as 1.5 for half as slow again", *ratio)
	}
}
