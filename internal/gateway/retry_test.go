package gateway

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/engine"
	"infergate/internal/gateway/balance"
	"infergate/internal/simulator"
	"infergate/internal/spec"
)

// newRetryingRig has a revision as the catalog describes the simulator's.
func newRetryingRig(t *testing.T, engines ...http.Handler) *rig {
	r := newRig(t, engines...)
	r.revision.Attempts, r.revision.Requests = 3, engine.Simulator.Requests
	r.d.RevisionsInUse = []uuid.UUID{r.revision.ID}
	r.apply()
	return r
}

func dying() *recorder {
	return &recorder{next: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}
}

func failing(status int) *recorder {
	return &recorder{next: func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "the engine's words", status) }}
}

func TestAFailureBeforeTheAnswerIsHiddenFromTheCaller(t *testing.T) {
	for name, fail := range map[string]http.HandlerFunc{
		"dies": dying().next,
		"500":  failing(500).next,
		"dies after its headers": func(w http.ResponseWriter, _ *http.Request) {
			sendEvent(w, "")
			panic(http.ErrAbortHandler)
		},
		"begins with an error": func(w http.ResponseWriter, _ *http.Request) {
			sendEvent(w, `data: {"error":{"message":"EngineCore died","code":500}}`+"\n\ndata: [DONE]\n\n")
		},
	} {
		for _, path := range []string{chatPath, "/v1/responses"} {
			r := newRetryingRig(t, &recorder{next: fail}, simulate(simulator.Settings{}))
			got := r.do(path, `{"n":2,`+streamBody[1:])
			assert.Equal(t, 200, got.status, name)
			assert.Contains(t, got.body, "Infergate", name)
			assert.NotContains(t, got.body, "error", name)
			sum := r.totals(1)
			assert.Equal(t, []int64{0, 1, 16}, []int64{sum.Failures, sum.Retries + sum.Resumptions, sum.CompletionTokens}, name)
		}
	}
	r := newRetryingRig(t, nil, dying(), failing(503), simulate(simulator.Settings{}))
	assert.Equal(t, "3", r.do(chatPath, chatBody).header.Get(headerAttempts), "a failed connect is no attempt")
}

func TestWhenARequestIsNotSentAgain(t *testing.T) {
	good := func() http.Handler { return simulate(simulator.Settings{}) }
	assert.Equal(t, 400, newRetryingRig(t, failing(400), good()).do(chatPath, chatBody).status)
	assert.Contains(t, newRetryingRig(t, failing(500)).do(chatPath, chatBody).body, "the engine's words", "there is no other replica")

	got := newRetryingRig(t, failing(500), failing(500), failing(503), good()).do(chatPath, chatBody)
	assert.Equal(t, []any{503, "3"}, []any{got.status, got.header.Get(headerAttempts)})

	r := newRetryingRig(t, dying(), dying(), good())
	got = r.do(chatPath, chatBody)
	assert.Equal(t, []any{502, "false"}, []any{got.status, got.header.Get("X-Should-Retry")})
	assert.Contains(t, got.body, "Two replicas died under this request")
	sum := r.totals(1)
	assert.Equal(t, []int64{1, 1}, []int64{sum.Retries, sum.Failures})

	r = newRig(t, dying(), good(), dying(), good())
	r.revision.Known, r.revision.Attempts = false, 1
	assert.Contains(t, r.do(chatPath, chatBody).body, "it may have run")
	r.d.Options.MaxAttempts = new(2)
	r.apply()
	assert.Equal(t, []int{200, 200}, []int{r.do(r.direct("/v1/completions"), chatBody).status, r.do(r.direct("/v1/completions"), chatBody).status})
}

func TestRetriesOfErrorsCannotFeedAnOverload(t *testing.T) {
	overloaded := failing(503)
	r := newRetryingRig(t, overloaded, overloaded, overloaded)
	for range 500 {
		require.Equal(t, 503, r.do(chatPath, chatBody).status)
	}
	assert.Less(t, overloaded.count(), 500+500/5+50+10)
	assert.Empty(t, r.catalog.Ejections())
}

func TestOneCallersBadRequestsEjectNoReplica(t *testing.T) {
	picky := &recorder{next: func(w http.ResponseWriter, req *http.Request) {
		if body, _ := io.ReadAll(req.Body); strings.Contains(string(body), "poison") {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}}
	r := newRetryingRig(t, picky, picky)
	r.d.Options.Routing = spec.PrefixAware
	r.apply()
	for range 10 {
		require.Equal(t, 500, r.do(chatPath, strings.Replace(chatBody, "Hello", "poison", 1)).status)
	}
	replicas := map[string]bool{}
	for range 4 {
		replicas[r.do("/v1/embeddings", chatBody).header.Get(headerReplica)] = true
	}
	assert.Len(t, replicas, 2)
	assert.Empty(t, r.catalog.Ejections())
}

func TestARequestIsHeldWhileItsOnlyReplicaIsReplaced(t *testing.T) {
	for _, stops := range []bool{false, true} {
		var once sync.Once
		var r *rig
		r = newRetryingRig(t, &recorder{next: func(http.ResponseWriter, *http.Request) {
			once.Do(func() { r.catalog.ByID(r.d.ID).Pool.Set(balance.Settings{}) })
			panic(http.ErrAbortHandler)
		}})
		answered := make(chan answer)
		go func() { answered <- r.do(chatPath, chatBody) }()
		r.await("it is held", func() bool { return r.activity().Held == 1 })
		if r.d.Replicas = nil; stops {
			r.d.Status = spec.Stopped
		} else {
			r.add(spec.RoleAggregate, simulate(simulator.Settings{}))
		}
		r.apply()
		assert.Equal(t, map[bool]int{false: 200, true: 502}[stops], (<-answered).status)
	}
}

func TestTwoBadReplicasDoNotExcuseEachOther(t *testing.T) {
	r := newRetryingRig(t, failing(500), failing(500), simulate(simulator.Settings{}))
	for range 10 {
		require.Equal(t, 200, r.do(chatPath, chatBody).status)
	}
	assert.Len(t, r.catalog.Ejections(), 2)
}

func TestAnEngineThatSaysItIsDeadHasDied(t *testing.T) {
	const words = `{"error":{"message":"EngineCore encountered an issue. See stack trace (above) for the root cause.","code":500}}`
	for _, dead := range []http.HandlerFunc{
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, words, http.StatusInternalServerError) },
		func(w http.ResponseWriter, _ *http.Request) { sendEvent(w, "data: "+words+"\n\ndata: [DONE]\n\n") },
	} {
		third := &recorder{}
		r := newRetryingRig(t, dead, dead, third)
		r.revision.Requests = engine.VLLM.Requests
		assert.Contains(t, r.do(chatPath, streamBody).body, "EngineCore")
		assert.Zero(t, third.count(), "the request may be what kills them")
	}
}

func TestQueuedRequestsWaitForTheReplacementOfTheOnlyReplica(t *testing.T) {
	dies := make(chan struct{})
	r := newRetryingRig(t, &recorder{next: func(http.ResponseWriter, *http.Request) {
		<-dies
		panic(http.ErrAbortHandler)
	}})
	r.d.Options.MaxConcurrency = new(1)
	r.apply()
	statuses := make(chan int)
	for range 3 {
		go func() { statuses <- r.do(chatPath, chatBody).status }()
	}
	r.await("two wait", func() bool { return r.activity().Queued == 2 })
	r.d.Replicas, r.d.Status = nil, spec.Degraded
	r.apply()
	close(dies)
	r.await("all are held", func() bool { return r.activity().Held == 3 })
	r.add(spec.RoleAggregate, simulate(simulator.Settings{}))
	r.apply()
	assert.Equal(t, []int{200, 200, 200}, []int{<-statuses, <-statuses, <-statuses})
}
