package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"infergate/internal/deployer"
	"infergate/internal/platform"
)

var _ platform.UsageReader = (*Platform)(nil)

// podMetrics is an item of metrics.k8s.io/v1beta1's PodMetricsList.
type podMetrics struct {
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Containers []struct {
		Name  string              `json:"name"`
		Usage corev1.ResourceList `json:"usage"`
	} `json:"containers"`
}

// Usage implements [platform.UsageReader] through the metrics API, for the engine's container in each pod.
func (p *Platform) Usage(ctx context.Context, owner deployer.Owner) (map[uuid.UUID]platform.Usage, error) {
	list, err := p.podsOf(ctx, owner)
	var body []byte
	if err == nil {
		body, err = p.rest.Get().AbsPath("/apis/metrics.k8s.io/v1beta1").Namespace(owner.Namespace).Resource(pods.resource).
			Param("labelSelector", fmt.Sprintf("%s,%s=%s", p.selector(), deployer.LabelDeployment, owner.Deployment)).Do(ctx).Raw()
	}
	var metrics struct {
		Items []podMetrics `json:"items"`
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, errors.New("the cluster has no metrics API; install metrics-server")
	case apierrors.IsForbidden(err):
		return nil, errors.New("the RBAC right to list pods.metrics.k8s.io is missing; add it to Infergate's Role")
	case err != nil || json.Unmarshal(body, &metrics) != nil:
		return nil, errors.New("the cluster's metrics API does not answer")
	}
	all := map[uuid.UUID]platform.Usage{}
	for _, g := range groupPods(list) {
		if usage, ok := g.usage(metrics.Items); ok {
			all[g.id()] = usage
		}
	}
	return all, nil
}

// usage is the mean over those of the group's pods that have been measured. It is not finite for a missing slot.
func (g podGroup) usage(metrics []podMetrics) (usage platform.Usage, ok bool) {
	var cores, coreLimit, bytes, byteLimit float64
	for _, pod := range g {
		i := slices.IndexFunc(metrics, func(m podMetrics) bool { return m.Metadata.Name == pod.Name })
		if i < 0 {
			continue
		}
		engine := engineContainer(pod)
		for _, c := range metrics[i].Containers {
			if c.Name == engine.Name {
				ok = true
				cores += c.Usage.Cpu().AsApproximateFloat64()
				bytes += c.Usage.Memory().AsApproximateFloat64()
				coreLimit += engine.Resources.Limits.Cpu().AsApproximateFloat64()
				byteLimit += engine.Resources.Limits.Memory().AsApproximateFloat64()
			}
		}
	}
	return platform.Usage{CPU: cores / coreLimit, Memory: bytes / byteLimit}, ok
}
