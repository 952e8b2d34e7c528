package kube

import (
	"context"
	"strings"
	"time"

	"infergate/internal/fault"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// right is what RBAC must allow on one resource.
type right struct {
	kind        kind
	subresource string
	verbs       []string
}

var accessReviews = kind{apiVersion: "authorization.k8s.io/v1", name: "SelfSubjectAccessReview", resource: "selfsubjectaccessreviews"}

// rights lists what every deployment needs. The lack of any other right shows in the status of a
// deployment that needs it.
func (p *Platform) rights() []right {
	manage := []string{"get", "list", "watch", "create", "patch", "delete"}
	rights := []right{
		{kind: deployments, verbs: manage},
		{kind: services, verbs: manage},
		{kind: secrets, verbs: manage},
		{kind: pods, verbs: []string{"list", "watch", "patch", "delete"}},
		{kind: pods, subresource: "log", verbs: []string{"get"}},
		{kind: events, verbs: []string{"list"}},
	}
	if p.group.PodProxy {
		rights = append(rights, right{kind: pods, subresource: "proxy", verbs: []string{"get", "create", "update", "patch", "delete"}})
	}
	return rights
}

// reportMissingRights logs the rights that we lack in a namespace, as soon as the cluster can say.
func (p *Platform) reportMissingRights(ctx context.Context, namespace string) {
	for {
		missing, err := p.missingRights(ctx, namespace)
		if err == nil {
			if len(missing) > 0 {
				p.log.Error("RBAC rights are missing; add them to Infergate's Role", "namespace", namespace, "missing", strings.Join(missing, "; "))
			}
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(absentRetryInterval):
		}
	}
}

func (p *Platform) missingRights(ctx context.Context, namespace string) ([]string, error) {
	var missing []string
	for _, r := range p.rights() {
		var denied []string
		for _, verb := range r.verbs {
			review, err := p.resource(accessReviews, "").Create(ctx, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": accessReviews.apiVersion,
				"kind":       accessReviews.name,
				"spec": map[string]any{"resourceAttributes": map[string]any{
					"namespace": namespace, "verb": verb, "group": r.kind.gvr().Group, "resource": r.kind.resource, "subresource": r.subresource,
				}},
			}}, metav1.CreateOptions{})
			if err != nil {
				return nil, err
			}
			if allowed, _, _ := unstructured.NestedBool(review.Object, "status", "allowed"); !allowed {
				denied = append(denied, verb)
			}
		}
		if len(denied) > 0 {
			name := strings.TrimSuffix(r.kind.gvr().GroupResource().String()+"/"+r.subresource, "/")
			missing = append(missing, name+": "+strings.Join(denied, ", "))
		}
	}
	return missing, nil
}

// Examine implements [platform.Examiner]. It checks the rights in each of the group's namespaces.
func (p *Platform) Examine(ctx context.Context) (findings []fault.Finding) {
	for _, namespace := range p.namespaces() {
		switch missing, err := p.missingRights(ctx, namespace); {
		case err != nil:
			return append(findings, fault.Found(fault.Failure, "cluster", "It does not answer (%v). Check the group's kubeconfig, and the network.", err))
		case len(missing) > 0:
			findings = append(findings, fault.Found(fault.Failure, "rights", "In the namespace %s, add these to Infergate's Role: %s.", namespace, strings.Join(missing, "; ")))
		default:
			findings = append(findings, fault.Found(fault.Fine, "rights", "It has all that it needs in the namespace %s.", namespace))
		}
	}
	return findings
}
