package deployments

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/rollout"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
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
	project, err := query.Projects.Find(ctx, d.View, d.row.ProjectID.String())
	if d.problems.Merge("", err); err != nil || project.Quota == nil {
		return
	}
	if d.latest == nil || d.settings.Count > d.row.ReplicaCount {
		reviewUncounted(d, project, nil, next)
	} else {
		reviewUncounted(d, project, d.latest, next)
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
		if d.settings.Scaling.External && need.GreaterThan(had) { // nobody grants its replicas
			d.require("scaling.external", service.AdminRight("have an outside scaler take from a project's quota"))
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

// reviewUncounted refuses replicas that would take what a quota bounds, without being counted. Where an earlier
// revision is given and did the same, the deployment is older than the quota, and may go on.
func reviewUncounted(d *draft, project *ent.Project, earlier, next *ent.Revision) {
	if fix := uncounted(*project.Quota, next); fix != "" && (earlier == nil || uncounted(*project.Quota, earlier) == "") {
		d.problems.Merge("", fault.New(fault.LimitExceeded, "the quota of the project %q bounds %s", project.Name, fix))
	}
}

// uncounted names a slot of a quota that a revision gets round, and the fix. It returns "" if there is none.
func uncounted(quota spec.Slots, revision *ent.Revision) string {
	bounded := map[string]bool{}
	for _, bound := range quota.Entries {
		bounded[bound.ResourceType] = true
	}
	for _, t := range revision.Templates {
		held := replicaSlots(revision, t.Role)
		for _, slot := range []string{spec.SlotCPU, spec.SlotMemory} {
			if bounded[slot] && !held[slot].IsPositive() {
				return slot + ", of which a replica without that slot could take any amount; add it to resourceSlots"
			}
		}
		for _, slot := range slices.Sorted(maps.Keys(held)) {
			if vendor := spec.VendorOf(slot); bounded[vendor] && !bounded[slot] && held[slot].IsPositive() {
				return fmt.Sprintf("%s, and has no part for %s; ask for %[1]s, or have an ADMIN add that to the quota", vendor, slot)
			}
		}
	}
	return ""
}

// amountHeld returns how much of a slot a deployment holds once it has settled on a revision, which may be nil.
func amountHeld(revision *ent.Revision, s settings, slot string) (sum decimal.Decimal) {
	for _, role := range []spec.ReplicaRole{spec.RoleDecode, spec.RolePrefill} {
		sum = sum.Add(times(replicaSlots(revision, role)[slot], min(s.Count, 1)*s.countOf(role)))
	}
	return sum
}
