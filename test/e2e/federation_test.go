package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

func TestFederationAnswersEntitiesInOrderWithNullForBadKeys(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	a, b := s.Create("a", object{"replicaCount": 0}), s.Create("b", object{"replicaCount": 0})
	deleted := s.Must(`mutation { createAutoScalingRule(input: {deploymentId: "a", metricSource: GATEWAY, metricName: "concurrency", target: 2, maxReplicas: 2}) { rule { id } } }`).
		Get("*.rule.id").Str
	s.Must(`mutation($id: ID!) { deleteAutoScalingRule(input: {id: $id}) { deletedIds } }`, object{"id": deleted})
	revision := s.Deployment(a, "latestRevision { id }").Get("latestRevision.id").Str

	type entity struct {
		key  object
		want string
	}
	key := func(kind string, id any) object { return object{"__typename": kind, "id": id} }
	entities := []entity{
		{key("ModelDeployment", b), b}, {key("ModelDeployment", nil), ""}, {key("AutoScalingRule", deleted), ""},
		{key("ModelRevision", revision), revision}, {key("ModelDeployment", b), b},
	}
	ids := func(c *harness.Client, entities []entity) (got, want []string) {
		var keys []object
		for _, e := range entities {
			keys, want = append(keys, e.key), append(want, e.want)
		}
		for _, e := range c.Must(`query($keys: [_Any!]!) { _entities(representations: $keys) { ... on Node { id } } }`, object{"keys": keys}).Get("_entities").Array() {
			got = append(got, e.Get("id").Str)
		}
		return got, want
	}
	for range entities {
		got, want := ids(s.Client, entities)
		assert.Equal(t, want, got)
		entities = append(entities[1:], entities[0])
	}

	s.Must(`mutation { createProject(input: {name: "other"}) { project { id } } }`)
	got, _ := ids(s.NewKey("MEMBER", "other"), entities)
	assert.Equal(t, make([]string, 5), got)
}

func TestFederationSchemaFollowsTheSettings(t *testing.T) {
	t.Parallel()
	printed := func(settings string) (string, error) {
		file := filepath.Join(t.TempDir(), "infergate.yaml")
		require.NoError(t, os.WriteFile(file, []byte(settings), 0o600))
		output, err := harness.Command(t, "schema", "--subgraph", "--config", file).CombinedOutput()
		return string(output), err
	}
	sdl, err := printed("")
	require.NoError(t, err)
	assert.Equal(t, sdl, harness.Start(t).Must(`{ _service { sdl } }`).Get("_service.sdl").Str)
	assert.Contains(t, sdl, `type ModelDeployment implements Node @key(fields: "id")`)
	assert.Contains(t, sdl, "type PageInfo @shareable")
	for _, hostOwned := range []string{"type Viewer ", "type Project ", "type ApiKey ", "CallerRole", " node("} {
		assert.NotContains(t, sdl, hostOwned)
	}

	sdl, err = printed("federation: {omit: [Query.node, ModelDeployment.rollout], rename: {DateTime: Instant}}")
	require.NoError(t, err)
	assert.Contains(t, sdl, "type Viewer ")
	assert.Contains(t, sdl, "createdAt: Instant!")
	assert.NotContains(t, sdl, "type Rollout ")

	problems, err := printed("federation: {omit: [Query.nod], rename: {Project: P, IntFilter: StringFilter}}")
	require.Error(t, err)
	assert.Regexp(t, `IntFilter is "StringFilter", which is the name of another type\n.*Project is not an input type.*\n.*did you mean "Query.node"`, problems)

	whole, err := harness.Command(t, "schema").Output()
	require.NoError(t, err)
	file, err := os.ReadFile(filepath.Join(harness.Root(), "schema.graphqls"))
	require.NoError(t, err)
	assert.Equal(t, string(file), string(whole))
}
