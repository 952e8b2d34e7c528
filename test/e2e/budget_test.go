package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// meteredProvider reads 20 tokens of each prompt, and writes 80 unless it is given a lower limit. It never answers "wait".
type meteredProvider struct{ tokens, waiting atomic.Int64 }

func (p *meteredProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if gjson.GetBytes(body, "messages.0.content").Str == "wait" {
		p.waiting.Add(1)
		<-r.Context().Done()
		return
	}
	written := int64(80)
	if limit := gjson.GetBytes(body, "max_tokens"); limit.Exists() {
		written = min(written, limit.Int())
	}
	p.tokens.Add(20 + written)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"choices": [{"message": {"content": "a"}}], "usage": {"prompt_tokens": 20, "completion_tokens": %d}}`, written)
}

// addMeteredModel makes "chat" a model whose tokens each cost a thousandth.
func addMeteredModel(t *testing.T, s *harness.Server) *meteredProvider {
	provider := &meteredProvider{}
	server := httptest.NewServer(provider)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.AddProvider("metered", server.URL+"/v1", "key")
	s.ApplyModel("chat", object{"providerId": "metered", "model": "m", "price": object{"input": 1000, "output": 1000}})
	return provider
}

func newKey(c *harness.Client, role string, fields object) (key, id string) {
	made := c.Must(`mutation($input: CreateApiKeyInput!) { createApiKey(input: $input) { key apiKey { id } } }`,
		object{"input": harness.Merge(object{"userName": "app", "role": role, "projectId": "default"}, fields)})
	return made.Get("createApiKey.key").Str, made.Get("createApiKey.apiKey.id").Str
}

const spentQuery = `query($id: ID!) { node(id: $id) { ... on ApiKey { budget { spentCost spentTokens resetsAt } } } }`

func awaitSpent(c *harness.Client, key string, tokens int64) gjson.Result {
	return c.Await(spentQuery, object{"id": key}, func(data gjson.Result) bool { return data.Get("node.budget.spentTokens").Int() == tokens }).Get("node.budget")
}

// awaitReport waits until the last two days have so many requests.
func awaitReport(c *harness.Client, requests int64, by ...string) gjson.Result {
	return c.Await(`query($from: DateTime!, $by: [UsageDimension!]!) { usageReport(from: $from, groupBy: $by) {
		project credential model target requests completionTokens estimatedTokens cost } }`, object{"from": time.Now().AddDate(0, 0, -2), "by": by},
		func(data gjson.Result) bool {
			sum := int64(0)
			for _, n := range data.Get("usageReport.#.requests").Array() {
				sum += n.Int()
			}
			return sum == requests
		}).Get("usageReport")
}

func TestCallersOnThreeInstancesRaceForOneBudget(t *testing.T) {
	t.Parallel()
	first := startInstance(t, harness.Postgres())
	instances, provider := []*harness.Server{first, first.Peer(), first.Peer()}, addMeteredModel(t, first)
	const covered = 500 * 100
	key, id := newKey(first.Client, "CALLER", object{"budget": object{"period": "MONTH", "maxCost": covered / 1000}})

	var callers sync.WaitGroup
	began := time.Now()
	for caller := range 64 {
		callers.Go(func() {
			for n := caller; ; n++ {
				fields := []object{{}, {"max_tokens": 80}}[n%2]
				res, err := instances[caller%3].As(key).Send(t.Context(), "POST", chatCompletions, chatRequest("chat", "Hello", fields))
				if !assert.NoError(t, err) {
					return
				}
				body, _ := io.ReadAll(res.Body)
				if res.Body.Close(); res.StatusCode != http.StatusOK {
					assert.Equal(t, []string{"insufficient_quota", "false"}, []string{gjson.GetBytes(body, "error.type").Str, res.Header.Get("X-Should-Retry")}, "%s", body)
					assert.Greater(t, provider.tokens.Load(), int64(covered*0.9), "it was refused early")
					return
				}
			}
		})
	}
	callers.Wait()
	used := provider.tokens.Load()
	t.Logf("%d tokens of %d were used, in %v", used, covered, time.Since(began))
	assert.LessOrEqual(t, used, int64(covered*1.03))
	for _, s := range instances {
		assert.Equal(t, decimal.New(used, -3).String(), awaitSpent(s.Client, id, used).Get("spentCost").Str)
	}
}

func TestAKilledInstanceLeaksNoReservation(t *testing.T) {
	t.Parallel()
	doomed := startInstance(t, harness.Postgres())
	survivor, provider := doomed.Peer(), addMeteredModel(t, doomed)
	key, _ := newKey(doomed.Client, "CALLER", object{"budget": object{"period": "MONTH", "maxTokens": 1000}})
	go doomed.As(key).Chat(t.Context(), harness.Prompt{Model: "chat", Text: "wait", MaxTokens: 5000}) //nolint:errcheck // It is cut off.
	require.Eventually(t, func() bool { return provider.waiting.Load() == 1 }, harness.Patience, time.Millisecond)
	doomed.Kill()
	killed := time.Now()
	assert.EqualValues(t, 80, survivor.As(key).Fetch("POST", chatCompletions, chatRequest("chat", "Hello")).Get("usage.completion_tokens").Int())
	t.Logf("the whole budget was free again after %v", time.Since(killed))
}

func TestABudgetHoldsWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	link := harness.NewLink(t, harness.NewDatabase(t))
	s := startInstance(t, harness.Database(link.URL))
	provider := addMeteredModel(t, s)
	key, id := newKey(s.Client, "CALLER", object{"budget": object{"period": "MONTH", "maxTokens": 1000}})
	awaitChatStatus(t, s.As(key), "chat", 200)
	link.Cut(true)
	awaitChatStatus(t, s.As(key), "chat", 429)
	assert.EqualValues(t, 1000, provider.tokens.Load())
	link.Cut(false)
	harness.Eventually(t, func() error {
		if spent := s.Do(spentQuery, object{"id": id}).Data.Get("node.budget.spentTokens").Int(); spent != 1000 {
			return fmt.Errorf("%d tokens are stored", spent)
		}
		return nil
	})
}

func TestThereIsNoWayRoundABudget(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s := harness.Start(t, database)
		provider := addMeteredModel(t, s)
		member, id := newKey(s.Client, "MEMBER", object{"budget": object{"period": "MONTH", "maxTokens": 270}})
		minted, _ := newKey(s.As(member), "CALLER", nil)

		ctx, hangUp := context.WithCancel(t.Context())
		go s.As(minted).Chat(ctx, harness.Prompt{Model: "chat", Text: "wait"}) //nolint:errcheck // It hangs up.
		require.Eventually(t, func() bool { return provider.waiting.Load() == 1 }, harness.Patience, time.Millisecond)
		hangUp()
		estimated := s.Await(spentQuery, object{"id": id}, func(data gjson.Result) bool { return data.Get("node.budget.spentTokens").Int() > 0 }).
			Get("node.budget.spentTokens").Int()

		awaitChatStatus(t, s.As(minted), "chat", 200)
		s.Restart()
		refusal := awaitChatStatus(t, s.As(minted), "chat", 429).Get("error.message").Str
		assert.InDelta(t, 270, provider.tokens.Load()+estimated, 10, "the last answer is cut to what is left")
		assert.Contains(t, refusal, "The API key that made this credential")
		assert.Contains(t, refusal, awaitSpent(s.Client, id, provider.tokens.Load()+estimated).Get("resetsAt").Time().Format(time.RFC3339))

		s.Must(`mutation($id: ID!) { updateApiKey(input: {id: $id, budget: null}) { warnings { code } } }`, object{"id": id})
		assert.Equal(t, 200, s.As(minted).Fetch("POST", chatCompletions, chatRequest("chat", "Hello")).Status)
		token, _ := newAccessToken(s, s.Deploy("free"), object{"budget": object{"period": "DAY", "maxTokens": 0}})
		s.Create("open", object{"networkAccess": object{"openToPublic": true}})
		assert.Equal(t, 429, token.Fetch("POST", chatCompletions, chatRequest("open", "Hello")).Status, "its project would pay")
		warned := s.Must(`mutation { updateProject(input: {id: "default", budget: {period: MONTH, maxCost: "0.1"}}) { warnings { code message } } }`)
		assert.Contains(t, warned.Get(`updateProject.warnings.#(code=="NO_PRICE").message`).Str, `"free"`)
		assert.Contains(t, s.Fetch("POST", chatCompletions, chatRequest("free", "Hello")).Header.Get("X-Infergate-Warning"), "no price")
		assert.Contains(t, awaitChatStatus(t, s.As(minted), "chat", 429).Body, "The project")
	})
}

func TestTheReportsCostIsThePlainSumOverAllAnswers(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, database harness.Option) {
		s, random := harness.Start(t, database), rand.New(rand.NewPCG(1, 2))
		s.Must(`mutation { createProject(input: {name: "guest"}) { project { id } } }`)
		names := []string{"east", "west"}
		for _, name := range names {
			s.Deploy(name, object{"initialRevision": harness.Simulator("--token-delay=0s"), "networkAccess": object{"sharedWith": []string{"guest"}}})
		}
		s.Must(`mutation { applyVirtualModel(input: {name: "chat", sharedWith: ["guest"], targets: [{deploymentId: "east"}, {deploymentId: "west"}]}) { changed } }`)
		callers := map[string]*harness.Client{"default": s.NewKey("MEMBER", "default"), "guest": s.NewKey("CALLER", "guest")}

		const hours, eachHour = 24, 25
		want, prices, cachedTokens := map[string]decimal.Decimal{}, map[string][3]decimal.Decimal{}, int64(0)
		for range hours {
			for _, name := range names {
				p := [3]decimal.Decimal{decimal.New(random.Int64N(1e18), -17), decimal.New(random.Int64N(1000), -3), decimal.New(random.Int64N(1e9), -7)}
				s.Must(`mutation($id: ID!, $price: PriceInput) { updateDeployment(input: {id: $id, price: $price}) { changed } }`,
					object{"id": name, "price": object{"input": p[0], "cachedInput": p[1], "output": p[2]}})
				prices[name] = p
			}
			for range eachHour {
				project, model := []string{"default", "guest"}[random.IntN(2)], []string{"chat", "chat", "east"}[random.IntN(3)]
				fields := object{"max_tokens": 1 + random.IntN(20)}
				if random.IntN(2) == 0 {
					fields["stream"], fields["stream_options"] = true, object{"include_usage": true}
				}
				reply := callers[project].Fetch("POST", chatCompletions, chatRequest(model, strings.Repeat("word ", 1+random.IntN(200)), fields))
				require.Equal(t, 200, reply.Status, reply.Body)
				u := gjson.Parse(reply.Body[strings.LastIndex(reply.Body, `"usage":`)+len(`"usage":`):])
				p, cached := prices[cmp.Or(reply.Header.Get("X-Infergate-Target"), model)], u.Get("prompt_tokens_details.cached_tokens").Int()
				for i, tokens := range []int64{u.Get("prompt_tokens").Int() - cached, cached, u.Get("completion_tokens").Int()} {
					want[project+" "+model] = want[project+" "+model].Add(p[i].Mul(decimal.New(tokens, -6)))
				}
				cachedTokens += cached
			}
		}
		require.Positive(t, cachedTokens)
		rows := awaitReport(s.Client, hours*eachHour, "PROJECT", "MODEL").Array()
		require.Len(t, rows, len(want))
		for _, row := range rows {
			assert.Equal(t, want[row.Get("project").Str+" "+row.Get("model").Str].String(), row.Get("cost").Str)
		}
	})
}
