package e2e

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// firstEvent returns the first data of an event stream, and hangs up.
func firstEvent(t *testing.T, response *http.Response) string {
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			return data
		}
	}
	t.Fatal("the stream has no event")
	return ""
}

func TestTransportRunsNoMutationThatAnotherSiteCouldSend(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const mutation = `mutation { createProject(input: {name: "forged"}) { project { id } } }`
	inURL := "/graphql?query=" + url.QueryEscape(mutation)
	asJSON := fmt.Sprintf(`{"query": %q}`, mutation)

	for _, contentType := range []string{"", "text/plain", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x", "application/graphql"} {
		assert.Equal(t, http.StatusUnsupportedMediaType, s.Fetch("POST", inURL, asJSON, "Content-Type", contentType).Status, contentType)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, s.Fetch("GET", inURL, nil).Status)
	assert.Equal(t, http.StatusMethodNotAllowed, s.Fetch("GET", inURL, nil, "Accept", "text/event-stream").Status)
	assert.Equal(t, http.StatusMethodNotAllowed, s.Fetch("PUT", "/graphql", asJSON).Status)
	assert.Equal(t, `{"data":{"projects":{"totalCount":1}}}`, s.Fetch("GET", "/graphql?query="+url.QueryEscape("{projects{totalCount}}"), nil).Body)
}

func TestTransportSaysWhatIsWrongWithARequest(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for body, want := range map[string]string{
		``:                                 "is empty",
		`{"query": "{"`:                    "not valid JSON",
		`[{"query": "{__typename}"}]`:      "one JSON object",
		`{"query": "{__typename}"} {}`:     "goes on after",
		`{"query": "{a}", "variables": 1}`: `"variables" must be an object`,
		"{\"query\": \"{a(b: \xff)}\"}":    "not valid UTF-8",
		`{"query": "query A {__typename} query B {__typename}"}`:                                                      "operationName",
		`{"query": "subscription { deploymentChanged { id } }"}`:                                                      "text/event-stream",
		`{"query": "{ viewer { ... @defer { name } } }"}`:                                                             "defer",
		`{"query": "query($f: NameFilter) { projects(filter: $f) { totalCount } }", "variables": {"f": {"nme": {}}}}`: "$f.nme: unknown field",
	} {
		reply := s.Fetch("POST", "/graphql", body)
		assert.Contains(t, reply.Get("errors.0.message").Str, want, body)
		assert.NotEmpty(t, reply.Get("errors.0.extensions.code").Str, body)
		assert.False(t, reply.Get("data").Exists(), body)
	}
	reply := s.As("").Fetch("POST", "/graphql", `{"query": "{__typename}"}`)
	assert.Equal(t, http.StatusUnauthorized, reply.Status)
	assert.Equal(t, "UNAUTHENTICATED", reply.Get("errors.0.extensions.code").Str)

	problem := s.Fail("BAD_USER_INPUT", `mutation($input: CreateDeploymentInput!) { createDeployment(input: $input) { changed } }`, object{"input": object{
		"metadata": object{"name": "a\x00"}, "replicaCount": 1 << 31, "initialRevision": object{"image": object{"id": "a", "variant": "b"}},
	}})
	assert.Len(t, problem.Fields, 3)
	for _, path := range []string{"input.metadata.name", "input.replicaCount", "input.initialRevision.image"} {
		assert.Contains(t, problem.Fields, path)
	}
	lowerCase := s.Do(`query($s: DeploymentStatus) { deployments(filter: {status: {equals: $s}}) { totalCount } }`, object{"s": "ready"})
	assert.NotEmpty(t, lowerCase.Errors)

	spec := s.Must(`mutation { upsertRevisionPreset(input: {name: "p", revision: {modelRuntimeConfig: {inferenceRuntimeConfig: {v: 1.10, l: {k: []}}}}}) { preset { spec } } }`)
	assert.Equal(t, `{"l":{"k":[]},"v":1.10}`, spec.Get("*.preset.spec.modelRuntimeConfig.inferenceRuntimeConfig").Raw)
}

func TestTransportPersistsQueriesInABoundedCache(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	send := func(query, text string) harness.Reply {
		hash := fmt.Sprintf("%x", sha256.Sum256([]byte(query)))
		return s.Fetch("POST", "/graphql", object{"query": text, "extensions": object{"persistedQuery": object{"version": 1, "sha256Hash": hash}}})
	}
	const query = `{ viewer { role } }`
	assert.Equal(t, "PersistedQueryNotFound", send(query, "").Get("errors.0.message").Str)
	assert.Equal(t, "BAD_USER_INPUT", send(query, "{ __typename }").Get("errors.0.extensions.code").Str)
	assert.Equal(t, "ADMIN", send(query, query).Get("data.viewer.role").Str)
	assert.Equal(t, "ADMIN", send(query, "").Get("data.viewer.role").Str)

	for i := range 500 {
		other := fmt.Sprintf("query Q%d { __typename }", i)
		send(other, other)
	}
	assert.Equal(t, "PersistedQueryNotFound", send(query, "").Get("errors.0.message").Str)
}

func TestTransportLetsOnlyConfiguredOriginsIn(t *testing.T) {
	t.Parallel()
	const app, stranger = "https://app.example", "https://stranger.example"
	s := harness.Start(t)
	allowed := func(path, origin string) []string {
		reply := s.As("").Fetch("OPTIONS", path, nil, "Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
		return reply.Header.Values("Access-Control-Allow-Origin")
	}
	socketOpens := func(origin string) bool {
		conn, _, err := websocket.Dial(t.Context(), s.URL+"/graphql", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}})
		if err == nil {
			_ = conn.CloseNow()
		}
		return err == nil
	}
	assert.Empty(t, allowed("/graphql", app))
	assert.Empty(t, allowed("/v1/chat/completions", app))
	assert.False(t, socketOpens(app))
	assert.True(t, socketOpens(s.URL))

	s.Restart(harness.Flags("--cors-origins", app))
	for _, path := range []string{"/graphql", "/v1/chat/completions"} {
		assert.Equal(t, []string{app}, allowed(path, app))
		assert.Empty(t, allowed(path, stranger))
		refusal := s.As("").Fetch("POST", path, `{}`, "Origin", app)
		assert.Equal(t, []string{app}, refusal.Header.Values("Access-Control-Allow-Origin"), "a page can read why it was refused")
	}
	assert.True(t, socketOpens(app))
	assert.False(t, socketOpens(stranger))
}

func TestTransportEndsASubscriptionWithItsKey(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Create("watched", object{"initialRevision": nil})
	const watch = `subscription { deploymentChanged(id: "watched") { tags } }`
	const newKey = `mutation($at: DateTime) { createApiKey(input: {userName: "u", role: VIEWER, projectId: "default", expiresAt: $at}) { key apiKey { id } } }`
	codes := func(subscription *harness.Subscription) (codes []string) {
		for _, err := range subscription.End() {
			codes = append(codes, err.Code)
		}
		return codes
	}

	for _, transport := range harness.Transports {
		t.Run(string(transport), func(t *testing.T) {
			admin := s.In(t)
			assert.Equal(t, []string{"UNAUTHENTICATED"}, codes(admin.As("").Subscribe(transport, watch)))
			assert.Equal(t, []string{"GRAPHQL_VALIDATION_FAILED"}, codes(admin.Subscribe(transport, `subscription { nothing }`)))
			assert.Equal(t, []string{"NOT_FOUND"}, codes(admin.Subscribe(transport, `subscription { deploymentChanged(id: "none") { id } }`)))

			key := admin.Must(newKey).Get("createApiKey")
			subscription := admin.As(key.Get("key").Str).Subscribe(transport, watch)
			subscription.Until(func(gjson.Result) bool { return true })
			admin.Must(`mutation($tag: String!) { updateDeployment(input: {id: "watched", tags: [$tag]}) { changed } }`, object{"tag": transport})
			subscription.Until(func(data gjson.Result) bool { return data.Get("deploymentChanged.tags.0").Str == string(transport) })
			admin.Must(`mutation($id: ID!) { deleteApiKey(input: {id: $id}) { deletedIds } }`, object{"id": key.Get("apiKey.id").Str})
			assert.Equal(t, []string{"UNAUTHENTICATED"}, codes(subscription))

			expiring := admin.Must(newKey, object{"at": time.Now().Add(3 * time.Second)}).Get("createApiKey.key").Str
			assert.Equal(t, []string{"UNAUTHENTICATED"}, codes(admin.As(expiring).Subscribe(transport, watch)))
		})
	}
}

func TestTransportChecksTheKeyForEachOperationOnASocket(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	key := s.Must(`mutation { createApiKey(input: {userName: "u", role: ADMIN}) { key apiKey { id } } }`).Get("createApiKey")
	conn, _, err := websocket.Dial(t.Context(), s.URL+"/graphql", &websocket.DialOptions{
		Subprotocols: []string{"graphql-transport-ws"}, HTTPHeader: http.Header{"Authorization": {"Bearer " + key.Get("key").Str}},
	})
	require.NoError(t, err)
	defer func() { _ = conn.CloseNow() }()
	exchange := func(message object, reply string) gjson.Result {
		require.NoError(t, wsjson.Write(t.Context(), conn, message))
		for {
			_, data, err := conn.Read(t.Context())
			require.NoError(t, err)
			if gjson.GetBytes(data, "type").Str == reply {
				return gjson.GetBytes(data, "payload")
			}
		}
	}
	query := func(id string) gjson.Result {
		return exchange(object{"type": "subscribe", "id": id, "payload": object{"query": "{ viewer { name } }"}}, "next")
	}

	exchange(object{"type": "connection_init"}, "connection_ack")
	assert.Equal(t, "u", query("1").Get("data.viewer.name").Str)
	s.Must(`mutation($id: ID!) { deleteApiKey(input: {id: $id}) { deletedIds } }`, object{"id": key.Get("apiKey.id").Str})
	assert.Equal(t, "UNAUTHENTICATED", query("2").Get("errors.0.extensions.code").Str)
}
