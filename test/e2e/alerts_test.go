package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

var chartFiles = filepath.Join(harness.Root(), "deploy/helm/infergate/files")

// receiver takes a webhook's events unless it is down, and keeps those whose signature holds.
type receiver struct {
	t        *testing.T
	mu       sync.Mutex
	verifier *standardwebhooks.Webhook
	down     bool
	events   []json.RawMessage
}

func newReceiver(term terminal, name string) *receiver {
	r := &receiver{t: term.t}
	server := httptest.NewServer(r)
	term.t.Cleanup(server.Close)
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	r.verifier, err = standardwebhooks.NewWebhook(strings.TrimSpace(term.ok("webhook apply " + name + " " + server.URL + "/for-no-eyes")))
	require.NoError(term.t, err)
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down || err != nil {
		w.WriteHeader(http.StatusBadGateway)
	} else if assert.NoError(r.t, r.verifier.Verify(body, request.Header)) {
		r.events = append(r.events, body)
	}
}

func (r *receiver) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

func (r *receiver) await(event string) (found gjson.Result) {
	r.t.Helper()
	harness.Eventually(r.t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		all, _ := json.Marshal(r.events)
		if found = gjson.GetBytes(all, `#(type=="`+event+`")`); !found.Exists() {
			return fmt.Errorf("no %s is among %s", event, all)
		}
		return nil
	})
	return found
}

// prometheusOf scrapes a server, which may be away at times, and evaluates the chart's rules.
func prometheusOf(t *testing.T, s *harness.Server) (awaitSeries func(query string) gjson.Result) {
	client := harness.NewClient(t, s.URL, s.Key)
	prometheus := harness.NewClient(t, harness.Prometheus(t, func() string {
		response, err := client.Send(t.Context(), http.MethodGet, "/metrics", nil)
		if err != nil {
			return ""
		}
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		return string(page)
	}, filepath.Join(chartFiles, "alerts.yaml")), "")
	return func(query string) (series gjson.Result) {
		t.Helper()
		harness.Eventually(t, func() error {
			response, err := prometheus.Send(t.Context(), http.MethodGet, "/api/v1/query?query="+url.QueryEscape(query), nil)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			if series = gjson.GetBytes(body, "data.result.0"); !series.Exists() {
				return fmt.Errorf("%s gives %s", query, body)
			}
			return nil
		})
		return series
	}
}

func TestTheChartsAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), harness.Need(t, "INFERGATE_TEST_PROMTOOL"), "test", "rules", "testdata/alerts_test.yaml").CombinedOutput()
	assert.NoError(t, err, string(output))
}

func TestACrashedModelFiresTheAlertAndTheWebhookThroughAKill(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	s, pager := term.server, newReceiver(term, "pager")
	awaitSeries := prometheusOf(t, s)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-t.Context().Done()
	}))
	t.Cleanup(silent.Close)
	term.ok("webhook apply silent " + silent.URL)
	term.ok("webhook test pager")

	pager.setDown(true)
	id := s.Create("chat", object{"initialRevision": harness.Simulator("--crash-at-start"), "options": object{"maxRetries": 1}})
	lastWords := strings.SplitN(s.AwaitStatus(id, "FAILED").Get("statusMessage").Str, "\n", 2)[1]
	s.Kill()
	pager.setDown(false)
	s.Restart()

	event := pager.await("deployment.failed")
	assert.Contains(t, event.Get("text").Str, "chat")
	assert.NotContains(t, event.Get("text").Str+event.Get("data").Raw, lastWords)
	alert := awaitSeries(`ALERTS{alertname="InfergateDeploymentFailed",alertstate="firing"}`)
	assert.Equal(t, `["default","chat"]`, alert.Get("metric.[project,deployment]").Raw)

	term.ok("deploy --engine simulator --name chat")
	pager.await("deployment.recovered")
	pager.await("rollout.succeeded")
	awaitSeries(`absent(ALERTS{alertname="InfergateDeploymentFailed"})`)
	assert.NotContains(t, term.ok("webhook list -o json")+term.ok("webhook deliveries pager -o json")+term.ok("audit -o json")+s.Log(), "for-no-eyes")
}

func TestWebhooksTellOfBudgetsBatchesAndWaitingRollouts(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	s, pager := term.server, newReceiver(term, "pager")
	term.ok("deploy --engine simulator --name chat -- --token-delay=0")
	term.write("prompts.txt", "A private question\n")
	term.ok("batch run prompts.txt --model chat")
	assert.NotContains(t, pager.await("batch.ended").Raw, "private")

	caller := s.As(s.Must(`mutation { createApiKey(input: {userName: "ann", role: CALLER, projectId: "default", budget: {period: MONTH, maxTokens: 1000}}) { key } }`).
		Get("createApiKey.key").Str)
	for i, tokens := range []int{850, 140} {
		_, err := caller.Chat(t.Context(), harness.Prompt{Model: "chat", MaxTokens: tokens})
		require.NoError(t, err)
		assert.Contains(t, pager.await([]string{"budget.warning", "budget.exhausted"}[i]).Get("text").Str, "ann")
	}

	term.ok("policy set chat --strategy blue-green")
	term.ok("env set chat A=1")
	pager.await("rollout.waiting")
	term.ok("rollout abort chat")
	pager.await("rollout.rolled_back")
}

func TestEveryPanelOfTheDashboardHasData(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Config("resource-groups: [{name: default, devices: {cuda.device: [0]}}]"))
	awaitSeries := prometheusOf(t, s)
	device := object{"resourceConfig": object{"resourceSlots": object{"entries": []object{{"resourceType": "cuda.device", "quantity": 1}}}}}
	s.Deploy("chat", object{"initialRevision": harness.Merge(harness.Simulator(), device)})
	s.Must(`mutation { updateProject(input: {id: "default", budget: {period: MONTH, maxTokens: 100000000}}) { __typename } }`)
	defer s.NewKey("CALLER", "default").StartLoad("chat", 2, 4).Finish()

	dashboard, err := os.ReadFile(filepath.Join(chartFiles, "dashboard.json"))
	require.NoError(t, err)
	queries := harness.Strings(gjson.GetBytes(dashboard, "panels.#.targets.#.expr|@flatten"))
	require.NotEmpty(t, queries)
	for _, query := range queries {
		awaitSeries("(" + strings.NewReplacer("$deployment", "chat", "$__rate_interval", "1m").Replace(query) + ") >= 0")
	}
}
