package peers

import (
	"maps"
	"time"

	"github.com/google/uuid"

	"infergate/internal/proxy/meter"
	"infergate/internal/proxy/route"
)

// Drained returns those of the replicas that no instance sends requests to or has any running on. It is
// given, for each, the number of a change that took it out of the routing table, or a later one.
//
// An instance that has fallen silent may be serving from its last table, with the database out of its
// reach. So it is waited for until it has been silent for as long as patience.
func (p *Peers) Drained(replicas map[uuid.UUID]int64, patience time.Duration) map[uuid.UUID]bool {
	if len(replicas) == 0 {
		return nil
	}
	reports := []route.Report{p.Table.Report()}
	if p.Store.Shared() {
		p.mu.Lock()
		// An instance that joined after the others were read has a table at least that new.
		reports = append(reports, route.Report{Applied: p.asOf})
		for _, o := range p.others {
			if o.age < max(patience, silentAfter) || !p.steady() {
				reports = append(reports, o.routes)
			}
		}
		p.mu.Unlock()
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
func (p *Peers) steady() bool {
	return time.Since(p.readAt) < silentAfter && p.readAt.Sub(p.inTouchSince) >= silentAfter
}

// Activity returns the requests under way on all instances, by deployment. It reports false if it cannot
// tell, as the others have not been heard lately.
func (p *Peers) Activity() (map[uuid.UUID]route.Activity, bool) {
	all := p.Table.Report().Deployments
	if !p.Store.Shared() {
		return all, true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	known := time.Since(p.readAt) < silentAfter
	for _, o := range p.others {
		if o.age >= silentAfter {
			known = known && p.steady()
			continue
		}
		for id, a := range o.routes.Deployments {
			sum := all[id]
			sum.Running += a.Running
			sum.Held += a.Held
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
func (p *Peers) Totals() map[meter.Source]meter.Totals {
	all := p.Meter.Totals()
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.remote, func(s meter.Source, _ meter.Totals) bool { return p.Table.ByID(s.Deployment) == nil })
	for source, totals := range p.remote {
		all[source] = all[source].Add(totals)
	}
	return all
}
