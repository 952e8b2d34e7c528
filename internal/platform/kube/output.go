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

// logFindings is what a pod's output says of it.
type logFindings struct {
	progress, diagnosis string
	// exits is the pod's count when diagnosis was made, so that each crash is read once.
	exits int
}

// followOutput reads, until ctx ends, the logs of engines that are starting or have crashed. A pod's own
// status has only the last 80 lines of a crash, which seldom reach back to the cause.
func (cluster *clusterCache) followOutput(ctx context.Context) {
	tick := time.NewTicker(eventInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		old, next := cluster.currentFindings(), map[types.UID]logFindings{}
		var changed []*corev1.Pod
		for _, pod := range cluster.unreadyEngines() {
			next[pod.UID] = cluster.p.readOutput(ctx, pod, old[pod.UID])
			if next[pod.UID] != old[pod.UID] {
				changed = append(changed, pod)
			}
		}
		cluster.mu.Lock()
		cluster.findings = next
		cluster.mu.Unlock()
		for _, pod := range changed {
			cluster.ownedChanged(pod)
		}
	}
}

// currentFindings is shared, and must not be changed.
func (cluster *clusterCache) currentFindings() map[types.UID]logFindings {
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	return cluster.findings
}

func (cluster *clusterCache) unreadyEngines() (unready []*corev1.Pod) {
	for _, w := range cluster.watching(pods) {
		if w.selector != cluster.p.selector() {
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

// readOutput brings a pod's findings up to date. What cannot be read stays as it was.
func (p *Platform) readOutput(ctx context.Context, pod *corev1.Pod, r logFindings) logFindings {
	switch status := engineStatus(pod); {
	case exits(status) > r.exits:
		// While a container waits to be restarted, its current log is still that of the crash.
		if output, err := p.tail(ctx, pod, engine.OutputLines, status.State.Running != nil); err == nil {
			return logFindings{diagnosis: engine.Diagnose(output), exits: exits(status)}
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

// addFindings gives each replica that is not ready what the output of its pods says.
func addFindings(replicas []rollout.ObservedReplica, all []*corev1.Pod, findings map[types.UID]logFindings) {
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
			r.Progress = cmp.Or(r.Progress, findings[pod.UID].progress)
			r.Diagnosis = cmp.Or(r.Diagnosis, findings[pod.UID].diagnosis)
		}
		// The pods of a group are deleted at their first crash, which leaves only the lines in their status.
		if r.Diagnosis == "" && r.Exits > 0 {
			r.Diagnosis = engine.Diagnose(r.Problem)
		}
	}
}
