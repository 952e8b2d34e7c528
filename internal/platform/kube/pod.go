package kube

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/deployer"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// What LWS puts on the pods of a group.
const (
	labelSet       = "leaderworkerset.sigs.k8s.io/name"
	labelGroup     = "leaderworkerset.sigs.k8s.io/group-index"
	labelWorker    = "leaderworkerset.sigs.k8s.io/worker-index"
	annotationSize = "leaderworkerset.sigs.k8s.io/size"
)

// podGroup has the pods of one replica: its leader, which is often the only one, and then the workers.
type podGroup []*corev1.Pod

// groupPods sorts engines' pods into replicas, oldest first.
func groupPods(all []*corev1.Pod) []podGroup {
	all = slices.DeleteFunc(slices.Clone(all), func(pod *corev1.Pod) bool { return pod.Labels[deployer.LabelComponent] != "" })
	slices.SortFunc(all, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(workerIndex(a), workerIndex(b)),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var groups []podGroup
	places := map[[2]string]int{}
	for _, pod := range all {
		key := [2]string{pod.Labels[labelSet], pod.Labels[labelGroup]}
		if workerIndex(pod) == 0 {
			places[key] = len(groups)
			groups = append(groups, podGroup{pod})
		} else if i, ok := places[key]; ok && !pod.CreationTimestamp.Before(&groups[i][0].CreationTimestamp) {
			// An older worker is the last of an earlier group, whose names this one reuses.
			groups[i] = append(groups[i], pod)
		}
	}
	return groups
}

func inGroup(pod *corev1.Pod) bool { return pod.Labels[labelSet] != "" }

func workerIndex(pod *corev1.Pod) int {
	index, _ := strconv.Atoi(pod.Labels[labelWorker])
	return index
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// id is the leader's UID.
func (g podGroup) id() uuid.UUID {
	id, err := uuid.Parse(string(g[0].UID))
	if err != nil {
		return uuid.NewSHA1(uuid.Nil, []byte(g[0].UID)) // nothing promises that a UID is a UUID
	}
	return id
}

func (g podGroup) size() int {
	size, _ := strconv.Atoi(g[0].Annotations[annotationSize])
	return max(1, size)
}

// replicas leaves out pods that have finished, as evicted ones have: they stay listed, but nothing of them runs.
func replicas(pods []*corev1.Pod, warnings map[eventSubject]string) []rollout.ObservedReplica {
	var found []rollout.ObservedReplica
	for _, g := range groupPods(pods) {
		if slices.ContainsFunc(g, func(pod *corev1.Pod) bool { return !finished(pod) }) {
			r := g.replica(warnings)
			if !r.Ready && !r.Stopping && r.Problem == "" {
				r.Problem = diagnosePredecessor(g[0], pods)
			}
			found = append(found, r)
		}
	}
	return found
}

func (g podGroup) replica(warnings map[eventSubject]string) rollout.ObservedReplica {
	leader := g[0]
	r := rollout.ObservedReplica{
		ID:        g.id(),
		Name:      leader.Name,
		Role:      cmp.Or(spec.ReplicaRole(leader.Labels[deployer.LabelRole]), kserveRole(leader)),
		Node:      leader.Spec.NodeName,
		Address:   address(leader),
		CreatedAt: leader.CreationTimestamp.UTC(),
		Ready:     len(g) == g.size(),
		Stopping:  leader.DeletionTimestamp != nil,
	}
	r.Revision, _ = uuid.Parse(leader.Labels[deployer.LabelRevision])
	r.Index, _ = strconv.Atoi(leader.Labels[labelGroup])
	for i, pod := range g {
		r.Ready = r.Ready && isReady(pod)
		if pod.Annotations[deployer.AnnotationWorkerServes] == "true" && address(pod) != "" {
			r.Workers = append(r.Workers, address(pod))
		}
		for _, c := range containerStatuses(pod) {
			r.Restarts += int(c.RestartCount)
			r.Exits = max(r.Exits, exits(c)) // One crash brings down the other containers, and counts once.
		}
		if problem, noRoom := diagnose(pod, warnings); r.Problem == "" && problem != "" {
			r.Problem, r.NoRoom = problem, noRoom
			if i > 0 {
				r.Problem = fmt.Sprintf("worker %d %s", workerIndex(pod), problem)
			}
		}
	}
	if r.Problem == "" && len(g) < g.size() {
		r.Problem = warnings[statefulSetOf(leader)]
	}
	return r
}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// isStarting reports whether a pod's engine runs, and has not passed its startup probe yet.
func isStarting(pod *corev1.Pod) bool {
	status := engineStatus(pod)
	return pod.Status.Phase == corev1.PodRunning && status.State.Running != nil && status.Started != nil && !*status.Started
}

func engineStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if len(pod.Spec.Containers) > 0 && status.Name == engineContainer(pod).Name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func condition(pod *corev1.Pod, which corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == which {
			return c
		}
	}
	return corev1.PodCondition{}
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func exits(c corev1.ContainerStatus) int {
	failed := c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
	if failed || (c.State.Waiting != nil && c.LastTerminationState.Terminated != nil) {
		return int(c.RestartCount) + 1
	}
	return int(c.RestartCount)
}

// engineContainer is the one called main, or else the first.
func engineContainer(pod *corev1.Pod) corev1.Container {
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == deployer.MainContainer })
	return pod.Spec.Containers[max(0, i)]
}

func address(pod *corev1.Pod) string {
	if pod.Status.PodIP == "" {
		return ""
	}
	return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(servingPort(pod)))
}

func servingPort(pod *corev1.Pod) int {
	if pod.Labels[deployer.LabelDeployment] != "" {
		for _, port := range engineContainer(pod).Ports {
			if port.Name == deployer.ServingPort {
				return int(port.ContainerPort)
			}
		}
	}
	return kservePort
}
