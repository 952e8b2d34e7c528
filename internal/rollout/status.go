package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Status sums a deployment up in a word, and says why, and what to do where something is wrong.
func (s Snapshot) Status() (spec.DeploymentStatus, string) {
	var all replicas
	for _, r := range s.Replicas {
		if !r.Ended() {
			all = append(all, &r)
		}
	}
	status, message := s.status(all)
	message = leadWith(s.State.Diagnosis, sentences(s.State.Trouble, s.State.Waits, message))
	for _, r := range all.where(Replica.live) {
		message = leadWith(r.Notes.Diagnosis, message)
	}
	return status, message
}

func (s Snapshot) status(all replicas) (spec.DeploymentStatus, string) {
	switch {
	case s.Intent == spec.Delete && s.State.Gone:
		return spec.Destroyed, ""
	case s.Intent == spec.Delete:
		return spec.Destroying, waitingFor(all)
	case s.Intent == spec.Stop && (len(all) > 0 || len(s.State.Sets) > 0):
		return spec.Stopping, waitingFor(all)
	case s.Intent == spec.Stop:
		return spec.Stopped, "activateDeployment starts it again."
	case s.Control == KServe:
		return s.kserveStatus(all)
	case s.State.Latest() == uuid.Nil:
		return spec.Pending, "It has no active revision. Add one, and activate it."
	}

	latest, r, live := s.State.Latest(), s.State.Rollout, all.where(Replica.live)
	serves := len(live.track(false).where(Replica.Healthy)) > 0
	if g := s.State.GivenUp; g != nil && g.Revision == latest && s.Count > 0 {
		remedy := "Activate a revision that mends it, or call syncReplicas to try again."
		if !g.RetryAt.IsZero() {
			remedy = fmt.Sprintf("It is tried again at %s UTC, or when syncReplicas is called.", g.RetryAt.UTC().Format("15:04:05"))
		}
		message := sentences(fmt.Sprintf("Revision %d cannot start.", s.number(latest)), remedy, g.Cause)
		if serves {
			return spec.Degraded, message
		}
		return spec.Failed, message
	}

	tally, whole := s.tally(live.of(latest))
	problem := s.problem(live)
	switch {
	case r.Advancing() && r.Message != "":
		return spec.Deploying, r.Message
	case r.Advancing():
		return spec.Deploying, sentences(fmt.Sprintf("Rolling out revision %d: %s.", s.number(latest), tally), s.problem(live.of(latest)))
	case r.UnderWay() || len(all.notOf(latest)) > 0:
		return spec.Deploying, sentences(waitingFor(all.notOf(latest)), s.rollback())
	case live.has(Replica.failing):
		return spec.Degraded, sentences(tally+".", problem)
	case all.has(func(r Replica) bool { return r.outdated(s.State) || r.Notes.Reloading }):
		return spec.Deploying, sentences("Replicas are being restarted or reloaded: "+tally+".", problem)
	case !whole || len(all) > len(live):
		return spec.Rescaling, sentences(tally+".", waitingFor(all.where(Replica.leaving)), problem, s.rollback())
	case s.Asleep:
		return spec.Idle, sentences("It is asleep, and the next request wakes it.", s.rollback())
	case s.Count == 0:
		return spec.Idle, "It is scaled to 0."
	case serves && !live.track(false).has(Replica.routable):
		return spec.Degraded, "Every replica has its traffic switched off, so no request is answered. updateRouteTrafficStatus switches one on."
	}
	return spec.Ready, s.rollback()
}

func (s Snapshot) kserveStatus(all replicas) (spec.DeploymentStatus, string) {
	live := all.where(Replica.live)
	healthy := live.count(Replica.Healthy)
	message := sentences(fmt.Sprintf("%d of KServe's %s healthy.", healthy, plural(len(live), "replica")), s.problem(live))
	switch {
	case s.KServeStopped:
		return spec.Stopped, "Its KServe service has the annotation serving.kserve.io/stop."
	case len(live) == 0:
		return spec.Pending, "KServe runs no engine for it."
	case live.has(Replica.failing):
		return spec.Degraded, message
	case healthy == len(live):
		return spec.Ready, ""
	}
	return spec.Rescaling, message
}

// Preparing reports whether the deployment is loading, or waits in a rollout with its replicas in place.
// It counts as loaded with one healthy replica of each role, since another may never turn healthy.
func (s Snapshot) Preparing() bool {
	if r := s.State.Rollout; r.staged() || (r.Advancing() && !r.GuardHoldSince.IsZero()) {
		return true
	}
	latest := s.State.Latest()
	for role := range s.Revisions[latest].Roles {
		if !slices.ContainsFunc(s.Replicas, func(r Replica) bool { return r.Revision == latest && r.Role == role && r.Healthy() }) {
			return true
		}
	}
	return false
}

// tally says how many of the latest revision's replicas are healthy, and whether that is as wanted.
func (s Snapshot) tally(live replicas) (text string, whole bool) {
	whole = true
	for _, prefill := range tracks {
		track, want := live.track(prefill), s.want(s.State.Latest(), prefill)
		healthy := track.count(Replica.Healthy)
		whole = whole && healthy == want && len(track) == want
		switch {
		case !prefill:
			text = fmt.Sprintf("%s healthy, %d wanted", plural(healthy, noun(prefill)), want)
		case want > 0:
			text += fmt.Sprintf("; %s healthy, %d wanted", plural(healthy, noun(prefill)), want)
		}
	}
	return text, whole
}

// problem says what is wrong with the first live replica that has something wrong with it, or else how far
// the first that is starting has come.
func (s Snapshot) problem(all replicas) (progress string) {
	for _, r := range all.where(Replica.live) {
		switch {
		case r.Message == "" || r.Notes.Reloading:
		case r.Notes.Starting:
			progress = cmp.Or(progress, "Replica "+r.Name+strings.TrimPrefix(r.Message, "It"))
		default:
			return sentences(s.adviceOnRoom(*r), fmt.Sprintf("Replica %s: %s", r.Name, r.Message))
		}
	}
	return progress
}

// adviceOnRoom tells how to make room for a replica, if the deployment's own old replicas may be in its way.
func (s Snapshot) adviceOnRoom(stuck Replica) string {
	for _, r := range s.Replicas {
		if !stuck.Notes.NoRoom || !r.live() || r.Notes.NoRoom || (r.Revision == stuck.Revision && !r.outdated(s.State)) {
			continue
		}
		if s.State.Rollout.OnTrial() {
			return "There is no room for the trial's replica beside the old ones. Free some, or promote the rollout without a trial."
		}
		if s.State.Rollout.staged() {
			return "There is no room beside the old replicas, which serve on. Free some, or abort the rollout and " +
				"use a rolling update with a maxUnavailable of 1 or more."
		}
		return "There is no room beside the old replicas, which serve on. Free some, or set the policy's " +
			"maxUnavailable to 1 or more, so that an old replica stops first."
	}
	return ""
}

// rollback tells of the last rollout, if it was rolled back.
func (s Snapshot) rollback() string {
	r := s.State.Rollout
	if r == nil || s.State.Latest() == r.To {
		return ""
	}
	return sentences(fmt.Sprintf("The last rollout was rolled back to revision %d.", s.number(r.From)), r.Message)
}

func waitingFor(all replicas) string {
	if len(all) == 0 {
		return ""
	}
	return fmt.Sprintf("Waiting for %s to drain and stop.", plural(len(all), "replica"))
}
