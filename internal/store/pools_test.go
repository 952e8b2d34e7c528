package store_test

import (
	"context"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/share"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
)

func asCallerOf(ctx context.Context, project uuid.UUID) context.Context {
	return share.WithOwner(ctx, share.Owner{Project: project, Credential: uuid.New()})
}

// occupy has a crowd of callers each keep a connection until the test ends, and returns once so many have one.
func occupy(t *testing.T, s *store.Store, project func() uuid.UUID, connections int) {
	var crowd sync.WaitGroup
	t.Cleanup(crowd.Wait)
	in := make(chan struct{}, 50)
	for range cap(in) {
		crowd.Go(func() {
			_ = s.Consistent(asCallerOf(t.Context(), project()), func(context.Context, *ent.Client) error {
				in <- struct{}{}
				<-t.Context().Done()
				return nil
			})
		})
	}
	for range connections {
		<-in
	}
}

func TestNobodyWaitsForAConnectionBehindAnotherProject(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		limits, red := config.DefaultLimits(), uuid.New()
		occupy(t, s, func() uuid.UUID { return red }, limits.ProjectConnections)
		assert.Equal(t, 1, s.Read().Project.Query().CountX(asCallerOf(t.Context(), uuid.New())))

		occupy(t, s, uuid.New, limits.DatabaseConnections-limits.ProjectConnections)
		_, err := s.Changes(t.Context(), store.Beginning)
		require.NoError(t, err, "the server's own work, while callers have all of their connections")
		add(t, s, "written")
	})
}

func TestACallersQueryIsStoppedAtItsDeadline(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		options.Limits = config.DefaultLimits()
		options.Limits.QuerySeconds, options.Limits.DatabaseConnections = 1, 1
		s, ctx := storetest.Open(t, options), asCallerOf(t.Context(), uuid.New())
		const endless = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT 1 FROM up) SELECT count(*) FROM up"
		err := store.Scan(ctx, s.Read(), endless, nil, func(store.Rows) error { return nil })
		assert.Equal(t, fault.Unavailable, fault.CodeOf(err))
		assert.ErrorContains(t, err, "limits.query-seconds")
		assert.Equal(t, 1, s.Read().Project.Query().CountX(ctx), "its one connection is free again")
	})
}

func TestAProjectsWritesTakeTurnsWithOthers(t *testing.T) {
	s, red := storetest.Open(t, storetest.SQLite(t)), uuid.New()
	var order []string
	var all sync.WaitGroup
	first, proceed := make(chan struct{}), make(chan struct{})
	write := func(ctx context.Context, name string) {
		assert.NoError(t, s.Write(ctx, func(*store.Tx) error {
			if order = append(order, name); len(order) == 1 {
				close(first)
				<-proceed
			}
			return nil
		}))
	}
	for range 200 {
		all.Go(func() { write(asCallerOf(t.Context(), red), "red") })
	}
	<-first
	waiting := make(chan struct{}, 2)
	for name, ctx := range map[string]context.Context{"blue": asCallerOf(t.Context(), uuid.New()), "server": t.Context()} {
		all.Go(func() { waiting <- struct{}{}; write(ctx, name) })
		<-waiting
	}
	close(proceed)
	all.Wait()
	assert.Subset(t, order[:100], []string{"blue", "server"})
}
