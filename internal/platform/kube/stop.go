package kube

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// stopReplicas deletes the pods of drained replicas, and returns them.
func (a applier) stopReplicas(ctx context.Context, remove []uuid.UUID) ([]*corev1.Pod, error) {
	var toDelete []*corev1.Pod
	for _, g := range groupPods(a.pods(a.owner.Deployment)) {
		if slices.Contains(remove, g.id()) {
			// The leader is first: were a worker seen to go before it, LWS would delete it with a long grace.
			toDelete = append(toDelete, g...)
		}
	}
	toDelete = slices.DeleteFunc(toDelete, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })

	// A ReplicaSet that sees its lower count before it sees a pod go must choose that same pod.
	cheapest := strconv.Itoa(math.MinInt32)
	w := a.watchSet[pods]
	for _, pod := range toDelete {
		if inGroup(pod) || pod.Annotations[corev1.PodDeletionCost] == cheapest {
			continue
		}
		_, err := w.patch(ctx, pod, map[string]string{corev1.PodDeletionCost: cheapest}, nil)
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return nil, fmt.Errorf("mark pod %s: %w", pod.Name, err)
		}
	}
	for _, pod := range toDelete {
		if err := w.delete(ctx, pod, new(shortGrace(pod))); err != nil {
			return nil, fmt.Errorf("delete pod %s: %w", pod.Name, err)
		}
	}
	return toDelete, nil
}

func (a applier) awaitStopped(ctx context.Context, stopped []*corev1.Pod) {
	for _, pod := range stopped {
		a.watchSet[pods].awaitDeletion(ctx, pod)
	}
}

// shortGrace is the time, in seconds, that a pod with no requests gets. It is never 0, which would hand out
// devices that are still in use. A hook that only sleeps would use up any grace, to no purpose; the kubelet
// leaves 2 s between SIGTERM and SIGKILL in any case.
func shortGrace(pod *corev1.Pod) int64 {
	const sleeping, working = 1, 10
	grace := int64(working)
	for _, c := range pod.Spec.Containers {
		switch {
		case c.Lifecycle == nil || c.Lifecycle.PreStop == nil:
		case c.Lifecycle.PreStop.Sleep != nil:
			grace = sleeping
		default:
			return corev1.DefaultTerminationGracePeriodSeconds
		}
	}
	return grace
}
