package kube

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"infergate/internal/deployer"
	"infergate/internal/fault"
)

// checkTimeout is the longest that a cluster can hold up a caller.
const checkTimeout = 3 * time.Second

// Check implements [platform.Platform]. It asks the API server, and stores nothing there.
func (p *Platform) Check(ctx context.Context, owner deployer.Owner, templates []deployer.Template) error {
	if p.knownDown(owner.Namespace) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var problems fault.Problems
	if slices.ContainsFunc(templates, func(t deployer.Template) bool { return t.Size > 1 }) {
		if err := p.rest.Get().AbsPath("/apis", leaderWorkerSets.apiVersion).Do(ctx).Error(); apierrors.IsNotFound(err) {
			problems.Add("clusterConfig.size", "is above 1, but %s", leaderWorkerSets.notInstalled())
		}
	}
	var found []fault.Field
	for _, t := range templates {
		found = append(found, p.dryRun(ctx, owner, t.Pod)...)
		if t.Worker != nil {
			found = append(found, p.dryRun(ctx, owner, *t.Worker)...)
		}
	}
	for i, f := range found {
		if !slices.Contains(found[:i], f) {
			problems.Add(f.Path, "%s", f.Message)
		}
	}
	return problems.Err()
}

func (p *Platform) knownDown(namespace string) bool {
	cluster, err := p.currentCache()
	if err != nil {
		return false
	}
	w, err := cluster.open(scope{pods, namespace, p.selector()})
	return err == nil && w.lastFailure() != nil
}

// dryRun has the API server validate a pod template, and sees what it would keep of it.
func (p *Platform) dryRun(ctx context.Context, owner deployer.Owner, template corev1.PodTemplateSpec) []fault.Field {
	shape := shapeOf(owner, template)
	if p.shapes.valid(shape, time.Now()) {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: deployments.apiVersion, Kind: deployments.name},
		ObjectMeta: metav1.ObjectMeta{GenerateName: "infergate-check-", Labels: template.Labels},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	})
	if err != nil {
		return nil
	}
	answer, err := p.resource(deployments, owner.Namespace).Create(ctx, &unstructured.Unstructured{Object: fields},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: fieldManager})
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) && status.ErrStatus.Details != nil {
		var found []fault.Field
		for _, cause := range status.ErrStatus.Details.Causes {
			// The labels are validated once more as the selector and the Deployment's own.
			if field, ok := strings.CutPrefix(cause.Field, "spec.template."); ok {
				found = append(found, fault.Field{Message: "Kubernetes refuses the pod's " + field + ": " + cause.Message})
			}
		}
		return found
	}
	// Quotas and policies may change, so what they refuse is left to the status.
	var kept appsv1.Deployment
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(answer.Object, &kept) != nil {
		return nil
	}
	if hasImageVolume(template) && !hasImageVolume(kept.Spec.Template) {
		return []fault.Field{{Path: "model", Message: "is at oci://, but this cluster would drop the volume and run without the model; " +
			"turn on its feature gate ImageVolume, or use hf:// or pvc://"}}
	}
	p.shapes.accept(shape, time.Now())
	return nil
}

func hasImageVolume(template corev1.PodTemplateSpec) bool {
	return slices.ContainsFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Image != nil })
}
