package deployments

import (
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// reviewExternal refuses what cannot be done where something else sets the count.
func reviewExternal(d *draft) {
	s, p := d.settings, &d.problems
	if !d.isNew && s.Scaling.External != d.row.Scaling.External {
		p.Add("scaling.external", "is %t for this deployment, and is fixed at creation; keep that, or create another deployment", d.row.Scaling.External)
		return
	}
	if !s.Scaling.External {
		return
	}
	if group, ok := d.group(); ok && group.Local() {
		p.Add("scaling.external", "needs Kubernetes, and the resource group %q is local; remove it, or choose another group", group.Name)
	}
	if s.Strategy.Type != spec.Rolling || s.Strategy.Guard != nil || s.Strategy.Trial != nil {
		p.Add("defaultDeploymentStrategy", "must be ROLLING without a guard or a trial, as Kubernetes rolls an externally scaled workload itself")
	}
	// Another topology has workloads of other names, so the scaler would lose its target, and old replicas would go
	// before the new ones serve.
	if target := d.target(); target != nil && d.latest != nil && topology(*target) != topology(d.latest.Spec) {
		at := fault.Path("revisionId")
		if d.revision != nil {
			at = d.revision.at
		}
		p.Add(at, "cannot add or drop prefill, or change between one node and several, as an external scaler holds the workloads; create another deployment")
	}
	const leftToScaler = "is left to an external scaler; change that, or use kubectl scale"
	if d.countGiven.replicas && !d.isNew {
		p.Add("replicaCount", leftToScaler)
	}
	if d.countGiven.prefill && !d.isNew {
		p.Add("prefillReplicaCount", leftToScaler)
	}
}

// topology is what decides the names and kinds of a resolved revision's workloads.
func topology(r spec.Revision) (t struct{ prefill, multiNode, multiNodePrefill bool }) {
	several := func(c spec.Cluster) bool { return c.Size != nil && *c.Size > 1 }
	t.multiNode = several(r.Cluster)
	t.prefill = r.Prefill != nil
	if t.prefill {
		t.multiNodePrefill = several(r.Prefill.Cluster) || (r.Prefill.Cluster.Size == nil && t.multiNode)
	}
	return t
}
