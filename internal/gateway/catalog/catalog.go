// Package catalog knows, in memory, which models there are and what answers for each. Its loader keeps that in
// step with the database.
package catalog

import (
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway/balance"
	"infergate/internal/spec"
)

// Catalog has each deployment that has not been deleted, and each virtual model.
type Catalog struct {
	Virtuals *Virtuals

	notices chan struct{}
	// ejecting has each *Deployment whose pool may have ejected a replica.
	ejecting sync.Map

	mu      sync.RWMutex
	applied int64
	byID    map[uuid.UUID]*Deployment
	// byName has lists, since each project may use a name. Requests may be reading a list, so none is changed.
	byName map[string][]*Deployment
	byHost map[string]*Deployment
	// byProject and public let a caller list what it may call without a look at everyone else's.
	byProject sets[uuid.UUID, *Deployment]
	public    map[*Deployment]bool
	// byLogin has those with a login, by its username.
	byLogin sets[string, *Deployment]
	// removed has the deleted deployments for as long as requests run on them.
	removed []*Deployment
	// elsewhere is what ObserveOthers was last given.
	elsewhere map[uuid.UUID]int
}

// New returns an empty catalog.
func New() *Catalog {
	return &Catalog{
		Virtuals:  newVirtuals(),
		notices:   make(chan struct{}, 1),
		byID:      map[uuid.UUID]*Deployment{},
		byName:    map[string][]*Deployment{},
		byHost:    map[string]*Deployment{},
		byProject: sets[uuid.UUID, *Deployment]{},
		public:    map[*Deployment]bool{},
		byLogin:   sets[string, *Deployment]{},
	}
}

// Apply brings the catalog up to a change number, by adding or replacing some deployments and removing others.
func (c *Catalog) Apply(change int64, put []*Snapshot, remove []uuid.UUID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range remove {
		if d := c.byID[id]; d != nil {
			c.unindex(d)
			last := d.Snapshot()
			d.set(&Snapshot{Resource: last.Resource, Name: last.Name, Price: last.Price, Status: spec.Destroyed})
			c.removed = append(c.removed, d)
		}
	}
	for _, snapshot := range put {
		d := c.byID[snapshot.ID]
		if d == nil {
			d = c.newDeployment()
		} else {
			c.unindex(d)
		}
		d.set(snapshot)
		c.index(d)
	}
	c.removed = slices.DeleteFunc(c.removed, func(d *Deployment) bool { return d.Pool.Drained() })
	c.applied = change
	c.notify()
}

func (c *Catalog) newDeployment() *Deployment {
	d := &Deployment{}
	d.Pool = balance.NewPool(func() {
		c.ejecting.Store(d, nil)
		c.notify()
	})
	d.Queue.Full = d.Pool.Full
	return d
}

func (c *Catalog) index(d *Deployment) {
	s := d.Snapshot()
	c.byID[s.ID] = d
	c.byName[s.Name] = append(slices.Clip(c.byName[s.Name]), d)
	if s.Host != "" {
		c.byHost[s.Host] = d
	}
	for _, project := range append([]uuid.UUID{s.Project}, s.SharedWith...) {
		c.byProject.add(project, d)
	}
	if s.Public {
		c.public[d] = true
	}
	if s.Login != nil {
		c.byLogin.add(s.Login.Username, d)
	}
}

func (c *Catalog) unindex(d *Deployment) {
	s := d.Snapshot()
	delete(c.byID, s.ID)
	c.byName[s.Name] = slices.DeleteFunc(slices.Clone(c.byName[s.Name]), func(other *Deployment) bool { return other == d })
	if len(c.byName[s.Name]) == 0 {
		delete(c.byName, s.Name)
	}
	// The host may have passed to another deployment in the same change.
	if c.byHost[s.Host] == d {
		delete(c.byHost, s.Host)
	}
	for _, project := range append([]uuid.UUID{s.Project}, s.SharedWith...) {
		c.byProject.remove(project, d)
	}
	delete(c.public, d)
	if s.Login != nil {
		c.byLogin.remove(s.Login.Username, d)
	}
}

type sets[K, V comparable] map[K]map[V]bool

func (s sets[K, V]) add(key K, v V) {
	if s[key] == nil {
		s[key] = map[V]bool{}
	}
	s[key][v] = true
}

func (s sets[K, V]) remove(key K, v V) {
	if delete(s[key], v); len(s[key]) == 0 {
		delete(s, key)
	}
}

// candidates returns all that a credential may call, and perhaps more.
func (c *Catalog) candidates(credential *access.Credential) []*Deployment {
	if credential.Role == spec.Admin {
		return c.All()
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	found := maps.Clone(c.public)
	for _, project := range credential.Projects {
		maps.Copy(found, c.byProject[project])
	}
	for _, token := range credential.Tokens {
		if d := c.byID[token.Deployment]; d != nil {
			found[d] = true
		}
	}
	if credential.Login != nil {
		maps.Copy(found, c.byLogin[credential.Login.Username])
	}
	return slices.Collect(maps.Keys(found))
}

// ByID returns a deployment, or nil.
func (c *Catalog) ByID(id uuid.UUID) *Deployment {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byID[id]
}

// ByName returns the deployments with a name, of which each project may have one.
func (c *Catalog) ByName(name string) []*Deployment {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byName[name]
}

// ByHost returns the deployment with a custom domain, or nil.
func (c *Catalog) ByHost(host string) *Deployment {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byHost[host]
}

// All returns every deployment, in no order.
func (c *Catalog) All() []*Deployment {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.byID))
}
