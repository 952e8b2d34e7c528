package gateway

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/internal/access"
	"infergate/internal/spec"
)

// newQueueRig has one place, whose requests each last until something is sent to the channel.
func newQueueRig(t *testing.T) (*rig, *recorder, chan struct{}) {
	end := make(chan struct{})
	engine := &recorder{next: func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			<-end
		}
	}}
	r := newRig(t, engine)
	r.d.Options.MaxConcurrency = new(1)
	r.apply()
	return r, engine, end
}

func TestPriorityIsTheCredentialsOrLower(t *testing.T) {
	r, engine, end := newQueueRig(t)
	r.addToken("high", access.Token{Limits: access.Limits{Priority: spec.High}})
	r.addToken("normal", access.Token{})
	var callers sync.WaitGroup
	for i, c := range [][2]string{
		{"normal", `"user":"first"`}, {"high", `"user":"flex","service_tier":"flex"`},
		{"normal", `"user":"pushy","service_tier":"priority","priority":-9`}, {"high", `"user":"high"`},
	} {
		callers.Go(func() {
			r.do(chatPath, `{`+c[1]+`,`+chatBody[1:], "Authorization", "Bearer "+c[0], "X-Vllm-Priority", "-9")
		})
		r.await("it has come", func() bool { return r.activity().Open() == i+1 })
	}
	assert.Equal(t, 200, r.do(r.direct("/health"), "").status, "a health check waits for no place")
	close(end)
	callers.Wait()

	var order []string
	for i, body := range engine.bodies {
		if body != "" {
			order = append(order, gjson.Get(body, "user").Str)
			assert.False(t, gjson.Get(body, "priority").Exists())
			assert.Empty(t, engine.requests[i].Header.Get("X-Vllm-Priority"))
		}
	}
	assert.Equal(t, []string{"first", "high", "pushy", "flex"}, order)
	assert.EqualValues(t, 4, r.totals(5).Queued.Count())
}

func TestEveryWayOutOfTheQueue(t *testing.T) {
	r, _, end := newQueueRig(t)
	r.config.Limits.QueuedRequests = 1
	r.addToken("one", access.Token{Limits: access.Limits{Concurrency: 1}})
	send := func(ctx context.Context, open int, headers ...string) <-chan int {
		status := make(chan int, 1)
		go func() {
			if res, err := client.RoundTrip(r.request(ctx, chatPath, chatBody, headers...)); err == nil {
				status <- res.StatusCode
				res.Body.Close()
			}
		}()
		r.await("it has come", func() bool { return r.activity().Open() == open })
		return status
	}
	refused := func(code string, headers ...string) {
		got := r.do(chatPath, chatBody, headers...)
		assert.Equal(t, []any{429, code}, []any{got.status, gjson.Get(got.body, "error.code").Str})
		assert.NotEmpty(t, got.header.Get("Retry-After"))
	}
	first := send(t.Context(), 1, "Authorization", "Bearer one")
	refused("concurrency_limit_exceeded", "Authorization", "Bearer one")

	ctx, hangUp := context.WithCancel(t.Context())
	send(ctx, 2)
	refused("queue_full")
	hangUp()
	r.await("it has left", func() bool { return r.activity().Queued == 0 })

	r.d.Options.QueueTimeout = new(0)
	r.apply()
	refused("queue_timeout")

	r.d.Options.QueueTimeout = nil
	r.apply()
	second := send(t.Context(), 2)
	r.d.Options.MaxConcurrency = new(2)
	r.apply()
	r.await("a new place is given out", func() bool { return r.activity().Running == 2 })

	third := send(t.Context(), 3)
	r.d.Status, r.d.Replicas = spec.Stopped, nil
	r.apply()
	require.Equal(t, 503, <-third)
	close(end)
	assert.Equal(t, []int{200, 200}, []int{<-first, <-second})
}
