package bench

import (
	"bufio"
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"entgo.io/ent/dialect/sql/schema"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"infergate/ent/migrate"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/test/harness"
)

// catalog is a server whose database has many deployments, with 5 replicas each. Every fourth is STOPPED.
type catalog struct {
	*harness.Server
	db *sql.DB
}

// newCatalog puts the rows in behind the server's back and with no change number, so that only the API reads them.
func newCatalog(b *testing.B, database harness.Option, deployments int) catalog {
	const key = "an encryption key for benchmarks alone"
	s := harness.Start(b, database, harness.Env("INFERGATE_ENCRYPTION_KEY="+key))
	rows := storetest.Open(b, store.Options{URL: s.Database, Dir: s.DataDir, EncryptionKey: key})
	require.NoError(b, rows.Write(b.Context(), func(tx *store.Tx) error {
		return storetest.Replica(tx, storetest.Deployment(tx, rows.DefaultProject(), "pattern").SaveX(b.Context())).Exec(b.Context())
	}))

	db, newID := s.SQL(), "gen_random_uuid()"
	if s.Database == "" {
		newID = "lower(hex(randomblob(4)) || '-0000-4000-8000-' || hex(randomblob(6)))"
	}
	run := func(statement string) {
		_, err := db.Exec(statement)
		require.NoError(b, err)
	}
	clone := func(table *schema.Table, copies int, from string, values map[string]string) {
		var columns, selected []string
		for _, column := range table.Columns {
			columns, selected = append(columns, column.Name), append(selected, cmp.Or(values[column.Name], "pattern."+column.Name))
		}
		run(fmt.Sprintf("WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < %d) INSERT INTO %s (%s) SELECT %s FROM %s",
			copies, table.Name, strings.Join(columns, ", "), strings.Join(selected, ", "), from))
	}
	clone(migrate.DeploymentsTable, deployments, "copy, deployments AS pattern", map[string]string{
		"id": newID, "policy_id": newID, "name": "'model-' || (1000000 + n)", "status": "CASE WHEN n % 4 = 0 THEN 'STOPPED' ELSE 'READY' END",
	})
	clone(migrate.ReplicasTable, 5, "deployments AS d, copy, replicas AS pattern", map[string]string{"id": newID, "deployment_id": "d.id", "name": "d.name || '-' || n"})
	run("DELETE FROM replicas WHERE name LIKE 'pattern%' OR name = 'test'")
	run("DELETE FROM deployments WHERE name = 'pattern'")
	if s.Database != "" {
		// As autovacuum would soon do.
		run("VACUUM ANALYZE")
	}
	return catalog{s, db}
}

// cost returns the milliseconds of CPU that one request takes, in a server and in PostgreSQL together.
func (c catalog) cost(b *testing.B, client *harness.Client, pid int, query string) float64 {
	const clients, requests = 4, 400
	pids := append(c.Backends(), pid)
	before := harness.CPUTime(b, pids...)
	var all errgroup.Group
	for range clients {
		all.Go(func() error {
			for range requests / clients {
				if response, err := client.Try(query); err != nil || len(response.Errors) > 0 {
					return fmt.Errorf("%v: %w", response.Errors, err)
				}
			}
			return nil
		})
	}
	require.NoError(b, all.Wait())
	return (harness.CPUTime(b, pids...) - before).Seconds() * 1000 / requests
}

func startPostGraphile(b *testing.B, database string) (*harness.Client, int) {
	cmd := exec.CommandContext(b.Context(), harness.Need(b, "INFERGATE_TEST_NEW_NODE"), "testdata/postgraphile/serve.js", database)
	cmd.Env, cmd.Stderr = append(os.Environ(), "NODE_ENV=production", "GRAPHILE_ENV=production"), os.Stderr
	output, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	url, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(b, err)
	return harness.NewClient(b, strings.TrimSpace(url), ""), cmd.Process.Pid
}

const pageNodes = `nodes { id name status createdAt replicas(first: 5) { nodes { id name status } } }`

func BenchmarkPage(b *testing.B) {
	const ours = `{ page: deployments(filter: {status: {equals: READY}}, orderBy: {field: NAME, direction: ASC}, first: 20) { totalCount ` + pageNodes + ` } }`
	const theirs = `{ page: allDeployments(filter: {status: {equalTo: "READY"}}, orderBy: [NAME_ASC], first: 20) { totalCount
		nodes { id: rowId name status createdAt replicas: replicasByDeploymentId(first: 5, orderBy: [CREATED_AT_DESC, PRIMARY_KEY_DESC],
			filter: {status: {notEqualTo: "TERMINATED"}}) { nodes { id: rowId name status } } } } }`
	c := newCatalog(b, harness.Postgres(), 10_000)
	baseline, pid := startPostGraphile(b, c.Database)

	// The two write times in different zones.
	const same = `page.[totalCount,nodes.#.[id,name,status,replicas]]`
	answer := c.Must(ours)
	require.JSONEq(b, `[7500, 20, 5]`, answer.Get("page.[totalCount,nodes.#,nodes.19.replicas.nodes.#]").Raw)
	require.JSONEq(b, answer.Get(same).Raw, baseline.Must(theirs).Get(same).Raw)

	measure, measureBaseline := func() float64 { return c.cost(b, c.Client, c.PID(), ours) }, func() float64 { return c.cost(b, baseline, pid, theirs) }
	for range 10 { // for the pools to fill, and for Node to compile
		measure()
		measureBaseline()
	}
	harness.Compare(b, 31, "cpu-ms", measure, measureBaseline)
}

func BenchmarkDeepCursor(b *testing.B) {
	const query = `query($after: String, $offset: Int, $first: Int, $limit: Int) { page: deployments(filter: {status: {equals: READY}},
		orderBy: {field: NAME, direction: ASC}, first: $first, after: $after, limit: $limit, offset: $offset) { pageInfo { endCursor hasNextPage } ` + pageNodes + ` } }`
	// latency returns the way to the median milliseconds of a page from nine tenths of the way through.
	latency := func(b *testing.B, database harness.Option, deployments int) func() float64 {
		c, depth := newCatalog(b, database, deployments), deployments*3/4*9/10
		page := func(variables object) gjson.Result { return c.Must(query, variables).Get("page") }
		next := object{"first": 20, "after": page(object{"limit": 1, "offset": depth}).Get("pageInfo.endCursor").String()}
		require.JSONEq(b, page(object{"limit": 20, "offset": depth + 1}).Raw, page(next).Raw)
		require.JSONEq(b, `[20, 5]`, page(next).Get("[nodes.#,nodes.19.replicas.nodes.#]").Raw)
		return func() float64 {
			times := make([]time.Duration, 200)
			for i := range times {
				began := time.Now()
				page(next)
				times[i] = time.Since(began)
			}
			return harness.Median(times).Seconds() * 1000
		}
	}
	b.Run("sqlite", func(b *testing.B) {
		harness.Compare(b, 7, "ms", latency(b, harness.SQLite(), 100_000), latency(b, harness.SQLite(), 10_000))
	})
	b.Run("postgres", func(b *testing.B) {
		harness.Compare(b, 7, "ms", latency(b, harness.Postgres(), 100_000), latency(b, harness.Postgres(), 10_000))
	})
}
