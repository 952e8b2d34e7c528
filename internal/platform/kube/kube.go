// Package kube runs replicas as pods on a Kubernetes cluster.
//
// It applies what the deployer renders, server-side and under one field manager, and reads from informers
// that hold only what carries the installation's label. It installs nothing in the cluster.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/platform"
)

// Platform runs one resource group's replicas on a cluster.
type Platform struct {
	installation uuid.UUID
	group        config.Group
	client       *dynamic.DynamicClient
	rest         *rest.RESTClient
	transport    http.RoundTripper
	shapes       shapes
	inventory    inventoryCache
	log          *slog.Logger

	mu sync.Mutex
	// cache is nil outside Run.
	cache *clusterCache
}

var _ platform.Platform = (*Platform)(nil)

// New returns the platform of a Kubernetes group. It does not contact the cluster.
func New(installation uuid.UUID, group config.Group, log *slog.Logger) (*Platform, error) {
	cfg, err := restConfig(group)
	if err != nil {
		return nil, fmt.Errorf("resource group %s: %w", group.Name, err)
	}
	p, err := newPlatform(installation, group, cfg, log)
	if err != nil {
		return nil, fmt.Errorf("resource group %s: %w", group.Name, err)
	}
	return p, nil
}

func newPlatform(installation uuid.UUID, group config.Group, cfg *rest.Config, log *slog.Logger) (*Platform, error) {
	p := &Platform{
		installation: installation, group: group, transport: platform.DirectTransport(), shapes: newShapes(), log: log.With("group", group.Name),
	}
	cfg = dynamic.ConfigFor(cfg)
	cfg.UserAgent = "infergate"
	cfg.QPS = -1 // the API server's own priority and fairness decides
	cfg.WarningHandler = &warnings{log: p.log}
	cfg.Wrap(platform.Fenced)
	var err error
	if p.rest, err = rest.UnversionedRESTClientFor(cfg); err != nil {
		return nil, err
	}
	p.client = dynamic.New(p.rest)
	if group.PodProxy {
		if p.transport, err = newPodProxy(cfg, p.podAt); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// restConfig reads only what the group names: never KUBECONFIG, nor a file in the home directory.
func restConfig(group config.Group) (*rest.Config, error) {
	if group.InCluster {
		cfg, err := rest.InClusterConfig()
		if err != nil {
			return nil, fmt.Errorf("in-cluster works only inside a pod: %w", err)
		}
		return cfg, nil
	}
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: group.Kubeconfig}
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if name := cmp.Or(group.Context, file.CurrentContext); file.Contexts[name] == nil {
		return nil, fmt.Errorf("%s has no context %q; set the group's context to one of %q",
			group.Kubeconfig, name, slices.Sorted(maps.Keys(file.Contexts)))
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, group.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}

// Run implements [platform.Platform].
func (p *Platform) Run(ctx context.Context, changed func(deployment uuid.UUID)) error {
	cluster := newClusterCache(ctx, p, changed)
	p.setCache(cluster)
	for _, namespace := range p.namespaces() {
		cluster.spawn(func(ctx context.Context) {
			_, _ = cluster.ownedIn(namespace) // starts its watches
			p.reportMissingRights(ctx, namespace)
		})
	}
	cluster.spawn(cluster.followOutput)
	cluster.followEvents(ctx)
	p.setCache(nil)
	cluster.close()
	return nil
}

// Transport implements [platform.Platform]. The pod proxy finds its pods only during Run.
func (p *Platform) Transport() http.RoundTripper {
	return p.transport
}

func (p *Platform) namespaces() []string {
	namespaces := slices.AppendSeq([]string{cmp.Or(p.group.Namespace, metav1.NamespaceDefault)}, maps.Values(p.group.Namespaces))
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func (p *Platform) setCache(cluster *clusterCache) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cache = cluster
}

func (p *Platform) currentCache() (*clusterCache, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cache == nil {
		return nil, platform.ErrUnknown
	}
	return p.cache, nil
}

func (p *Platform) resource(k kind, namespace string) dynamic.ResourceInterface {
	return p.client.Resource(k.gvr()).Namespace(namespace)
}

func (p *Platform) selector() string {
	return deployer.LabelInstallation + "=" + p.installation.String()
}

// warnings logs what the API server warns of, such as a pod that its security standard would refuse.
type warnings struct{ log *slog.Logger }

func (w *warnings) HandleWarningHeader(_ int, _, text string) {
	w.log.Warn("the cluster warns", "warning", text)
}
