package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"infergate/ent"
	"infergate/ent/rule"
	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// draft is a change to a deployment that has been worked out, and not written. Every way of changing a
// deployment's settings, rules or revisions makes one, so the same checks hold for all, and for plans.
type draft struct {
	// row is the deployment as it is. A new one's has only what never changes, and is not stored yet.
	row   *ent.Deployment
	isNew bool
	// applied is true if the input is a declaration that may be repeated, and not an order to act now.
	applied bool
	// latest is its latest revision, if it has one.
	latest *ent.Revision

	settings settings
	// counted says which counts the caller gave.
	counted struct{ replicas, prefill bool }
	// sleep and wake are true if the caller's count asks for that, of a deployment with idleSeconds.
	sleep, wake bool

	oldRules []*ent.Rule
	// rules is all that it is to have.
	rules []draftRule

	// revision is one to add, and activate is true to roll it out. again is a stored one to roll out instead.
	revision *draftRevision
	activate bool
	again    *ent.Revision

	problems fault.Problems
	warnings []fault.Warning
	// machineWarnings are a local group's, which only a rehearsal asks for. They never block.
	machineWarnings []fault.Warning
	// changes is filled in by review.
	changes []spec.Change
}

// draftOf begins a change to the deployment that a field refers to.
func (r reading) draftOf(ctx context.Context, at fault.Path, ref string) (*draft, error) {
	row, err := r.liveDeployment(ctx, at, ref)
	if err != nil {
		return nil, err
	}
	return r.draftFrom(ctx, row)
}

func (r reading) draftFrom(ctx context.Context, row *ent.Deployment) (*draft, error) {
	d := &draft{row: row, settings: settingsOf(row)}
	var err error
	if d.latest, err = r.latestRevision(ctx, row); err != nil {
		return nil, err
	}
	d.oldRules, err = r.db.Rule.Query().Where(rule.DeploymentID(row.ID)).Order(ent.Asc(rule.FieldCreatedAt, rule.FieldID)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the rules: %w", err)
	}
	for _, old := range d.oldRules {
		d.rules = append(d.rules, draftRule{Rule: old.Spec, row: old})
	}
	return d, nil
}

// before returns the settings as they are stored, or nil for a new deployment.
func (d *draft) before() *settings {
	if d.isNew {
		return nil
	}
	return new(settingsOf(d.row))
}

// target returns the spec of the revision that is to run, or nil if there is none.
func (d *draft) target() *spec.Revision {
	switch {
	case d.again != nil:
		return &d.again.Spec
	case d.activate && d.revision != nil:
		return &d.revision.Spec
	case d.latest != nil && !d.activate:
		return &d.latest.Spec
	}
	return nil
}

// group returns the resource group that it is in or is to be in, if that is settled.
func (d *draft) group(c config.Config) (config.Group, bool) {
	if d.row.ResourceGroup == nil {
		return config.Group{}, false
	}
	return c.Group(*d.row.ResourceGroup)
}

func (d *draft) warn(code string, blocking bool, format string, args ...any) {
	if w := (fault.Warning{Code: code, Blocking: blocking, Message: fmt.Sprintf(format, args...)}); !slices.Contains(d.warnings, w) {
		d.warnings = append(d.warnings, w)
	}
}

// unacknowledged refuses the change if it has a blocking warning that the caller has not listed.
func (d *draft) unacknowledged(acknowledged []string) error {
	refusal := &fault.Error{Code: fault.Unacknowledged}
	var codes, messages []string
	for _, w := range d.warnings {
		if w.Blocking && !slices.Contains(acknowledged, w.Code) {
			refusal.Warnings, messages = append(refusal.Warnings, w), append(messages, w.Message)
			if !slices.Contains(codes, w.Code) {
				codes = append(codes, w.Code)
			}
		}
	}
	if len(codes) == 0 {
		return nil
	}
	refusal.Message = fmt.Sprintf("%s To go ahead all the same, put %s in acknowledgedWarnings.", strings.Join(messages, " "), fault.List("and", codes))
	return refusal
}

// A drafter works out a change. It only reads, so it can be run again.
type drafter func(reading) (*draft, error)

// change works out a change, checks it and commits it.
func (s *Service) change(ctx context.Context, acknowledged []string, makeDraft drafter) (committed, error) {
	return write(ctx, s, changeDeployments, func(w writing) (committed, error) {
		d, err := makeDraft(w.reading)
		if err != nil {
			return committed{}, err
		}
		if err := d.unacknowledged(acknowledged); err != nil {
			return committed{}, err
		}
		return w.commit(ctx, d)
	})
}

// changeRevision is change for a draft that may have a revision. The platform has a say in that, and is asked
// first, as a transaction must not wait for a cluster.
func (s *Service) changeRevision(ctx context.Context, acknowledged []string, makeDraft drafter) (committed, error) {
	rehearsed, err := s.rehearse(ctx, changeDeployments, makeDraft)
	if err != nil {
		return committed{}, err
	}
	c, err := s.change(ctx, acknowledged, makeDraft)
	c.Warnings = append(c.Warnings, rehearsed.machineWarnings...)
	return c, err
}

// rehearse works out a change and checks it, also with the platform. It writes nothing.
func (s *Service) rehearse(ctx context.Context, needs right, makeDraft drafter) (*draft, error) {
	r, err := s.read(ctx, needs)
	if err != nil {
		return nil, err
	}
	var d *draft
	err = r.Store.Consistent(ctx, func(client *ent.Client) (err error) {
		r.view, r.db = r.view.WithClient(client), client
		d, err = makeDraft(r)
		return err
	})
	if err != nil {
		return nil, inInput(err)
	}
	if d.revision == nil {
		return d, nil
	}
	place, ok := r.Platforms[*d.row.ResourceGroup]
	if !ok {
		return nil, fmt.Errorf("the resource group %q has no platform", *d.row.ResourceGroup)
	}
	if local, ok := place.(machine); ok {
		d.machineWarnings = local.Review(d.revision.Templates)
	}
	return d, inInput(fault.Under(d.revision.at, place.Check(ctx, r.Store.Owner(d.row), d.revision.Templates)))
}
