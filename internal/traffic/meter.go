// Package traffic counts requests, limits their rate and queues captures of them, all in memory. Others
// take what it has gathered, so that no request waits for a database.
package traffic

import (
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Outcome is how a request ended.
type Outcome int

// The outcomes.
const (
	Answered Outcome = iota
	// Refused is a 4xx answer.
	Refused
	// Failed is a 5xx answer or a broken stream.
	Failed
	// Abandoned is a request whose client hung up.
	Abandoned
)

// Source is what answered a request. Revision is zero if the request reached no replica.
type Source struct {
	Deployment, Revision uuid.UUID
}

// Account is who asked, and of what. Token and Key are zero unless the caller used one.
type Account struct {
	Source
	Project, Token, Key uuid.UUID
}

// Sample is one finished request.
type Sample struct {
	Account
	Ended                                        time.Time
	Outcome                                      Outcome
	PromptTokens, CachedTokens, CompletionTokens int64
	// Busy is how long a replica had the request; FirstToken, how long until the first byte of a good
	// answer's body. Neither counts time spent held. FirstToken is 0 if there was none.
	Busy, FirstToken time.Duration
}

// Totals sum up samples.
type Totals struct {
	Requests int64 `json:"requests,omitzero"`
	// Judged counts the requests that show whether a revision works: those answered, and Failures.
	Judged           int64         `json:"judged,omitzero"`
	Failures         int64         `json:"failures,omitzero"`
	Refusals         int64         `json:"refusals,omitzero"`
	PromptTokens     int64         `json:"promptTokens,omitzero"`
	CachedTokens     int64         `json:"cachedTokens,omitzero"`
	CompletionTokens int64         `json:"completionTokens,omitzero"`
	Busy             time.Duration `json:"busy,omitzero"`
	FirstToken       Histogram     `json:"firstToken,omitempty"`
	FirstTokenSum    time.Duration `json:"firstTokenSum,omitzero"`
}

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
	t.PromptTokens += s.PromptTokens
	t.CachedTokens += s.CachedTokens
	t.CompletionTokens += s.CompletionTokens
	t.Busy += s.Busy
	if s.FirstToken > 0 {
		t.FirstToken.Observe(s.FirstToken)
		t.FirstTokenSum += s.FirstToken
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
		Refusals:         t.Refusals + sign*o.Refusals,
		PromptTokens:     t.PromptTokens + sign*o.PromptTokens,
		CachedTokens:     t.CachedTokens + sign*o.CachedTokens,
		CompletionTokens: t.CompletionTokens + sign*o.CompletionTokens,
		Busy:             t.Busy + time.Duration(sign*int64(o.Busy)),
		FirstToken:       t.FirstToken.plus(o.FirstToken, sign),
		FirstTokenSum:    t.FirstTokenSum + time.Duration(sign*int64(o.FirstTokenSum)),
	}
}

// Minute is one account's requests that ended in one minute.
type Minute struct {
	Account
	// Start is in seconds since 1970.
	Start int64
}

// Meter sums samples twice: by source for as long as the process lives, and by minute until they are
// taken to be stored. The zero Meter is ready for use.
type Meter struct {
	mu      sync.Mutex
	totals  map[Source]*Totals
	minutes map[Minute]*Totals
}

// Record counts a request.
func (m *Meter) Record(s *Sample) {
	minute := Minute{s.Account, s.Ended.Unix() / 60 * 60}
	m.mu.Lock()
	defer m.mu.Unlock()
	entry(&m.totals, s.Source).count(s)
	entry(&m.minutes, minute).count(s)
}

// entry returns the value of a key, making it and the map if need be.
func entry[K comparable, V any](m *map[K]*V, key K) *V {
	value := (*m)[key]
	if value == nil {
		if *m == nil {
			*m = map[K]*V{}
		}
		value = new(V)
		(*m)[key] = value
	}
	return value
}

// Totals returns all that has been counted since the process began.
func (m *Meter) Totals() map[Source]Totals {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make(map[Source]Totals, len(m.totals))
	for source, t := range m.totals {
		all[source] = t.Add(Totals{}) // a copy that shares no histogram
	}
	return all
}

// Forget drops the totals of the deployments that are gone.
func (m *Meter) Forget(gone func(deployment uuid.UUID) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.totals, func(s Source, _ *Totals) bool { return gone(s.Deployment) })
}

// Take returns what has been counted since it was last called.
func (m *Meter) Take() map[Minute]*Totals {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.minutes
	m.minutes = nil
	return taken
}
