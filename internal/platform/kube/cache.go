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

// clusterCache is what one call of Run knows of the cluster. Watches start when first needed, and last until it ends.
type clusterCache struct {
	p *Platform
	// ctx is that of Run.
	ctx     context.Context
	changed func(deployment uuid.UUID)
	running sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	watches map[scope]*watch
	// subscribers has the deployments to notify when a watch fails or recovers, with the KServe namespace that
	// each follows, if any.
	subscribers map[uuid.UUID]string
	// refusals has what the cluster refused of each deployment's last Apply.
	refusals map[uuid.UUID][]refusal
	// warnings has what events say of things that are stuck though their status gives no reason.
	warnings map[eventSubject]string
	// findings has what the output of pods that are not ready says of them.
	findings map[types.UID]logFindings
	// down is true from when a loss of the cluster is logged until its return is.
	down bool
}

func newClusterCache(ctx context.Context, p *Platform, changed func(uuid.UUID)) *clusterCache {
	return &clusterCache{
		p:           p,
		ctx:         ctx,
		changed:     changed,
		watches:     map[scope]*watch{},
		subscribers: map[uuid.UUID]string{},
		refusals:    map[uuid.UUID][]refusal{},
	}
}

// spawn runs f in the background, for no longer than Run.
func (cluster *clusterCache) spawn(f func(context.Context)) {
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	if !cluster.closed {
		cluster.running.Go(func() { f(cluster.ctx) })
	}
}

func (cluster *clusterCache) close() {
	cluster.mu.Lock()
	cluster.closed = true
	cluster.mu.Unlock()
	cluster.running.Wait()
}

// watch returns the watch of a scope, and an error while its cache is not up to date.
func (cluster *clusterCache) watch(s scope) (*watch, error) {
	w, err := cluster.open(s)
	if err != nil {
		return nil, err
	}
	return w, w.known()
}

// open returns the watch of a scope, which it starts if need be.
func (cluster *clusterCache) open(s scope) (*watch, error) {
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	if cluster.closed {
		return nil, platform.ErrUnknown
	}
	w := cluster.watches[s]
	if w == nil {
		onObject := cluster.ownedChanged
		if s.selector != cluster.p.selector() {
			onObject = cluster.kserveChanged
		}
		var err error
		if w, err = newWatch(cluster.p.client, s, onObject, func() { cluster.stateChanged(s) }); err != nil {
			return nil, err
		}
		cluster.watches[s] = w
		cluster.running.Go(func() { w.run(cluster.ctx) })
	}
	return w, nil
}

// watching lists the watches of a kind.
func (cluster *clusterCache) watching(k kind) []*watch {
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(cluster.watches)), func(w *watch) bool { return w.kind != k })
}

// watchSet has a watch for each kind of object that an installation can have in one namespace.
type watchSet map[kind]*watch

func (cluster *clusterCache) ownedIn(namespace string) (watchSet, error) {
	return cluster.watchKinds(namespace, append([]kind{pods}, ownedKinds...)...)
}

func (cluster *clusterCache) watchKinds(namespace string, kinds ...kind) (watchSet, error) {
	h := watchSet{}
	for _, k := range kinds {
		s := scope{kind: k, namespace: namespace, selector: cluster.p.selector()}
		if k.clusterScoped {
			s.namespace = ""
		}
		var err error
		if h[k], err = cluster.open(s); err != nil {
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

// watchesOf returns the watches of a deployment's namespace. From now on the deployment is notified when one
// fails or recovers.
func (cluster *clusterCache) watchesOf(owner deployer.Owner) (watchSet, error) {
	cluster.mu.Lock()
	cluster.subscribers[owner.Deployment] = ""
	if owner.Source != nil {
		cluster.subscribers[owner.Deployment] = kserveNamespace(owner)
	}
	cluster.mu.Unlock()
	return cluster.ownedIn(owner.Namespace)
}

// forget drops what is remembered of a deployment that has nothing in the cluster.
func (cluster *clusterCache) forget(deployment uuid.UUID) {
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	delete(cluster.subscribers, deployment)
}

func (h watchSet) pods(deployment uuid.UUID) []*corev1.Pod {
	return indexed[*corev1.Pod](h[pods], byDeployment, deployment.String())
}

// objects leaves out those that a controller made, and gave a copy of our labels.
func (h watchSet) objects(k kind, deployment uuid.UUID) []*unstructured.Unstructured {
	objects := indexed[*unstructured.Unstructured](h[k], byDeployment, deployment.String())
	objects = slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return metav1.GetControllerOfNoCopy(o) != nil })
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

func (h watchSet) empty(deployment uuid.UUID) bool {
	return len(h.pods(deployment)) == 0 &&
		!slices.ContainsFunc(ownedKinds, func(k kind) bool { return len(h.objects(k, deployment)) > 0 })
}

func (cluster *clusterCache) ownedChanged(object metav1.Object) {
	if deployment, err := uuid.Parse(object.GetLabels()[deployer.LabelDeployment]); err == nil {
		cluster.changed(deployment)
	}
}

func (cluster *clusterCache) kserveChanged(object metav1.Object) {
	cluster.notify(func(follows string) bool { return follows == object.GetNamespace() })
}

func (cluster *clusterCache) stateChanged(s scope) {
	if s.kind == pods && s.selector == cluster.p.selector() && cluster.ctx.Err() == nil {
		cluster.logReachability()
	}
	cluster.notify(func(string) bool { return true })
}

func (cluster *clusterCache) notify(concerned func(follows string) bool) {
	cluster.mu.Lock()
	subscribers := maps.Clone(cluster.subscribers)
	cluster.mu.Unlock()
	for deployment, follows := range subscribers {
		if concerned(follows) {
			cluster.changed(deployment)
		}
	}
}

func (cluster *clusterCache) logReachability() {
	var failure error
	for _, w := range cluster.watching(pods) {
		if !w.absent() {
			failure = cmp.Or(failure, w.lastFailure())
		}
	}
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	switch {
	case failure != nil && !cluster.down:
		cluster.p.log.Error("cannot watch the cluster; its deployments stay as they are", "error", failure)
	case failure == nil && cluster.down:
		cluster.p.log.Info("the cluster is in reach again")
	}
	cluster.down = failure != nil
}
