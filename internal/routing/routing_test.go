package routing

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/platform"
	"infergate/internal/proxy/route"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
)

type place struct{ platform.Platform }

func (place) Transport() http.RoundTripper { return platform.DirectTransport() }

// follower returns a table, and a function that commits a change, follows it, and counts the statements of that.
func follower(t *testing.T, s *store.Store) (*route.Table, func(func(*store.Tx)) int64) {
	table := route.NewTable()
	d := New(Deps{Store: s, Table: table, Platforms: map[string]platform.Platform{"default": place{}}})
	return table, func(write func(*store.Tx)) int64 {
		require.NoError(t, s.Write(t.Context(), func(tx *store.Tx) error { write(tx); return nil }))
		changes, err := s.Changes(t.Context(), d.applied)
		require.NoError(t, err)
		before := s.Statements()
		require.NoError(t, d.Follow(t.Context(), changes))
		require.Equal(t, changes.Number, table.Report().Applied)
		return s.Statements() - before
	}
}

// deploy makes a deployment with a token, one replica that can take requests, and three that cannot.
func deploy(ctx context.Context, s *store.Store, tx *store.Tx, name string) *ent.Deployment {
	d := storetest.Deployment(tx, s.DefaultProject(), name).SetResourceGroup("default").SaveX(ctx)
	serving := engine.Serving{OpenAI: true, Model: "served", Handover: engine.Concurrent, BootstrapPort: 8998}
	revision := storetest.Revision(tx, d, 1).
		SetTemplates([]deployer.Template{{Role: spec.RoleDecode, Serving: serving}, {Role: spec.RolePrefill, Serving: serving}}).SaveX(ctx)
	replica := func() *ent.ReplicaCreate {
		return storetest.Replica(tx, d).SetRevisionID(revision.ID).SetAddress("127.0.0.1:1")
	}
	replica().SetAddress("127.0.0.1:2").ExecX(ctx)
	replica().SetStatus(spec.Terminating).ExecX(ctx)
	replica().SetHealth(spec.Unhealthy).ExecX(ctx)
	replica().SetTraffic(spec.TrafficInactive).ExecX(ctx)
	tx.AccessToken.Create().SetProjectID(d.ProjectID).SetDeploymentID(d.ID).SetCreatedAt(tx.Now).
		SetPrefix("t").SetHash(store.Hash(name)).SetExpiresAt(tx.Now.Add(time.Hour)).SetTokensPerMinute(9).ExecX(ctx)
	tx.Touch(d.ID)
	return d.Update().SetState(d.State.WithRollout(rollout.State{Current: revision.ID, Returning: true})).SaveX(ctx)
}

func TestTableFollowsADeploymentsLife(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		table, commit := follower(t, s)
		var id uuid.UUID
		commit(func(tx *store.Tx) { id = deploy(ctx, s, tx, "m").ID })
		view := table.ByID(id).View()
		require.Len(t, view.Replicas, 1)
		assert.Equal(t, "127.0.0.1:2", view.Replicas[0].Address)
		assert.Equal(t,
			&route.Revision{ID: view.Latest.ID, Number: 1, ServedName: "served", Known: true, AskUsage: true, Handshake: route.AtOnce, BootstrapPort: 8998},
			view.Replicas[0].Revision)
		assert.True(t, view.Holds && view.InDefaultProject)
		hash := sha256.Sum256([]byte("m"))
		assert.EqualValues(t, 9, table.ByToken(hash)[0].Token.TokensPerMinute)

		commit(func(tx *store.Tx) { tx.Deployment.UpdateOneID(id).SetIntent(spec.Stop).ExecX(ctx); tx.Touch(id) })
		assert.Empty(t, table.ByID(id).View().Replicas)
		assert.False(t, table.ByID(id).View().Holds)

		commit(func(tx *store.Tx) { tx.Deployment.UpdateOneID(id).SetIntent(spec.Delete).ExecX(ctx); tx.Touch(id) })
		assert.Empty(t, table.All())
		assert.Empty(t, table.ByToken(hash))
	})
}

func TestStatementsDoNotGrowWithDeployments(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		table, commit := follower(t, s)
		one := commit(func(tx *store.Tx) { deploy(t.Context(), s, tx, "first") })
		twenty := commit(func(tx *store.Tx) {
			for i := range 20 {
				deploy(t.Context(), s, tx, fmt.Sprint(i))
			}
		})
		assert.Len(t, table.All(), 21)
		assert.Equal(t, []int64{4, 4}, []int64{one, twenty})
	})
}

func TestRequestsDoNotKeepAskingADatabaseThatIsDown(t *testing.T) {
	asked := 0
	d := New(Deps{CatchUp: func(context.Context) error { asked++; return assert.AnError }})
	for range 100 {
		d.CatchUp(t.Context())
	}
	assert.Less(t, asked, 10)
}
