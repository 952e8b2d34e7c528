package admit

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"infergate/internal/traffic"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestLimiterSaysExactlyHowLongToWait(t *testing.T) {
	l := NewLimiter()
	token, limit := uuid.New(), traffic.Spent{Requests: 2, Tokens: 100}
	admit := func(second int) int {
		wait, _ := l.take(token, limit, 1, noon.Add(time.Duration(second)*time.Second))
		return wait
	}
	assert.Equal(t, []int{0, 0, 40, 1, 0, 9}, []int{admit(0), admit(10), admit(20), admit(59), admit(60), admit(61)})
	l.Charge(token, 5000, noon.Add(200*time.Second))
	assert.Equal(t, []int{59, 0}, []int{admit(201), admit(260)})
}

func TestLimiterCountsWhatPeersSpend(t *testing.T) {
	here, there := NewLimiter(), NewLimiter()
	token, peer, limit := uuid.New(), uuid.New(), traffic.Spent{Requests: 3}
	there.take(token, limit, 1, time.Now())
	here.Observe(peer, there.Spent()) // of unknown age
	there.take(token, limit, 1, time.Now())
	there.take(token, limit, 1, time.Now())
	here.Observe(peer, there.Spent())
	here.Observe(peer, there.Spent())

	wait, spent := here.take(token, limit, 1, time.Now())
	assert.Zero(t, wait)
	assert.EqualValues(t, 2, spent.Requests)
	wait, _ = here.take(token, limit, 1, time.Now())
	assert.Positive(t, wait)
	assert.Equal(t, map[uuid.UUID]traffic.Spent{token: {Requests: 1}}, here.Spent(), "what a peer spent is not echoed back")
}
