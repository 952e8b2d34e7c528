package graph_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent/deployment"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/test/harness"
)

func TestStatementsDoNotGrowWithTheParents(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		for i := range 20 {
			r.mutate("createDeployment", fmt.Sprintf(`{metadata: {name: "d%d"}, initialRevision: {model: "org/model-GGUF"}, autoScalingRules: [
				{metricSource: GATEWAY, metricName: "concurrency", target: 2, maxReplicas: 3}]}`, i), "changed")
		}
		r.write(func(tx *store.Tx) {
			for _, d := range tx.Deployment.Query().AllX(t.Context()) {
				for range 3 {
					storetest.Replica(tx, d).SetRevisionID(d.LatestRevisionID).ExecX(t.Context())
				}
			}
		})
		r.stopFeed()
		const node = `{ replicaState { running } latestRevision { manifests image { reference } } rollout { to { id } } policy { strategy }
			replicas(first: 2) { totalCount nodes { revision { revisionNumber } deployment { name } } }
			autoScalingRules { edges { node { metricName deployment { name } } } }
			revisions { pageInfo { hasNextPage } nodes { changes { path } } } events { nodes { reason } } }`
		statements := func(size int, shape, path string) int64 {
			before := r.store.Statements()
			nodes := r.Must(fmt.Sprintf(`{ deployments(first: %d) { %s } }`, size, fmt.Sprintf(shape, node))).Get(path).Array()
			require.Len(t, nodes, size)
			for _, d := range nodes {
				require.JSONEq(t, `[3, 3, [1, 1], ["concurrency"]]`,
					d.Get(`[replicaState.running,replicas.totalCount,replicas.nodes.#.revision.revisionNumber,autoScalingRules.edges.#.node.metricName]`).Raw)
			}
			return r.store.Statements() - before
		}
		one := statements(1, "nodes %s", "deployments.nodes")
		assert.Equal(t, one, statements(20, "nodes %s", "deployments.nodes"))
		assert.Equal(t, one, statements(20, "edges { node %s }", "deployments.edges.#.node"))

		before := r.store.Statements()
		r.Must(`{ deployments { nodes { name } pageInfo { hasNextPage hasPreviousPage } } }`)
		assert.EqualValues(t, 1, r.store.Statements()-before, "a count that is not asked for costs nothing")
	})
}

func TestPagingThroughTiesYieldsEachRowOnce(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.write(func(tx *store.Tx) {
			for i := range 5 {
				storetest.Deployment(tx, r.store.DefaultProject(), fmt.Sprint(i)).ExecX(t.Context())
			}
		})
		for _, order := range []string{"STATUS, direction: ASC", "STATUS, direction: DESC", "TAG, direction: ASC", "TAG, direction: DESC"} {
			page := func(paging string, cursor any) ([]string, string, string) {
				c := r.Must(`query($c: String) { deployments(orderBy: {field: `+order+`}, `+paging+`: $c) { nodes { id } pageInfo { startCursor endCursor } } }`,
					object{"c": cursor}).Get("deployments")
				return harness.Strings(c.Get("nodes.#.id")), c.Get("pageInfo.startCursor").String(), c.Get("pageInfo.endCursor").String()
			}
			all, _, _ := page("after", nil)
			require.Len(t, all, 5)
			var forward, backward []string
			var after, before any
			for range 3 {
				ids, _, end := page("first: 2, after", after)
				forward, after = append(forward, ids...), end
				ids, start, _ := page("last: 2, before", before)
				backward, before = slices.Concat(ids, backward), start
			}
			assert.Equal(t, all, forward, order)
			assert.Equal(t, all, backward, order)
		}
	})
}

func TestACursorOutlivesItsRow(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		for _, name := range []string{"b", "d", "f"} {
			r.Create(name)
		}
		const query = `query($after: String) { deployments(first: 2, after: $after, orderBy: {field: NAME, direction: ASC}) { nodes { name } pageInfo { endCursor } } }`
		cursor := r.Must(query).Get("deployments.pageInfo.endCursor").String()
		r.write(func(tx *store.Tx) { tx.Deployment.Delete().Where(deployment.Name("d")).ExecX(t.Context()) })
		r.Create("a")
		r.Create("e")
		assert.Equal(t, []string{"e", "f"}, harness.Strings(r.Must(query, object{"after": cursor}).Get("deployments.nodes.#.name")))

		for _, other := range []string{"deployments(after: $c)", "deployments(before: $c, orderBy: {field: NAME})", "revisions(after: $c)"} {
			assert.Contains(t, r.Fail("BAD_USER_INPUT", `query($c: String) { `+other+` { totalCount } }`, object{"c": cursor}).Message, "another connection or order")
		}
	})
}

func TestBadArgumentsOfAConnectionAreAllNamed(t *testing.T) {
	r := onSQLite(t)
	for arguments, paths := range map[string][]string{
		`first: 501`:                    {"first"},
		`first: 1, last: -1`:            {"last"},
		`after: "nonsense", offset: -1`: {"after", "offset"},
		`orderBy: [{field: NAME}, {field: NAME}], filter: {OR: [{createdUserId: {in: ["ann"]}}]}`: {"filter.OR[0].createdUserId.in", "orderBy[1].field"},
	} {
		assert.Equal(t, paths, pathsOf(r.Fail("BAD_USER_INPUT", `{ deployments(`+arguments+`) { totalCount } }`)), arguments)
	}
	r.Must(`{ a: deployments(first: 500, last: null) { totalCount } b: deployments(limit: 0) { totalCount } }`)
}

func TestEveryFilterAndOrderOfTheSchemaRuns(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		w := newWorld(r)
		ran := 0
		for parent, shape := range map[string]string{"Query": "{ %s }", "ModelDeployment": "{ deployments { nodes { %s } } }"} {
			for _, field := range schema.Types[parent].Fields {
				for _, arguments := range variations(w, field) {
					r.Must(fmt.Sprintf(shape, field.Name+"("+arguments+") { totalCount edges { cursor } }"))
					ran++
				}
			}
		}
		assert.Greater(t, ran, 500)
	})
}

func TestAFieldIsTheSameAloneAsAmongAll(t *testing.T) {
	r := onSQLite(t)
	newWorld(r)
	for _, connection := range schema.Query.Fields {
		nodes := schema.Types[connection.Type.Name()].Fields.ForName("nodes")
		if nodes == nil {
			continue
		}
		all := r.Must(`{ c: ` + connection.Name + `(first: 3) { nodes ` + everything(nodes.Type.Name(), 1) + ` } }`).Get("c.nodes.0")
		require.True(t, all.Exists(), connection.Name)
		for _, f := range schema.Types[nodes.Type.Name()].Fields {
			alone := r.Must(fmt.Sprintf(`{ c: %s(first: 3) { edges { node { ... on %s { %s %s } } } } }`,
				connection.Name, nodes.Type.Name(), call(f, "", false), everything(f.Type.Name(), 0))).Get("c.edges.0.node")
			assert.JSONEq(t, all.Get(f.Name).Raw, alone.Get(f.Name).Raw, "%s.%s", connection.Name, f.Name)
		}
	}

	// One place in the text, spread where it selects more and where it does not.
	for range 10 {
		data := r.Must(`{ deployments { nodes { ...F } edges { node { ...F replicas { nodes { name } } } } } }
			fragment F on ModelDeployment { replicas { nodes { id } } }`)
		assert.Equal(t, markProject, data.Get("deployments.edges.0.node.replicas.nodes.0.name").String())
	}
}

func TestNamesWorkInFilters(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.Create("one")
		r.Create("two")
		token := r.mutate("createAccessToken", `{modelDeploymentId: "one", expiresAt: "2999-01-01"}`, "token").Get("token").String()
		data := r.Must(`query($token: String) {
			a: revisions(filter: {deploymentId: "one"}) { totalCount }
			b: deployments(filter: {projectId: {equals: "default"}, id: {notIn: ["two", "none"]}}) { totalCount }
			c: deployments(filter: {projectId: {equals: "none"}}) { totalCount }
			d: accessTokens(filter: {token: {equals: $token}}) { totalCount }
			e: accessTokens(filter: {token: {notEquals: $token}}) { totalCount }
			f: accessTokens(filter: {token: {startsWith: "igt_"}}) { totalCount } }`, object{"token": token})
		assert.JSONEq(t, `[1, 1, 0, 1, 0, 1]`, data.Get("@values.#.totalCount").Raw)
	})
}
