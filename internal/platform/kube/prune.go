package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"infergate/internal/deployer"
)

// annotationBoundIn on a component's ServiceAccount names another namespace in which it has a role, as that
// of a KServe service. The account is applied first and pruned last, so the role is never lost sight of.
const annotationBoundIn = "infergate.dev/bound-in"

// otherNamespaces returns the watches of the other namespaces in which a deployment has roles, or is to have them.
// It notes them on the wanted accounts.
func (cluster *clusterCache) otherNamespaces(a applier, wanted []*unstructured.Unstructured) (map[string]watchSet, error) {
	accounts := a.objects(serviceAccounts, a.owner.Deployment)
	for _, object := range wanted {
		if namespace := object.GetNamespace(); namespace != "" && namespace != a.owner.Namespace {
			for _, account := range wanted {
				if account.GetKind() == serviceAccounts.name && componentOf(account) == componentOf(object) {
					account.SetAnnotations(map[string]string{annotationBoundIn: namespace})
					accounts = append(accounts, account)
				}
			}
		}
	}
	otherNamespaces := map[string]watchSet{}
	for _, account := range accounts {
		if namespace := account.GetAnnotations()[annotationBoundIn]; namespace != "" {
			h, err := cluster.watchKinds(namespace, roleBindings, roles)
			if err != nil {
				return nil, err
			}
			otherNamespaces[namespace] = h
		}
	}
	return otherNamespaces, nil
}

func componentOf(object metav1.Object) string {
	return object.GetLabels()[deployer.LabelComponent]
}

// prune deletes the deployment's objects that are not wanted, in the order of their kinds.
func (a applier) prune(ctx context.Context, wanted []*unstructured.Unstructured) error {
	for _, h := range append(slices.Collect(maps.Values(a.otherNamespaces)), a.watchSet) {
		for _, k := range ownedKinds {
			if h[k] == nil {
				continue
			}
			for _, live := range h.objects(k, a.owner.Deployment) {
				isWanted := slices.ContainsFunc(wanted, func(o *unstructured.Unstructured) bool {
					return o.GetKind() == k.name && o.GetNamespace() == live.GetNamespace() && o.GetName() == live.GetName()
				})
				if isWanted || live.GetDeletionTimestamp() != nil {
					continue
				}
				if err := h[k].delete(ctx, live, nil); err != nil {
					return fmt.Errorf("delete %s %s: %w", k.name, live.GetName(), err)
				}
				h[k].awaitDeletion(ctx, live)
			}
		}
	}
	return nil
}

// delete deletes that very object. One that has gone, or made way for another of its name, is no failure.
func (w *watch) delete(ctx context.Context, object metav1.Object, graceSeconds *int64) error {
	err := w.client.Delete(ctx, object.GetName(), metav1.DeleteOptions{
		GracePeriodSeconds: graceSeconds,
		Preconditions:      metav1.NewUIDPreconditions(string(object.GetUID())),
		PropagationPolicy:  new(metav1.DeletePropagationBackground),
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func (w *watch) awaitDeletion(ctx context.Context, object metav1.Object) {
	w.await(ctx, object.GetName(), func(o metav1.Object) bool {
		return o == nil || o.GetUID() != object.GetUID() || o.GetDeletionTimestamp() != nil
	})
}
