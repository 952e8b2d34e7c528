package kube

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"infergate/internal/engine"
	"infergate/internal/platform"
	"infergate/internal/rollout"
)

// maxOutput bounds what is read of a pod's log at a time.
const maxOutput = 4 << 20

// reading is what a pod's output says of it.
type reading struct {
	progress, diagnosis string
	// exits is the pod's count when diagnosis was made, so that each crash is read once.
	exits int
}

// followOutput reads, until ctx ends, the logs of engines that are starting or have crashed. A pod's own
// status has only the last 80 lines of a crash, which seldom reach back to the cause.
func (v *view) followOutput(ctx context.Context) {
	tick := time.NewTicker(eventInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		old, next := v.currentReadings(), map[types.UID]reading{}
		var changed []*corev1.Pod
		for _, pod := range v.unreadyEngines() {
			if next[pod.UID] = v.p.readOutput(ctx, pod, old[pod.UID]); next[pod.UID] != old[pod.UID] {
				changed = append(changed, pod)
			}
		}
		v.mu.Lock()
		v.readings = next
		v.mu.Unlock()
		for _, pod := range changed {
			v.ownedChanged(pod)
		}
	}
}

// currentReadings is shared, and must not be changed.
func (v *view) currentReadings() map[types.UID]reading {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.readings
}

func (v *view) unreadyEngines() (unready []*corev1.Pod) {
	for _, w := range v.watching(pods) {
		if w.selector != v.p.selector() {
			continue
		}
		for _, pod := range all[*corev1.Pod](w) {
			if componentOf(pod) == "" && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && !isReady(pod) {
				unready = append(unready, pod)
			}
		}
	}
	return unready
}

// readOutput brings a reading up to date. What cannot be read stays as it was.
func (p *Platform) readOutput(ctx context.Context, pod *corev1.Pod, r reading) reading {
	switch status := engineStatus(pod); {
	case exits(status) > r.exits:
		// While a container waits to be restarted, its current log is still that of the crash.
		if output, err := p.tail(ctx, pod, engine.OutputLines, status.State.Running != nil); err == nil {
			return reading{diagnosis: engine.Diagnose(output), exits: exits(status)}
		}
	case exits(status) == 0 && isStarting(pod):
		output, _ := p.tail(ctx, pod, platform.ProgressLines, false)
		r.progress = cmp.Or(engine.Stage(output), r.progress)
	}
	return r
}

func (p *Platform) tail(ctx context.Context, pod *corev1.Pod, lines int, previous bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, eventInterval)
	defer cancel()
	log, err := p.logRequest(pod, lines).Param("previous", strconv.FormatBool(previous)).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer log.Close()
	output, err := io.ReadAll(io.LimitReader(log, maxOutput))
	return string(output), err
}

// addReadings gives each replica that is not ready what the output of its pods says.
func addReadings(replicas []rollout.ObservedReplica, all []*corev1.Pod, readings map[types.UID]reading) {
	groups := map[uuid.UUID]podGroup{}
	for _, g := range groupPods(all) {
		groups[g.id()] = g
	}
	for i := range replicas {
		r := &replicas[i]
		if r.Ready {
			continue
		}
		for _, pod := range groups[r.ID] {
			r.Progress = cmp.Or(r.Progress, readings[pod.UID].progress)
			r.Diagnosis = cmp.Or(r.Diagnosis, readings[pod.UID].diagnosis)
		}
		// The pods of a group are deleted at their first crash, which leaves only the lines in their status.
		if r.Diagnosis == "" && r.Exits > 0 {
			r.Diagnosis = engine.Diagnose(r.Problem)
		}
	}
}
