package kube

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"infergate/internal/deployer"
)

// Between a pod's deletion and its workload's lower count, Kubernetes makes a spare pod, and deletes it
// again with the full grace. Usually that takes milliseconds. On a busy cluster the spare starts first,
// and then holds its devices through a preStop hook that no later deletion can shorten.
const (
	// sweepDuration is how long after a removal spares are looked out for.
	sweepDuration = 15 * time.Second
	// spareAge is how long Kubernetes gets to delete a spare by itself.
	spareAge = 250 * time.Millisecond
)

// sweepSpares gives spares a short grace before they start. The pods in before existed already, so they are not spares.
func (a applier) sweepSpares(ctx context.Context, before []*corev1.Pod) {
	ctx, cancel := context.WithTimeout(ctx, sweepDuration)
	defer cancel()
	settled, firstSeen := map[types.UID]bool{}, map[types.UID]time.Time{}
	for _, pod := range before {
		settled[pod.UID] = true
	}
	for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
		list := a.pods(a.owner.Deployment)
		for _, pod := range list {
			if settled[pod.UID] || pod.Status.Phase != corev1.PodPending || componentOf(pod) != "" {
				continue
			}
			if firstSeen[pod.UID].IsZero() {
				firstSeen[pod.UID] = time.Now()
			}
			deleted := pod.DeletionTimestamp != nil
			if deleted || (time.Since(firstSeen[pod.UID]) > spareAge && a.isSurplus(pod, list)) {
				// If this fails, the pod only takes its full grace to go.
				_ = a.watchSet[pods].delete(ctx, pod, new(shortGrace(pod)))
				a.watchSet[pods].awaitDeletion(ctx, pod)
				settled[pod.UID] = true
				break // the others may no longer be too many
			}
		}
	}
}

// isSurplus reports whether a pod's Deployment has more pods than its count. A LeaderWorkerSet makes no spares.
func (a applier) isSurplus(pod *corev1.Pod, list []*corev1.Pod) bool {
	sameWorkload := func(labels map[string]string) bool {
		return labels[deployer.LabelRevision] == pod.Labels[deployer.LabelRevision] && labels[deployer.LabelRole] == pod.Labels[deployer.LabelRole]
	}
	room := 0
	workloads := a.objects(deployments, a.owner.Deployment)
	if i := slices.IndexFunc(workloads, func(w *unstructured.Unstructured) bool { return sameWorkload(w.GetLabels()) }); i >= 0 {
		room = number(workloads[i], "spec", "replicas")
	}
	for _, other := range list {
		if sameWorkload(other.Labels) && other.DeletionTimestamp == nil && !finished(other) {
			room--
		}
	}
	return room < 0 && !inGroup(pod)
}
