package models

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

const (
	mostTargets    = 32
	mostWeight     = 1_000_000
	mostModelBytes = 512
)

var (
	addProviderTargets = service.AdminRight("add a provider's model to a virtual model")
	// SetPrices is the right to set or clear a price.
	SetPrices = service.AdminRight("change a price")
)

// Target is one as a caller gives it. A nil Price keeps the stored one.
type Target struct {
	DeploymentID *string          `json:"deploymentId,omitzero"`
	Adapter      *string          `json:"adapter,omitzero"`
	ProviderID   *string          `json:"providerId,omitzero"`
	Model        *string          `json:"model,omitzero"`
	Tier         int              `json:"tier,omitzero"`
	Weight       int              `json:"weight"`
	Price        *spec.PriceInput `json:"price,omitzero"`
}

// targetResolver checks the targets of one virtual model.
type targetResolver struct {
	service.Reader
	old      *ent.VirtualModel
	problems fault.Problems
	warnings []fault.Warning
}

func resolveTargets(ctx context.Context, reader service.Reader, old *ent.VirtualModel, given []Target) (targets []spec.Target, _ []fault.Warning, _ error) {
	if len(given) == 0 || len(given) > mostTargets {
		return nil, nil, fault.New(fault.BadInput, "has %d items, but must have 1 to %d", len(given), mostTargets)
	}
	r := &targetResolver{Reader: reader, old: old}
	r.View = r.View.Within(old.ProjectID) // not even an ADMIN's targets reach across projects
	p := &r.problems
	for i, in := range given {
		at, t := fault.Path("").Index(i), spec.Target{Tier: in.Tier, Weight: in.Weight}
		switch {
		case (in.DeploymentID == nil) == (in.ProviderID == nil):
			p.Add(at, "must have either deploymentId or providerId")
		case in.DeploymentID != nil:
			r.deployment(ctx, at, in, &t)
		default:
			r.provider(ctx, at, in, &t)
		}
		if in.Tier < 0 {
			p.Add(at.Field("tier"), "is %d, but must be at least 0", in.Tier)
		}
		if in.Weight < 0 || in.Weight > mostWeight {
			p.Add(at.Field("weight"), "is %d, but must be from 0 to %d", in.Weight, mostWeight)
		}
		if earlier := slices.IndexFunc(targets, t.Same); earlier >= 0 && p.Err() == nil {
			p.Add(at, "repeats targets[%d]; list it once, with the weight that it is to have", earlier)
		}
		targets = append(targets, t)
	}
	if !slices.ContainsFunc(given, func(t Target) bool { return t.Weight != 0 }) {
		p.Add("", "has only weights of 0, so nothing would answer; give one a weight")
	}
	return targets, r.warnings, p.Err()
}

func (r *targetResolver) deployment(ctx context.Context, at fault.Path, in Target, t *spec.Target) {
	if in.Model != nil {
		r.problems.Add(at.Field("model"), "is for a provider; for a deployment's LoRA adapter, give adapter")
	}
	if in.Price != nil {
		r.problems.Add(at.Field("price"), "is for a provider; set a deployment's price with updateDeployment")
	}
	row, err := r.LiveDeployment(ctx, at.Field("deploymentId"), *in.DeploymentID)
	if r.problems.Merge("", err); err != nil {
		return
	}
	if t.Deployment = row.ID; in.Adapter != nil {
		t.Adapter = *in.Adapter
		r.checkAdapter(ctx, at.Field("adapter"), row, *t)
	}
	r.warnIfUnpriced(ctx, row.Name, row.Price)
}

func (r *targetResolver) checkAdapter(ctx context.Context, at fault.Path, row *ent.Deployment, t spec.Target) {
	revisions, err := query.Revisions.Get(ctx, r.View, row.State.InUse()...)
	r.problems.Merge("", err)
	var known []string
	for _, revision := range revisions {
		known = append(known, revision.Adapters...)
	}
	known = append(known, row.State.SourceAdapters...)
	if !slices.Contains(known, t.Adapter) && !slices.ContainsFunc(r.old.Targets, t.Same) {
		r.problems.Add(at, "is %q, but the deployment %q has no such adapter%s", t.Adapter, row.Name, fault.DidYouMean(t.Adapter, known))
	}
}

func (r *targetResolver) provider(ctx context.Context, at fault.Path, in Target, t *spec.Target) {
	p := &r.problems
	if in.Adapter != nil {
		p.Add(at.Field("adapter"), "is for a deployment; give the provider's name for it as model")
	}
	if in.Model != nil {
		t.Model = strings.TrimSpace(*in.Model)
	}
	if t.Model == "" || len(t.Model) > mostModelBytes || strings.ContainsFunc(t.Model, unicode.IsControl) {
		p.Add(at.Field("model"), "must be the provider's name for the model, on one line of up to %d bytes", mostModelBytes)
	}
	row, err := service.Find(ctx, r.View, query.Providers, at.Field("providerId"), *in.ProviderID)
	if p.Merge("", err); err != nil {
		return
	}
	t.Provider = row.ID
	if i := slices.IndexFunc(r.old.Targets, t.Same); i >= 0 {
		t.Price = r.old.Targets[i].Price
	} else {
		p.Merge(at, r.Require(addProviderTargets))
	}
	if in.Price != nil {
		price, err := in.Price.Resolve()
		if p.Merge(at.Field("price"), err); price.String() != t.Price.String() {
			p.Merge(at.Field("price"), r.Require(SetPrices))
		}
		t.Price = price
	}
	r.warnIfUnpriced(ctx, row.Name+"/"+t.Model, t.Price)
}

func (r *targetResolver) warnIfUnpriced(ctx context.Context, name string, price *spec.Price) {
	if price != nil {
		return
	}
	project, err := query.Projects.Find(ctx, r.View, r.old.ProjectID.String())
	if r.problems.Merge("", err); err == nil && project.Budget.BoundsCost() {
		r.warnings = append(r.warnings, fault.Warning{Code: noPrice, Message: fmt.Sprintf(
			"The target %q has no price, so what it answers does not count against the project's cost budget.", name)})
	}
}
