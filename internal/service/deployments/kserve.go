package deployments

import (
	"infergate/internal/fault"
	"infergate/internal/spec"
)

var errKServeOwns = fault.New(fault.Conflict, "KServe owns this deployment's engines; change its LLMInferenceService instead")

// kserveOwns is the error message of a field that has no effect on a deployment with sourceRef.
const kserveOwns = "cannot be used with sourceRef, as KServe owns the engines; change the LLMInferenceService instead"

func reviewSource(d *draft) {
	s, p := d.settings, &d.problems
	if !d.isNew && d.changed.sourceRef {
		p.Add("sourceRef", "is fixed at creation; keep it as it is, or create another deployment")
	}
	if s.SourceRef == nil {
		return
	}
	p.Merge("sourceRef", s.SourceRef.Validate())
	if group, ok := d.group(); ok && group.Local() {
		p.Add("sourceRef.resourceGroup", "is %q, which is local; name a resource group on the cluster where KServe runs", group.Name)
	}
	plain, _ := spec.Strategy{Type: spec.Rolling}.Resolve()
	for _, field := range []struct {
		at    fault.Path
		given bool
	}{
		{"replicaCount", d.countGiven.replicas},
		{"prefillReplicaCount", d.countGiven.prefill},
		{"scaling", len(spec.Diff(spec.Scaling{}, s.Scaling)) > 0},
		{"defaultDeploymentStrategy", len(spec.Diff(plain, s.Strategy)) > 0},
	} {
		if field.given {
			p.Add(field.at, kserveOwns)
		}
	}
}
