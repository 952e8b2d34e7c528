// Package route keeps the routing table in memory, and chooses a replica for each request.
//
// A request is given a replica and counted on it under one lock, the same that Apply takes to remove the
// replica. So once a Report shows a change as applied, the counts of the replicas that it removed can only
// fall, and one that is at zero can be stopped.
package route

import (
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"

	"infergate/internal/spec"
	"infergate/internal/traffic"
)

// Table has a Pool for each live deployment.
type Table struct {
	notices chan struct{}

	mu      sync.RWMutex
	applied int64
	byID    map[uuid.UUID]*Pool
	byName  map[string][]*Pool
	byHost  map[string]*Pool
	byToken map[[sha256.Size]byte][]Grant
	// removed has the pools of deleted deployments for as long as requests run in them.
	removed []*Pool
}

// Grant is an access token, and the pool that it opens.
type Grant struct {
	Token *Token
	Pool  *Pool
}

// NewTable returns an empty table.
func NewTable() *Table {
	return &Table{
		notices: make(chan struct{}, 1),
		byID:    map[uuid.UUID]*Pool{},
		byName:  map[string][]*Pool{},
		byHost:  map[string]*Pool{},
		byToken: map[[sha256.Size]byte][]Grant{},
	}
}

// Apply brings the table up to a change number, by adding or replacing some deployments and removing others.
func (t *Table) Apply(change int64, put []*Deployment, remove []uuid.UUID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range remove {
		if p := t.byID[id]; p != nil {
			t.unindex(p)
			p.set(&Deployment{ID: id, Project: p.View().Project, Name: p.View().Name, Status: spec.Destroyed})
			t.removed = append(t.removed, p)
		}
	}
	for _, d := range put {
		p := t.byID[d.ID]
		if p == nil {
			p = &Pool{notify: t.notify}
		} else {
			t.unindex(p)
		}
		p.set(d)
		t.index(p)
	}
	t.removed = slices.DeleteFunc(t.removed, (*Pool).quiet)
	t.applied = change
	t.notify()
}

func (t *Table) index(p *Pool) {
	d := p.View()
	t.byID[d.ID] = p
	t.byName[d.Name] = append(slices.Clip(t.byName[d.Name]), p)
	if d.Host != "" {
		t.byHost[d.Host] = p
	}
	for i, token := range d.Tokens {
		t.byToken[token.Hash] = append(slices.Clip(t.byToken[token.Hash]), Grant{&d.Tokens[i], p})
	}
}

// unindex leaves alone a host that has passed to another deployment in the same change.
func (t *Table) unindex(p *Pool) {
	d := p.View()
	delete(t.byID, d.ID)
	without(t.byName, d.Name, func(other *Pool) bool { return other == p })
	if t.byHost[d.Host] == p {
		delete(t.byHost, d.Host)
	}
	for _, token := range d.Tokens {
		without(t.byToken, token.Hash, func(g Grant) bool { return g.Pool == p })
	}
}

// without takes values off a key's list, leaving the old list as it was for those who are reading it.
func without[K comparable, V any](index map[K][]V, key K, gone func(V) bool) {
	if index[key] = slices.DeleteFunc(slices.Clone(index[key]), gone); len(index[key]) == 0 {
		delete(index, key)
	}
}

// ByID returns a deployment's pool, or nil.
func (t *Table) ByID(id uuid.UUID) *Pool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byID[id]
}

// ByName returns the pools of the deployments with a name, of which each project may have one.
func (t *Table) ByName(name string) []*Pool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byName[name]
}

// ByHost returns the pool of the deployment with a custom domain, or nil.
func (t *Table) ByHost(host string) *Pool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byHost[host]
}

// ByToken returns the access tokens with a hash. Callers can choose their own, so there may be several.
func (t *Table) ByToken(hash [sha256.Size]byte) []Grant {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byToken[hash]
}

// All returns every pool, in no order.
func (t *Table) All() []*Pool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.byID))
}

// Report counts the requests under way.
func (t *Table) Report() traffic.Report {
	t.mu.RLock()
	defer t.mu.RUnlock()
	r := traffic.Report{Applied: t.applied, Running: map[uuid.UUID]int{}, Deployments: map[uuid.UUID]traffic.Activity{}}
	for _, p := range t.byID {
		p.report(&r)
	}
	for _, p := range t.removed {
		p.report(&r)
	}
	return r
}

// Notices tells its one reader that a Report may let a drain finish: after each Apply, and when the last
// request ends on a replica that has left the table.
func (t *Table) Notices() <-chan struct{} { return t.notices }

func (t *Table) notify() {
	select {
	case t.notices <- struct{}{}:
	default:
	}
}
