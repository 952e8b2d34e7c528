package deployments

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"infergate/ent"
	"infergate/ent/secret"
	"infergate/internal/fault"
	"infergate/internal/fit"
	"infergate/internal/platform"
	"infergate/internal/spec"
)

// estimateTimeout is the most that an estimate delays a plan.
const estimateTimeout = 2 * time.Second

// addMemory has a plan estimate a revision's memory, which may be nil. The model's description is read only if a
// device's size is known to compare it with, or the caller asks for the estimate.
func (s *Service) addMemory(ctx context.Context, plan *Plan, d *draft, revision *ent.Revision) {
	plan.Memory = func() *fit.Estimate { return nil }
	if revision == nil || revision.Model == nil || s.deps.Models == nil {
		return
	}
	deadline := time.Now().Add(estimateTimeout)
	setup := fit.SetupOf(revision.Spec, revision.Templates[0])
	setup.DeviceBytes = s.deviceBytes(ctx, deadline, d, revision)
	plan.Memory = sync.OnceValue(func() *fit.Estimate {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		group, _ := d.group()
		address, err := spec.ParseAddress(*revision.Model)
		if err != nil || address.Scheme == spec.SchemeFile && !group.Local() { // that path is a node's
			return nil
		}
		model, err := s.deps.Models.Read(ctx, fit.Source{Address: address, Version: *cmp.Or(revision.Spec.ModelVersion, new("main")), Token: s.hubToken(ctx, d, revision)})
		if err != nil {
			return nil
		}
		return new(model.Estimate(setup))
	})
	if setup.DeviceBytes == 0 {
		return
	}
	if estimate := plan.Memory(); estimate != nil && estimate.Problem != "" {
		plan.Warnings = append(plan.Warnings, fault.Warning{Code: "DOES_NOT_FIT", Message: estimate.Problem})
	}
}

// deviceBytes returns the size of the largest device that a revision's replicas may get, or 0.
func (s *Service) deviceBytes(ctx context.Context, deadline time.Time, d *draft, revision *ent.Revision) (largest int64) {
	template := revision.Templates[0]
	if template.Devices() == 0 {
		return 0
	}
	group, _ := d.group()
	size := group.DeviceMemory
	for _, machine := range group.Machines {
		if name := revision.Spec.Resources.Machine; name != nil && *name == machine.Name {
			size = cmp.Or(machine.DeviceMemory, size)
		}
	}
	place, lists := s.deps.Platforms[group.Name].(platform.Lister)
	if size > 0 || !lists {
		return int64(size)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for _, node := range place.Inventory(ctx).Nodes {
		if node.Takes(template.Pod.Spec) {
			largest = max(largest, node.DeviceBytes)
		}
	}
	return largest
}

// hubToken returns the one that the revision's replicas would use, or "".
func (s *Service) hubToken(ctx context.Context, d *draft, revision *ent.Revision) string {
	name := revision.Spec.Runtime.HFTokenSecret
	if name == nil {
		return ""
	}
	row, err := s.deps.Store.Read().Secret.Query().Where(secret.ProjectID(d.row.ProjectID), secret.Name(*name)).Only(ctx)
	if err != nil {
		return ""
	}
	token, _ := s.deps.Store.Unseal(row)
	return strings.TrimSpace(token)
}
