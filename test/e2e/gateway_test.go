package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

const chatCompletions = "/v1/chat/completions"

func chatRequest(model, text string, fields ...object) object {
	return harness.Merge(object{"model": model, "messages": []object{{"role": "user", "content": text}}}, harness.Merge(fields...))
}

// newAccessToken returns a client with a new access token, and the token's ID.
func newAccessToken(s *harness.Server, deployment string, fields ...object) (*harness.Client, string) {
	input := harness.Merge(object{"modelDeploymentId": deployment, "expiresAt": time.Now().Add(time.Hour)}, harness.Merge(fields...))
	made := s.Must(`mutation($input: CreateAccessTokenInput!) { createAccessToken(input: $input) { token accessToken { id } } }`, object{"input": input})
	return s.As(made.Get("createAccessToken.token").String()), made.Get("createAccessToken.accessToken.id").String()
}

func awaitChatStatus(t *testing.T, c *harness.Client, model string, status int) (reply harness.Reply) {
	t.Helper()
	harness.Eventually(t, func() error {
		if reply = c.Fetch(http.MethodPost, chatCompletions, chatRequest(model, "Hello")); reply.Status != status {
			return fmt.Errorf("got %d: %s", reply.Status, reply.Body)
		}
		return nil
	})
	return reply
}

func TestGatewayAccess(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	login := object{"username": "ann", "password": "open sesame"}
	id := s.Deploy("org/모델:7b", object{
		"initialRevision": harness.Simulator("--token-delay=0"),
		"networkAccess":   object{"basicAuth": login, "preferredDomainName": "llm.example.test"},
	})
	s.Create("other", object{"initialRevision": nil})
	token, tokenID := newAccessToken(s, id, object{"requestsPerMinute": 3})
	chat := func(c *harness.Client, model string, headers ...string) harness.Reply {
		return c.Fetch(http.MethodPost, chatCompletions, chatRequest(model, "Hello"), headers...)
	}

	assert.Equal(t, []string{"org/모델:7b"}, harness.Strings(token.Fetch(http.MethodGet, "/v1/models", nil).Get("data.#.id")))
	assert.Equal(t, 200, chat(token, "org/모델:7b").Status)
	assert.Equal(t, 404, chat(token, "other").Status)
	assert.Equal(t, 401, chat(s.As(""), "org/모델:7b").Status)
	assert.Equal(t, 200, chat(s.NewKey("VIEWER", "default"), "org/모델:7b").Status)
	assert.Equal(t, 200, chat(s.As(""), "org/모델:7b", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:open sesame"))).Status)
	assert.Equal(t, "deployment_pending", chat(s.Client, "other").Get("error.code").String())

	seen := token.Fetch(http.MethodGet, "/d/"+id+"/v1/simulator", nil)
	assert.NotContains(t, seen.Body, token.Key)
	assert.Equal(t, seen.Header.Get("X-Request-Id"), seen.Get("headers.X-Request-Id.0").String())
	for _, path := range []string{"/metrics", "/collective_rpc", "/v1/../metrics", "//metrics", "/%6detrics"} {
		assert.Equal(t, "route_not_allowed", s.Fetch(http.MethodGet, "/d/"+id+path, nil).Get("error.code").String(), path)
	}
	byDomain, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/v1/simulator", nil)
	require.NoError(t, err)
	byDomain.Host = "llm.example.test"
	byDomain.SetBasicAuth("ann", "open sesame")
	res, err := s.HTTP.Do(byDomain)
	require.NoError(t, err)
	res.Body.Close()
	assert.Equal(t, seen.Header.Get("X-Simulator-Replica"), res.Header.Get("X-Simulator-Replica"))

	s.Must(`mutation($id: ID!) { updateDeployment(input: {id: $id, name: "renamed"}) { changed } }`, object{"id": id})
	assert.Equal(t, seen.Header.Get("X-Simulator-Replica"), chat(token, "renamed").Header.Get("X-Simulator-Replica"), "the same process answers")
	assert.NotEmpty(t, awaitChatStatus(t, token, "renamed", 429).Header.Get("Retry-After"))
	s.Must(`mutation($id: ID!) { deleteAccessToken(input: {id: $id}) { deletedIds } }`, object{"id": tokenID})
	awaitChatStatus(t, token, "renamed", 401)

	s.Must(`mutation($id: ID!) { updateDeployment(input: {id: $id, openToPublic: true, basicAuth: null}) { changed } }`, object{"id": id})
	assert.Equal(t, 200, chat(s.As("EMPTY"), "renamed").Status)
	s.Must(`mutation($id: ID!) { stopDeployment(input: {id: $id}) { changed } }`, object{"id": id})
	assert.Contains(t, awaitChatStatus(t, s.Client, "renamed", 503).Body, "activateDeployment")
}

func TestGatewayMetersAndCaptures(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database)
		id := s.Deploy("chat", object{"initialRevision": harness.Simulator("--token-delay=0"), "options": object{"capture": object{}}})
		token, tokenID := newAccessToken(s, id)
		text := strings.Repeat("word", 64)
		streamed := token.Fetch(http.MethodPost, chatCompletions, chatRequest("chat", text, object{"stream": true, "max_tokens": 5}))
		assert.NotContains(t, streamed.Body, "usage")
		s.Fetch(http.MethodPost, chatCompletions, chatRequest("chat", text, object{"max_tokens": 7}))
		s.Fetch(http.MethodPost, chatCompletions, chatRequest("chat", text, object{"max_tokens": 0}))

		const query = `query($id: ID!, $token: ID!, $from: DateTime!) {
			deployment(id: $id) {
				all: usage(from: $from) { ...counts ttftP95Seconds }
				ofToken: usage(from: $from, accessTokenId: $token) { ...counts }
				requestCaptures { nodes { statusCode path requestBody responseBody truncated replicaId } }
			}
			viewer { projects { usage(from: $from) { requests } } }
		}
		fragment counts on UsagePoint { requests errors promptTokens cachedTokens completionTokens deviceSeconds }`
		variables := object{"id": id, "token": tokenID, "from": time.Now().Add(-time.Hour)}
		data := s.Await(query, variables, func(data gjson.Result) bool {
			return data.Get("deployment.all.0.requests").Int() == 3 && data.Get("deployment.requestCaptures.nodes.#").Int() == 3
		})
		counts := func(point string) (all []int64) {
			for _, field := range []string{"requests", "errors", "promptTokens", "cachedTokens", "completionTokens"} {
				all = append(all, data.Get("deployment."+point+".0."+field).Int())
			}
			return all
		}
		assert.Equal(t, []int64{3, 1, 128, 64, 12}, counts("all"))
		assert.Equal(t, []int64{1, 0, 64, 0, 5}, counts("ofToken"))
		assert.Positive(t, data.Get("deployment.all.0.ttftP95Seconds").Float())
		assert.EqualValues(t, 3, data.Get("viewer.projects.0.usage.0.requests").Int())
		first := data.Get("deployment.requestCaptures.nodes.2")
		assert.Equal(t, streamed.Body, first.Get("responseBody").String())
		assert.Contains(t, first.Get("requestBody").String(), text)
		assert.Contains(t, s.Fetch(http.MethodGet, "/metrics", nil).Body,
			`infergate_tokens_total{deployment="chat",deployment_id="`+id+`",kind="completion"} 12`)

		s.Fetch(http.MethodPost, chatCompletions, chatRequest("chat", text))
		s.Restart()
		assert.EqualValues(t, 4, s.Must(query, variables).Get("deployment.all.0.requests").Int(), "a shutdown loses nothing")
	})
}

func TestGatewayDoesBothHandshakes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for _, handshake := range []string{"vllm", "sglang"} {
		revision := harness.Merge(harness.Simulator("--token-delay=0", "--handshake="+handshake), object{"prefill": object{}})
		s.Deploy(handshake, object{"initialRevision": revision, "replicaCount": 2})
		for _, stream := range []bool{false, true} {
			forged := object{"stream": stream, "kv_transfer_params": object{"do_remote_prefill": true}, "bootstrap_room": 1}
			reply := s.Fetch(http.MethodPost, chatCompletions, chatRequest(handshake, "Hello", forged))
			require.Equal(t, 200, reply.Status, reply.Body)
			assert.NotEmpty(t, reply.Header.Get("X-Simulator-Prefill"))
			assert.NotEqual(t, reply.Header.Get("X-Simulator-Replica"), reply.Header.Get("X-Simulator-Prefill"))
		}
	}
}

func TestGatewayHeedsTheTrafficSwitch(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"initialRevision": harness.Simulator("--token-delay=0"), "replicaCount": 2, "options": object{"routing": "ROUND_ROBIN"}})
	routes := harness.Strings(s.Must(`query($id: ID!) { routes(filter: {deploymentId: $id}) { nodes { id } } }`, object{"id": id}).Get("routes.nodes.#.id"))
	awaitAnswerers := func(want ...string) {
		harness.Eventually(t, func() error {
			got := map[string]int{}
			for range 6 {
				got[awaitChatStatus(t, s.Client, "chat", 200).Header.Get("X-Infergate-Replica")]++
			}
			for _, replica := range want {
				if got[replica] != 6/len(want) {
					return fmt.Errorf("want %v in turn, got %v", want, got)
				}
			}
			return nil
		})
	}
	const flip = `mutation($id: ID!, $to: TrafficStatus!) { updateRouteTrafficStatus(input: {routeId: $id, trafficStatus: $to}) { route { id } } }`
	awaitAnswerers(routes...)
	s.Must(flip, object{"id": routes[0], "to": "INACTIVE"})
	awaitAnswerers(routes[1])
	s.Must(flip, object{"id": routes[0], "to": "ACTIVE"})
	awaitAnswerers(routes...)
}
