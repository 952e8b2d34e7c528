package gateway

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/access"
	"infergate/internal/engine"
	"infergate/internal/gateway/dialect"
	"infergate/internal/simulator"
	"infergate/internal/traffic"
)

// memorySink keeps an answer. It fails after a number of events, if that is set.
type memorySink struct {
	head      Head
	writes    []string
	failAfter int
}

func (s *memorySink) Begin(head Head) { s.head = head }
func (s *memorySink) Flush() error    { return nil }
func (s *memorySink) text() string    { return strings.Join(s.writes, "") }

func (s *memorySink) Write(p []byte) error {
	s.writes = append(s.writes, string(p))
	if s.failAfter > 0 && strings.Count(s.text(), "\n\n") >= s.failAfter {
		return assert.AnError
	}
	return nil
}

func newRequest(credential *access.Credential, path, body string) *Request {
	route := dialect.FindRoute(http.MethodPost, path)
	return &Request{
		ID: "id", Received: time.Now(), Credential: credential, Route: route,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: dialect.ParseBody(route, nil, "", []byte(body)),
	}
}

func TestDoNeedsNoHTTPServer(t *testing.T) {
	r := newRig(t, simulate(simulator.Settings{}))
	var sink memorySink
	require.NoError(t, r.Do(t.Context(), newRequest(&access.Credential{Caller: keys["viewer"]}, chatPath, streamBody), &sink))
	assert.Equal(t, 200, sink.head.Status)
	assert.Equal(t, r.d.Replicas[0].ID, sink.head.Replica.ID)
	assert.True(t, strings.HasSuffix(sink.text(), "data: [DONE]\n\n"))
	assert.EqualValues(t, 16, r.totals(1).CompletionTokens)

	sink = memorySink{}
	require.NoError(t, r.Do(t.Context(), newRequest(access.Anonymous(), chatPath, chatBody), &sink))
	assert.Equal(t, 401, sink.head.Status)
	assert.Contains(t, sink.text(), "invalid_api_key")
}

func TestSinksGetWholeEventsOnly(t *testing.T) {
	const event = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	for name, end := range map[string]func(http.ResponseWriter){
		"dies within an event": func(w http.ResponseWriter) { sendEvent(w, event[:20]); panic(http.ErrAbortHandler) },
		"ends within an event": func(w http.ResponseWriter) { sendEvent(w, event[:20]) },
		"has no last event":    func(http.ResponseWriter) {},
	} {
		r := newRig(t, &recorder{next: func(w http.ResponseWriter, _ *http.Request) { sendEvent(w, event); end(w) }})
		var sink memorySink
		require.ErrorIs(t, r.Do(t.Context(), newRequest(&access.Credential{Caller: keys["viewer"]}, chatPath, streamBody), &sink), ErrCut, name)
		require.Len(t, sink.writes, 2, name)
		assert.Equal(t, event, sink.writes[0], name)
		assert.Regexp(t, `^data: \{"error":\{"code":"replica_failed".*\}\n\n$`, sink.writes[1], name)
		assert.EqualValues(t, 1, r.totals(1).Failures, name)
	}
}

func TestAHangUpIsEstimatedAlikeForUsageAndLimits(t *testing.T) {
	r := newRig(t, &recorder{next: func(w http.ResponseWriter, req *http.Request) {
		sendEvent(w, strings.Repeat(`data: {"choices":[{"delta":{"content":"a"}}]}`+"\n\n", 271))
		<-req.Context().Done()
	}})
	token := r.addToken("token", access.Token{Limits: access.Limits{Rate: traffic.Spent{Tokens: 1000}}})
	req := newRequest(r.identify(t.Context(), "token", time.Now()), chatPath, streamBody)
	require.ErrorIs(t, r.Do(t.Context(), req, &memorySink{failAfter: 271}), assert.AnError)
	sum, prompt := r.totals(1), int64(len(streamBody)/4)
	assert.Equal(t, []int64{prompt, 271, prompt + 271}, []int64{sum.PromptTokens, sum.CompletionTokens, sum.EstimatedTokens})
	assert.Equal(t, prompt+271, r.Limiter.Spent()[token].Tokens)
}

func TestUsageSaysWhoPaysForWhat(t *testing.T) {
	r := newRig(t, simulate(simulator.Settings{}))
	r.d.Public = true
	r.apply()
	for bearer, payer := range map[string]uuid.UUID{"outsider": keys["outsider"].Projects[0], "viewer": project, "admin": project, "EMPTY": project} {
		require.Equal(t, 200, r.do(chatPath, `{"model":"m:sql"`+chatBody[len(`{"model":"m"`):], "Authorization", "Bearer "+bearer).status)
		r.awaitRest()
		minutes := r.Meter.Take()
		require.Len(t, minutes, 1)
		for minute := range minutes {
			assert.Equal(t, []any{payer, project, "m:sql", "m:sql"}, []any{minute.Payer, minute.Project, minute.Model, minute.Target}, bearer)
		}
	}
}

func TestTheGatewayNamesNoEngine(t *testing.T) {
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, e := range engine.All() {
			if e != engine.Custom {
				assert.NotRegexp(t, `(?i)\b`+strings.ReplaceAll(e.Name, "-", ".?"), string(source), path)
			}
		}
		return err
	}))
}
