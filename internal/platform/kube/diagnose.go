package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/platform"
)

// exitKilled is the exit code of SIGKILL.
const exitKilled = 137

// diagnose says why a pod is not ready, or nothing if it only needs time. The words stay the same while the
// kubelet goes back and forth between trying and backing off.
func diagnose(pod *corev1.Pod, warnings map[eventSubject]string) (problem string, noRoom bool) {
	if pod.DeletionTimestamp != nil {
		return diagnoseBrokenGroup(pod), false
	}
	if isReady(pod) {
		return "", false
	}
	if c := condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse {
		// What follows is about preemption, and changes as other pods come and go.
		reason, _, _ := strings.Cut(c.Message, ". ")
		return "cannot be scheduled: " + strings.TrimSuffix(cmp.Or(reason, c.Reason), "."),
			c.Reason == corev1.PodReasonUnschedulable && lacksRoom(reason)
	}
	for _, status := range containerStatuses(pod) {
		if problem := diagnoseContainer(pod, status); problem != "" {
			if status.Name != engineContainer(pod).Name {
				problem = fmt.Sprintf("has a container %s that %s", status.Name, problem)
			}
			return problem, false
		}
	}
	if pod.Status.Phase == corev1.PodPending || isStarting(pod) {
		return warnings[subjectOf(pod)], false
	}
	if pod.Status.Message != "" {
		return "was given up by its node: " + pod.Status.Message, false
	}
	return diagnoseReadiness(pod), false
}

// diagnoseBrokenGroup goes on reporting a crash while LWS deletes the group for it, which it does at once.
func diagnoseBrokenGroup(pod *corev1.Pod) string {
	for _, status := range containerStatuses(pod) {
		if inGroup(pod) && status.RestartCount > 0 {
			return diagnoseContainer(pod, corev1.ContainerStatus{
				Name: status.Name, RestartCount: status.RestartCount, LastTerminationState: status.LastTerminationState,
			})
		}
	}
	return ""
}

// diagnosePredecessor tells of the pod that this one was made to replace, if its node gave it up. A model
// that fills the node's disk is evicted again and again, and would otherwise only ever seem to be starting.
func diagnosePredecessor(pod *corev1.Pod, others []*corev1.Pod) (problem string) {
	nearest := time.Minute
	for _, other := range others {
		if other.Status.Phase != corev1.PodFailed || other.Status.Message == "" || other.GenerateName != pod.GenerateName {
			continue
		}
		ended := other.CreationTimestamp
		for _, c := range other.Status.Conditions {
			if ended.Before(&c.LastTransitionTime) {
				ended = c.LastTransitionTime
			}
		}
		if gap := pod.CreationTimestamp.Sub(ended.Time).Abs(); gap < nearest {
			nearest, problem = gap, "replaces a pod that its node gave up: "+strings.TrimSpace(other.Status.Message)
		}
	}
	return problem
}

// lacksRoom reports whether the scheduler's reason is one that removing other pods could mend.
func lacksRoom(reason string) bool {
	return slices.ContainsFunc([]string{"Insufficient ", "Too many pods", "free ports", "anti-affinity"},
		func(sign string) bool { return strings.Contains(reason, sign) })
}

func diagnoseContainer(pod *corev1.Pod, status corev1.ContainerStatus) string {
	if status.Ready {
		return ""
	}
	if waiting := status.State.Waiting; waiting != nil {
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			return fmt.Sprintf("cannot pull the image %s; check its name and tag, and the resource group's image-pull-secrets", status.Image)
		case "CreateContainerConfigError", "CreateContainerError":
			return "cannot be started: " + waiting.Message
		}
	}
	ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch {
	case ended == nil, ended.ExitCode == 0 && status.RestartCount == 0 && status.State.Waiting == nil:
		return ""
	case ended.Reason == "OOMKilled":
		return outOfMemory(pod, status.Name)
	case ended.Reason == "StartError":
		return "cannot be started: " + ended.Message
	case ended.ExitCode == exitKilled:
		// A container runtime can miss the kernel's notice that it was for memory.
		return platform.WithLastLines("was killed with exit code 137: it failed its liveness check, or "+outOfMemory(pod, status.Name), ended.Message)
	}
	// The message has the last lines, by the container's terminationMessagePolicy.
	return platform.WithLastLines(fmt.Sprintf("ended with exit code %d", ended.ExitCode), ended.Message)
}

func outOfMemory(pod *corev1.Pod, container string) string {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if limit := c.Resources.Limits.Memory(); c.Name == container && !limit.IsZero() {
			return fmt.Sprintf("ran out of memory at its limit of %s; raise the slot mem", limit)
		}
	}
	return "ran out of memory, as its node did; set the slot mem, so that it gets a node with room"
}

// diagnoseReadiness tells a pod that has stopped being ready from one that has not been ready yet.
func diagnoseReadiness(pod *corev1.Pod) string {
	since := condition(pod, corev1.PodReady).LastTransitionTime
	for _, c := range pod.Status.ContainerStatuses {
		if running := c.State.Running; running != nil && !c.Ready && c.Started != nil && *c.Started && running.StartedAt.Before(&since) {
			return "fails its health check"
		}
	}
	return ""
}
