package deployments

import (
	"context"
	"time"

	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/rollout"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// longestMemberStay is the most minAwakeSeconds that a MEMBER may set.
const longestMemberStay = 300 * time.Second

func (r *draftRevision) asRow() *ent.Revision {
	row := &ent.Revision{Spec: r.Spec, Templates: r.Templates}
	if r.Model != "" {
		row.Model = &r.Model
	}
	return row
}

// reviewTurns refuses what would let a MEMBER keep others from a group's devices. What is there already may stay.
func reviewTurns(d *draft) {
	was, is := d.row.Scaling, d.settings.Scaling
	if is.DevicePriority() == spec.High && was.DevicePriority() != spec.High {
		d.require("scaling.priority", service.AdminRight("give a deployment the priority HIGH"))
	}
	if is.MinAwake() > max(longestMemberStay, was.MinAwake()) {
		d.require("scaling.minAwakeSeconds", service.AdminRight("set it above 300"))
	}
}

// reviewQuota refuses a change that the project's quota could not hold even if nothing else ran. A deployment that
// is past a lowered quota can still be changed in ways that take no more.
func reviewQuota(ctx context.Context, d *draft) {
	next := d.latest
	if d.reactivate != nil {
		next = d.reactivate
	} else if d.activate && d.revision != nil {
		next = d.revision.asRow()
	}
	if next == nil || next == d.latest && !d.changed.counts || d.problems.Err() != nil {
		return
	}
	project, err := d.DB.Project.Get(ctx, d.row.ProjectID)
	if d.problems.Merge("", err); err != nil || project.Quota == nil {
		return
	}
	for _, bound := range deployer.Amounts(*project.Quota) {
		slot := bound.ResourceType
		had, need := amountHeld(d.latest, settingsOf(d.row), slot), amountHeld(next, d.settings, slot)
		refuse := func(need decimal.Decimal, when, fix string) {
			d.problems.Merge("", fault.New(fault.LimitExceeded, "the deployment would hold %s%s, and the quota of the project %q is %s; %s, or have an ADMIN raise the quota",
				spec.DescribeSlot(slot, need), when, project.Name, spec.DescribeSlot(slot, bound.Quantity), fix))
		}
		if need.GreaterThan(bound.Quantity) && need.GreaterThan(had) {
			refuse(need, "", "ask for less")
			continue
		}
		if next == d.latest || d.row.Status != spec.Ready { // replicas that fail or sleep are in nobody's way
			continue
		}
		extra := times(replicaSlots(next, spec.RoleDecode)[slot], rollout.LeastSurge(d.settings.Strategy, d.settings.Count))
		if peak := decimal.Min(had, need).Add(extra); had.IsPositive() && extra.IsPositive() && peak.GreaterThan(bound.Quantity) {
			refuse(peak, " during the rollout", "use a rolling update with a maxUnavailable of 1 or more")
		}
	}
}

// amountHeld returns how much of a slot a deployment holds once it has settled on a revision, which may be nil.
func amountHeld(revision *ent.Revision, s settings, slot string) (sum decimal.Decimal) {
	for _, role := range []spec.ReplicaRole{spec.RoleDecode, spec.RolePrefill} {
		sum = sum.Add(times(replicaSlots(revision, role)[slot], min(s.Count, 1)*s.countOf(role)))
	}
	return sum
}
