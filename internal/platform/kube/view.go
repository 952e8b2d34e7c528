package kube

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"infergate/internal/deployer"
	"infergate/internal/platform"
)

// view is what one call of Run knows of the cluster. Watches start when first needed, and last until it ends.
type view struct {
	p *Platform
	// ctx is that of Run.
	ctx     context.Context
	changed func(deployment uuid.UUID)
	running sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	watches map[scope]*watch
	// asked has the deployments to tell when a watch fails or recovers, with the KServe namespace that
	// each follows, if any.
	asked map[uuid.UUID]string
	// refusals has what the cluster refused of each deployment's last Apply.
	refusals map[uuid.UUID][]refusal
	// warnings has what events say of things that are stuck with no word in their status.
	warnings map[subject]string
	// readings has what the output of pods that are not ready says of them.
	readings map[types.UID]reading
	// down is true from when a loss of the cluster is logged until its return is.
	down bool
}

func newView(ctx context.Context, p *Platform, changed func(uuid.UUID)) *view {
	return &view{
		p:        p,
		ctx:      ctx,
		changed:  changed,
		watches:  map[scope]*watch{},
		asked:    map[uuid.UUID]string{},
		refusals: map[uuid.UUID][]refusal{},
	}
}

// spawn runs f in the background, for no longer than Run.
func (v *view) spawn(f func(context.Context)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.closed {
		v.running.Go(func() { f(v.ctx) })
	}
}

func (v *view) close() {
	v.mu.Lock()
	v.closed = true
	v.mu.Unlock()
	v.running.Wait()
}

// watch returns the watch of a scope, and why it cannot be believed yet.
func (v *view) watch(s scope) (*watch, error) {
	w, err := v.open(s)
	if err != nil {
		return nil, err
	}
	return w, w.known()
}

// open returns the watch of a scope, which it starts if need be.
func (v *view) open(s scope) (*watch, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return nil, platform.ErrUnknown
	}
	w := v.watches[s]
	if w == nil {
		onObject := v.ownedChanged
		if s.selector != v.p.selector() {
			onObject = v.sourceChanged
		}
		var err error
		if w, err = newWatch(v.p.client, s, onObject, func() { v.stateChanged(s) }); err != nil {
			return nil, err
		}
		v.watches[s] = w
		v.running.Go(func() { w.run(v.ctx) })
	}
	return w, nil
}

// watching lists the watches of a kind.
func (v *view) watching(k kind) []*watch {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(v.watches)), func(w *watch) bool { return w.kind != k })
}

// holdings are the watches of all that an installation can have in one namespace.
type holdings map[kind]*watch

func (v *view) owned(namespace string) (holdings, error) {
	return v.hold(namespace, append([]kind{pods}, ownedKinds...)...)
}

func (v *view) hold(namespace string, kinds ...kind) (holdings, error) {
	h := holdings{}
	for _, k := range kinds {
		s := scope{kind: k, namespace: namespace, selector: v.p.selector()}
		if k.clusterScoped {
			s.namespace = ""
		}
		var err error
		if h[k], err = v.open(s); err != nil {
			return nil, err
		}
	}
	for _, k := range kinds {
		if err := h[k].known(); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// of returns the holdings in which a deployment lives, and sees to it that it hears of their state.
func (v *view) of(owner deployer.Owner) (holdings, error) {
	v.mu.Lock()
	v.asked[owner.Deployment] = ""
	if owner.Source != nil {
		v.asked[owner.Deployment] = sourceNamespace(owner)
	}
	v.mu.Unlock()
	return v.owned(owner.Namespace)
}

// forget drops what is remembered of a deployment that has nothing in the cluster.
func (v *view) forget(deployment uuid.UUID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.asked, deployment)
}

func (h holdings) pods(deployment uuid.UUID) []*corev1.Pod {
	return indexed[*corev1.Pod](h[pods], byDeployment, deployment.String())
}

// objects leaves out those that a controller made, and gave a copy of our labels.
func (h holdings) objects(k kind, deployment uuid.UUID) []*unstructured.Unstructured {
	objects := indexed[*unstructured.Unstructured](h[k], byDeployment, deployment.String())
	objects = slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return metav1.GetControllerOfNoCopy(o) != nil })
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

func (h holdings) empty(deployment uuid.UUID) bool {
	return len(h.pods(deployment)) == 0 &&
		!slices.ContainsFunc(ownedKinds, func(k kind) bool { return len(h.objects(k, deployment)) > 0 })
}

func (v *view) ownedChanged(object metav1.Object) {
	if deployment, err := uuid.Parse(object.GetLabels()[deployer.LabelDeployment]); err == nil {
		v.changed(deployment)
	}
}

func (v *view) sourceChanged(object metav1.Object) {
	v.tell(func(follows string) bool { return follows == object.GetNamespace() })
}

func (v *view) stateChanged(s scope) {
	if s.kind == pods && s.selector == v.p.selector() && v.ctx.Err() == nil {
		v.logReach()
	}
	v.tell(func(string) bool { return true })
}

func (v *view) tell(concerned func(follows string) bool) {
	v.mu.Lock()
	asked := maps.Clone(v.asked)
	v.mu.Unlock()
	for deployment, follows := range asked {
		if concerned(follows) {
			v.changed(deployment)
		}
	}
}

func (v *view) logReach() {
	var failure error
	for _, w := range v.watching(pods) {
		if !w.absent() {
			failure = cmp.Or(failure, w.lastFailure())
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case failure != nil && !v.down:
		v.p.log.Error("cannot watch the cluster; its deployments stay as they are", "error", failure)
	case failure == nil && v.down:
		v.p.log.Info("the cluster is in reach again")
	}
	v.down = failure != nil
}
