package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/internal/access"
	"infergate/internal/gateway/catalog"
	"infergate/internal/simulator"
	"infergate/internal/spec"
)

const providerKey = "sk-of-the-provider"

// virtual gives the rig's deployment's name to a virtual model.
func (r *rig) virtual(targets ...spec.Target) {
	id := uuid.NewSHA1(r.d.ID, nil)
	r.catalog.Virtuals.Apply([]uuid.UUID{id}, []*catalog.VirtualModel{{Resource: access.Resource{ID: id, Project: project, Replaces: r.d.ID}, Name: "m", Targets: targets}}, nil)
}

func (r *rig) own() spec.Target { return spec.Target{Deployment: r.d.ID, Weight: 1} }

// another adds a deployment with one replica, which sleeps instead if engine is nil.
func (r *rig) another(name string, tier int, engine http.Handler) spec.Target {
	own := r.d
	defer func() { r.d = own }()
	r.d.ID, r.d.Name, r.d.Replicas, r.d.Status, r.d.Holds, r.d.Asleep = uuid.New(), name, nil, spec.Ready, engine == nil, engine == nil
	if engine != nil {
		r.add(spec.RoleAggregate, engine)
	}
	r.apply()
	return spec.Target{Deployment: r.d.ID, Tier: tier, Weight: 1}
}

func (r *rig) provider(name string, tier int, engine http.Handler) spec.Target {
	server := httptest.NewServer(engine)
	r.t.Cleanup(server.Close)
	base, err := url.Parse(server.URL + "/v1")
	require.NoError(r.t, err)
	p := &catalog.Provider{ID: uuid.New(), Name: name, BaseURL: base, Key: providerKey, KeyHeader: "Authorization"}
	r.catalog.Virtuals.Apply(nil, nil, []*catalog.Provider{p})
	return spec.Target{Provider: p.ID, Model: "served", Tier: tier, Weight: 1}
}

func (a answer) target() string { return a.header.Get(headerTarget) }

func working() *recorder { return &recorder{next: simulate(simulator.Settings{}).ServeHTTP} }

func TestAFailingTargetIsPassedOverAndNotAskedAgainAtOnce(t *testing.T) {
	errorEvent := &recorder{next: func(w http.ResponseWriter, _ *http.Request) {
		sendEvent(w, "")
		sendEvent(w, `data: {"error":{"code":500}}`+"\n\n")
	}}
	for name, bad := range map[string]*recorder{"500": failing(500), "dies": dying(), "an error event": errorEvent} {
		for _, isProvider := range []bool{false, true} {
			r, before := newRetryingRig(t, bad), bad.count()
			first := r.own()
			if isProvider {
				first = r.provider("bad", 0, bad)
			}
			r.virtual(first, r.another("spare", 1, working()))
			for range 20 {
				got := r.do(chatPath, streamBody)
				require.Equal(t, []any{200, "spare"}, []any{got.status, got.target()}, name)
				assert.NotContains(t, got.body, "error")
			}
			assert.Less(t, bad.count()-before, 6, name)
		}
	}
}

func TestATargetIsReturnedToWhenItRecovers(t *testing.T) {
	var recovered atomic.Bool
	r := newRetryingRig(t, &recorder{next: func(w http.ResponseWriter, _ *http.Request) {
		if !recovered.Load() {
			panic(http.ErrAbortHandler)
		}
	}})
	r.virtual(r.own(), r.provider("p", 1, working()))
	assert.Equal(t, "p/served", r.do(chatPath, chatBody).target())
	assert.Contains(t, r.catalog.TargetObstacle(uuid.NewSHA1(r.d.ID, nil), r.own()), "it broke off")
	recovered.Store(true)
	r.await("it is returned to", func() bool { return r.do(chatPath, chatBody).target() == "m" })
}

func TestWhatIsNoReasonToMoveOn(t *testing.T) {
	spare := working()
	r := newRetryingRig(t, failing(400))
	r.virtual(r.own(), r.another("spare", 1, spare))
	assert.Equal(t, 400, r.do(chatPath, chatBody).status)

	r = newRig(t, failing(500))
	r.virtual(r.own(), r.another("spare", 1, spare))
	assert.Equal(t, 500, r.do(chatPath, chatBody).status, "with maxAttempts 1, the request must not run twice")
	assert.Zero(t, spare.count())
}

func TestOnlyTheFirstSleepingTierIsWokenWhileALaterOneAnswers(t *testing.T) {
	r := newRetryingRig(t)
	r.d.Status = spec.Stopped
	r.apply()
	spot := r.another("spot", 1, nil)
	targets := []spec.Target{r.own(), spot, r.another("on demand", 2, nil)}
	r.virtual(append(targets, r.provider("p", 3, working()))...)
	assert.Equal(t, "p/served", r.do(chatPath, chatBody).target())
	r.await("one is woken", func() bool { return r.wakes.Load() == 1 })

	r.virtual(targets...)
	answered := make(chan answer)
	go func() { answered <- r.do(chatPath, chatBody) }()
	r.await("it is held", func() bool { return r.catalog.Report().Deployments[spot.Deployment].Held == 1 })
	r.d.Status = spec.Ready
	r.add(spec.RoleAggregate, working())
	r.apply()
	assert.Equal(t, "m", (<-answered).target(), "whichever comes first takes it")
}

func TestAFullTargetOverflowsAndAllFullOnesQueue(t *testing.T) {
	ends := []chan struct{}{make(chan struct{}), make(chan struct{})}
	slow := func(i int) *recorder { return &recorder{next: func(http.ResponseWriter, *http.Request) { <-ends[i] }} }
	first, second := slow(0), slow(1)
	r := newRetryingRig(t, first)
	r.d.Options.MaxConcurrency = new(1)
	r.apply()
	r.virtual(r.own(), r.another("spare", 1, second))
	targets := make(chan string)
	for range 3 {
		go func() { targets <- r.do(chatPath, chatBody).target() }()
	}
	r.await("each has one, and one waits", func() bool { return first.count() == 1 && second.count() == 1 && r.activity().Queued == 1 })
	close(ends[1])
	assert.Equal(t, []string{"spare", "spare"}, []string{<-targets, <-targets})
	close(ends[0])
	assert.Equal(t, "m", <-targets)
}

func TestAConversationStaysWithItsTarget(t *testing.T) {
	r := newRetryingRig(t, working())
	r.virtual(r.own(), r.another("west", 0, working()))
	counts := map[string]int{}
	for i := range 60 {
		opening := fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":"%d"}`, i)
		target := r.do(chatPath, opening+`]}`).target()
		assert.Equal(t, target, r.do(chatPath, opening+`,{"role":"assistant","content":"a"},{"role":"user","content":"b"}]}`).target())
		counts[target]++
	}
	assert.Len(t, counts, 2)
}

func TestAVirtualModelAnswersInItsDeploymentsPlace(t *testing.T) {
	r := newRetryingRig(t, working())
	r.virtual(r.another("next", 0, working()))
	r.d.Public = true
	r.addToken("token", access.Token{})
	token := []string{"Authorization", "Bearer token"}
	for _, path := range []string{chatPath, "/v1/messages", "/v1/responses"} {
		for _, body := range []string{chatBody, streamBody} {
			got := r.do(path, `{"max_tokens":2,"input":"a",`+body[1:], token...)
			assert.Equal(t, "next", got.target(), path)
			assert.Contains(t, got.body, `"model":"m"`, path)
			assert.NotContains(t, got.body, "served", path)
		}
	}
	assert.Equal(t, `["m","m:sql"]`, gjson.Get(r.do(modelsPath, "", token...).body, "data.#.id").Raw)
	for name, got := range map[string]answer{
		"by address": r.do(r.direct(chatPath), chatBody, token...),
		"an adapter": r.do(chatPath, strings.Replace(chatBody, `"m"`, `"m:sql"`, 1), token...),
		"anonymous":  r.do(chatPath, chatBody, "Authorization", ""),
		"a stranger": r.do(chatPath, chatBody, "Authorization", "Bearer outsider"),
	} {
		assert.Equal(t, []any{200, ""}, []any{got.status, got.target()}, name)
	}
	assert.Equal(t, 404, r.do(chatPath, strings.Replace(chatBody, `"m"`, `"next"`, 1), token...).status)
}

func TestNoCredentialCrossesToOrFromAProvider(t *testing.T) {
	var status atomic.Int64
	elsewhere := working()
	other := httptest.NewServer(elsewhere)
	defer other.Close()
	provider := &recorder{next: func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Set-Cookie", providerKey)
		w.Header().Set("Location", other.URL+chatPath)
		http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, req.Header.Get("Authorization")), int(status.Load()))
	}}
	for sent, told := range map[int64]int{200: 200, 307: 502, 400: 400, 401: 502, 404: 502, 429: 429, 500: 502} {
		r := newRig(t)
		r.virtual(r.provider("p", 0, provider))
		status.Store(sent)
		got := r.do(chatPath+"?key=admin", chatBody, "X-Api-Key", "admin", "Cookie", "admin", "Openai-Organization", "admin")
		assert.Equal(t, told, got.status, sent)
		assert.NotContains(t, fmt.Sprint(got), providerKey, sent)
		req, body := provider.last()
		assert.NotContains(t, fmt.Sprint(req.URL, req.Header), "admin")
		assert.Equal(t, []string{chatPath, "Bearer " + providerKey, "served"}, []string{req.URL.Path, req.Header.Get("Authorization"), gjson.Get(body, "model").Str})
		assert.Equal(t, 404, r.do("/v1/fine_tuning/jobs", chatBody).status)
		assert.Contains(t, r.do("/v1/responses", `{"model":"m","background":true}`).body, "field_unsupported")
	}
	assert.Equal(t, []int{7, 0}, []int{provider.count(), elsewhere.count()})
}

func TestAProviderIsLeftAloneForItsRetryAfter(t *testing.T) {
	busy := &recorder{next: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	}}
	r := newRig(t)
	r.virtual(r.provider("busy", 0, busy))
	for range 3 {
		got := r.do(chatPath, chatBody)
		assert.Equal(t, 429, got.status)
		assert.InDelta(t, 600, gjson.Parse(got.header.Get("Retry-After")).Int(), 90)
	}
	assert.Equal(t, 1, busy.count())
}

func TestAGatewayThatIsItsOwnProviderGivesUp(t *testing.T) {
	r := newRig(t)
	base, err := url.Parse(r.url + "/v1")
	require.NoError(t, err)
	self := &catalog.Provider{ID: uuid.New(), Name: "self", BaseURL: base, Key: "admin", KeyHeader: "X-Api-Key"}
	r.catalog.Virtuals.Apply(nil, nil, []*catalog.Provider{self})
	r.virtual(spec.Target{Provider: self.ID, Model: "m", Weight: 1})
	assert.Equal(t, 503, r.do(chatPath, chatBody).status)
	r.totals(4)
}

func TestAPricedTargetAnswersNothingForFree(t *testing.T) {
	r := newRig(t, &recorder{next: func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/alias" {
			_, _ = w.Write([]byte(`{"usage":{"prompt_tokens":1000}}`))
		}
	}})
	r.revision.Known, r.d.Price, r.d.Ports, r.d.SharedWith = false, &spec.Price{}, []int{9}, keys["outsider"].Projects
	r.apply()
	guest := []string{"Authorization", "Bearer outsider"}
	r.do("/v1/embeddings", chatBody, guest...)
	r.do(r.direct("/alias"), chatBody, guest...)
	assert.EqualValues(t, 1000+len(chatBody)/4, r.totals(2).PromptTokens)
	assert.Equal(t, 404, r.do(r.direct(":9/"), chatBody, guest...).status)
}
