// Package routing keeps the proxy's table in step with the database.
package routing

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/platform"
	"infergate/internal/proxy"
	"infergate/internal/proxy/direct"
	"infergate/internal/proxy/route"
	"infergate/internal/store"
)

const (
	// patience is how long a request waits for the database before it is judged by what is known.
	patience = 2 * time.Second
	// respite is how long requests then do not ask it at all.
	respite = 2 * time.Second
	// batch keeps a list of IDs within what both databases take in one statement.
	batch = 30_000
)

// Deps are what a Directory draws on.
type Deps struct {
	Store *store.Store
	Table *route.Table
	// Platforms has each resource group's, by name.
	Platforms map[string]platform.Platform
	Keys      interface {
		Authenticate(ctx context.Context, bearer string) (access.Caller, error)
	}
	// CatchUp is that of the feed that the Directory follows.
	CatchUp func(context.Context) error
}

// Directory is the proxy's link to the rest of the server.
type Directory struct {
	deps       Deps
	transports map[string]http.RoundTripper // by resource group
	applied    int64
	// failedAt is when a catch-up last failed, in nanoseconds since 1970.
	failedAt atomic.Int64
}

// New returns a Directory. Its table stays empty until a feed calls Follow.
func New(deps Deps) *Directory {
	d := &Directory{deps: deps, applied: store.Beginning, transports: map[string]http.RoundTripper{}}
	for group, place := range deps.Platforms {
		d.transports[group] = direct.Wrap(place.Transport())
	}
	return d
}

// Follow loads the deployments that have changed into the table. It is a feed.Follower.
func (d *Directory) Follow(ctx context.Context, changes store.Changes) error {
	ids := changes.Deployments
	if changes.Number < d.applied { // the database went back, perhaps to before some of them were made
		ids = slices.Clone(ids)
		for _, pool := range d.deps.Table.All() {
			ids = append(ids, pool.View().ID)
		}
	}
	var live []*route.Deployment
	for some := range slices.Chunk(ids, batch) {
		loaded, err := d.load(ctx, some)
		if err != nil {
			return fmt.Errorf("load the routing table: %w", err)
		}
		live = append(live, loaded...)
	}
	found := map[uuid.UUID]bool{}
	for _, deployment := range live {
		found[deployment.ID] = true
	}
	gone := slices.DeleteFunc(slices.Clone(ids), func(id uuid.UUID) bool { return found[id] })
	d.deps.Table.Apply(changes.Number, live, gone)
	d.applied = changes.Number
	return nil
}

// CatchUp implements proxy.Directory.
func (d *Directory) CatchUp(ctx context.Context) {
	if time.Since(time.Unix(0, d.failedAt.Load())) < respite {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if d.deps.CatchUp(bounded) != nil && ctx.Err() == nil {
		d.failedAt.Store(time.Now().UnixNano())
	}
}

// Key implements proxy.Directory.
func (d *Directory) Key(ctx context.Context, bearer string) (proxy.Key, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	caller, err := d.deps.Keys.Authenticate(ctx, bearer)
	return proxy.Key{ID: caller.KeyID, Role: caller.Role, Projects: caller.Projects}, err
}
