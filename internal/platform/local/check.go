package local

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Check implements [platform.Platform]. It refuses devices that the group could never give. A program that
// is missing may yet be installed, so that is left to the replica's status.
func (p *Platform) Check(_ context.Context, _ deployer.Owner, templates []deployer.Template) error {
	const slots fault.Path = "resourceConfig.resourceSlots"
	var problems fault.Problems
	for _, t := range templates {
		c := mainContainer(t)
		for _, name := range slices.Sorted(maps.Keys(c.Resources.Limits)) {
			i := slices.IndexFunc(spec.Vendors, func(v spec.Vendor) bool { return v.Resource == string(name) })
			if i < 0 {
				if strings.Contains(string(name), "/") {
					problems.Add(slots, "asks for %s, which only a Kubernetes resource group can give", name)
				}
				continue
			}
			vendor := spec.Vendors[i]
			wanted, has := devicesWanted(c, vendor), len(p.devices[vendor.Slot])
			if wanted > has {
				problems.Add(slots, "asks for %d %s, and the resource group %s has %d; "+
					"ask for fewer, or list them under the group's devices in the configuration", wanted, vendor.Slot, p.group, has)
			}
			if wanted > 0 && slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == vendor.Visible }) {
				problems.Add(slots, "asks for %s, so Infergate sets %s; remove the slot or that variable", vendor.Slot, vendor.Visible)
			}
		}
	}
	return problems.Err()
}
