// Package allocator grants replicas to the deployments that have a quota or take turns at their group's devices, and
// says why the others wait.
//
// The controller records what a deployment asks for. One loop on the leader then asks the capacity package, and saves
// the answer. As nobody else grants anything, and the rest only ever give back, no quota or device is given twice.
package allocator

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/project"
	"infergate/internal/capacity"
	"infergate/internal/config"
	"infergate/internal/deploystate"
	"infergate/internal/platform"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

const (
	// roundEvery applies while somebody waits. Otherwise the loop does nothing.
	roundEvery   = 200 * time.Millisecond
	roundTimeout = 30 * time.Second
	// inventoryTimeout is how long one cluster may hold up a round.
	inventoryTimeout = 2 * time.Second
)

// Deps are what the allocator works with.
type Deps struct {
	Store  *store.Store
	Config config.Config
	// Platforms has one for each resource group, by its name.
	Platforms map[string]platform.Platform
	// Activity has the requests under way on all instances. It reports false if some instance cannot be heard.
	Activity func() (map[uuid.UUID]traffic.Activity, bool)
	Log      *slog.Logger
}

// Lease lets an instance write only while it leads.
type Lease interface {
	Write(ctx context.Context, write func(*store.Tx) error) error
}

// Allocator acts on the instance that leads.
type Allocator struct {
	Deps
	notices chan struct{}
}

// New returns an allocator, which does nothing without Lead.
func New(deps Deps) *Allocator { return &Allocator{Deps: deps, notices: make(chan struct{}, 1)} }

// Applies reports whether a deployment has to ask for its replicas.
func (a *Allocator) Applies(ctx context.Context, d *ent.Deployment) (bool, error) {
	if group, _ := a.Config.Group(store.GroupOf(d)); group.EvictIdle {
		return true, nil
	}
	return a.Store.Read().Project.Query().Where(project.ID(d.ProjectID), project.QuotaNotNil()).Exist(ctx)
}

// Notify says that a deployment waits.
func (a *Allocator) Notify() {
	select {
	case a.notices <- struct{}{}:
	default:
	}
}

// term is the allocator during one term as leader.
type term struct {
	*Allocator
	lease Lease
	// loaded is the number of the last change that holdings includes.
	loaded   int64
	holdings map[uuid.UUID]*holding
}

// Lead allocates until ctx ends, which it must when the lease does.
func (a *Allocator) Lead(ctx context.Context, lease Lease) {
	t := &term{Allocator: a, lease: lease, loaded: store.Beginning, holdings: map[uuid.UUID]*holding{}}
	var again <-chan time.Time
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-a.notices:
		case <-again:
		}
		waiting, err := t.round(ctx)
		if again = nil; waiting || err != nil {
			again = time.After(roundEvery)
		}
		if err != nil && !failing && ctx.Err() == nil {
			a.Log.WarnContext(ctx, "replicas that wait cannot be granted; trying on", "error", err)
		}
		failing = err != nil
	}
}

// round reports whether any deployment was waiting.
func (t *term) round(ctx context.Context) (waiting bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if err := t.loadChanges(ctx); err != nil {
		return false, err
	}
	s := survey{config: t.Config, holdings: slices.Collect(maps.Values(t.holdings)), inventories: map[string]platform.Inventory{}}
	slices.SortFunc(s.holdings, func(a, b *holding) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), slices.Compare(a.ID[:], b.ID[:]))
	})
	var projects []uuid.UUID
	for _, h := range s.holdings {
		if h.waits() {
			waiting, projects = true, append(projects, h.ProjectID)
			t.addInventory(ctx, s.inventories, store.GroupOf(h.Deployment))
		}
	}
	if !waiting {
		return false, nil
	}
	if s.quotas, err = readQuotas(ctx, t.Store, projects); err != nil {
		return true, err
	}
	s.now = time.Now()
	s.activity, s.heard = t.Activity()
	for _, c := range s.decide() {
		// A deployment that has changed meanwhile is planned for anew. What the others got stays theirs.
		if err := t.lease.Write(ctx, func(tx *store.Tx) error { return c.save(ctx, tx) }); err != nil && !errors.Is(err, store.ErrStale) {
			return true, err
		}
	}
	return true, nil
}

func (t *term) addInventory(ctx context.Context, all map[string]platform.Inventory, name string) {
	group, _ := t.Config.Group(name)
	_, has := all[name]
	if place, lists := t.Platforms[name].(platform.Lister); lists && group.EvictIdle && !has {
		ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
		defer cancel()
		all[name] = place.Inventory(ctx)
	}
}

func (t *term) loadChanges(ctx context.Context) error {
	changes, err := t.Store.Changes(ctx, t.loaded)
	if err != nil {
		return err
	}
	if changes.Number < t.loaded { // the database went back
		clear(t.holdings)
	}
	for ids := range slices.Chunk(changes.Deployments, readBatch) {
		found, err := read(ctx, t.Store, deployment.IDIn(ids...))
		if err != nil {
			return err
		}
		for _, id := range ids {
			delete(t.holdings, id)
		}
		for _, h := range found {
			t.holdings[h.ID] = h
		}
	}
	t.loaded = changes.Number
	return nil
}

func readQuotas(ctx context.Context, s *store.Store, projects []uuid.UUID) (map[uuid.UUID]capacity.Slots, error) {
	rows, err := s.Read().Project.Query().Where(project.IDIn(projects...), project.QuotaNotNil()).All(ctx)
	quotas := map[uuid.UUID]capacity.Slots{}
	for _, row := range rows {
		quotas[row.ID] = thousandths(*row.Quota)
	}
	return quotas, err
}

// change is a deployment's next state, and the events that say why.
type change struct {
	of     *holding
	state  deploystate.State
	events []spec.Event
}

func (c change) save(ctx context.Context, tx *store.Tx) error {
	if err := tx.CheckUnchanged(ctx, c.of.Deployment, c.of.replicas); err != nil {
		return err
	}
	d, err := tx.Deployment.UpdateOneID(c.of.ID).SetState(c.state).Save(ctx)
	tx.Touch(c.of.ID)
	for i := 0; i < len(c.events) && err == nil; i++ {
		err = tx.Record(ctx, d, c.events[i])
	}
	if err == nil {
		_, err = tx.RefreshStatus(ctx, d)
	}
	return err
}
