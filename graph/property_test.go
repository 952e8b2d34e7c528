package graph_test

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/test/harness"
)

// Few values, so that ties and matches are common; odd ones, so that a pattern, a locale or a plain lower() shows.
var (
	words = []string{
		"a", "A", "b", "B", "ab", "Z", "a b", "a-b", "a_b", "axb", "100%", `a\b`, "it's", "?", "$1", `"`, "é", "É", "Straße", "STRASSE",
		"ΣΟΦΟΣ", "σοφος", "İ", "ı", "i", "ǅ", "K", "모델", "😀", "\uFFFD",
	}
	needles         = append([]string{"", "%", "_", `\`, "ss", "ß", "S", "ς", "k", "ǆ", "/d/", "test/d/a"}, words...)
	statuses        = []string{"PENDING", "READY", "SCALING", "STOPPED", "DESTROYING", "DESTROYED"}
	replicaStatuses = []string{"PROVISIONING", "RUNNING", "TERMINATED", "FAILED_TO_START"}
	healths         = []string{"HEALTHY", "UNHEALTHY"}
	moments         = []time.Time{
		time.Date(1999, 12, 31, 23, 59, 59, 999_999_000, time.UTC), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC),
		time.Date(2026, 3, 1, 0, 0, 0, 1000, time.UTC), time.Date(2026, 3, 1, 0, 0, 0, 500_000_000, time.UTC),
		time.Date(2026, 3, 1, 0, 0, 0, 550_000_000, time.UTC), time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC),
	}
)

func pick[T any](random *rand.Rand, values []T) T { return values[random.IntN(len(values))] }

// populate stores deployments with revisions and replicas, and returns the same as records.
func populate(r *rig) (rows []record) {
	ctx, random := r.t.Context(), rand.New(rand.NewPCG(1, 2))
	newID := func() uuid.UUID {
		var id uuid.UUID
		for i := range id {
			id[i] = byte(random.Uint32())
		}
		return id
	}
	r.write(func(tx *store.Tx) {
		for i := range 40 {
			id, name, status, project := newID(), pick(random, words), pick(random, statuses), pick(random, words)
			created, updated, domain := pick(random, moments), pick(random, moments), pick(random, words[:4])
			tags := []string{pick(random, words), pick(random, words)}[:random.IntN(3)]
			home := tx.Project.Create().SetName(id.String() + "!").SetDomainName(domain).SetCreatedAt(created).SaveX(ctx)
			row := record{
				"id": id.String(), "name": name, "NAME": name, "NAME_IGNORING_CASE": lowerASCII(name), "status": status, "STATUS": status, "tags": tags, "openToPublic": i%3 == 0,
				"createdAt": created, "CREATED_AT": created, "UPDATED_AT": updated, "domainName": domain, "DOMAIN": domain,
				"PROJECT": project, "endpointUrl": publicURL + "/d/" + id.String(), "replicas": []record{},
			}
			// As deleted ones, their names may repeat.
			create := storetest.Deployment(tx, home.ID, name).SetID(id).SetStatus(spec.DeploymentStatus(status)).SetIntent(spec.Delete).
				SetTags(tags).SetPublic(i%3 == 0).SetCreatedAt(created.Local()).SetUpdatedAt(updated.Local()).SetDomainName(domain).SetProjectName(project)
			if len(tags) > 0 {
				row["TAG"] = slices.Min(tags)
			}
			if group := pick(random, words); i%4 > 0 {
				create.SetResourceGroup(group)
				row["resourceGroup"], row["RESOURCE_GROUP"] = group, group
			}
			if at := pick(random, moments); status == "DESTROYED" {
				create.SetDestroyedAt(at.Local())
				row["destroyedAt"], row["DESTROYED_AT"] = at, at
			}
			d := create.SaveX(ctx)
			if model := pick(random, words); i%5 > 0 {
				revision := storetest.Revision(tx, d, 1)
				if i%5 > 1 {
					revision.SetModel(model)
					row["model"] = model
				}
				d.Update().SetState(d.State.WithRollout(rollout.State{Current: revision.SaveX(ctx).ID})).ExecX(ctx)
			}
			for range random.IntN(6) {
				id, status, health, created := newID(), pick(random, replicaStatuses), pick(random, healths), pick(random, moments)
				storetest.Replica(tx, d).SetID(id).SetStatus(spec.ReplicaStatus(status)).SetHealth(spec.HealthStatus(health)).SetCreatedAt(created).ExecX(ctx)
				row["replicas"] = append(row["replicas"].([]record), record{
					"id": id.String(), "ID": id.String(), "status": status, "STATUS": status, "healthStatus": health, "createdAt": created, "CREATED_AT": created,
				})
			}
			rows = append(rows, row)
		}
	})
	return rows
}

type generator = *rapid.Generator[any]

func orNull(g generator) generator { return rapid.OneOf(g, g, g, g, g, rapid.Just[any](nil)) }

// objectOf makes objects of up to two of the fields.
func objectOf(fields map[string]generator) *rapid.Generator[object] {
	names := slices.Sorted(maps.Keys(fields))
	return rapid.Custom(func(t *rapid.T) object {
		o := object{}
		for range rapid.SampledFrom([]int{1, 1, 1, 1, 2, 0}).Draw(t, "size") {
			name := rapid.SampledFrom(names).Draw(t, "field")
			o[name] = orNull(fields[name]).Draw(t, name)
		}
		return o
	})
}

func testsOf(values []string, single, lists []string) generator {
	fields := map[string]generator{}
	for _, operator := range single {
		fields[operator] = rapid.SampledFrom(values).AsAny()
	}
	for _, operator := range lists {
		fields[operator] = rapid.SliceOfN(rapid.SampledFrom(values), 0, 5).AsAny()
	}
	return objectOf(fields).AsAny()
}

func filterOf(fields map[string]generator, depth int) *rapid.Generator[object] {
	if depth > 0 {
		inner := rapid.SliceOfN(filterOf(fields, depth-1), 0, 3).AsAny()
		return rapid.OneOf(objectOf(fields), objectOf(map[string]generator{"AND": inner, "OR": inner, "NOT": inner, "status": fields["status"]}))
	}
	return objectOf(fields)
}

func ordersOf(fields ...string) *rapid.Generator[[]object] {
	order := rapid.Custom(func(t *rapid.T) object {
		return object{"field": rapid.SampledFrom(fields).Draw(t, "field"), "direction": rapid.SampledFrom([]string{"ASC", "DESC"}).Draw(t, "direction")}
	})
	return rapid.SliceOfNDistinct(order, 0, min(3, len(fields)), func(o object) any { return o["field"] })
}

func filters(rows []record) (deployments, replicas *rapid.Generator[object]) {
	equality, lists := []string{"equals", "notEquals"}, []string{"in", "notIn"}
	text := testsOf(needles, []string{
		"equals", "notEquals", "contains", "notContains", "startsWith", "notStartsWith", "endsWith", "notEndsWith",
		"iEquals", "iNotEquals", "iContains", "iNotContains", "iStartsWith", "iNotStartsWith", "iEndsWith", "iNotEndsWith",
	}, []string{"in", "notIn", "iIn", "iNotIn"})
	moment := rapid.Custom(func(t *rapid.T) any {
		between := rapid.SampledFrom([]time.Duration{0, 0, 0, 1, -1}).Draw(t, "nanoseconds")
		return rapid.SampledFrom(moments).Draw(t, "time").Add(between).In(time.FixedZone("", rapid.IntRange(-11, 13).Draw(t, "zone")*3600))
	})
	times := map[string]generator{"equals": moment, "notEquals": moment, "before": moment, "after": moment}
	nullableTimes := maps.Clone(times)
	nullableTimes["isNull"] = rapid.Bool().AsAny()
	ofReplica := map[string]generator{
		"status": testsOf(replicaStatuses, equality, lists), "healthStatus": testsOf(healths, equality, lists), "createdAt": objectOf(times).AsAny(),
	}
	return filterOf(map[string]generator{
		"name": text, "model": text, "tags": text, "domainName": text, "resourceGroup": text, "endpointUrl": text,
		"id": testsOf(expected(rows, nil, nil, true, "", "")[:6], equality, lists), "status": testsOf(statuses, equality, lists),
		"openToPublic": rapid.Bool().AsAny(), "createdAt": objectOf(times).AsAny(), "destroyedAt": objectOf(nullableTimes).AsAny(),
		"hasReplica": filterOf(ofReplica, 1).AsAny(),
	}, 3), filterOf(ofReplica, 2)
}

const (
	pageVariables = `$ended: Boolean, $first: Int, $after: String, $last: Int, $before: String, $limit: Int, $offset: Int`
	pageArguments = `filter: $filter, orderBy: $orderBy, first: $first, after: $after, last: $last, before: $before, limit: $limit, offset: $offset`
	pageSelection = `{ totalCount edges { cursor node { id } } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } }`
)

func lowerASCII(text string) string {
	return regexp.MustCompile("[A-Z]").ReplaceAllStringFunc(text, strings.ToLower)
}

// checkPage holds a page to the part of all IDs that it should be.
func checkPage(t *rapid.T, page gjson.Result, all []string, from, to int) {
	from, to = min(max(from, 0), len(all)), min(max(to, 0), len(all))
	require.Equal(t, all[from:to], harness.Strings(page.Get("edges.#.node.id")))
	require.EqualValues(t, len(all), page.Get("totalCount").Int())
	require.Equal(t, to < len(all), page.Get("pageInfo.hasNextPage").Bool(), "hasNextPage")
	require.Equal(t, from > 0, page.Get("pageInfo.hasPreviousPage").Bool(), "hasPreviousPage")
}

func TestConnectionsAgreeWithAPlainModel(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		rows := populate(r)
		deploymentFilters, _ := filters(rows)
		const query = `query($filter: DeploymentFilter, $orderBy: [DeploymentOrder!], ` + pageVariables + `) {
			deployments(includeDestroyed: $ended, ` + pageArguments + `) ` + pageSelection + ` }`
		narrowed := 0
		rapid.Check(t, func(t *rapid.T) {
			filter := deploymentFilters.Draw(t, "filter")
			orders := ordersOf("NAME", "NAME_IGNORING_CASE", "CREATED_AT", "UPDATED_AT", "DESTROYED_AT", "STATUS", "DOMAIN", "PROJECT", "RESOURCE_GROUP", "TAG").Draw(t, "orderBy")
			ended := rapid.SampledFrom([]any{nil, true, false}).Draw(t, "includeDestroyed")
			size, mode := rapid.IntRange(4, 20).Draw(t, "size"), rapid.SampledFrom([]string{"first", "last", "limit"}).Draw(t, "mode")
			want := expected(rows, filter, orders, ended, "DESTROYED", "destroyedAt")
			if len(want) > 0 && len(want) < 25 {
				narrowed++
			}
			variables := object{"filter": filter, "orderBy": orders, "ended": ended, mode: size}
			for done := 0; done == 0 || done < len(want); done += size {
				response := r.Do(query, variables)
				require.Empty(t, response.Errors)
				page, from := response.Data.Get("deployments"), done
				switch mode {
				case "first":
					variables["after"] = page.Get("pageInfo.endCursor").String()
				case "last":
					variables["before"], from = page.Get("pageInfo.startCursor").String(), len(want)-done-size
				default:
					variables["offset"] = done + size
				}
				checkPage(t, page, want, from, from+size)
			}
		})
		require.Greater(t, narrowed, 30, "too few filters told rows apart for this to show much")
	})
}

func TestNestedConnectionsAgreeWithAPlainModel(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		rows := populate(r)
		_, replicaFilters := filters(rows)
		const query = `query($filter: ReplicaFilter, $orderBy: [ReplicaOrder!], ` + pageVariables + `) {
			deployments(first: 8) { nodes { id replicas(includeTerminated: $ended, ` + pageArguments + `) ` + pageSelection + ` } } }`
		rapid.Check(t, func(t *rapid.T) {
			filter, orders := replicaFilters.Draw(t, "filter"), ordersOf("CREATED_AT", "ID", "STATUS").Draw(t, "orderBy")
			ended := rapid.SampledFrom([]any{nil, true, false}).Draw(t, "includeTerminated")
			size, mode := rapid.IntRange(0, 4).Draw(t, "size"), rapid.SampledFrom([]string{"first", "last", "limit"}).Draw(t, "mode")
			variables, offset := object{"filter": filter, "orderBy": orders, "ended": ended, mode: size}, 0
			if mode == "limit" {
				offset = rapid.IntRange(0, 3).Draw(t, "offset")
				variables["offset"] = offset
			}
			response := r.Do(query, variables)
			require.Empty(t, response.Errors)
			for _, node := range response.Data.Get("deployments.nodes").Array() {
				row := rows[slices.IndexFunc(rows, func(row record) bool { return row["id"] == node.Get("id").String() })]
				want, from := expected(row["replicas"].([]record), filter, orders, ended, "TERMINATED", ""), offset
				if mode == "last" {
					from = len(want) - size
				}
				checkPage(t, node.Get("replicas"), want, from, from+size)
			}
		})
	})
}
