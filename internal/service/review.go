package service

import (
	"context"
	"net/url"
	"strings"

	"infergate/ent/deployment"
	"infergate/ent/predicate"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// review brings a draft's settings to their stored form, and returns all that is wrong with the draft.
// Its paths are those of CreateDeploymentInput.
func (r reading) review(ctx context.Context, d *draft) error {
	r.cleanSettings(d)
	d.changes = d.settings.changesSince(d.before())
	r.reviewRights(d)
	r.reviewCounts(d)
	r.reviewNetwork(ctx, d)
	r.reviewExternal(d)
	r.reviewSource(d)
	r.reviewComponents(d)
	r.reviewRules(d)
	if d.row.Intent == spec.Stop && (d.activate || d.counted.replicas) {
		d.warnStopped()
	}
	return d.problems.Err()
}

func (d *draft) warnStopped() {
	d.warn("STOPPED", false, "The deployment is stopped, and stays so; activateDeployment starts it.")
}

// replicaLimit is the most replicas that the deployment may have.
func (r reading) replicaLimit(d *draft) int {
	if group, ok := d.group(r.Config); ok && group.Local() {
		return min(r.Config.Limits.LocalReplicas, r.Config.Limits.Replicas)
	}
	return r.Config.Limits.Replicas
}

func (r reading) cleanSettings(d *draft) {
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
	s.Scaling, err = s.Scaling.Resolve(r.replicaLimit(d))
	p.Merge("scaling", err)
	if !d.counted.replicas && err == nil && (d.isNew || len(spec.Diff(d.row.Scaling, s.Scaling)) > 0) {
		s.clampCount()
	}
	d.settleSleep()
	if target := d.target(); target != nil && target.Prefill != nil && s.PrefillCount == nil {
		s.PrefillCount = new(1)
	}
}

// settleSleep reads the count of a deployment with idleSeconds. There the count is what a request wakes it to,
// so 0 means "sleep now", and any other "wake now".
func (d *draft) settleSleep() {
	s, order := &d.settings, d.counted.replicas && !d.applied
	if s.Scaling.IdleSeconds == nil {
		return
	}
	if s.Count != 0 {
		d.wake = order && d.row.State.Asleep
		return
	}
	d.sleep = !d.row.State.Asleep && (order || d.row.ReplicaCount == 0)
	s.Count = max(1, d.row.ReplicaCount)
	s.clampCount()
}

// reviewRights refuses changes to what only an ADMIN may set. What is there already may stay.
func (r reading) reviewRights(d *draft) {
	for _, field := range []struct{ path, action string }{
		{"networkAccess.preferredDomainName", "set or clear a custom domain"},
		{"components", "choose components"},
		{"disabledComponents", "choose components"},
		{"sourceRef", "link to a KServe service"},
	} {
		if touches(d.changes, field.path) {
			r.require(&d.problems, fault.Path(field.path), right{spec.Admin, field.action})
		}
	}
	// There a port is one of this machine's, whoever listens on it.
	group, _ := d.group(r.Config)
	firstRevision := d.revision != nil && d.revision.number == 1
	if group.Name != "" && group.Local() && len(d.settings.Network.Ports) > 0 && (firstRevision || touches(d.changes, "networkAccess.ports")) {
		r.require(&d.problems, "networkAccess.ports", right{spec.Admin, "expose further ports on a local resource group"})
	}
}

func (r reading) reviewCounts(d *draft) {
	s, p := d.settings, &d.problems
	check := func(at fault.Path, count int) {
		if count < 0 {
			p.Add(at, "is %d, but must be at least 0", count)
		}
		p.Merge(at, spec.CheckLimit(count, r.replicaLimit(d)))
	}
	check("replicaCount", s.Count)
	if s.PrefillCount != nil {
		check("prefillReplicaCount", *s.PrefillCount)
	}
	if target := d.target(); d.counted.prefill && target != nil && target.Prefill == nil {
		p.Add("prefillReplicaCount", "has no effect, as the revision has no `prefill`; remove it, or add that")
	}
	bounded := s
	if bounded.clampCount(); d.counted.replicas && bounded.Count != s.Count {
		d.warn("COUNT_OUT_OF_BOUNDS", false, "The count of %d is outside the bounds in `scaling`, so a rule would move it to %d.", s.Count, bounded.Count)
	}
}

func (r reading) reviewNetwork(ctx context.Context, d *draft) {
	name, network, p := d.settings.Metadata.Name, d.settings.Network, &d.problems
	taken := func(where ...predicate.Deployment) bool {
		found, err := r.db.Deployment.Query().Where(deployment.Live(true), deployment.IDNEQ(d.row.ID)).Where(where...).Exist(ctx)
		p.Merge("", err)
		return found
	}
	conflict := func(at fault.Path, format string, args ...any) {
		p.Merge("", fault.At(fault.Conflict, at, format, args...))
	}
	if touches(d.changes, "metadata.name", "networkAccess.openToPublic") {
		if taken(deployment.ProjectID(d.row.ProjectID), deployment.Name(name)) {
			conflict("metadata.name", "is %q, which a deployment of this project has already; choose another name, or change that one with applyDeployment", name)
		} else if network.Public && taken(deployment.Public(true), deployment.Name(name)) {
			conflict("metadata.name", "is %q, which another project's public deployment has; choose another name, or leave openToPublic off", name)
		}
	}
	if host := network.Host; host != nil && touches(d.changes, "networkAccess.preferredDomainName") && r.caller.Is(spec.Admin) {
		own, err := url.Parse(r.Config.PublicURL)
		if *host == "localhost" || (err == nil && *host != "" && strings.EqualFold(own.Hostname(), *host)) {
			p.Add("networkAccess.preferredDomainName", "is %q, which is this server's own; choose another domain", *host)
		} else if taken(deployment.Host(*host)) {
			conflict("networkAccess.preferredDomainName", "is %q, which another deployment has; choose another domain", *host)
		}
	}
	if network.Public && network.Login != nil {
		p.Add("networkAccess.basicAuth", "would guard nothing while openToPublic is true; remove one or the other")
	}
	if network.Public && touches(d.changes, "networkAccess.openToPublic") {
		d.warn("PUBLIC_DEPLOYMENT", false, "Anyone who can reach this server can call %q without a credential.", name)
	}
}

// reviewExternal refuses what cannot be done where something else sets the count.
func (r reading) reviewExternal(d *draft) {
	s, p := d.settings, &d.problems
	if !d.isNew && s.Scaling.External != d.row.Scaling.External {
		p.Add("scaling.external", "is %t for this deployment, and is fixed at creation; keep that, or create another deployment", d.row.Scaling.External)
		return
	}
	if !s.Scaling.External {
		return
	}
	if group, ok := d.group(r.Config); ok && group.Local() {
		p.Add("scaling.external", "needs Kubernetes, and the resource group %q is local; remove it, or choose another group", group.Name)
	}
	if s.Strategy.Type != spec.Rolling || s.Strategy.Guard != nil {
		p.Add("defaultDeploymentStrategy", "must be ROLLING without a guard, as Kubernetes rolls an externally scaled workload itself")
	}
	// Another topology has workloads of other names, so the scaler would lose them, and the old would go before the new serve.
	if target := d.target(); target != nil && d.latest != nil && topology(*target) != topology(d.latest.Spec) {
		at := fault.Path("revisionId")
		if d.revision != nil {
			at = d.revision.at
		}
		p.Add(at, "cannot add or drop prefill, or change between one node and several, as an external scaler holds the workloads; create another deployment")
	}
	const leftToScaler = "is left to an external scaler; change that, or use kubectl scale"
	if d.counted.replicas && !d.isNew {
		p.Add("replicaCount", leftToScaler)
	}
	if d.counted.prefill && !d.isNew {
		p.Add("prefillReplicaCount", leftToScaler)
	}
}

// topology is what decides the names and kinds of a resolved revision's workloads.
func topology(r spec.Revision) (t struct{ prefill, multiNode, multiNodePrefill bool }) {
	several := func(c spec.Cluster) bool { return c.Size != nil && *c.Size > 1 }
	t.multiNode = several(r.Cluster)
	if t.prefill = r.Prefill != nil; t.prefill {
		t.multiNodePrefill = several(r.Prefill.Cluster) || (r.Prefill.Cluster.Size == nil && t.multiNode)
	}
	return t
}

// kserveOwns reads on from a field that is of no use with sourceRef.
const kserveOwns = "cannot be used with sourceRef, as KServe owns the engines; change the LLMInferenceService instead"

func (r reading) reviewSource(d *draft) {
	s, p := d.settings, &d.problems
	if !d.isNew && touches(d.changes, "sourceRef") {
		p.Add("sourceRef", "is fixed at creation; keep it as it is, or create another deployment")
	}
	if s.Source == nil {
		return
	}
	p.Merge("sourceRef", s.Source.Validate())
	if group, ok := d.group(r.Config); ok && group.Local() {
		p.Add("sourceRef.resourceGroup", "is %q, which is local; name a resource group on the cluster where KServe runs", group.Name)
	}
	plain, _ := spec.Strategy{Type: spec.Rolling}.Resolve()
	for _, field := range []struct {
		at    fault.Path
		given bool
	}{
		{"replicaCount", d.counted.replicas},
		{"prefillReplicaCount", d.counted.prefill},
		{"scaling", len(spec.Diff(spec.Scaling{}, s.Scaling)) > 0},
		{"defaultDeploymentStrategy", len(spec.Diff(plain, s.Strategy)) > 0},
	} {
		if field.given {
			p.Add(field.at, kserveOwns)
		}
	}
}

// place puts a deployment in a resource group, unless it is in another already.
func (r reading) place(d *draft, name string) error {
	if fixed := d.row.ResourceGroup; fixed != nil && *fixed != name {
		return fault.New(fault.BadInput, "is %q, but the deployment's first revision fixed it as %q; keep that, or create another deployment", name, *fixed)
	}
	var open []string
	for _, group := range r.Config.Groups {
		if !group.OpenTo(d.row.ProjectName) {
			continue
		}
		if open = append(open, group.Name); group.Name != name {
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
