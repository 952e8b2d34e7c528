package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"infergate/internal/deployer"
	"infergate/internal/platform"
)

const (
	// fieldManager owns all that we apply. What is set once, and then left to others, has onceManager.
	fieldManager = "infergate"
	onceManager  = "infergate-once"

	// annotationCounted marks an externally scaled workload whose first count has been set.
	annotationCounted = "infergate.dev/counted"

	applyTimeout = time.Minute
)

// refusal is the cluster rejecting one object, in a way that a retry will not change.
type refusal struct {
	// revision and component are the object's labels. With neither, it serves every revision.
	revision, component string
	message             string
}

func (r refusal) Error() string { return r.message }

// applier makes one call of Apply.
type applier struct {
	watchSet
	owner deployer.Owner
	// otherNamespaces has the watches of roles and bindings in other namespaces than the owner's.
	otherNamespaces map[string]watchSet
}

// Apply implements [platform.Platform]. An object that is refused holds up no other.
func (p *Platform) Apply(ctx context.Context, desired deployer.Desired, remove []uuid.UUID) error {
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	cluster, err := p.currentCache()
	if err != nil {
		return err
	}
	h, err := cluster.watchesOf(desired.Owner)
	if err != nil {
		return err
	}
	objects, err := cluster.render(desired)
	if err != nil {
		return err
	}
	a := applier{watchSet: h, owner: desired.Owner}
	if a.otherNamespaces, err = cluster.otherNamespaces(a, objects); err != nil {
		return err
	}

	// Pods are deleted before counts are lowered, or else Kubernetes would choose which pods go.
	before := h.pods(desired.Owner.Deployment)
	stopped, err := a.stopReplicas(ctx, remove)
	if err != nil {
		return err
	}
	if len(stopped) > 0 {
		cluster.spawn(func(ctx context.Context) { a.sweepSpares(ctx, before) })
		defer a.awaitStopped(ctx, stopped)
	}

	var refusals []refusal
	var errs []error
	for _, object := range objects {
		err := a.apply(ctx, object)
		if i := slices.IndexFunc(desired.Workloads, func(w deployer.Workload) bool { return isWorkload(object, w) }); i >= 0 && err == nil {
			err = a.setFirstCount(ctx, object, desired.Workloads[i])
		}
		if r, ok := errors.AsType[refusal](err); ok {
			refusals, errs = append(refusals, r), append(errs, r)
		} else if err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	cluster.setRefusals(desired.Owner.Deployment, refusals)
	errs = append(errs, a.prune(ctx, objects))
	if len(objects) == 0 && desired.Owner.Source == nil && h.empty(desired.Owner.Deployment) {
		cluster.forget(desired.Owner.Deployment)
	}
	return errors.Join(errs...)
}

func (cluster *clusterCache) render(desired deployer.Desired) ([]*unstructured.Unstructured, error) {
	desired.Gateway, desired.ImagePullSecrets = cluster.p.group.Gateway, cluster.p.group.ImagePullSecrets
	if desired.Owner.Source != nil {
		service, err := cluster.kserveService(desired.Owner)
		if err != nil {
			return nil, err
		}
		if service.Problem != "" || service.Stopped {
			return nil, nil
		}
		desired = deployer.Linked(desired, service.Prefill, service.DisabledComponents)
	}
	return deployer.Objects(desired)
}

func (cluster *clusterCache) setRefusals(deployment uuid.UUID, refusals []refusal) {
	cluster.mu.Lock()
	same := slices.Equal(cluster.refusals[deployment], refusals)
	cluster.refusals[deployment] = refusals
	if len(refusals) == 0 {
		delete(cluster.refusals, deployment)
	}
	cluster.mu.Unlock()
	if !same {
		cluster.changed(deployment)
	}
}

// apply makes one object as wanted, with no request if it is so already.
func (a applier) apply(ctx context.Context, want *unstructured.Unstructured) error {
	k, err := kindOf(want)
	if err != nil {
		return err
	}
	w := cmp.Or(a.otherNamespaces[want.GetNamespace()][k], a.watchSet[k])
	live := w.object(want.GetName())
	if live == nil {
		// The cache holds only what is ours, and an apply would take over anything else of that name.
		// Version 0 asks the API server's own cache, and spares etcd.
		live, err = w.client.Get(ctx, want.GetName(), metav1.GetOptions{ResourceVersion: "0"})
		if apierrors.IsNotFound(err) {
			live = nil
		} else if err != nil {
			return explain(k, want, err)
		}
	}
	if live != nil && !a.owns(live) {
		return refuse(want, "the %s %s exists without this deployment's labels, so Infergate leaves it alone; delete it to make way",
			k.name, want.GetName())
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		return nil // It is being deleted. Once it has gone, another pass makes it again.
	}
	if err := errors.Join(fillCertificate(want, live, time.Now()), addDigest(want)); err != nil {
		return err
	}
	if live != nil {
		answered, _ := w.applied.Load(live.GetUID())
		if settled(want, live, answered == live.GetResourceVersion()) {
			return nil
		}
		want.SetUID(live.GetUID())
	}
	written, err := w.client.Apply(ctx, want.GetName(), want, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	if err != nil {
		return explain(k, want, err)
	}
	w.applied.Store(written.GetUID(), written.GetResourceVersion())
	w.awaitWrite(ctx, written)
	return nil
}

func (a applier) owns(object metav1.Object) bool {
	labels := object.GetLabels()
	return labels[deployer.LabelInstallation] == a.owner.Installation.String() &&
		labels[deployer.LabelDeployment] == a.owner.Deployment.String()
}

func isWorkload(object *unstructured.Unstructured, w deployer.Workload) bool {
	return object.GetName() == w.Name && (object.GetKind() == deployments.name || object.GetKind() == leaderWorkerSets.name)
}

// setFirstCount gives an externally scaled workload its first count. The count and the mark that it was set
// are one write, and under a manager of their own, since an apply that drops the count would reset it.
func (a applier) setFirstCount(ctx context.Context, object *unstructured.Unstructured, workload deployer.Workload) error {
	if !workload.External {
		return nil
	}
	k, err := kindOf(object)
	if err != nil {
		return err
	}
	w := a.watchSet[k]
	live := w.object(object.GetName())
	if live == nil {
		return platform.ErrUnknown
	}
	if live.GetAnnotations()[annotationCounted] != "" {
		return nil
	}
	written, err := w.patch(ctx, live, map[string]string{annotationCounted: "true"}, map[string]any{"replicas": workload.Count})
	if err != nil {
		return explain(k, object, err)
	}
	w.awaitWrite(ctx, written)
	return nil
}

// patch sets annotations and parts of the spec of that very object, and not of a later one with its name.
func (w *watch) patch(ctx context.Context, object metav1.Object, annotations map[string]string, spec map[string]any) (metav1.Object, error) {
	patch := map[string]any{"metadata": map[string]any{"uid": object.GetUID(), "annotations": annotations}}
	if spec != nil {
		patch["spec"] = spec
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return w.client.Patch(ctx, object.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: onceManager})
}

// explain turns an answer that a retry alone will not change into a refusal.
func explain(k kind, object *unstructured.Unstructured, err error) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !ok:
		return err
	case apierrors.IsNotFound(err) && cmp.Or(status.ErrStatus.Details, &metav1.StatusDetails{}).Kind == "namespaces":
		return refuse(object, "the namespace %s does not exist; create it", object.GetNamespace())
	case apierrors.IsNotFound(err) && k.install != "":
		return refuse(object, "%s", k.notInstalled())
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err),
		apierrors.IsRequestEntityTooLargeError(err), apierrors.IsInternalError(err):
		return refuse(object, "the cluster refuses the %s %s: %s", k.name, object.GetName(), status.ErrStatus.Message)
	}
	return err
}

func refuse(object metav1.Object, format string, args ...any) refusal {
	labels := object.GetLabels()
	return refusal{labels[deployer.LabelRevision], labels[deployer.LabelComponent], fmt.Sprintf(format, args...)}
}
