package admit

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/access"
	"infergate/internal/gateway/refusal"
	"infergate/internal/traffic"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// wait admits a request, and returns for how many seconds it is told to wait instead.
func wait(t *testing.T, l *Limiter, now time.Time, limits ...access.Limits) int {
	_, err := l.Admit(t.Context(), limits, now)
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused.RetryAfter
	}
	return 0
}

func TestLimiterSaysExactlyHowLongToWait(t *testing.T) {
	l, limits := NewLimiter(), access.Limits{ID: uuid.New(), Rate: traffic.Spent{Requests: 2, Tokens: 100}}
	admit := func(second int) int { return wait(t, l, noon.Add(time.Duration(second)*time.Second), limits) }
	assert.Equal(t, []int{0, 0, 40, 1, 0, 9}, []int{admit(0), admit(10), admit(20), admit(59), admit(60), admit(61)})
	l.Done([]access.Limits{limits}, 5000, noon.Add(200*time.Second))
	assert.Equal(t, []int{59, 0}, []int{admit(201), admit(260)})
}

func TestLimiterCountsWhatPeersSpend(t *testing.T) {
	here, there := NewLimiter(), NewLimiter()
	peer, limits := uuid.New(), access.Limits{ID: uuid.New(), Rate: traffic.Spent{Requests: 3}}
	wait(t, there, time.Now(), limits)
	here.Observe(peer, there.Spent()) // of unknown age
	wait(t, there, time.Now(), limits)
	wait(t, there, time.Now(), limits)
	here.Observe(peer, there.Spent())
	here.Observe(peer, there.Spent())

	header, err := here.Admit(t.Context(), []access.Limits{limits}, time.Now())
	require.NoError(t, err)
	assert.Equal(t, "0", header.Get("X-Ratelimit-Remaining-Requests"))
	assert.Positive(t, wait(t, here, time.Now(), limits))
	assert.Equal(t, map[uuid.UUID]traffic.Spent{limits.ID: {Requests: 1}}, here.Spent(), "what a peer spent is not echoed back")
}

func TestARequestThatOneLimitRefusesCountsAgainstNone(t *testing.T) {
	l := NewLimiter()
	own, maker := access.Limits{ID: uuid.New(), Rate: traffic.Spent{Requests: 2}}, access.Limits{ID: uuid.New(), Concurrency: 1}
	assert.Equal(t, []int{0, 1, 1}, []int{wait(t, l, noon, own, maker), wait(t, l, noon, own, maker), wait(t, l, noon, maker)})
	l.Done([]access.Limits{own, maker}, 0, noon)
	assert.Zero(t, wait(t, l, noon, own, maker))
}

func TestConcurrencyElsewhereIsWaitedOutBeforeItRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, limits := NewLimiter(), access.Limits{ID: uuid.New(), Concurrency: 3}
		l.ObserveOpen(map[uuid.UUID]int{limits.ID: 3})
		assert.Zero(t, wait(t, l, time.Now(), limits), "its only request here")
		assert.Positive(t, wait(t, l, time.Now(), limits))
		time.AfterFunc(time.Second, func() { l.ObserveOpen(nil) })
		assert.Zero(t, wait(t, l, time.Now(), limits))
	})
}
