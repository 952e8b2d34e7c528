package kube

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/spec"
)

// proxyServer is the one component that takes inference requests.
const proxyServer = "proxy-server"

// Observe implements [platform.Platform]. It makes no request.
func (p *Platform) Observe(_ context.Context, owner deployer.Owner) (platform.Observation, error) {
	cluster, err := p.currentCache()
	if err != nil {
		return platform.Observation{}, err
	}
	h, err := cluster.watchesOf(owner)
	if err != nil {
		return platform.Observation{}, err
	}
	cluster.mu.Lock()
	s := observer{watchSet: h, deployment: owner.Deployment, refusals: cluster.refusals[owner.Deployment], warnings: cluster.warnings}
	cluster.mu.Unlock()

	seen := platform.Observation{
		Replicas:   replicas(h.pods(owner.Deployment), s.warnings),
		Refusals:   s.refusedRevisions(),
		Scaled:     s.scaled(),
		Components: s.components(),
		Empty:      h.empty(owner.Deployment),
	}
	addFindings(seen.Replicas, h.pods(owner.Deployment), cluster.currentFindings())
	if owner.Source != nil {
		service, err := cluster.kserveService(owner)
		if err != nil {
			return platform.Observation{}, err
		}
		seen.KServe, seen.Replicas = &service.KServeService, replicas(service.pods, nil)
	}
	return seen, nil
}

// observer makes one call of Observe.
type observer struct {
	watchSet
	deployment uuid.UUID
	refusals   []refusal
	warnings   map[eventSubject]string
}

func (s observer) workloads() []*unstructured.Unstructured {
	return slices.Concat(s.objects(deployments, s.deployment), s.objects(leaderWorkerSets, s.deployment), s.objects(daemonSets, s.deployment))
}

func (s observer) refusedRevisions() map[uuid.UUID]string {
	refused := map[uuid.UUID]string{}
	add := func(revision, message string) {
		if id, err := uuid.Parse(revision); err == nil && message != "" {
			refused[id] = cmp.Or(refused[id], message)
		}
	}
	for _, r := range s.refusals {
		if r.component == "" {
			add(r.revision, r.message)
		}
	}
	for _, workload := range s.workloads() {
		revision := workload.GetLabels()[deployer.LabelRevision]
		add(revision, s.podsRefused(workload))
		for _, r := range s.refusals {
			if r.component == "" && r.revision == "" {
				add(revision, r.message)
			}
		}
	}
	return refused
}

// podsRefused says why a workload's controller cannot create its pods.
func (s observer) podsRefused(workload *unstructured.Unstructured) string {
	switch workload.GetKind() {
	case leaderWorkerSets.name:
		return s.warnings[statefulSetOf(workload)]
	case daemonSets.name:
		return s.warnings[eventSubject{daemonSets.name, workload.GetNamespace(), workload.GetName()}]
	}
	for _, c := range items(workload, "status", "conditions") {
		if message, _ := c["message"].(string); c["type"] == "ReplicaFailure" && c["status"] == "True" {
			return podsRefused(message)
		}
	}
	return ""
}

func (s observer) scaled() map[spec.ReplicaRole]int {
	scaled := map[spec.ReplicaRole]int{}
	for _, workload := range s.workloads() {
		if workload.GetAnnotations()[annotationCounted] != "" {
			scaled[spec.ReplicaRole(workload.GetLabels()[deployer.LabelRole])] = number(workload, "spec", "replicas")
		}
	}
	return scaled
}

func (s observer) components() []platform.Component {
	byName := map[string]platform.Component{}
	for _, r := range s.refusals {
		byName[r.component] = platform.Component{Name: r.component, Problem: cmp.Or(byName[r.component].Problem, r.message)}
	}
	for _, w := range s.workloads() {
		c := byName[componentOf(w)]
		c.Name, c.Problem = componentOf(w), cmp.Or(c.Problem, s.podsRefused(w))
		// A workload has the numbers of a Deployment or those of a DaemonSet, and the others read as 0.
		c.Wanted += number(w, "spec", "replicas") + number(w, "status", "desiredNumberScheduled")
		c.Ready += number(w, "status", "readyReplicas") + number(w, "status", "numberReady")
		byName[c.Name] = c
	}
	delete(byName, "") // The engines have no component label.

	list := s.pods(s.deployment)
	slices.SortFunc(list, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for _, pod := range list {
		c, ok := byName[componentOf(pod)]
		if !ok || finished(pod) {
			continue
		}
		problem, _ := diagnose(pod, s.warnings)
		c.Problem = cmp.Or(c.Problem, problem)
		if c.Name == proxyServer && isReady(pod) {
			c.Addresses = append(c.Addresses, address(pod))
		}
		byName[c.Name] = c
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b platform.Component) int { return cmp.Compare(a.Name, b.Name) })
}

// number reads 0 where there is none.
func number(object *unstructured.Unstructured, path ...string) int {
	n, _, _ := unstructured.NestedInt64(object.Object, path...)
	return int(n)
}

// items reads a list of objects.
func items(object *unstructured.Unstructured, path ...string) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	list, _ := field.([]any)
	found := make([]map[string]any, len(list))
	for i, item := range list {
		found[i], _ = item.(map[string]any)
	}
	return found
}
