package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/gateway/balance"
	"infergate/internal/spec"
)

// Choice is a target of a virtual model.
type Choice struct {
	Target
	Breaker *balance.Breaker

	stored spec.Target
	rank   float64
}

// Choices returns the targets that take a virtual model's requests, in the order in which one with this key is to try them.
func (c *Catalog) Choices(v *VirtualModel, key uint64) []Choice {
	all := make([]Choice, 0, len(v.Targets))
	for i, t := range v.Targets {
		target := Target{Deployment: c.ByID(t.Deployment), Adapter: t.Adapter, Provider: c.Virtuals.provider(t.Provider), Model: t.Model, price: t.Price}
		if t.Weight > 0 && (target.Deployment != nil || target.Provider != nil) {
			id := cmp.Or(t.Deployment, t.Provider)
			if name := t.Adapter + t.Model; name != "" {
				id = uuid.NewSHA1(id, []byte(name))
			}
			all = append(all, Choice{target, v.breakers[i], t, balance.Rank(key, id, t.Weight)})
		}
	}
	slices.SortFunc(all, func(a, b Choice) int {
		return cmp.Or(cmp.Compare(a.stored.Tier, b.stored.Tier), cmp.Compare(a.rank, b.rank))
	})
	return all
}

// Weighs reports whether two of its targets share a tier.
func (v *VirtualModel) Weighs() bool {
	for i, t := range v.Targets {
		if slices.ContainsFunc(v.Targets[:i], func(other spec.Target) bool { return other.Tier == t.Tier }) {
			return true
		}
	}
	return false
}

// Tier is lower for those that come first.
func (c Choice) Tier() int { return c.stored.Tier }

// Deployments returns those that may answer for a model.
func (c *Catalog) Deployments(m Model) (all []*Deployment) {
	if m.Virtual == nil {
		return []*Deployment{m.Target.Deployment}
	}
	for _, choice := range c.Choices(m.Virtual, 0) {
		if choice.Deployment != nil {
			all = append(all, choice.Deployment)
		}
	}
	return all
}

// Starting reports whether it has no replica yet, but sleeps or is waking.
func (c Choice) Starting() bool {
	return c.Deployment != nil && c.Deployment.Snapshot().Holds && !c.Deployment.Pool.Has(balance.Want{})
}

// Obstacle says why it would not take a request now, or else returns "".
func (c Choice) Obstacle(now time.Time) string {
	if d := c.Deployment; d != nil {
		switch s := d.Snapshot(); {
		case c.Starting() && s.Asleep:
			return "It sleeps, and is woken when it is needed."
		case !d.Pool.Has(balance.Want{HasFallback: true}):
			return fmt.Sprintf("It is %s, and has no replica that takes requests.", strings.ToLower(string(s.Status)))
		case !d.Pool.Has(balance.Want{Adapter: c.Adapter}):
			return "None of its replicas has this adapter."
		case d.Pool.Full():
			return "All its places are taken (maxConcurrency)."
		}
	} else if c.Provider.Problem != "" {
		return c.Provider.Problem
	}
	switch state := c.Breaker.State(now); {
	case state.RetryAfter > 0:
		return fmt.Sprintf("It has asked for no requests until %s (%s).", now.Add(state.RetryAfter).UTC().Format(time.RFC3339), state.Reason)
	case state.Failing:
		return fmt.Sprintf("Its requests fail (the last: %s).", state.Reason)
	}
	return ""
}

// TargetObstacle is Obstacle for one of a virtual model's stored targets.
func (c *Catalog) TargetObstacle(model uuid.UUID, t spec.Target) string {
	if t.Weight == 0 {
		return "Its weight is 0."
	}
	if v := c.Virtuals.ByID(model); v != nil {
		for _, choice := range c.Choices(v, 0) {
			if choice.stored.Same(t) {
				return choice.Obstacle(time.Now())
			}
		}
	}
	return "It has only just been added."
}
