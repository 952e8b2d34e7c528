package graph_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/ent/migrate"
	"infergate/graph"
	"infergate/graph/gqlhttp"
	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/feed"
	"infergate/internal/platform"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/internal/traffic"
	"infergate/test/harness"
)

type object = harness.Object

const (
	adminKey  = "the admin key of these tests"
	publicURL = "https://infergate.test"
	logBytes  = 4096
)

func TestMain(m *testing.M) {
	// No result may depend on the server's time zone.
	time.Local = time.FixedZone("far away", -(9*60+30)*60)
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// rig is the API without a controller, so that the database changes only when a test changes it.
type rig struct {
	*harness.Client
	t     *testing.T
	store *store.Store
	// stopFeed ends the only reading that no request causes.
	stopFeed func()
}

// nowhere is a platform that runs nothing.
type nowhere struct{ platform.Platform }

func (nowhere) Check(context.Context, deployer.Owner, []deployer.Template) error { return nil }

func (nowhere) Logs(context.Context, deployer.Owner, uuid.UUID, platform.LogOptions) (io.ReadCloser, error) {
	return nil, fault.New(fault.NotFound, "the replica has gone")
}

func onSQLite(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, storetest.Open(t, storetest.SQLite(t)))
}

func onEach(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) { test(t, newRig(t, s)) })
}

func newRig(t *testing.T, s *store.Store) *rig {
	settings := config.Default()
	settings.PublicURL, settings.Limits.LogBytes = publicURL, logBytes
	settings.Groups = []config.Group{
		{Name: "default", InCluster: true, Namespace: "models"},
		{Name: "laptop"},
		{Name: "reserved", InCluster: true, Namespace: "models", Projects: []string{"red"}, Namespaces: map[string]string{"red": "red-models"}},
	}
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	feed, keys := feed.New(s, log), access.Authenticator{Directory: access.NewDirectory(s), AdminKeyHash: store.Hash(adminKey)}
	feed.Follow(keys.Directory.Follow)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { feed.Run(ctx) })
	stop := func() { cancel(); running.Wait() }
	t.Cleanup(stop)

	places := map[string]platform.Platform{"default": nowhere{}, "laptop": nowhere{}, "reserved": nowhere{}}
	services := service.Deps{Store: s, Config: settings, Platforms: places, CatchUp: feed.CatchUp}
	schema := graph.NewSchema(graph.Deps{
		Deps: services, Feed: feed, TargetObstacle: func(uuid.UUID, spec.Target) string { return "" }, FlushSpend: func() {},
		Activity: func() (map[uuid.UUID]traffic.Activity, bool) { return nil, true },
	})
	server := httptest.NewServer(gqlhttp.New(schema, gqlhttp.Options{
		Limits: settings.Limits, Log: log,
		Authenticate: func(ctx context.Context, key string) (context.Context, error) {
			caller, err := keys.AuthenticateForAPI(ctx, key)
			return access.With(ctx, caller), err
		},
	}))
	t.Cleanup(server.Close)
	return &rig{Client: harness.NewClient(t, server.URL, adminKey), t: t, store: s, stopFeed: stop}
}

// as returns the rig with a new key of a role in a project, which it creates if need be.
func (r *rig) as(role, project string) *rig {
	r.Do(`mutation($name: String!) { createProject(input: {name: $name}) { project { id } } }`, object{"name": project})
	other := *r
	other.Client = r.NewKey(role, project)
	return &other
}

// mutate runs one mutation that has to succeed, with an input written in GraphQL, and returns a selection of its payload.
func (r *rig) mutate(name, input, selection string) gjson.Result {
	r.t.Helper()
	return r.Must(fmt.Sprintf("mutation { %s(input: %s) { %s } }", name, input, selection)).Get(name)
}

// refuse runs one mutation that has to fail with a code, and to leave the database as it was.
func (r *rig) refuse(code, name, input string) harness.Error {
	r.t.Helper()
	before := r.dump()
	failure := r.Fail(code, fmt.Sprintf("mutation { %s(input: %s) { __typename } }", name, input))
	require.Equal(r.t, before, r.dump(), "a refused %s wrote something", name)
	return failure
}

func (r *rig) write(do func(tx *store.Tx)) {
	require.NoError(r.t, r.store.Write(r.t.Context(), func(tx *store.Tx) error { do(tx); return nil }))
}

// dump returns every row of every table.
func (r *rig) dump() (all []string) {
	for _, table := range migrate.Tables {
		query := "SELECT * FROM " + table.Name
		if table == migrate.AuditEventsTable {
			query += " WHERE NOT forbidden" // a refusal is meant to leave that record
		}
		rows, err := r.store.Read().QueryContext(r.t.Context(), query+" ORDER BY id")
		require.NoError(r.t, err)
		for rows.Next() {
			cells := make([]any, len(table.Columns))
			for i := range cells {
				cells[i] = &cells[i]
			}
			require.NoError(r.t, rows.Scan(cells...))
			all = append(all, fmt.Sprintf("%s %s", table.Name, cells))
		}
		require.NoError(r.t, rows.Err())
	}
	return all
}

// simulator is a CreateRevisionInput with more of modelRuntimeConfig.
func simulator(runtime string) string {
	return `{modelRuntimeConfig: {runtimeVariantId: "simulator" ` + runtime + `}}`
}
