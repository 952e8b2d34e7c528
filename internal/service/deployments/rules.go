package deployments

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/ent/rule"
	"infergate/internal/autoscale"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// draftRule is a rule that a deployment is to have.
type draftRule struct {
	spec.Rule
	// row is nil for a new rule.
	row *ent.Rule
	// given is true if the input has the rule, and at is its path there.
	given bool
	at    fault.Path
}

func (r draftRule) changed() bool {
	return r.row == nil || len(spec.Diff(r.row.Spec, r.Rule)) > 0
}

// NewRule adds an autoscaling rule.
type NewRule struct {
	DeploymentID string
	spec.Rule
}

// CreateRule adds an autoscaling rule to a deployment.
func (s *Service) CreateRule(ctx context.Context, in NewRule) (service.Applied[ent.Rule], error) {
	c, err := s.edit(ctx, "deploymentId", in.DeploymentID, func(d *draft) {
		d.rules = append(d.rules, draftRule{Rule: in.Rule, given: true})
	})
	return service.Applied[ent.Rule]{Row: c.rule, Changed: c.Changed, Warnings: c.Warnings}, err
}

// RuleUpdate changes an autoscaling rule. What is nil is left alone.
type RuleUpdate struct {
	ID                                 string
	MetricSource                       *spec.MetricSource
	MetricName                         *string
	StepSize, TimeWindow               *int
	MinThreshold, MaxThreshold, Target service.Patch[*decimal.Decimal]
	MinReplicas, MaxReplicas           service.Patch[*int]
}

// UpdateRule changes an autoscaling rule.
func (s *Service) UpdateRule(ctx context.Context, in RuleUpdate) (service.Applied[ent.Rule], error) {
	var row *ent.Rule
	c, err := s.change(ctx, nil, func(r reader) (d *draft, err error) {
		if row, err = service.Find(ctx, r.View, query.Rules, "id", in.ID); err != nil {
			return nil, err
		}
		if d, err = r.draftOf(ctx, "id", row.DeploymentID.String()); err != nil {
			return nil, err
		}
		rule := &d.rules[slices.IndexFunc(d.oldRules, func(old *ent.Rule) bool { return old.ID == row.ID })]
		rule.given = true
		assign(&rule.MetricSource, in.MetricSource)
		assign(&rule.MetricName, in.MetricName)
		assign(&rule.StepSize, in.StepSize)
		assign(&rule.TimeWindow, in.TimeWindow)
		in.MinThreshold.ApplyTo(&rule.MinThreshold)
		in.MaxThreshold.ApplyTo(&rule.MaxThreshold)
		in.Target.ApplyTo(&rule.Target)
		in.MinReplicas.ApplyTo(&rule.MinReplicas)
		in.MaxReplicas.ApplyTo(&rule.MaxReplicas)
		return d, review(ctx, d)
	})
	if c.Changed {
		row = c.rule
	}
	return service.Applied[ent.Rule]{Row: row, Changed: c.Changed, Warnings: c.Warnings}, err
}

// DeleteRules deletes all of the autoscaling rules, or none.
func (s *Service) DeleteRules(ctx context.Context, refs service.Refs) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, changeDeployments, query.Rules, refs, func(w service.Writer, row *ent.Rule) error {
		if err := w.Tx.Rule.DeleteOne(row).Exec(ctx); err != nil {
			return err
		}
		event := spec.Event{Reason: "Updated", Message: "Changed autoScalingRules: removed " + describeRule(row.Spec) + "."}
		_, err := saveDeployment(ctx, w, w.Tx.Deployment.UpdateOneID(row.DeploymentID), event)
		return err
	})
}

// setRules makes the draft's rules exactly these. One that is stored already keeps its row.
func (d *draft) setRules(rules []spec.Rule) {
	unclaimed := slices.Clone(d.oldRules)
	d.rules = nil
	for i, given := range rules {
		next := draftRule{Rule: given, given: true, at: fault.Path("autoScalingRules").Index(i)}
		if j := slices.IndexFunc(unclaimed, func(old *ent.Rule) bool { return len(spec.Diff(old.Spec, given)) == 0 }); j >= 0 {
			next.row = unclaimed[j]
			unclaimed = slices.Delete(unclaimed, j, j+1)
		}
		d.rules = append(d.rules, next)
	}
}

func (d *draft) droppedRules() []uuid.UUID {
	var ids []uuid.UUID
	for _, old := range d.oldRules {
		if !slices.ContainsFunc(d.rules, func(r draftRule) bool { return r.row == old }) {
			ids = append(ids, old.ID)
		}
	}
	return ids
}

// ruleChanges has one change, of the whole list, or none.
func (d *draft) ruleChanges() []spec.Change {
	if len(d.droppedRules()) == 0 && !slices.ContainsFunc(d.rules, draftRule.changed) {
		return nil
	}
	var from, to []spec.Rule
	for _, old := range d.oldRules {
		from = append(from, old.Spec)
	}
	for _, next := range d.rules {
		to = append(to, next.Rule)
	}
	return []spec.Change{{Path: "autoScalingRules", From: from, To: to}}
}

// maxRules keeps what the autoscaler does for one deployment on each tick small.
const maxRules = 50

func reviewRules(d *draft) {
	s, p := d.settings, &d.problems
	if len(d.rules) > maxRules {
		p.Merge(d.rules[maxRules].at, fault.New(fault.LimitExceeded, "passes the limit of %d autoscaling rules for one deployment", maxRules))
	}
	for _, rule := range d.rules {
		least, most := s.Scaling.MinReplicas, s.Scaling.MaxReplicas
		if !rule.given {
			reviewKeptRule(d, rule.row)
			continue
		}
		switch {
		case s.SourceRef != nil:
			p.Add(rule.at, kserveOwns)
		case s.Scaling.External:
			p.Add(rule.at, "cannot be used while scaling.external leaves the count to another scaler")
		case rule.MaxReplicas == nil && most == nil:
			p.Add(rule.at.Field("maxReplicas"), "is missing; a rule needs an upper bound, its own or the deployment's scaling.maxReplicas")
		case exceeds(rule.MinReplicas, most):
			p.Add(rule.at.Field("minReplicas"), "is %d, but must not be above the deployment's scaling.maxReplicas (%d)", *rule.MinReplicas, *most)
		case exceeds(least, rule.MaxReplicas):
			p.Add(rule.at.Field("maxReplicas"), "is %d, but must not be below the deployment's scaling.minReplicas (%d)", *rule.MaxReplicas, *least)
		}
		p.Merge(rule.at, rule.Validate(replicaLimit(d)))
		if target := d.target(); rule.Prefill && target != nil && target.Prefill == nil {
			p.Add(rule.at.Field("prefill"), "has nothing to scale, as the revision has no `prefill`; remove it, or add that")
		}
		if strings.TrimSpace(rule.MetricName) != "" {
			p.Merge(rule.at, autoscale.Check(rule.Rule, metricSources(d, rule.Prefill)))
		}
		if rule.MinReplicas != nil && *rule.MinReplicas == 0 && s.Scaling.IdleSeconds == nil {
			d.warn("RULE_STOPS_AT_ONE", false, "A rule takes a deployment down to 1 replica, whatever its minReplicas. To go to 0, set scaling.idleSeconds.")
		}
		if rule.MetricSource == spec.SourcePrometheus && rule.changed() {
			d.require(rule.at.Field("metricSource"), service.AdminRight("write a PROMETHEUS rule"))
		}
	}
}

// reviewKeptRule checks that the rest of the change leaves a stored rule able to work.
func reviewKeptRule(d *draft, row *ent.Rule) {
	rule, scaling, p := row.Spec, d.settings.Scaling, &d.problems
	switch {
	case rule.MaxReplicas == nil && scaling.MaxReplicas == nil:
		p.Add("scaling.maxReplicas", "is the only upper bound of the autoscaling rule %s; keep one, or give the rule its own", row.ID)
	case exceeds(rule.MinReplicas, scaling.MaxReplicas):
		p.Add("scaling.maxReplicas", "is below the minReplicas (%d) of the autoscaling rule %s; raise it, or change the rule first", *rule.MinReplicas, row.ID)
	case exceeds(scaling.MinReplicas, rule.MaxReplicas):
		p.Add("scaling.minReplicas", "is above the maxReplicas (%d) of the autoscaling rule %s; lower it, or change the rule first", *rule.MaxReplicas, row.ID)
	}
	target := d.target()
	if !d.activate || target == nil {
		return
	}
	if rule.Prefill && target.Prefill == nil {
		d.warn("RULE_CANNOT_WORK", false, "The autoscaling rule %s scales prefill replicas, which this revision does not have.", row.ID)
	} else if err := autoscale.Check(rule, metricSources(d, rule.Prefill)); err != nil {
		d.warn("RULE_CANNOT_WORK", false, "The autoscaling rule %s cannot work with this revision (%s).", row.ID, err)
	}
}

// exceeds reports whether a lower bound is above an upper one. Either may be missing.
func exceeds(lower, upper *int) bool {
	return lower != nil && upper != nil && *lower > *upper
}

// metricSources returns what decides which metrics a deployment has.
func metricSources(d *draft, prefill bool) autoscale.Surroundings {
	group, placed := d.group()
	around := autoscale.Surroundings{Local: placed && group.Local(), Prometheus: !placed || group.PrometheusURL != ""}
	if target := d.target(); target != nil && target.Runtime.Variant != nil {
		around.Engine, _ = engine.Find(*target.Runtime.Variant)
		around.Slots = target.PodSlots(prefill)
	}
	return around
}

// unreadRule is a rule's status until the autoscaler has looked at it.
const unreadRule = "It has not been read yet."

// saveRules writes the draft's rules, and returns the last that it wrote.
func saveRules(ctx context.Context, w service.Writer, row *ent.Deployment, d *draft) (last *ent.Rule, err error) {
	if dropped := d.droppedRules(); len(dropped) > 0 {
		_, err = w.Tx.Rule.Delete().Where(rule.IDIn(dropped...)).Exec(ctx)
	}
	for _, r := range d.rules {
		switch {
		case err != nil:
			return nil, err
		case r.row == nil:
			last, err = w.Tx.Rule.Create().SetProjectID(row.ProjectID).SetDeploymentID(row.ID).SetCreatedAt(w.Tx.Now).
				SetSpec(r.Rule).SetMetricSource(r.MetricSource).SetMetricName(r.MetricName).SetStatusMessage(unreadRule).Save(ctx)
		case r.changed():
			last, err = r.row.Update().ClearCurrentValue().
				SetSpec(r.Rule).SetMetricSource(r.MetricSource).SetMetricName(r.MetricName).SetStatusMessage(unreadRule).Save(ctx)
		}
	}
	return last, err
}
