package deployments

import (
	"context"
	"fmt"
	"slices"

	"infergate/ent"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// NewRevision adds a revision to a deployment.
type NewRevision struct {
	DeploymentID         string
	BaseRevisionID       *string
	Revision             spec.Revision
	Options              RevisionOptions
	AcknowledgedWarnings []string
}

// RevisionOptions says what to do with a new revision.
type RevisionOptions struct {
	AutoActivate bool
}

// AddRevision stores a revision, and returns it with its warnings.
func (s *Service) AddRevision(ctx context.Context, in NewRevision) (*ent.Revision, []fault.Warning, error) {
	c, err := s.changeRevision(ctx, in.AcknowledgedWarnings, func(r reader) (*draft, error) {
		d, err := r.draftOf(ctx, "deploymentId", in.DeploymentID)
		if err != nil {
			return nil, err
		}
		var base *ent.Revision
		if ref := in.BaseRevisionID; ref != nil {
			if base, err = r.revisionOf(ctx, d.row, "baseRevisionId", *ref); err != nil {
				d.problems.Merge("", err)
				d.problems.Merge("revision", in.Revision.Validate())
				return nil, d.problems.Err()
			}
		}
		d.activate = in.Options.AutoActivate
		addRevision(ctx, d, "revision", base, in.Revision)
		return d, review(ctx, d)
	})
	return c.revision, c.Warnings, blameDeployment(err, "baseRevisionId", "revision")
}

// Activation names the revision to roll out.
type Activation struct {
	DeploymentID string
	RevisionID   string
	Undo         bool
}

// ActivateRevision rolls out a stored revision.
func (s *Service) ActivateRevision(ctx context.Context, in Activation) (Outcome, error) {
	c, err := s.change(ctx, nil, func(r reader) (*draft, error) {
		d, err := r.draftOf(ctx, "deploymentId", in.DeploymentID)
		if err != nil {
			return nil, err
		}
		revision, err := r.revisionOf(ctx, d.row, "revisionId", in.RevisionID)
		if err != nil {
			return nil, err
		}
		if state := d.row.State; revision.ID != state.Latest() || state.GivenUp != nil {
			d.reactivate, d.activate, d.undo, d.servedBefore = revision, true, in.Undo, state.WasCurrent(revision.ID)
			d.problems.Merge("revisionId", r.checkReferences(ctx, revision))
		}
		return d, review(ctx, d)
	})
	return c.Outcome, blameDeployment(err, "revisionId")
}

// Environment changes the variables of a deployment's latest revision.
type Environment struct {
	DeploymentID         string
	Set                  []spec.Variable
	Remove               []string
	Replace              bool
	AcknowledgedWarnings []string
}

// SetEnvironment rolls out a copy of the latest revision with other variables, unless they are the same.
func (s *Service) SetEnvironment(ctx context.Context, in Environment) (Outcome, error) {
	c, err := s.changeRevision(ctx, in.AcknowledgedWarnings, func(r reader) (*draft, error) {
		d, err := r.draftOf(ctx, "deploymentId", in.DeploymentID)
		switch {
		case err != nil:
			return nil, err
		case d.row.Source != nil:
			return nil, errKServeOwns
		case d.latest == nil:
			return nil, fault.At(fault.Conflict, "deploymentId", "is a deployment without an active revision; add one, with its variables")
		}
		layer, err := in.layer(d.latest.Spec.Runtime.Environ.Entries)
		d.problems.Merge("", err)
		d.layRevision(ctx, "", layer)
		d.unblockInheritedWarnings()
		return d, review(ctx, d)
	})
	return c.Outcome, renamePaths(err, "input.modelRuntimeConfig.environ.entries", "input.set")
}

// layer returns what to lay over a revision that has these variables.
func (in Environment) layer(have []spec.Variable) (spec.Revision, error) {
	var p fault.Problems
	named := func(name string) func(spec.Variable) bool {
		return func(v spec.Variable) bool { return v.Name == name }
	}
	for i, name := range in.Remove {
		at := fault.Path("remove").Index(i)
		if !slices.ContainsFunc(have, named(name)) {
			p.Add(at, "is %q, but the latest revision has no such variable; see its `environ`", name)
		} else if slices.ContainsFunc(in.Set, named(name)) {
			p.Add(at, "is %q, which `set` has too; leave it in one of them", name)
		}
	}
	var layer spec.Revision
	layer.Runtime.Environ.Entries = in.Set
	for _, v := range have {
		if slices.Contains(in.Remove, v.Name) || (in.Replace && v.Secret == nil) {
			layer.Unset = append(layer.Unset, fmt.Sprintf("modelRuntimeConfig.environ.entries[%s]", v.Name))
		}
	}
	return layer, p.Err()
}

// unblockInheritedWarnings spares a change of variables from acknowledging warnings that the latest revision has too.
func (d *draft) unblockInheritedWarnings() {
	if d.revision == nil {
		return
	}
	in := d.revision.input
	in.Revision = d.latest.Spec
	before, err := deployer.Build(in)
	for i, w := range d.warnings {
		if err == nil && slices.Contains(before.Warnings, w) {
			d.warnings[i].Blocking = false
		}
	}
}
