package deployments

import (
	"context"
	"net/url"
	"strings"

	"infergate/ent/deployment"
	"infergate/ent/predicate"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// review brings a draft's settings to their stored form, and returns all that is wrong with the draft.
// Its paths are those of CreateDeploymentInput.
func review(ctx context.Context, d *draft) error {
	cleanSettings(d)
	before := d.before()
	d.changed, d.changes = d.settings.compare(before), d.settings.changesSince(before)
	reviewRights(d)
	reviewCounts(d)
	reviewNetwork(ctx, d)
	reviewSharing(ctx, d)
	reviewExternal(d)
	reviewSource(d)
	reviewComponents(d)
	reviewRules(d)
	reviewTrial(ctx, d)
	reviewTurns(d)
	reviewQuota(ctx, d)
	if d.row.Intent == spec.Stop && (d.activate || d.countGiven.replicas) {
		d.warnStopped()
	}
	return d.problems.Err()
}

func (d *draft) warnStopped() {
	d.warn("STOPPED", false, "The deployment is stopped, and stays so; activateDeployment starts it.")
}

// replicaLimit is the most replicas that the deployment may have.
func replicaLimit(d *draft) int {
	if group, ok := d.group(); ok && group.Local() {
		return min(d.Config.Limits.LocalReplicas, d.Config.Limits.Replicas)
	}
	return d.Config.Limits.Replicas
}

func cleanSettings(d *draft) {
	s, p := &d.settings, &d.problems
	var err error
	s.Metadata.Name, err = spec.CleanName(s.Metadata.Name)
	p.Merge("metadata.name", err)
	s.Metadata.Tags, err = spec.CleanTags(s.Metadata.Tags)
	p.Merge("metadata.tags", err)
	if s.Network.Host != nil {
		host, err := spec.CleanHost(*s.Network.Host)
		p.Merge("networkAccess.preferredDomainName", err)
		s.Network.Host = &host
	}
	p.Merge("networkAccess.ports", spec.ValidatePorts(s.Network.Ports))
	s.Strategy, err = s.Strategy.Resolve()
	p.Merge("defaultDeploymentStrategy", err)
	s.Scaling, err = s.Scaling.Resolve(replicaLimit(d))
	p.Merge("scaling", err)
	if !d.countGiven.replicas && err == nil && (d.isNew || len(spec.Diff(d.row.Scaling, s.Scaling)) > 0) {
		s.clampCount()
	}
	d.resolveSleep()
	if target := d.target(); target != nil && target.Prefill != nil && s.PrefillCount == nil {
		s.PrefillCount = new(1)
	}
}

// resolveSleep reads the count that was given for a deployment with idleSeconds. Its stored count is what a request
// wakes it to, and is never 0. So a count of 0 means "sleep now", and any other "wake now".
func (d *draft) resolveSleep() {
	s, imperative := &d.settings, d.countGiven.replicas && !d.declarative
	if s.Scaling.IdleSeconds == nil {
		return
	}
	if s.Count != 0 {
		d.wake = imperative && d.row.State.Asleep
		return
	}
	d.sleep = !d.row.State.Asleep && (imperative || d.row.ReplicaCount == 0)
	s.Count = max(1, d.row.ReplicaCount)
	s.clampCount()
}

// reviewRights refuses changes to what only an ADMIN may set. What is there already may stay.
func reviewRights(d *draft) {
	if d.changed.host {
		d.require("networkAccess.preferredDomainName", service.AdminRight("set or clear a custom domain"))
	}
	if d.changed.components {
		d.require("components", service.AdminRight("choose components"))
	}
	if d.changed.disabledComponents {
		d.require("disabledComponents", service.AdminRight("choose components"))
	}
	if d.changed.sourceRef {
		d.require("sourceRef", service.AdminRight("link to a KServe service"))
	}
	// Callers with a login or no credential would not count against the limits of the key that let them in.
	if network := d.settings.Network; d.Caller.Limited() && d.changed.public && network.Public {
		d.require("networkAccess.openToPublic", service.AdminRight("make a deployment public with a key that has limits"))
	} else if d.Caller.Limited() && d.changed.login && network.Login != nil {
		d.require("networkAccess.basicAuth", service.AdminRight("set a login with a key that has limits"))
	}
	// On a local group, an exposed port is one of the server's machine, whichever program listens on it.
	group, _ := d.group()
	firstRevision := d.revision != nil && d.revision.number == 1
	if group.Name != "" && group.Local() && len(d.settings.Network.Ports) > 0 && (firstRevision || d.changed.ports) {
		d.require("networkAccess.ports", service.AdminRight("expose further ports on a local resource group"))
	}
}

func reviewCounts(d *draft) {
	s, p := d.settings, &d.problems
	check := func(at fault.Path, count int) {
		if count < 0 {
			p.Add(at, "is %d, but must be at least 0", count)
		}
		p.Merge(at, spec.CheckLimit(count, replicaLimit(d)))
	}
	check("replicaCount", s.Count)
	if s.PrefillCount != nil {
		check("prefillReplicaCount", *s.PrefillCount)
	}
	if target := d.target(); d.countGiven.prefill && target != nil && target.Prefill == nil {
		p.Add("prefillReplicaCount", "has no effect, as the revision has no `prefill`; remove it, or add that")
	}
	bounded := s
	bounded.clampCount()
	if d.countGiven.replicas && bounded.Count != s.Count {
		d.warn("COUNT_OUT_OF_BOUNDS", false, "The count of %d is outside the bounds in `scaling`, so a rule would move it to %d.", s.Count, bounded.Count)
	}
}

func reviewNetwork(ctx context.Context, d *draft) {
	name, network, p := d.settings.Metadata.Name, d.settings.Network, &d.problems
	taken := func(where ...predicate.Deployment) bool {
		found, err := d.DB.Deployment.Query().Where(deployment.Live(true), deployment.IDNEQ(d.row.ID)).Where(where...).Exist(ctx)
		p.Merge("", err)
		return found
	}
	conflict := func(at fault.Path, format string, args ...any) {
		p.Merge("", fault.At(fault.Conflict, at, format, args...))
	}
	if d.changed.name || d.changed.public {
		if taken(deployment.ProjectID(d.row.ProjectID), deployment.Name(name)) {
			conflict("metadata.name", "is %q, which a deployment of this project has already; choose another name, or change that one with applyDeployment", name)
		} else if network.Public && taken(deployment.Public(true), deployment.Name(name)) {
			conflict("metadata.name", "is %q, which another project's public deployment has; choose another name, or leave openToPublic off", name)
		}
	}
	if host := network.Host; host != nil && d.changed.host && d.Caller.Is(spec.Admin) {
		own, err := url.Parse(d.Config.PublicURL)
		if *host == "localhost" || (err == nil && *host != "" && strings.EqualFold(own.Hostname(), *host)) {
			p.Add("networkAccess.preferredDomainName", "is %q, which is this server's own; choose another domain", *host)
		} else if taken(deployment.Host(*host)) {
			conflict("networkAccess.preferredDomainName", "is %q, which another deployment has; choose another domain", *host)
		}
	}
	if network.Public && network.Login != nil {
		p.Add("networkAccess.basicAuth", "would guard nothing while openToPublic is true; remove one or the other")
	}
	if network.Public && d.changed.public {
		d.warn("PUBLIC_DEPLOYMENT", false, "Anyone who can reach this server can call %q without a credential.", name)
	}
}

// assignGroup puts a deployment in a resource group, unless it is in another already.
func assignGroup(d *draft, name string) error {
	if fixed := d.row.ResourceGroup; fixed != nil && *fixed != name {
		return fault.New(fault.BadInput, "is %q, but the deployment's first revision fixed it as %q; keep that, or create another deployment", name, *fixed)
	}
	var open []string
	for _, group := range d.Config.Groups {
		if !group.OpenTo(d.row.ProjectName) {
			continue
		}
		open = append(open, group.Name)
		if group.Name != name {
			continue
		}
		if d.row.ResourceGroup == nil {
			d.row.ResourceGroup, d.row.Namespace = &name, group.NamespaceOf(d.row.ProjectName)
		}
		return nil
	}
	choices := "ask an ADMIN for one"
	if len(open) > 0 {
		choices = "choose " + fault.List("or", open)
	}
	return fault.New(fault.BadInput, "is %q, but the project %q has no such resource group; %s", name, d.row.ProjectName, choices)
}

func reviewComponents(d *draft) {
	s := d.settings
	if len(s.Components) == 0 && len(s.DisabledComponents) == 0 {
		return
	}
	group, placed := d.group()
	around := deployer.Surroundings{Local: placed && group.Local(), Linked: s.SourceRef != nil, Revision: d.target()}
	warnings, err := deployer.CheckComponents(s.Components, s.DisabledComponents, around)
	d.problems.Merge("", err)
	if len(s.Components) > 0 && !placed && err == nil {
		d.warn("COMPONENTS_WAITING", false, "The components start once a revision has put the deployment in a resource group.")
	}
	if d.activate || d.changed.components || d.changed.disabledComponents {
		d.warnings = append(d.warnings, warnings...)
	}
}
