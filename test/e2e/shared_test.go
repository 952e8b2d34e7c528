package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

func dial(t *testing.T, s *harness.Server, send string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprint(conn, send)
	require.NoError(t, err)
	return conn
}

func TestAStalledUploadDoesNotDelayTheExit(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config("limits: {upload-stall-seconds: 3600}"))
	for _, route := range []string{"POST /graphql", "GET /playground", "POST /d/x/", "POST " + chatCompletions} {
		dial(t, s, route+" HTTP/1.1\r\nHost: a\r\nContent-Length: 1000\r\n\r\n{")
	}
	awaitMetric(t, s.Client, "infergate_request_buffer_bytes", 1000)
	s.Stop()
}

func TestConnectionsThatSendNothingAreClosedFirst(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config("limits: {idle-connections: 10}"))
	oldest := dial(t, s, "")
	for range 20 {
		dial(t, s, "GET / HTTP/1.1\r\n")
	}
	require.NoError(t, oldest.SetReadDeadline(time.Now().Add(20*time.Second))) // which is before its header times out
	_, err := oldest.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	s.Must(`{ viewer { name } }`)
}

func TestBadCredentialsCostFewStatements(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	before, began := metricSum(s.Client, "infergate_sql_statements_total"), time.Now()
	var all sync.WaitGroup
	for i := range 30 {
		all.Go(func() {
			for range 10 {
				stranger := s.As([]string{"", "igk_wrong", "igt_wrong"}[i%3])
				assert.Equal(t, 401, stranger.Fetch(http.MethodPost, chatCompletions, chatRequest("m", "Hello")).Status)
			}
		})
	}
	all.Wait()
	assert.Less(t, metricSum(s.Client, "infergate_sql_statements_total")-before, 30+15*time.Since(began).Seconds())
}

func TestAnAnswerIsBoundedWhateverMakesItLarge(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config("limits: {answer-bytes: 1m, api-buffer-bytes: 16m}"))
	s.Create("large", object{"replicaCount": 0, "initialRevision": harness.Simulator("--label=" + strings.Repeat("x", 50_000))})
	specs := func(n int) string { return `{ latestRevision {` + numbered(n, `a%[1]d: spec `) + `} }` }
	s.Must(`{ deployment(id: "large") ` + specs(10) + `}`)
	assert.Contains(t, s.Fail("LIMIT_EXCEEDED", `{ deployment(id: "large") `+specs(30)+`}`).Message, "limits.answer-bytes")
	for _, transport := range harness.Transports {
		event, _ := s.Subscribe(transport, `subscription { deploymentChanged(id: "large") `+specs(30)+`}`).Next()
		require.Len(t, event.Errors, 1)
		assert.Contains(t, event.Errors[0].Message, "limits.answer-bytes")
	}
	typenames := `{ __schema { types { ` + numbered(99, strings.Repeat("a", 200)+`%[1]d: __typename `) + `} } }`
	assert.Contains(t, s.Fail("LIMIT_EXCEEDED", typenames).Message, "limits.answer-bytes")
	// These rows are large, though little of them is in the answer.
	rows := `{` + numbered(99, `a%[1]d: deployment(id: "large") { latestRevision { name } } `) + `}`
	assert.Contains(t, s.Fail("LIMIT_EXCEEDED", rows).Message, "limits.api-buffer-bytes")
	s.Must(`{ deployment(id: "large") ` + specs(10) + `}`)
}

func TestSubscriptionsAndLogStreamsAreDivided(t *testing.T) {
	t.Parallel()
	for limit, query := range map[string]string{
		"subscriptions": `subscription { deploymentChanged(id: "m") { name } } # %s`, "log-streams": `subscription { replicaLogs(replicaId: "%s") { text } }`,
	} {
		s := harness.Start(t, harness.Config("limits: {"+limit+": 16}"))
		query = fmt.Sprintf(query, s.Deployment(s.Deploy("m"), "replicas { nodes { id } }").Get("replicas.nodes.0.id").Str)
		greedy := s.NewKey("MEMBER", "default")
		var open []*harness.Subscription
		refusal := func(c *harness.Client) []harness.Error {
			open = append(open, c.Subscribe(harness.Transports[len(open)%2], query))
			first, _ := open[len(open)-1].Next()
			return first.Errors
		}
		for range 9 {
			require.Empty(t, refusal(greedy))
		}
		assert.Regexp(t, "share of limits."+limit, refusal(greedy))
		assert.Empty(t, refusal(s.Client))
		for _, subscription := range open {
			subscription.Close()
		}
		awaitMetric(t, s.Client, "infergate_open_requests", 0)
	}
}

func TestADeletedProjectsRowsGoAfterIt(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database)
		s.Must(`mutation { createProject(input: {name: "red"}) { project { id } } }`)
		id := s.Deploy("m", object{"metadata": object{"name": "m", "projectId": "red"}, "options": object{"capture": object{}}})
		_, err := s.Chat(t.Context(), harness.Prompt{Model: "m"})
		require.NoError(t, err)
		s.AwaitField(id, "requestCaptures { totalCount }", "requestCaptures.totalCount", "1")
		s.SeedUsage(id, 3000)
		s.Act("deleteDeployment", id)
		s.AwaitStatus(id, "DESTROYED")
		s.AwaitField(id, "requestCaptures { totalCount }", "requestCaptures.totalCount", "0")

		s.Must(`mutation { deleteProject(input: {id: "red"}) { __typename } }`)
		db := s.SQL()
		harness.Eventually(t, func() error {
			var left int
			err := db.QueryRow("SELECT (SELECT count(*) FROM usages) + (SELECT count(*) FROM deployments) + (SELECT count(*) FROM purges)").Scan(&left)
			if left > 0 {
				return fmt.Errorf("%d rows are left", left)
			}
			return err
		})
	})
}

func TestClientsRaiseErrorsOnceAndWithTheirReasons(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Deploy("broken", object{"initialRevision": harness.Simulator("--break-rate=1")})
	stopped := s.Deploy("stopped")
	s.Act("stopDeployment", stopped)
	s.AwaitStatus(stopped, "STOPPED")
	cmd := exec.CommandContext(t.Context(), harness.Need(t, "INFERGATE_TEST_NODE"), "testdata/openai/errors.js", s.URL)
	cmd.Env, cmd.Stderr = append(os.Environ(), "KEY="+s.Key), t.Output()
	output, err := cmd.Output()
	require.NoError(t, err)
	got := gjson.ParseBytes(output)
	for name, reason := range map[string]string{"missing": "does not exist", "stopped": "is stopped", "broken": "broke off", "openai": "is stopped"} {
		assert.Contains(t, got.Get(name+".message").Str, reason)
		assert.NotEmpty(t, got.Get(name+".id").Str, name)
		assert.EqualValues(t, 1, got.Get(name+".sent").Int(), name)
	}
}

func TestAStalledUploadIsToldSoAndItsRestIsNoRequest(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config("limits: {upload-stall-seconds: 1}"))
	for _, path := range []string{chatCompletions, "/d/" + s.Create("m", object{"replicaCount": 0}) + chatCompletions} {
		conn := dial(t, s, "POST "+path+" HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer "+s.Key+"\r\nContent-Length: 1000\r\n\r\n{")
		answer, err := io.ReadAll(conn) // which ends only once the server has closed the connection
		require.NoError(t, err)
		assert.Regexp(t, `(?s)^HTTP/1.1 408 .*limits.upload-stall-seconds.*\}\n$`, string(answer))
	}
}
