// Package traffic is what the control plane may know of requests: samples and their totals, what is running, and
// captures. The gateway gathers them in memory, and others take them from there, so no request waits for a database.
package traffic

import (
	"maps"
	"sync"
	"time"
)

// Minute is one account's requests that ended in one minute.
type Minute struct {
	Account
	// Start is in seconds since 1970.
	Start int64
}

// quietAfter is how long a source stays in Recent after its last request.
const quietAfter = time.Minute

// Meter sums samples. The zero Meter is ready for use.
type Meter struct {
	mu sync.Mutex
	// totals are for metrics, scaling and rollouts, recent for heartbeats, and minutes for the stored usage.
	totals  map[Source]*Totals
	recent  map[Source]*recentTotals
	minutes map[Minute]*Totals
}

// recentTotals sums a source's requests since it was last quiet.
type recentTotals struct {
	totals Totals
	last   time.Time
}

// Record counts a request.
func (m *Meter) Record(s *Sample) {
	minute := Minute{s.Account, s.Ended.Unix() / 60 * 60}
	m.mu.Lock()
	defer m.mu.Unlock()
	entry(&m.totals, s.Source).count(s)
	entry(&m.minutes, minute).count(s)
	recent := entry(&m.recent, s.Source)
	recent.totals.count(s)
	recent.last = s.Ended
}

// RecordRetry counts a failed attempt after which its request goes on. resumes is true if its answer had begun.
func (m *Meter) RecordRetry(source Source, resumes bool, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	recent := entry(&m.recent, source)
	recent.last = now
	for _, t := range []*Totals{entry(&m.totals, source), &recent.totals} {
		if resumes {
			t.Resumptions++
		} else {
			t.Retries++
		}
	}
}

// Add counts requests that another instance has served. They show only in Totals.
func (m *Meter) Add(source Source, more Totals) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sum := entry(&m.totals, source)
	*sum = sum.Add(more)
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

// Recent returns the totals of the sources that have had a request lately. A source that has been left out begins
// again from zero, so a reader can add up the differences between one result and the next.
func (m *Meter) Recent(now time.Time) map[Source]Totals {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dropQuiet(now)
	all := make(map[Source]Totals, len(m.recent))
	for source, s := range m.recent {
		all[source] = s.totals.Add(Totals{})
	}
	return all
}

func (m *Meter) dropQuiet(now time.Time) {
	maps.DeleteFunc(m.recent, func(_ Source, s *recentTotals) bool { return now.Sub(s.last) > quietAfter })
}

// Prune forgets the deployments that are gone. The totals of a revision that is no longer in use pass to its
// deployment's source without a revision, so that the deployment's sum never falls.
func (m *Meter) Prune(now time.Time, inUse func(Source) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dropQuiet(now)
	for source, t := range m.totals {
		if inUse(source) {
			continue
		}
		delete(m.totals, source)
		if deployment := (Source{Deployment: source.Deployment}); inUse(deployment) {
			sum := entry(&m.totals, deployment)
			*sum = sum.Add(*t)
		}
	}
}

// Take returns what has been counted since it was last called.
func (m *Meter) Take() map[Minute]*Totals {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.minutes
	m.minutes = nil
	return taken
}
