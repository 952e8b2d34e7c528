package controller

import (
	"fmt"
	"maps"
	"strings"

	"infergate/ent"
	"infergate/internal/notify"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// nextAlarm returns what webhooks are to believe of a deployment's health: FAILED, DEGRADED, or nothing.
// An alarm lasts through the statuses of a repair, so that its end is told once the repair has worked.
func nextAlarm(alarm, status spec.DeploymentStatus) spec.DeploymentStatus {
	switch status {
	case spec.Failed, spec.Degraded:
		return status
	case spec.Deploying, spec.Rescaling:
		return alarm
	}
	return ""
}

// notices returns what webhooks are told of a deployment's step from d to the outcome.
func notices(d *ent.Deployment, o outcome, status spec.DeploymentStatus, message string) (all []notify.Notice) {
	add := func(event, happened, reason string, more map[string]any) {
		reason, _, _ = strings.Cut(reason, "\n") // the rest is from a replica's log
		reason = strings.TrimSuffix(reason, "; its last lines:")
		data := map[string]any{"deploymentId": d.ID, "deployment": d.Name, "project": d.ProjectName, "status": status, "message": reason}
		maps.Copy(data, more)
		text := strings.TrimSpace(fmt.Sprintf("%s/%s %s. %s", d.ProjectName, d.Name, happened, reason))
		all = append(all, notify.Notice{Event: event, Project: d.ProjectID, Text: text, Data: data})
	}
	switch alarm := o.stored.Alarm; {
	case alarm == d.State.Alarm:
	case alarm == spec.Failed:
		add(notify.DeploymentFailed, "has failed", message, nil)
	case alarm == spec.Degraded:
		add(notify.DeploymentDegraded, "is degraded", message, nil)
	case status == spec.Ready || status == spec.Idle:
		add(notify.DeploymentRecovered, "has recovered", "", nil)
	}

	before, r := d.State.Rollout, o.State.Rollout
	if r == nil || before.Phase == r.Phase && before.Step == r.Step && before.Untried() == r.Untried() {
		return all
	}
	number := o.snapshot.Revisions[r.To].Number
	about := map[string]any{"rolloutId": r.ID, "revision": number}
	switch {
	case r.Phase == spec.Succeeded:
		add(notify.RolloutSucceeded, fmt.Sprintf("has rolled out revision %d", number), "", about)
	case r.Phase == spec.RolledBack:
		add(notify.RolloutRolledBack, fmt.Sprintf("has rolled back revision %d", number), r.Message, about)
	case r.Phase == spec.RolloutFailed:
		add(notify.RolloutFailed, fmt.Sprintf("could not roll out revision %d", number), r.Message, about)
	case waitsForAPerson(r):
		add(notify.RolloutWaiting, "waits to be promoted", r.Message, about)
	}
	return all
}

func waitsForAPerson(r *rollout.Rollout) bool {
	return r.Phase == spec.AwaitingPromotion && (r.OnTrial() || r.Steps[r.Step].HoldSeconds == nil)
}
