package kube

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"infergate/internal/engine"
	"infergate/internal/platform"
)

// eventInterval is how often events are read, and how long something must be stuck before they are.
const eventInterval = 3 * time.Second

// eventSubject is what an event is about.
type eventSubject struct{ kind, namespace, name string }

func subjectOf(pod *corev1.Pod) eventSubject {
	return eventSubject{pods.name, pod.Namespace, pod.Name}
}

// statefulSetOf names the StatefulSet that makes a LeaderWorkerSet's leaders, or a leader's workers.
func statefulSetOf(object metav1.Object) eventSubject {
	return eventSubject{"StatefulSet", object.GetNamespace(), object.GetName()}
}

// followEvents finds out, until ctx ends, why things are stuck where no status says: a volume that does not
// mount, a health check that gets the wrong status, or a group whose pods are refused. Events carry no labels
// to select by, so they are not watched, but read while something is stuck.
func (cluster *clusterCache) followEvents(ctx context.Context) {
	tick := time.NewTicker(eventInterval)
	defer tick.Stop()
	var before map[eventSubject]metav1.Object
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		stuck, old, next := cluster.stuck(), cluster.currentWarnings(), map[eventSubject]string{}
		for s, object := range stuck {
			if before[s] == nil || before[s].GetUID() != object.GetUID() {
				continue
			}
			warning, err := cluster.p.lastWarning(ctx, s, object)
			if err != nil {
				warning = old[s]
			}
			if warning != "" {
				next[s] = warning
			}
		}
		cluster.mu.Lock()
		cluster.warnings = next
		cluster.mu.Unlock()
		for s, object := range before {
			if old[s] != next[s] {
				cluster.ownedChanged(object)
			}
		}
		before = stuck
	}
}

// currentWarnings is shared, and must not be changed.
func (cluster *clusterCache) currentWarnings() map[eventSubject]string {
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	return cluster.warnings
}

// stuck lists what events may have more to say about, each with the object of ours that it holds up.
func (cluster *clusterCache) stuck() map[eventSubject]metav1.Object {
	stuck := map[eventSubject]metav1.Object{}
	for _, w := range cluster.watching(pods) {
		if w.selector != cluster.p.selector() {
			continue
		}
		list := all[*corev1.Pod](w)
		for _, pod := range list {
			if problem, _ := diagnose(pod, nil); problem == "" && (pod.Status.Phase == corev1.PodPending || isStarting(pod)) && pod.DeletionTimestamp == nil {
				stuck[subjectOf(pod)] = pod
			}
		}
		for _, g := range groupPods(list) {
			if len(g) < g.size() && g[0].DeletionTimestamp == nil {
				stuck[statefulSetOf(g[0])] = g[0]
			}
		}
	}
	for _, w := range cluster.watching(leaderWorkerSets) {
		for _, set := range all[*unstructured.Unstructured](w) {
			if number(set, "status", "replicas") < number(set, "spec", "replicas") {
				stuck[statefulSetOf(set)] = set
			}
		}
	}
	for _, w := range cluster.watching(daemonSets) {
		for _, set := range all[*unstructured.Unstructured](w) {
			if number(set, "status", "currentNumberScheduled") < max(1, number(set, "status", "desiredNumberScheduled")) {
				stuck[eventSubject{daemonSets.name, set.GetNamespace(), set.GetName()}] = set
			}
		}
	}
	return stuck
}

// lastWarning describes the latest warning about a subject. It skips those older than object, as names are reused.
func (p *Platform) lastWarning(ctx context.Context, s eventSubject, object metav1.Object) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, eventInterval)
	defer cancel()
	list, err := p.resource(events, s.namespace).List(ctx, metav1.ListOptions{
		FieldSelector: fmt.Sprintf("type=Warning,involvedObject.kind=%s,involvedObject.name=%s", s.kind, s.name),
	})
	if err != nil {
		return "", err
	}
	warning, latest := "", object.GetCreationTimestamp()
	for _, item := range list.Items {
		var e corev1.Event
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &e); err != nil {
			return "", err
		}
		if e.LastTimestamp.Before(&latest) {
			continue
		}
		if pod, ok := object.(*corev1.Pod); ok && isStarting(pod) && e.Reason != "Unhealthy" {
			continue // what held it up before it ran is over
		}
		switch e.Reason {
		case "FailedCreate":
			warning, latest = podsRefused(e.Message), e.LastTimestamp
		case "FailedMount", "FailedAttachVolume":
			warning, latest = "cannot mount a volume: "+e.Message, e.LastTimestamp
		case "Unhealthy":
			if pod, ok := object.(*corev1.Pod); ok {
				warning, latest = wrongHealthStatus(pod, e.Message), e.LastTimestamp
			}
		case "FailedCreatePodSandBox":
			// The message names a new sandbox each time.
			warning, latest = "gets no sandbox from its node; kubectl describe pod says more", e.LastTimestamp
		}
	}
	return warning, nil
}

// wrongHealthStatus rephrases the kubelet's complaint about a probe. It is empty if the engine only needs more time.
func wrongHealthStatus(pod *corev1.Pod, complaint string) string {
	_, code, _ := strings.Cut(complaint, "statuscode: ")
	status, err := strconv.Atoi(code)
	probe := engineContainer(pod).StartupProbe
	if err != nil || probe == nil || probe.HTTPGet == nil || engine.MeansLoading(probe.HTTPGet.Path, status) {
		return ""
	}
	return platform.WrongHealthStatus(probe.HTTPGet.Path, status)
}

// podsRefused drops the pod's name from a controller's complaint, as that differs with every attempt.
func podsRefused(message string) string {
	for _, verdict := range []string{`" is forbidden: `, `" is invalid: `} {
		if _, reason, ok := strings.Cut(message, verdict); ok {
			message = reason
			break
		}
	}
	return "the cluster refuses its pods: " + message
}
