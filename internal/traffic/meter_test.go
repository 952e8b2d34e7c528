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
	assert.Equal(t, Totals{Requests: 4, Judged: 2, Failures: 1, Refusals: 1, PromptTokens: 8, FirstToken: Histogram{}, TokenTime: Histogram{}, Queued: Histogram{}}, m.Totals()[account.Source])
	m.Prune(noon, func(Source) bool { return false })
	assert.Empty(t, m.Totals())
}

func TestTotalsOfOldRevisionsAreBoundedAndStillAddUp(t *testing.T) {
	var m Meter
	deployment, revision := uuid.New(), uuid.Nil
	for i := range 1000 {
		revision = uuid.New()
		m.Record(&Sample{Account: Account{Source: Source{deployment, revision}}, Ended: noon.Add(time.Duration(i) * time.Hour)})
	}
	now := noon.Add(999 * time.Hour)
	m.Prune(now, func(s Source) bool { return s.Revision == uuid.Nil || s.Revision == revision })
	totals := m.Totals()
	assert.Len(t, totals, 2)
	assert.EqualValues(t, 999, totals[Source{Deployment: deployment}].Requests)
	assert.Len(t, m.Recent(now), 1, "a heartbeat has only what moved")

	assert.Empty(t, m.Recent(now.Add(time.Hour)))
	m.Record(&Sample{Account: Account{Source: Source{deployment, revision}}, Ended: now.Add(time.Hour)})
	assert.EqualValues(t, 1, m.Recent(now.Add(time.Hour))[Source{deployment, revision}].Requests, "and begins again from zero")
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
	q.Offer(&Capture{Project: uuid.New(), Request: c.Request})
	kept := len(q.Take()) - 1 // the other project's
	assert.Equal(t, queueBytes*queuePercent/100*queuePercent/100/(CaptureBytes+CaptureOverhead), kept)
	assert.EqualValues(t, 200-kept, q.Dropped())
}
