package deployments

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/spec"
)

// Create makes a deployment, and rolls out its first revision.
func (s *Service) Create(ctx context.Context, in spec.Deployment) (Outcome, error) {
	c, err := s.changeRevision(ctx, in.AcknowledgedWarnings, func(r reader) (*draft, error) { return r.draftFromInput(ctx, in, false) })
	return c.Outcome, err
}

// Apply makes the deployment of this name exactly the input, or creates it.
func (s *Service) Apply(ctx context.Context, in spec.Deployment, expectedVersion *int) (Outcome, error) {
	c, err := s.changeRevision(ctx, in.AcknowledgedWarnings, func(r reader) (*draft, error) {
		d, err := r.draftFromInput(ctx, in, true)
		if err != nil {
			return nil, err
		}
		return d, d.checkVersion(expectedVersion)
	})
	return c.Outcome, err
}

// draftFromInput drafts a deployment that is exactly the input. With apply, the deployment may exist already.
func (r reader) draftFromInput(ctx context.Context, in spec.Deployment, apply bool) (*draft, error) {
	d, err := r.startDraft(ctx, in.Metadata, apply)
	if err != nil {
		return nil, err
	}
	d.declarative = apply && !d.isNew
	s, p := &d.settings, &d.problems
	s.Metadata.Tags = in.Metadata.Tags
	s.Network.Public, s.Network.Host, s.Network.Ports = in.Network.Public, in.Network.Host, in.Network.Ports
	d.setLogin(ctx, in.Network.BasicAuth)
	d.setSharedWith(ctx, in.Network.SharedWith)
	if in.Price != nil {
		d.setPrice(in.Price)
	}
	s.Strategy = spec.Strategy{Type: spec.Rolling}
	assign(&s.Strategy, in.Strategy)
	s.Scaling, s.Components, s.DisabledComponents, s.SourceRef = in.Scaling, in.Components, in.DisabledComponents, in.Source
	s.Options, err = in.Options.Resolve()
	p.Merge("options", err)
	d.setRules(in.Rules)
	d.setDeclaredCounts(in)

	if in.Source != nil {
		group := config.DefaultGroup
		assign(&group, in.Source.ResourceGroup)
		p.Merge("sourceRef.resourceGroup", assignGroup(d, group))
	}
	if in.Revision != nil {
		d.activate = true
		addRevision(ctx, d, "initialRevision", nil, *in.Revision)
		p.Merge("", reuseRevision(ctx, d))
	} else if d.latest != nil {
		d.warn("REVISION_KEPT", false, "The input has no initialRevision, so revision %d stays.", d.latest.Number)
	}
	if err := review(ctx, d); err != nil {
		return nil, err
	}
	if d.row.Intent == spec.Stop {
		d.warnStopped()
	}
	return d, nil
}

// startDraft begins the draft of a new deployment, or with apply that of the existing one with the metadata's name.
func (r reader) startDraft(ctx context.Context, meta spec.Metadata, apply bool) (*draft, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return nil, fmt.Errorf("make an ID: %w", err)
	}
	name := "deployment-" + id.String()[28:]
	if meta.Name != nil {
		name = strings.TrimSpace(*meta.Name)
	}
	d := &draft{reader: r, isNew: true, settings: settings{Count: 1}}
	project, err := r.Project(ctx, "metadata.projectId", meta.ProjectID)
	if err != nil {
		// The rest of the input is still worth checking.
		d.problems.Merge("", err)
		project = &ent.Project{}
	}
	d.row = &ent.Deployment{
		ID: id, Name: name, Prefix: deployer.Prefix(name, id), Intent: spec.Run,
		ProjectID: project.ID, ProjectName: project.Name, DomainName: project.DomainName,
	}
	if apply && meta.Name == nil {
		d.problems.Add("metadata.name", "is missing; give one, as that is how the deployment is found again")
	} else if apply {
		row, err := r.DB.Deployment.Query().Where(deployment.Live(true), deployment.ProjectID(project.ID), deployment.Name(name)).Only(ctx)
		if err == nil {
			d, err = r.draftFrom(ctx, row)
		}
		if err != nil && !ent.IsNotFound(err) {
			return nil, err
		}
	}
	if domain := meta.DomainName; domain != nil && project.ID != uuid.Nil && *domain != project.DomainName {
		d.problems.Add("metadata.domainName", "is %q, but the project %q is in the domain %q; use that, or omit it", *domain, project.Name, project.DomainName)
	}
	d.settings.Metadata.Name = name
	return d, nil
}

// setDeclaredCounts takes the input's counts, except those that rules, schedules or an external scaler set.
func (d *draft) setDeclaredCounts(in spec.Deployment) {
	automatic := func(prefill bool) bool { return !d.isNew && countIsAutomatic(in, prefill) }
	keep := func(field string, given, kept *int) *int {
		if given != nil && *given < 0 {
			return given
		}
		if given != nil && kept != nil && *given != *kept {
			d.warn("COUNT_KEPT", false, "%s stays %d, as rules, schedules or an external scaler set it.", field, *kept)
		}
		return nil
	}
	count, prefill := in.ReplicaCount, in.PrefillReplicaCount
	if automatic(false) {
		count = keep("replicaCount", count, &d.settings.Count)
	}
	if automatic(true) && d.settings.PrefillCount != nil {
		prefill = keep("prefillReplicaCount", prefill, d.settings.PrefillCount)
	}
	d.setCounts(count, prefill)
}
