package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/platform"
)

// diagnose says why a pod is not ready, or nothing if it only needs time. The words stay the same while the
// kubelet goes back and forth between trying and backing off.
func diagnose(pod *corev1.Pod, warnings map[subject]string) (problem string, noRoom bool) {
	if isReady(pod) || pod.DeletionTimestamp != nil {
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
	if pod.Status.Phase == corev1.PodPending {
		return warnings[subjectOf(pod)], false
	}
	if pod.Status.Message != "" {
		return "was given up by its node: " + pod.Status.Message, false
	}
	return diagnoseReadiness(pod), false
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
