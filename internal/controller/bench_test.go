package controller_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/internal/cluster"
	"infergate/internal/controller"
	"infergate/internal/deployer"
	"infergate/internal/feed"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/catalog"
	"infergate/internal/platform"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/internal/traffic"
)

const (
	waitTimeout  = time.Minute
	waitInterval = 5 * time.Millisecond
)

// bench is a controller on a real database and fake platforms.
type bench struct {
	*testing.T
	options   store.Options
	store     *store.Store
	dir       string
	platforms map[string]platform.Platform
	stop      func()
}

func newBench(t *testing.T, options store.Options, groups map[string]*fake) *bench {
	b := &bench{T: t, options: options, store: storetest.Open(t, options), dir: t.TempDir(), platforms: map[string]platform.Platform{}}
	for name, f := range groups {
		b.platforms[name] = f
	}
	b.start()
	t.Cleanup(func() { b.stop() })
	return b
}

func (b *bench) start() {
	log, models := slog.New(slog.DiscardHandler), catalog.New()
	changes := feed.New(b.store, log)
	changes.Follow(func(_ context.Context, changes store.Changes) error {
		models.Apply(changes.Number, nil, nil)
		return nil
	})
	ctx, cancel := context.WithCancel(context.Background())
	p, err := cluster.Join(ctx, cluster.Options{
		Store: b.store, Feed: changes, Dir: b.dir,
		Catalog: models, Meter: &traffic.Meter{}, Limiter: admit.NewLimiter(), Log: log,
	})
	require.NoError(b, err)
	c := controller.New(controller.Deps{Store: b.store, Feed: changes, Gateways: p, Platforms: b.platforms, Log: log})
	var all sync.WaitGroup
	all.Go(func() { changes.Run(ctx) })
	all.Go(func() { assert.NoError(b, p.Run(ctx)) })
	all.Go(func() { assert.NoError(b, c.RunPlatforms(ctx)) })
	all.Go(func() { p.Lead(ctx, func(ctx context.Context, lease *cluster.Leadership) { c.Lead(ctx, lease) }) })
	b.stop = func() { cancel(); all.Wait() }
}

// create adds a deployment with a first revision.
func (b *bench) create(group string, count int) (id uuid.UUID) {
	require.NoError(b, b.store.Write(b.Context(), func(tx *store.Tx) error {
		id = storetest.Deployment(tx, b.store.DefaultProject(), uuid.NewString()).SetResourceGroup(group).SetReplicaCount(count).SaveX(b.Context()).ID
		return nil
	}))
	b.deploy(id, "first")
	return id
}

// change does as a mutation does.
func (b *bench) change(id uuid.UUID, edit func(*store.Tx, *ent.Deployment, *ent.DeploymentUpdateOne)) {
	require.NoError(b, b.store.Write(b.Context(), func(tx *store.Tx) error {
		d := tx.Deployment.GetX(b.Context(), id)
		update := d.Update()
		edit(tx, d, update)
		tx.Touch(id)
		_, err := tx.RefreshStatus(b.Context(), update.SaveX(b.Context()))
		return err
	}))
}

func (b *bench) deploy(id uuid.UUID, name string) {
	b.change(id, func(tx *store.Tx, d *ent.Deployment, update *ent.DeploymentUpdateOne) {
		r := storetest.Revision(tx, d, d.RevisionsMade+1).SetTemplates([]deployer.Template{{Name: name, Role: spec.RoleAggregate}}).SaveX(b.Context())
		state, _ := d.State.Activate(r.ID, d.Strategy, uuid.New(), tx.Now)
		update.SetState(d.State.WithRollout(state)).AddRevisionsMade(1)
	})
}

func (b *bench) scale(id uuid.UUID, count int) {
	b.change(id, func(_ *store.Tx, _ *ent.Deployment, update *ent.DeploymentUpdateOne) { update.SetReplicaCount(count) })
}

func (b *bench) intend(id uuid.UUID, intent spec.Intent) {
	b.change(id, func(_ *store.Tx, _ *ent.Deployment, update *ent.DeploymentUpdateOne) { update.SetIntent(intent) })
}

func (b *bench) until(id uuid.UUID, done func(*ent.Deployment) bool) *ent.Deployment {
	b.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(waitInterval) {
		d := b.store.Read().Deployment.GetX(b.Context(), id)
		if done(d) {
			return d
		}
		require.True(b, time.Now().Before(deadline), "it is %s: %s", d.Status, d.StatusMessage)
	}
}

func (b *bench) await(id uuid.UUID, status spec.DeploymentStatus) *ent.Deployment {
	b.Helper()
	return b.until(id, func(d *ent.Deployment) bool { return d.Status == status })
}

func (b *bench) present(id uuid.UUID) (ids []uuid.UUID) {
	replicas, err := store.Present(b.Context(), b.store.Read(), id)
	require.NoError(b, err)
	for _, r := range replicas {
		ids = append(ids, r.ID)
	}
	return ids
}

func (b *bench) changeNumber() int64 {
	changes, err := b.store.Changes(b.Context(), store.Beginning)
	require.NoError(b, err)
	return changes.Number
}
