package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/google/uuid"

	"infergate/graph"
	"infergate/internal/access"
	"infergate/internal/allocator"
	"infergate/internal/batch"
	"infergate/internal/cluster"
	"infergate/internal/config"
	"infergate/internal/controller"
	"infergate/internal/feed"
	"infergate/internal/fit"
	"infergate/internal/gateway"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/telemetry"
	"infergate/internal/gateway/upstream/direct"
	"infergate/internal/monitor"
	"infergate/internal/platform"
	"infergate/internal/platform/kube"
	"infergate/internal/platform/local"
	"infergate/internal/scaler"
	"infergate/internal/service"
	"infergate/internal/share"
	"infergate/internal/store"
	"infergate/internal/traffic/budget"
	"infergate/internal/traffic/usage"
	"infergate/internal/trial"
	"infergate/internal/upkeep"
)

// parts are the pieces of a server. They stop in the reverse of the order in which they started.
type parts struct {
	config config.Config
	log    *slog.Logger
	// fail shuts the server down, for a part that cannot go on.
	fail  func(error)
	stops []func() error

	disk   *disk
	writes writeMetrics
	// open counts the requests under way, of the API and the gateway together.
	open      *share.Pool
	pace      *share.Pace
	changes   *feed.Feed
	store     *store.Store
	platforms map[string]platform.Platform
	keys      *access.Authenticator
	peers     *cluster.Member
	gateway   *gateway.Gateway
	batches   *batch.Service
	trials    *trial.Runner
	allocator *allocator.Allocator
	control   *controller.Controller
	monitor   *monitor.Monitor
	// accessLog is nil if there is none.
	accessLog *telemetry.AccessLog
	schema    graphql.ExecutableSchema
}

// start returns once the server can route requests. ctx bounds only that: the parts run until stop.
func (p *parts) start(ctx context.Context) (err error) {
	c := p.config
	subgraph, err := graph.SubgraphSDL(c.Federation)
	if err != nil {
		return err
	}
	p.run(p.disk.run)
	p.writes, p.open = newWriteMetrics(), config.Pool(c.Limits, "open-requests", c.Limits.OpenRequests)
	p.pace = &share.Pace{Cores: float64(runtime.GOMAXPROCS(0)*c.Limits.CPUPercent) / 100}
	database := store.Options{
		URL: c.Database, Dir: c.DataDir, EncryptionKey: c.EncryptionKey, PreviousEncryptionKey: c.PreviousEncryptionKey,
		Limits: c.Limits, Pace: p.pace, ObserveWrite: p.writes.observe,
	}
	if p.store, err = store.Open(ctx, database); err != nil {
		return err
	}
	p.stops = append(p.stops, p.store.Close)
	locals, err := p.openPlatforms()
	if err != nil {
		return err
	}

	changes := feed.New(p.store, p.log)
	p.changes = changes
	p.keys = p.newAuthenticator(changes)
	models := catalog.New()
	changes.Follow(catalog.NewLoader(p.store, models, p.transports()).Follow)
	ledger := budget.NewLedger(p.store, p.log)
	followed, err := p.startTelemetry(ctx)
	if err != nil {
		return err
	}
	p.gateway = gateway.New(gateway.Config{
		Catalog: models, Identify: p.keys.Identify, Sync: changes.TryCatchUp, OwnHosts: ownHosts(c), Limits: c.Limits, Log: p.log,
		OpenRequests: p.open, Pace: p.pace, Ledger: ledger, ProjectBudget: p.keys.Directory.ProjectBudget,
		ProjectName: p.keys.Directory.ProjectName, Telemetry: followed,
		Wake: func(ctx context.Context, deployment uuid.UUID) error { return scaler.Wake(ctx, p.store, deployment) },
	})
	diskFull := func() bool { return !p.store.Shared() && p.disk.full.Load() }
	recorder := usage.NewRecorder(usage.Deps{
		Store: p.store, InUse: models.InUse, Meter: &p.gateway.Meter, Captures: &p.gateway.Captures, Limits: c.Limits, Log: p.log,
		DiskFull: diskFull,
	})
	changes.Follow(recorder.Follow)

	p.peers, err = cluster.Join(ctx, cluster.Options{
		Store: p.store, Feed: changes, Dir: c.DataDir, LocalGroups: locals,
		Catalog: models, Meter: &p.gateway.Meter, Limiter: p.gateway.Limiter, Log: p.log,
	})
	if err != nil {
		return err
	}
	p.batches = batch.New(batch.Deps{
		Store: p.store, Gateway: p.gateway, Catalog: models, Keys: p.keys, CatchUp: changes.CatchUp, Totals: p.peers.Totals,
		DiskFull: diskFull, Limits: c.Limits, Pace: p.pace, Log: p.log,
	})
	p.gateway.Batches = p.batches.Serve
	p.trials = trial.New(trial.Deps{Store: p.store, Gateway: p.gateway, Catalog: models, Files: p.batches, DiskFull: diskFull, Log: p.log})
	changes.Follow(p.trials.Follow)
	p.gateway.Mirror = p.trials.Mirror
	p.allocator = allocator.New(allocator.Deps{Store: p.store, Config: c, Platforms: p.platforms, Activity: p.peers.Activity, Log: p.log})
	p.monitor = monitor.New(monitor.Deps{Store: p.store, Config: c, AllHaveKey: p.peers.AllHaveKey, Log: p.log})
	p.control = controller.New(controller.Deps{Store: p.store, Feed: changes, Gateways: p.peers, Platforms: p.platforms, Rations: p.allocator, Log: p.log})
	services := service.Deps{
		Store: p.store, Config: c, Platforms: p.platforms, CatchUp: changes.CatchUp, Confirm: p.peers.Confirm, TokenCount: p.keys.Directory.TokenCount,
		Models: fit.NewReader(c.HubURL),
	}
	p.schema = graph.NewSchema(graph.Deps{
		Deps: services, Feed: changes, Subgraph: subgraph, TargetObstacle: models.TargetObstacle, FlushSpend: ledger.Flush, Activity: p.peers.Activity,
	})

	p.runOrFail(p.peers.Run)
	p.run(changes.Run)
	if err := changes.CatchUp(ctx); err != nil {
		return fmt.Errorf("load the models and credentials: %w", err)
	}
	p.run(recorder.Run)
	p.run(ledger.Run)
	p.run(p.storeKeyUses)
	p.run(p.trials.Run)
	if c.StopReplicasOnExit {
		p.stops = append(p.stops, p.stopReplicas)
	}
	p.runOrFail(p.control.RunPlatforms)
	p.run(p.lead)
	return nil
}

func (p *parts) newAuthenticator(changes *feed.Feed) *access.Authenticator {
	directory := access.NewDirectory(p.store)
	changes.Follow(directory.Follow)
	keys := &access.Authenticator{Directory: directory, AdminKeyHash: store.Hash(p.config.AdminKey), CatchUp: changes.TryCatchUp}
	if oidc := p.config.OIDC; oidc != nil {
		keys.OIDC = access.NewOIDC(*oidc, directory.ProjectID, p.log).Authenticate
	}
	return keys
}

// usesEvery is how soon a key's first use shows.
const usesEvery = 2 * time.Second

func (p *parts) storeKeyUses(ctx context.Context) {
	upkeep.Repeat(ctx, usesEvery, p.log, "the last use of API keys cannot be stored", func(ctx context.Context) error { return p.keys.Uses.Store(ctx, p.store) })
}

// transports returns what reaches the replicas of each resource group.
func (p *parts) transports() map[string]http.RoundTripper {
	transports := map[string]http.RoundTripper{}
	for group, place := range p.platforms {
		transports[group] = direct.Wrap(place.Transport())
	}
	return transports
}

// lead runs the controller, the scaler, the allocator, batches, trials, the monitor and the upkeep of usage during each term in which this instance is the leader.
func (p *parts) lead(ctx context.Context) {
	scaling := scaler.Deps{Store: p.store, Gateways: p.peers, Config: p.config, Platforms: p.platforms, Log: p.log}
	p.peers.Lead(ctx, func(ctx context.Context, lease *cluster.Leadership) {
		var all sync.WaitGroup
		all.Go(func() { p.control.Lead(ctx, lease) })
		all.Go(func() { scaler.Lead(ctx, scaling, lease) })
		all.Go(func() { usage.Keep(ctx, p.store, p.log) })
		all.Go(func() { p.allocator.Lead(ctx, lease) })
		all.Go(func() { p.batches.Lead(ctx) })
		all.Go(func() { p.trials.Lead(ctx) })
		all.Go(func() { p.monitor.Lead(ctx, lease) })
		all.Wait()
	})
}

// openPlatforms opens each resource group's platform, and returns the names of the local ones.
func (p *parts) openPlatforms() (locals []string, err error) {
	p.platforms = map[string]platform.Platform{}
	for _, group := range p.config.Groups {
		if group.Local() {
			locals = append(locals, group.Name)
			p.platforms[group.Name], err = local.New(filepath.Join(p.config.DataDir, "replicas", group.Name), group, p.log)
		} else {
			p.platforms[group.Name], err = kube.New(p.store.Installation(), group, p.log)
		}
		if err != nil {
			return nil, err
		}
	}
	return locals, nil
}

func (p *parts) stopReplicas() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var errs []error
	for _, place := range p.platforms {
		if processes, ok := place.(*local.Platform); ok {
			errs = append(errs, processes.StopAll(ctx))
		}
	}
	return errors.Join(errs...)
}

// run runs a part in the background until its turn to stop.
func (p *parts) run(part func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		part(ctx)
	}()
	p.stops = append(p.stops, func() error {
		cancel()
		<-done
		return nil
	})
}

func (p *parts) runOrFail(part func(context.Context) error) {
	p.run(func(ctx context.Context) {
		if err := part(ctx); err != nil {
			p.fail(err)
		}
	})
}

func (p *parts) stop() (err error) {
	for _, stop := range slices.Backward(p.stops) {
		err = errors.Join(err, stop())
	}
	return err
}

// ownHosts returns the server's own names, which no deployment may take as its domain.
func ownHosts(c config.Config) []string {
	listening, _, _ := net.SplitHostPort(c.Listen)
	hosts := []string{strings.ToLower(listening)}
	if public, err := url.Parse(c.PublicURL); err == nil {
		hosts = append(hosts, strings.ToLower(public.Hostname()))
	}
	return hosts
}
