package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

func TestADeploymentFromCreationToDeletion(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database)
		id := s.Deploy("org/Model:7B", object{"replicaCount": 2})
		refusal := func() string {
			return s.Fetch(http.MethodPost, "/v1/chat/completions", object{"model": id, "messages": []object{}}).Get("error.code").String()
		}
		d := s.Deployment(id, `endpointUrl replicaState { running } currentRevision { revisionNumber } replicas { nodes { id logs } }`)
		assert.JSONEq(t, `[2, 1]`, d.Get("[replicaState.running,currentRevision.revisionNumber]").Raw)
		assert.Contains(t, strings.ToLower(d.Get("replicas.nodes.0.logs").String()), "simulator")
		for _, base := range []string{"", d.Get("endpointUrl").String()} {
			_, err := s.Chat(t.Context(), harness.Prompt{Model: "org/Model:7B", Base: base})
			require.NoError(t, err)
		}

		s.Act("stopDeployment", id)
		assert.Equal(t, "deployment_stopped", refusal(), "the next request after a stop is refused")
		s.AwaitStatus(id, "STOPPED")
		ended := s.Deployment(id, `none: replicas { totalCount } replicas(includeTerminated: true) { nodes { status logs(tail: 200) stamped: logs(tail: 1, timestamps: true) } }`)
		assert.JSONEq(t, `[0, ["TERMINATED", "TERMINATED"]]`, ended.Get("[none.totalCount,replicas.nodes.#.status]").Raw)
		assert.Contains(t, strings.ToLower(ended.Get("replicas.nodes.0.logs").String()), "simulator", "an ended replica's last lines are kept")
		assert.Regexp(t, `^\d{4}-\d\d-\d\dT\S+ [^\n]*\n$`, ended.Get("replicas.nodes.0.stamped").String())

		s.Act("activateDeployment", id)
		assert.Len(t, s.AwaitStatus(id, "READY").Get("replicas.nodes").Array(), 2)

		s.Act("deleteDeployment", id)
		s.AwaitStatus(id, "DESTROYED")
		assert.Equal(t, "model_not_found", refusal())
		counts := s.Must(`{ a: deployments { totalCount } b: deployments(filter: {destroyedAt: {isNull: false}}) { totalCount } c: revisions { totalCount } }`)
		assert.JSONEq(t, `[0, 1, 1]`, counts.Get("@values.#.totalCount").Raw)
	})
}

func TestSubscriptionsFollowADeployment(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for _, transport := range harness.Transports {
		name := string(transport)
		id := s.Create(name, object{"replicaCount": 0})
		of := object{"id": name}
		deployment := s.Subscribe(transport, `subscription($id: ID) { deploymentChanged(id: $id) { status replicaState { running } } }`, of)
		replicas := s.Subscribe(transport, `subscription($id: ID!) { replicaChanged(deploymentId: $id) { id status healthStatus } }`, of)
		first, _ := deployment.Next()
		assert.EqualValues(t, 0, first.Data.Get("deploymentChanged.replicaState.running").Int())

		s.Scale(id, 1)
		deployment.Until(func(data gjson.Result) bool {
			return data.Get("deploymentChanged.[status,replicaState.running]").Raw == `["READY",1]`
		})
		replica := replicas.Until(func(data gjson.Result) bool { return data.Get("replicaChanged.healthStatus").String() == "HEALTHY" })

		logs := s.Subscribe(transport, `subscription($id: ID!) { replicaLogs(replicaId: $id) { time text } }`, object{"id": replica.Get("replicaChanged.id").String()})
		logs.Until(func(data gjson.Result) bool { return data.Get("replicaLogs.time").Time().Year() > 2000 })
		_, err := s.Chat(t.Context(), harness.Prompt{Model: name})
		require.NoError(t, err)
		logs.Until(func(data gjson.Result) bool {
			return strings.Contains(data.Get("replicaLogs.text").String(), "/v1/chat/completions")
		})

		s.Act("deleteDeployment", id)
		replicas.Until(func(data gjson.Result) bool { return data.Get("replicaChanged.status").String() == "TERMINATED" })
		deployment.Until(func(data gjson.Result) bool { return data.Get("deploymentChanged.status").String() == "DESTROYED" })
		for _, subscription := range []*harness.Subscription{deployment, replicas, logs} {
			assert.Empty(t, subscription.End(), "it ends with what it follows")
		}
	}
}

func TestASubscriberThatDoesNotReadHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	// Each event is far larger than what the sockets between hold.
	const large = `subscription { deploymentChanged(id: "m") { version a: tags b: tags c: tags d: tags e: tags f: tags g: tags h: tags } }`
	var tags []string
	for i := range 900 {
		tags = append(tags, strings.Repeat(string(rune('a'+i%26)), 256-i/26))
	}
	id := s.Create("m", object{"metadata": object{"name": "m", "tags": tags}, "initialRevision": nil})
	asleep := s.Subscribe(harness.SSE, large)
	awake := s.Subscribe(harness.WebSocket, `subscription { deploymentChanged(id: "m") { version } }`)
	const changes = 30
	for count := range changes {
		s.Scale(id, 2+count)
		awake.Until(func(data gjson.Result) bool { return data.Get("deploymentChanged.version").Int() == int64(2+count) })
	}
	events := 0
	asleep.Until(func(data gjson.Result) bool {
		events++
		return data.Get("deploymentChanged.version").Int() == 1+changes
	})
	assert.Less(t, events, changes, "it skips to the latest state")
}

func TestSecretsAndCredentialsReachReplicasAsTheyNextStart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--log-level=debug"))
	setSecret := func(value string) {
		s.Must(`mutation($value: String!) { setProjectSecret(input: {name: "word", value: $value}) { secret { id } } }`, object{"value": value})
	}
	setSecret("first-hush")
	id := s.Deploy("m", object{"initialRevision": object{"modelRuntimeConfig": object{
		"runtimeVariantId": "simulator", "includeCredentials": true, "environ": object{"entries": []object{{"name": "WORD", "secret": "word"}}},
		"extraArgs": []string{"--show-env=WORD", "--show-env=INFERGATE_URL", "--show-env=INFERGATE_API_KEY"},
	}}})
	environment := func() gjson.Result { return s.Fetch(http.MethodGet, "/d/"+id+"/v1/simulator", nil).Get("env") }
	before := environment()
	assert.Equal(t, s.URL, before.Get("INFERGATE_URL").String())
	replica := s.As(before.Get("INFERGATE_API_KEY").String())
	assert.Equal(t, "READY", replica.Deployment("m", "status").Get("status").String())
	_, err := replica.Chat(t.Context(), harness.Prompt{Model: "m"})
	require.NoError(t, err)
	replica.Fail("FORBIDDEN", `mutation { stopDeployment(input: {id: "m"}) { changed } }`)

	setSecret("second-hush")
	key := s.Must(`{ apiKeys { nodes { id } } }`).Get("apiKeys.nodes.0.id").String()
	s.Must(`mutation($id: ID!) { deleteApiKey(input: {id: $id}) { deletedIds } }`, object{"id": key})
	assert.Equal(t, "first-hush", environment().Get("WORD").String())
	s.Act("restartDeployment", id)
	s.AwaitStatus(id, "READY")
	after := environment()
	assert.Equal(t, "second-hush", after.Get("WORD").String())
	replica.Fail("UNAUTHENTICATED", `{ viewer { name } }`)
	replica = s.As(after.Get("INFERGATE_API_KEY").String())
	replica.Must(`{ viewer { name } }`)

	everything := s.Deployment(id, `statusMessage latestRevision { spec manifests } events(first: 100) { nodes { message } }`).Raw + s.Log()
	assert.NotContains(t, everything, "-hush")
	assert.NotContains(t, everything, replica.Key)

	s.Act("deleteDeployment", id)
	replica.Fail("UNAUTHENTICATED", `{ viewer { name } }`)
}
