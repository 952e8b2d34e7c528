package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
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

// addEchoModel makes "chat" a model that answers with the first word of a prompt. It refuses "bad", fails "flaky" once,
// and never answers "wait". Each answer has 10 tokens.
func addEchoModel(t *testing.T, s *harness.Server) {
	var failed sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		word, _, _ := strings.Cut(gjson.GetBytes(body, "messages.0.content").Str, " ")
		w.Header().Set("Content-Type", "application/json")
		switch word {
		case "wait":
			<-r.Context().Done()
		case "bad":
			http.Error(w, "no JSON\nat all", http.StatusBadRequest)
			return
		case "flaky":
			if _, again := failed.LoadOrStore(word, nil); !again {
				panic(http.ErrAbortHandler)
			}
		}
		fmt.Fprintf(w, "{\n"+`"choices": [{"message": {"content": %q}}], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}`, word)
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.AddProvider("echo", server.URL+"/v1", "key")
	s.ApplyModel("chat", object{"providerId": "echo", "model": "m"})
}

func batchOf(words ...string) []byte {
	return harness.BatchFile(len(words), func(i int) object { return chatRequest("chat", words[i], object{"max_tokens": 1}) })
}

const echoed = "response.body.choices.0.message.content"

func TestABatchFromItsFileToItsResults(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database)
		addEchoModel(t, s)
		maker := s.NewKey("CALLER", "default")
		batch := maker.AwaitBatch(maker.StartBatch(batchOf("one", "bad", "flaky")), "completed")
		assert.JSONEq(t, `[{"total": 3, "completed": 2, "failed": 1}, 20, "chat"]`, batch.Get("[request_counts,usage.total_tokens,model]").Raw)
		results := maker.BatchResults(batch)
		assert.Equal(t, []string{"one", "400", "flaky"}, []string{results["0"].Get(echoed).Str, results["1"].Get("response.status_code").Raw, results["2"].Get(echoed).Str})
		assert.JSONEq(t, `[{"status": "completed", "total": 3}]`, s.Must(`{ batches(filter: {status: {equals: "completed"}}) { nodes { status total } } }`).Get("batches.nodes").Raw)
		assert.Equal(t, 409, maker.Fetch("POST", "/v1/batches/"+batch.Get("id").Str+"/cancel", nil).Status)

		s.Must(`mutation { createProject(input: {name: "other"}) { project { id } } }`)
		output := "/v1/files/" + batch.Get("output_file_id").Str
		for c, status := range map[*harness.Client]int{
			s.Client: 200, s.NewKey("MEMBER", "default"): 200, s.NewKey("VIEWER", "default"): 404, s.NewKey("CALLER", "default"): 404, s.NewKey("MEMBER", "other"): 404, s.As(""): 401,
		} {
			for _, path := range []string{output, output + "/content", "/v1/batches/" + batch.Get("id").Str} {
				assert.Equal(t, status, c.Fetch("GET", path, nil).Status, path)
			}
			assert.Equal(t, status == 200, c.Fetch("GET", "/v1/files", nil).Get("data.0").Exists())
		}
		assert.Empty(t, s.Fetch("GET", "/v1/batches", nil, "OpenAI-Project", "other").Get("data").Array())
		assert.Equal(t, 404, maker.Fetch("GET", "/v1/batches", nil, "OpenAI-Project", "other").Status)

		page := maker.Fetch("GET", "/v1/files?limit=2&order=asc", nil)
		rest := maker.Fetch("GET", "/v1/files?limit=2&order=asc&after="+page.Get("last_id").Str, nil)
		assert.Equal(t, `["batch","batch_output"] true ["batch_output"] false`, fmt.Sprint(page.Get("data.#.purpose"), page.Get("has_more"), rest.Get("data.#.purpose"), rest.Get("has_more")))
		assert.Equal(t, string(batchOf("one", "bad", "flaky")), maker.Fetch("GET", "/v1/files/"+page.Get("first_id").Str+"/content", nil).Body)
		assert.True(t, maker.Fetch("DELETE", output, nil).Get("deleted").Bool())
		assert.Equal(t, 404, maker.Fetch("GET", output+"/content", nil).Status)

		invalid := maker.AwaitBatch(maker.StartBatch(append(batchOf("a"), batchOf("b")...)), "failed")
		assert.JSONEq(t, `[2, "duplicate_custom_id", 0]`, invalid.Get("[errors.data.0.line,errors.data.0.code,request_counts.completed]").Raw)
		stranger := s.NewKey("MEMBER", "other")
		assert.Equal(t, "model_not_found", stranger.AwaitBatch(stranger.StartBatch(batchOf("a")), "failed").Get("errors.data.0.code").Str)
	})
}

func TestABatchThatIsStoppedKeepsWhatItHasDone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	addEchoModel(t, s)
	many := batchOf(strings.Fields(strings.Repeat("word ", 40))...)

	id := s.StartBatch(batchOf("one", "wait"))
	assert.True(t, s.Fetch("DELETE", "/v1/files/"+s.AwaitLines(id, 1).Get("input_file_id").Str, nil).Get("deleted").Bool())
	s.Restart()
	for range 2 {
		assert.Equal(t, 200, s.Fetch("POST", "/v1/batches/"+id+"/cancel", nil).Status)
	}
	assert.Len(t, s.BatchResults(s.AwaitBatch(id, "cancelled")), 1)

	key, _ := newKey(s.Client, "CALLER", object{"budget": object{"period": "MONTH", "maxTokens": 200}})
	batch := s.AwaitBatch(s.As(key).StartBatch(many), "failed")
	results := s.BatchResults(batch)
	assert.Equal(t, []any{40, "word", "insufficient_quota"}, []any{len(results), results["0"].Get(echoed).Str, results["39"].Get("error.code").Str})
	assert.InDelta(t, 19, batch.Get("request_counts.completed").Int(), 1)

	key, keyID := newKey(s.Client, "CALLER", object{"requestsPerMinute": 3})
	id = s.As(key).StartBatch(many)
	s.AwaitLines(id, 3)
	s.Must(`mutation($id: ID!) { deleteApiKey(input: {id: $id}) { deletedIds } }`, object{"id": keyID})
	s.Restart() // or else its lines would wait for the rate limit's minute first
	assert.JSONEq(t, `["invalid_api_key", {"total": 40, "completed": 3, "failed": 37}]`, s.AwaitBatch(id, "failed").Get("[errors.data.0.code,request_counts]").Raw)

	id = s.StartBatch(batchOf("one", "wait"))
	s.AwaitLines(id, 1)
	s.Stop()
	_, err := s.SQL().Exec("UPDATE batches SET expires_at = created_at")
	require.NoError(t, err)
	s.Restart()
	results = s.BatchResults(s.AwaitBatch(id, "expired"))
	assert.Equal(t, []string{"one", "batch_expired"}, []string{results["0"].Get(echoed).Str, results["1"].Get("error.code").Str})
}

func TestAProjectsFilesAreBoundedAndExpire(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config("limits: {file-bytes: 3MiB}"))
	large := make([]byte, 2<<20)
	first := s.Upload(large, "expires_after[anchor]", "created_at", "expires_after[seconds]", "3600")
	assert.EqualValues(t, 3600, first.Get("expires_at").Int()-first.Get("created_at").Int())
	assert.Equal(t, "storage_full", s.Upload(large).Get("error.code").Str)
	assert.Contains(t, s.Upload(nil, "purpose", "fine-tune").Body, "must be batch")
	assert.Len(t, s.Fetch("GET", "/v1/files", nil).Get("data").Array(), 1)

	s.Stop()
	_, err := s.SQL().Exec("UPDATE files SET expires_at = created_at")
	require.NoError(t, err)
	s.Restart()
	assert.Equal(t, 404, s.Fetch("GET", "/v1/files/"+first.Get("id").Str, nil).Status)
	require.Eventually(t, func() bool { return s.Upload(large).Status == 200 }, harness.Patience, 100*time.Millisecond)
}

func TestABatchWakesItsModelAndACustomEngineKeepsItsOwnFiles(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("chat", object{"scaling": object{"minReplicas": 0, "maxReplicas": 1, "idleSeconds": 1}, "options": object{"maxConcurrency": 2}})
	s.Deploy("own", object{"initialRevision": object{"modelRuntimeConfig": object{"runtimeVariantId": "custom"}, "modelDefinition": object{"models": []object{{
		"service": object{"commands": []string{fmt.Sprintf(`exec '%s' simulate --host "$HOST" --port {port}`, harness.Binary(t))}, "healthCheck": object{"path": "/health"}},
	}}}}})
	s.AwaitStatus(id, "IDLE")
	token, _ := newAccessToken(s, id)
	for _, c := range []*harness.Client{token, s.Client} {
		assert.EqualValues(t, 3, c.AwaitBatch(c.StartBatch(batchOf("a", "b", "c")), "completed").Get("request_counts.completed").Int())
	}
	for _, reply := range []harness.Reply{
		s.Upload(nil, "model", "own"), s.Fetch("GET", "/v1/files?model=own", nil), s.Fetch("POST", "/v1/batches", object{"model": "own"}),
		s.Fetch("GET", s.Deployment("own", "endpointUrl").Get("endpointUrl").Str+"/v1/batches", nil),
	} {
		assert.NotEmpty(t, reply.Header.Get("X-Infergate-Replica"), reply.Body)
	}
}

func TestOfficialClientsRunABatchOnLlama(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Llama())
	token, _ := newAccessToken(s, s.Deploy("tiny", object{"initialRevision": smallCacheLlama(t)}))
	for variable, script := range map[string]string{"INFERGATE_TEST_PYTHON": "batch.py", "INFERGATE_TEST_NODE": "batch.js"} {
		cmd := exec.CommandContext(t.Context(), harness.Need(t, variable), "testdata/openai/"+script)
		cmd.Env, cmd.Stderr = append(os.Environ(), "OPENAI_BASE_URL="+s.URL+"/v1", "OPENAI_API_KEY="+token.Key), t.Output()
		output, err := cmd.Output()
		require.NoError(t, err, script)
		assert.JSONEq(t, `{"status": "completed", "ids": ["0", "1", "2"], "tokens": 12, "listed": true, "deleted": true}`, string(output), script)
	}
}

func TestCLIRunsABatchOfPrompts(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	addEchoModel(t, term.server)
	term.write("prompts.txt", "\uFEFFone two\r\n\r\nthree")
	assert.Contains(t, term.fails("batch run prompts.txt"), "give --model")
	assert.Contains(t, term.ok("batch run prompts.txt --model chat --max-tokens 5"), "2 answered and 0 failed, in prompts.results.jsonl")
	assert.Equal(t, `[["line-1","one"],["line-3","three"]]`, gjson.Get(term.read("prompts.results.jsonl"), "..#.[custom_id,"+echoed+"]").Raw)
	assert.Contains(t, term.fails("batch run prompts.txt --model chat"), "prompts.results.jsonl exists")
	assert.Contains(t, term.fails("batch run prompts.txt --model chat --out prompts.txt"), "prompts.txt exists")

	term.write("broken.jsonl", string(batchOf("a"))+"\n{")
	assert.Contains(t, term.fails("batch run broken.jsonl"), "line 3: The line")
	term.stdin = string(batchOf("one", "wait"))
	id := strings.TrimSpace(term.ok("batch run - --no-wait"))
	term.server.AwaitLines(id, 1)
	term.ok("batch cancel " + id)
	stdout, stderr, err := term.run("batch results " + id)
	require.Error(t, err)
	assert.Equal(t, "one", gjson.Get(stdout, echoed).Str)
	assert.Contains(t, stderr, "cancelled, after 1 of 2 lines")
	assert.Equal(t, `["cancelled","failed","completed"]`, term.json("batch list").Get("#.status").Raw)
}
