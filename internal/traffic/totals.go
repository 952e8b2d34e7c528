package traffic

import "time"

// Totals sum up samples.
type Totals struct {
	Requests int64 `json:"requests,omitzero"`
	// Judged counts the requests that show whether a revision works: those answered, and Failures.
	Judged           int64         `json:"judged,omitzero"`
	Failures         int64         `json:"failures,omitzero"`
	Unadmitted       int64         `json:"unadmitted,omitzero"`
	Refusals         int64         `json:"refusals,omitzero"`
	PromptTokens     int64         `json:"promptTokens,omitzero"`
	CachedTokens     int64         `json:"cachedTokens,omitzero"`
	CompletionTokens int64         `json:"completionTokens,omitzero"`
	EstimatedTokens  int64         `json:"estimatedTokens,omitzero"`
	Busy             time.Duration `json:"busy,omitzero"`
	FirstToken       Histogram     `json:"firstToken,omitempty"`
	FirstTokenSum    time.Duration `json:"firstTokenSum,omitzero"`
	TokenTime        Histogram     `json:"tokenTime,omitempty"`
	Queued           Histogram     `json:"queued,omitempty"`
	QueuedSum        time.Duration `json:"queuedSum,omitzero"`
	// Retries and Resumptions count failed attempts after which the request went on. They are not among Requests.
	Retries     int64 `json:"retries,omitzero"`
	Resumptions int64 `json:"resumptions,omitzero"`
}

// Attempts counts the requests, and the failed attempts that came before their last.
func (t Totals) Attempts() int64 { return t.Requests + t.Retries + t.Resumptions }

func (t *Totals) count(s *Sample) {
	t.Requests++
	switch s.Outcome {
	case Answered:
		t.Judged++
	case Failed:
		t.Judged++
		t.Failures++
	case Refused:
		t.Refusals++
	}
	if s.Unadmitted {
		t.Unadmitted++
	}
	t.EstimatedTokens += s.EstimatedTokens
	t.PromptTokens += s.PromptTokens
	t.CachedTokens += s.CachedTokens
	t.CompletionTokens += s.CompletionTokens
	t.Busy += s.Busy
	if s.FirstToken > 0 {
		t.FirstToken.Observe(s.FirstToken)
		t.FirstTokenSum += s.FirstToken
	}
	if s.TokenTime > 0 {
		t.TokenTime.Observe(s.TokenTime)
	}
	if s.Queued > 0 {
		t.Queued.Observe(s.Queued)
		t.QueuedSum += s.Queued
	}
}

// Add returns the sum of two totals.
func (t Totals) Add(other Totals) Totals { return t.plus(other, 1) }

// Sub returns what t has beyond an earlier state of itself.
func (t Totals) Sub(earlier Totals) Totals { return t.plus(earlier, -1) }

func (t Totals) plus(o Totals, sign int64) Totals {
	return Totals{
		Requests:         t.Requests + sign*o.Requests,
		Judged:           t.Judged + sign*o.Judged,
		Failures:         t.Failures + sign*o.Failures,
		Unadmitted:       t.Unadmitted + sign*o.Unadmitted,
		Refusals:         t.Refusals + sign*o.Refusals,
		PromptTokens:     t.PromptTokens + sign*o.PromptTokens,
		CachedTokens:     t.CachedTokens + sign*o.CachedTokens,
		CompletionTokens: t.CompletionTokens + sign*o.CompletionTokens,
		EstimatedTokens:  t.EstimatedTokens + sign*o.EstimatedTokens,
		Busy:             t.Busy + time.Duration(sign*int64(o.Busy)),
		FirstToken:       t.FirstToken.plus(o.FirstToken, sign),
		FirstTokenSum:    t.FirstTokenSum + time.Duration(sign*int64(o.FirstTokenSum)),
		TokenTime:        t.TokenTime.plus(o.TokenTime, sign),
		Queued:           t.Queued.plus(o.Queued, sign),
		QueuedSum:        t.QueuedSum + time.Duration(sign*int64(o.QueuedSum)),
		Retries:          t.Retries + sign*o.Retries,
		Resumptions:      t.Resumptions + sign*o.Resumptions,
	}
}
