package catalog

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway/balance"
	"infergate/internal/spec"
)

// VirtualModel is one at one moment. Once it has been given to a Catalog, it never changes.
type VirtualModel struct {
	access.Resource
	Name      string
	CreatedAt time.Time
	Targets   []spec.Target

	// breakers has one for each target, which lasts for as long as the model keeps that target.
	breakers []*balance.Breaker
}

// Provider is one at one moment, too.
type Provider struct {
	ID      uuid.UUID
	Name    string
	BaseURL *url.URL
	// Key is empty if it takes none.
	Key, KeyHeader string
	// Problem says why it cannot be called, if it cannot.
	Problem string
}

// providerOptions are what a deployment has by default.
var providerOptions = spec.Options{RequestTimeoutSeconds: 3600}

// Virtuals has the virtual models, and the providers that they use.
type Virtuals struct {
	mu   sync.RWMutex
	byID map[uuid.UUID]*VirtualModel
	// byName has lists that requests may be reading, so none is changed.
	byName map[string][]*VirtualModel
	// byOpener has them by each project that may call them, and by the deployment whose access tokens may.
	byOpener  sets[uuid.UUID, *VirtualModel]
	providers map[uuid.UUID]*Provider
}

func newVirtuals() *Virtuals {
	return &Virtuals{
		byID: map[uuid.UUID]*VirtualModel{}, byName: map[string][]*VirtualModel{},
		byOpener: sets[uuid.UUID, *VirtualModel]{}, providers: map[uuid.UUID]*Provider{},
	}
}

func (v *VirtualModel) openers() []uuid.UUID {
	return append([]uuid.UUID{v.Project, cmp.Or(v.Replaces, v.Project)}, v.SharedWith...)
}

// Apply removes those with the changed IDs, and puts the given ones in their places.
func (x *Virtuals) Apply(changed []uuid.UUID, models []*VirtualModel, providers []*Provider) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, v := range models {
		v.inheritBreakers(x.byID[v.ID])
	}
	for _, p := range providers {
		if old := x.providers[p.ID]; old != nil && (old.Key != p.Key || old.KeyHeader != p.KeyHeader || *old.BaseURL != *p.BaseURL) {
			x.resetBreakers(p.ID)
		}
	}
	for _, id := range changed {
		delete(x.providers, id)
		x.remove(id)
	}
	for _, p := range providers {
		x.providers[p.ID] = p
	}
	for _, v := range models {
		x.remove(v.ID)
		x.byID[v.ID], x.byName[v.Name] = v, append(slices.Clip(x.byName[v.Name]), v)
		for _, id := range v.openers() {
			x.byOpener.add(id, v)
		}
	}
}

func (v *VirtualModel) inheritBreakers(old *VirtualModel) {
	for _, t := range v.Targets {
		breaker := &balance.Breaker{}
		if old != nil && slices.ContainsFunc(old.Targets, t.Same) {
			breaker = old.breakers[slices.IndexFunc(old.Targets, t.Same)]
		}
		v.breakers = append(v.breakers, breaker)
	}
}

func (x *Virtuals) resetBreakers(provider uuid.UUID) {
	for _, v := range x.byID {
		for i, t := range v.Targets {
			if t.Provider == provider {
				v.breakers[i].Reset()
			}
		}
	}
}

func (x *Virtuals) remove(id uuid.UUID) {
	v := x.byID[id]
	if v == nil {
		return
	}
	delete(x.byID, id)
	if x.byName[v.Name] = slices.DeleteFunc(slices.Clone(x.byName[v.Name]), func(other *VirtualModel) bool { return other == v }); len(x.byName[v.Name]) == 0 {
		delete(x.byName, v.Name)
	}
	for _, opener := range v.openers() {
		x.byOpener.remove(opener, v)
	}
}

// ByID returns a virtual model, or nil.
func (x *Virtuals) ByID(id uuid.UUID) *VirtualModel {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.byID[id]
}

func (x *Virtuals) named(name string) []*VirtualModel {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.byName[name]
}

func (x *Virtuals) provider(id uuid.UUID) *Provider {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.providers[id]
}

// All returns every virtual model, in no order.
func (x *Virtuals) All() []*VirtualModel {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Collect(maps.Values(x.byID))
}

// ids returns those of all virtual models and providers.
func (x *Virtuals) ids() []uuid.UUID {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.AppendSeq(slices.Collect(maps.Keys(x.byID)), maps.Keys(x.providers))
}

// Visible returns those that a credential may call.
func (x *Virtuals) Visible(credential *access.Credential) []*VirtualModel {
	if credential.Role == spec.Admin {
		return x.All()
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	found := map[*VirtualModel]bool{}
	for _, project := range credential.Projects {
		maps.Copy(found, x.byOpener[project])
	}
	for _, token := range credential.Tokens {
		maps.Copy(found, x.byOpener[token.Deployment])
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(found)), func(v *VirtualModel) bool { return credential.Claim(&v.Resource) == access.NoClaim })
}
