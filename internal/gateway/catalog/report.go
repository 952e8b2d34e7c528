package catalog

import (
	"slices"

	"github.com/google/uuid"

	"infergate/internal/traffic"
)

// InUse reports whether a deployment exists, and has the source's revision in use if that is not Nil.
func (c *Catalog) InUse(source traffic.Source) bool {
	d := c.ByID(source.Deployment)
	return d != nil && (source.Revision == uuid.Nil || slices.Contains(d.Snapshot().RevisionsInUse, source.Revision))
}

// Report counts the requests under way. Once it shows a change as applied, the counts of the replicas that the
// change removed can only fall.
func (c *Catalog) Report() traffic.Report {
	c.mu.RLock()
	defer c.mu.RUnlock()
	r := traffic.Report{Applied: c.applied, Running: map[uuid.UUID]int{}, Deployments: map[uuid.UUID]traffic.Activity{}}
	for id, d := range c.byID {
		d.Pool.Report(id, &r)
	}
	for _, d := range c.removed {
		d.Pool.Report(d.Snapshot().ID, &r)
	}
	return r
}

// Notices tells its one reader that a Report may let a drain finish: after each Apply, and when the last
// request ends on a replica that has been removed. It also tells of a new ejection.
func (c *Catalog) Notices() <-chan struct{} { return c.notices }

func (c *Catalog) notify() {
	select {
	case c.notices <- struct{}{}:
	default:
	}
}

// Ejections returns the replicas that this instance passes over, by their IDs.
func (c *Catalog) Ejections() map[uuid.UUID]traffic.Ejection {
	all := map[uuid.UUID]traffic.Ejection{}
	c.ejecting.Range(func(key, _ any) bool {
		d := key.(*Deployment)
		if id := d.Snapshot().ID; !d.Pool.Ejections(id, all) {
			c.ejecting.Delete(d)
			if d.Pool.Ejections(id, all) { // one came in between
				c.ejecting.Store(d, nil)
			}
		}
		return true
	})
	return all
}

// ObserveOthers takes how many requests the other instances run or queue, by deployment.
func (c *Catalog) ObserveOthers(requests map[uuid.UUID]int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ids := range []map[uuid.UUID]int{c.elsewhere, requests} {
		for id := range ids {
			if d := c.byID[id]; d != nil {
				d.Pool.ObserveOthers(requests[id])
			}
		}
	}
	c.elsewhere = requests
}
