package cluster

import (
	"iter"
	"time"

	"github.com/google/uuid"

	"infergate/internal/traffic"
)

// Drained returns those of the replicas that no instance sends requests to or has any running on. It is
// given, for each, the number of a change that took it out of the catalog, or a later one.
//
// An instance that has fallen silent may be serving from its last catalog, with the database out of its
// reach. So it is waited for until it has been silent for as long as drainTimeout.
func (m *Member) Drained(replicas map[uuid.UUID]int64, drainTimeout time.Duration) map[uuid.UUID]bool {
	if len(replicas) == 0 {
		return nil
	}
	reports := []traffic.Report{m.Catalog.Report()}
	if m.Store.Shared() {
		m.mu.Lock()
		// An instance that joined after the others were read has a catalog at least that new.
		reports = append(reports, traffic.Report{Applied: m.asOf})
		for _, o := range m.others {
			if o.age < max(drainTimeout, silentAfter) || !m.steady() {
				reports = append(reports, o.routes)
			}
		}
		m.mu.Unlock()
	}
	drained := make(map[uuid.UUID]bool, len(replicas))
	for id, change := range replicas {
		drained[id] = true
		for _, r := range reports {
			drained[id] = drained[id] && r.Applied >= change && r.Running[id] == 0
		}
	}
	return drained
}

// steady reports whether silence means something: right after an outage of the database, everyone is silent.
func (m *Member) steady() bool {
	return time.Since(m.readAt) < silentAfter && m.readAt.Sub(m.inTouchSince) >= silentAfter
}

// Activity returns the requests under way on all instances, by deployment. It reports false if it cannot
// tell, as the others have not been heard lately.
func (m *Member) Activity() (map[uuid.UUID]traffic.Activity, bool) {
	all := m.Catalog.Report().Deployments
	if !m.Store.Shared() {
		return all, true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	known := time.Since(m.readAt) < silentAfter
	for _, o := range m.others {
		if o.age >= silentAfter {
			known = known && m.steady()
			continue
		}
		for id, a := range o.routes.Deployments {
			sum := all[id]
			sum.Running += a.Running
			sum.Held += a.Held
			sum.Queued += a.Queued
			sum.Background += a.Background
			if a.LastBackground.After(sum.LastBackground) {
				sum.LastBackground = a.LastBackground
			}
			if a.LastActive.After(sum.LastActive) {
				sum.LastActive = a.LastActive
			}
			all[id] = sum
		}
	}
	return all, known
}

// Totals returns what all instances have counted. The sums only rise, from no particular start, so it is
// their differences that mean something.
func (m *Member) Totals() map[traffic.Source]traffic.Totals {
	all := m.Meter.Totals()
	for source, totals := range m.remote.Totals() {
		all[source] = all[source].Add(totals)
	}
	return all
}

// Ejections returns the replicas that any instance passes over, by their IDs.
func (m *Member) Ejections() map[uuid.UUID]traffic.Ejection {
	all := m.Catalog.Ejections()
	m.mu.Lock()
	defer m.mu.Unlock()
	for o := range m.heard() {
		for id, e := range o.ejected {
			if e.Until.After(all[id].Until) {
				all[id] = e
			}
		}
	}
	return all
}

// shareLimits tells the gateway of the requests on the other instances, with which it shares places and limits.
// It is called after a failed reading too, so that an instance that is cut off stops leaving room for others.
func (m *Member) shareLimits() {
	byDeployment, byCredential := map[uuid.UUID]int{}, map[uuid.UUID]int{}
	m.mu.Lock()
	for o := range m.heard() {
		for id, a := range o.routes.Deployments {
			if n := a.Running + a.Queued; n > 0 {
				byDeployment[id] += n
			}
		}
		for id, n := range o.open {
			byCredential[id] += n
		}
	}
	m.mu.Unlock()
	m.Catalog.ObserveOthers(byDeployment)
	m.Limiter.ObserveOpen(byCredential)
}

// heard yields the other instances whose heartbeats tell of the present. It needs the lock.
func (m *Member) heard() iter.Seq[other] {
	return func(yield func(other) bool) {
		for _, o := range m.others {
			if o.age+time.Since(m.readAt) < silentAfter && !yield(o) {
				return
			}
		}
	}
}
