package cluster_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/access"
	"infergate/internal/cluster"
	"infergate/internal/feed"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/catalog"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/internal/traffic"
)

const (
	waitLimit = time.Minute
	often     = 10 * time.Millisecond
)

func options(t *testing.T, database store.Options, localGroups ...string) cluster.Options {
	s, log := storetest.Open(t, database), slog.New(slog.DiscardHandler)
	return cluster.Options{
		Store: s, Feed: feed.New(s, log), Dir: t.TempDir(), LocalGroups: localGroups,
		Catalog: catalog.New(), Meter: &traffic.Meter{}, Limiter: admit.NewLimiter(), Log: log,
	}
}

// background runs work until the test ends, or until stop is called.
func background(t *testing.T, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func join(t *testing.T, o cluster.Options) (p *cluster.Member, leave func()) {
	p, err := cluster.Join(t.Context(), o)
	require.NoError(t, err)
	return p, background(t, func(ctx context.Context) { assert.NoError(t, p.Run(ctx)) })
}

func catalogOf(m *cluster.Member) *catalog.Catalog { return m.Catalog.(*catalog.Catalog) }

func touch(t *testing.T, s *store.Store) (change int64) {
	require.NoError(t, s.Write(t.Context(), func(tx *store.Tx) error {
		tx.Touch(uuid.New())
		change = tx.Change
		return nil
	}))
	return change
}

func TestALocalGroupBelongsToOneInstance(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	_, leave := join(t, options(t, database, "default"))
	_, err := cluster.Join(t.Context(), options(t, database, "default"))
	assert.ErrorContains(t, err, `"default" is local`)
	_, err = cluster.Join(t.Context(), options(t, database))
	assert.ErrorContains(t, err, "with a local resource group")

	leave()
	join(t, options(t, database))
	join(t, options(t, database))
}

func TestOneLeadsAndTheDeposedWritesNothing(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	type term struct {
		instance int
		ctx      context.Context
		lease    *cluster.Leadership
	}
	terms := make(chan term, 10)
	var resign []func()
	for i := range 3 {
		p, _ := join(t, options(t, database))
		resign = append(resign, background(t, func(ctx context.Context) {
			p.Lead(ctx, func(ctx context.Context, lease *cluster.Leadership) {
				terms <- term{i, ctx, lease}
				<-ctx.Done()
			})
		}))
	}
	nothing := func(*store.Tx) error { return nil }

	first := <-terms
	require.NoError(t, first.lease.Write(t.Context(), nothing))
	resign[first.instance]()
	second := <-terms
	assert.NotEqual(t, first.instance, second.instance)
	assert.ErrorIs(t, first.lease.Write(t.Context(), nothing), cluster.ErrDeposed)

	// This is how the database looks once a leader has been paused for too long.
	_, err := storetest.Open(t, database).Read().ExecContext(t.Context(), "UPDATE leases SET expires_at = clock_timestamp()")
	require.NoError(t, err)
	assert.ErrorIs(t, second.lease.Write(t.Context(), nothing), cluster.ErrDeposed)
	<-second.ctx.Done()
	assert.NoError(t, (<-terms).lease.Write(t.Context(), nothing))
	assert.Empty(t, terms)
}

func TestADrainWaitsForEveryInstance(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	leader, _ := join(t, options(t, database))
	follower, _ := join(t, options(t, database))
	deployment, replica := uuid.New(), uuid.New()
	catalogOf(follower).Apply(touch(t, leader.Store), []*catalog.Snapshot{{
		Resource: access.Resource{ID: deployment}, Replicas: []balance.Replica{{ID: replica, Role: spec.RoleAggregate, Revision: &balance.Revision{}}},
	}}, nil)
	change := touch(t, leader.Store)
	catalogOf(leader).Apply(change, nil, nil)
	drained := func() bool { return leader.Drained(map[uuid.UUID]int64{replica: change}, time.Hour)[replica] }
	heard := func(running int) func() bool {
		return func() bool {
			activity, known := leader.Activity()
			return known && !activity[deployment].LastActive.IsZero() && activity[deployment].Running == running
		}
	}

	pool := catalogOf(follower).ByID(deployment).Pool
	pool.Acquire(balance.Want{}).Release()
	require.Eventually(t, heard(0), waitLimit, often)
	assert.False(t, drained(), "the follower may still send it requests")

	request := pool.Acquire(balance.Want{})
	catalogOf(follower).Apply(change, []*catalog.Snapshot{{Resource: access.Resource{ID: deployment}}}, nil)
	require.Eventually(t, heard(1), waitLimit, often)
	assert.False(t, drained(), "a request runs on it")

	request.Release()
	require.Eventually(t, drained, waitLimit, often)
}

func TestASilentInstanceIsWaitedForUntilTheDrainTimeout(t *testing.T) {
	t.Parallel()
	leader, _ := join(t, options(t, storetest.Postgres(t)))
	require.NoError(t, leader.Store.Beat(t.Context(), uuid.New(), json.RawMessage("{}"), false))
	replica, change := uuid.New(), touch(t, leader.Store)
	catalogOf(leader).Apply(change, nil, nil)
	drained := func(timeout time.Duration) bool {
		return leader.Drained(map[uuid.UUID]int64{replica: change}, timeout)[replica]
	}
	require.Eventually(t, func() bool { return drained(time.Second) }, waitLimit, often)
	assert.False(t, drained(time.Hour))
}

func TestCountsAndLimitsAreShared(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	one, _ := join(t, options(t, database))
	other, _ := join(t, options(t, database))
	source, token := traffic.Source{Deployment: uuid.New(), Revision: uuid.New()}, uuid.New()
	catalogOf(other).Apply(0, []*catalog.Snapshot{{Resource: access.Resource{ID: source.Deployment}, RevisionsInUse: []uuid.UUID{source.Revision}}}, nil)

	// Whatever came before an instance was first heard is not counted, so this goes on until some is.
	require.Eventually(t, func() bool {
		one.Meter.Record(&traffic.Sample{Account: traffic.Account{Source: source}, Outcome: traffic.Failed, Ended: time.Now()})
		_, _ = one.Limiter.(*admit.Limiter).Admit(t.Context(), []access.Limits{{ID: token, Rate: traffic.Spent{Requests: 1 << 20}}}, time.Now())
		return other.Totals()[source].Failures > 0
	}, waitLimit, often)
	_, err := other.Limiter.(*admit.Limiter).Admit(t.Context(), []access.Limits{{ID: token, Rate: traffic.Spent{Requests: 1}}}, time.Now())
	assert.ErrorContains(t, err, "has used its 1 requests per minute")
	assert.LessOrEqual(t, other.Totals()[source].Failures, one.Totals()[source].Failures)
}

func TestARevocationIsConfirmedOnlyByEveryInstance(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	one, _ := join(t, options(t, database))
	other, _ := join(t, options(t, database))
	background(t, one.Feed.Run)
	change := touch(t, one.Store)
	require.ErrorContains(t, one.Confirm(t.Context(), change), "has not applied change")
	catalogOf(other).Apply(change, nil, nil)
	require.NoError(t, one.Confirm(t.Context(), change))
}
