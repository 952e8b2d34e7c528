package traffic

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestQuantilesAreWithinABucket(t *testing.T) {
	var h Histogram
	assert.Zero(t, h.Quantile(0.5))
	for ms := range 1000 {
		h.Observe(time.Duration(ms+1) * time.Millisecond)
	}
	assert.InEpsilon(t, 0.5, h.Quantile(0.5), 0.09)
	assert.InEpsilon(t, 0.95, h.Quantile(0.95), 0.09)
	assert.Equal(t, h, h.Add(h).Sub(h))
}

func TestMeterSumsBySourceAndByMinute(t *testing.T) {
	var m Meter
	account := Account{Source: Source{Deployment: uuid.New()}}
	for i, outcome := range []Outcome{Answered, Refused, Failed, Abandoned} {
		m.Record(&Sample{Account: account, Ended: noon.Add(time.Duration(i) * 20 * time.Second), Outcome: outcome, PromptTokens: 2})
	}
	minutes := m.Take()
	assert.EqualValues(t, 3, minutes[Minute{account, noon.Unix()}].Requests)
	assert.EqualValues(t, 1, minutes[Minute{account, noon.Unix() + 60}].Requests)
	assert.Empty(t, m.Take())
	assert.Equal(t, Totals{Requests: 4, Judged: 2, Failures: 1, Refusals: 1, PromptTokens: 8, FirstToken: Histogram{}}, m.Totals()[account.Source])
	m.Forget(func(uuid.UUID) bool { return true })
	assert.Empty(t, m.Totals())
}

func TestLimiterSaysExactlyHowLongToWait(t *testing.T) {
	var l Limiter
	token, limit := uuid.New(), Spent{Requests: 2, Tokens: 100}
	admit := func(second int) int {
		wait, _ := l.Admit(token, limit, noon.Add(time.Duration(second)*time.Second))
		return wait
	}
	assert.Equal(t, []int{0, 0, 40, 1, 0, 9}, []int{admit(0), admit(10), admit(20), admit(59), admit(60), admit(61)})
	l.Charge(token, 5000, noon.Add(200*time.Second))
	assert.Equal(t, []int{59, 0}, []int{admit(201), admit(260)})
}

func TestLimiterCountsWhatPeersSpend(t *testing.T) {
	var here, there Limiter
	token, peer, limit := uuid.New(), uuid.New(), Spent{Requests: 3}
	there.Admit(token, limit, time.Now())
	here.Observe(peer, there.Spent()) // of unknown age
	there.Admit(token, limit, time.Now())
	there.Admit(token, limit, time.Now())
	here.Observe(peer, there.Spent())
	here.Observe(peer, there.Spent())

	wait, spent := here.Admit(token, limit, time.Now())
	assert.Zero(t, wait)
	assert.EqualValues(t, 2, spent.Requests)
	wait, _ = here.Admit(token, limit, time.Now())
	assert.Positive(t, wait)
	assert.Equal(t, map[uuid.UUID]Spent{token: {Requests: 1}}, here.Spent(), "what a peer spent is not echoed back")
}

func TestCapturesAreDroppedOnceTheQueueIsFull(t *testing.T) {
	c := &Capture{Request: Excerpt{Keep: true}}
	c.Request.Add(make([]byte, CaptureBytes-1))
	c.Request.Add([]byte("abc"))
	assert.Len(t, c.Request.Data, CaptureBytes)
	assert.True(t, c.Request.Truncated())

	var q Captures
	for range 200 {
		q.Offer(c)
	}
	kept := len(q.Take())
	assert.Equal(t, queueBytes/(CaptureBytes+captureOverhead), kept)
	assert.EqualValues(t, 200-kept, q.Dropped())
}
