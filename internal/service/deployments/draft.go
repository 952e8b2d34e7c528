package deployments

import (
	"context"
	"fmt"
	"slices"

	"infergate/ent"
	"infergate/ent/rule"
	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// reader is what a draft is worked out with.
type reader struct {
	service.Reader
	files *definitionFiles
}

// draft is a change to a deployment that has been worked out, and not written. Whatever sets a deployment's
// settings, rules or revisions makes one, so the same checks hold for all, and for plans.
type draft struct {
	reader
	// row is the stored deployment. If isNew, it is not stored yet, and has only the fields that never change.
	row   *ent.Deployment
	isNew bool
	// declarative is true for an apply to an existing deployment. An apply may be repeated, so its count neither
	// wakes the deployment nor puts it to sleep.
	declarative bool
	// latest is the latest revision, if it has one.
	latest *ent.Revision
	// revisions is what history has read.
	revisions []*ent.Revision

	settings settings
	// countGiven says which counts the caller gave.
	countGiven struct{ replicas, prefill bool }
	// sleep and wake are true if the caller's count asks for that, of a deployment with idleSeconds.
	sleep, wake bool

	oldRules []*ent.Rule
	// rules are all that the deployment is to have.
	rules []draftRule

	// revision is a new one to add, and reactivate a stored one to roll out. activate is true if either is to roll out.
	revision   *draftRevision
	activate   bool
	reactivate *ent.Revision
	// undo is true if the caller wants no waits, and servedBefore if the revision, or one like it, was once the current one.
	undo, servedBefore bool

	problems fault.Problems
	warnings []fault.Warning
	// localWarnings come from a local group's platform, which only a dry run asks. They never block.
	localWarnings []fault.Warning
	// review fills in changed, to decide by, and changes, to show to people.
	changed changedSettings
	changes []spec.Change
}

// draftOf starts a change to the deployment that a field refers to.
func (r reader) draftOf(ctx context.Context, at fault.Path, ref string) (*draft, error) {
	row, err := r.LiveDeployment(ctx, at, ref)
	if err != nil {
		return nil, err
	}
	return r.draftFrom(ctx, row)
}

func (r reader) draftFrom(ctx context.Context, row *ent.Deployment) (*draft, error) {
	d := &draft{reader: r, row: row, settings: settingsOf(row)}
	var err error
	if d.latest, err = r.latestRevision(ctx, row); err != nil {
		return nil, err
	}
	d.oldRules, err = r.DB.Rule.Query().Where(rule.DeploymentID(row.ID)).Order(ent.Asc(rule.FieldCreatedAt, rule.FieldID)).All(ctx)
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
	case d.reactivate != nil:
		return &d.reactivate.Spec
	case d.activate && d.revision != nil:
		return &d.revision.Spec
	case d.latest != nil && !d.activate:
		return &d.latest.Spec
	}
	return nil
}

// next returns the revision that the draft adds or rolls out, or else the latest.
func (d *draft) next() *ent.Revision {
	switch {
	case d.reactivate != nil:
		return d.reactivate
	case d.revision != nil:
		return d.revision.asRow()
	}
	return d.latest
}

// allChanges lists them by their paths in CreateDeploymentInput.
func (d *draft) allChanges() []spec.Change {
	var before, after spec.Deployment
	if d.latest != nil {
		before.Revision = &d.latest.Spec
	}
	if next := d.next(); next != nil {
		after.Revision = &next.Spec
	}
	return slices.Concat(d.changes, d.ruleChanges(), spec.Diff(before, after))
}

// group returns the resource group that the deployment is in or is to be in. It has none until its first revision.
func (d *draft) group() (config.Group, bool) {
	if d.row.ResourceGroup == nil {
		return config.Group{}, false
	}
	return d.Config.Group(*d.row.ResourceGroup)
}

// require refuses a field that the caller has no right to set.
func (d *draft) require(at fault.Path, right service.Right) {
	d.problems.Merge(at, d.Require(right))
}

func (d *draft) warn(code string, blocking bool, format string, args ...any) {
	if w := (fault.Warning{Code: code, Blocking: blocking, Message: fmt.Sprintf(format, args...)}); !slices.Contains(d.warnings, w) {
		d.warnings = append(d.warnings, w)
	}
}
