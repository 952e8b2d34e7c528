package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/revision"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// poll is how often a deployment is looked at while it waits on requests: to end, or to be judged.
const poll = 500 * time.Millisecond

// pass is one look at one deployment.
type pass struct {
	*leader
	*memory
	// term outlasts the pass, for work that goes on in the background.
	term context.Context
	d    *ent.Deployment
	// platform is nil if the deployment has no resource group, or one that is not configured.
	platform platform.Platform
	now      time.Time
	// before is the deployment as it was recorded.
	before rollout.Snapshot
}

func groupOf(d *ent.Deployment) string {
	switch {
	case d.ResourceGroup != nil:
		return *d.ResourceGroup
	case d.Source != nil && d.Source.ResourceGroup != nil:
		return *d.Source.ResourceGroup
	case d.Source != nil:
		return config.DefaultGroup
	}
	return unplaced
}

func (p *pass) run(ctx context.Context) (next time.Time, err error) {
	p.now = time.Now().UTC().Truncate(time.Microsecond)
	if err := p.load(ctx); err != nil {
		return time.Time{}, err
	}
	if err := p.briefScaler(ctx); err != nil {
		return time.Time{}, err
	}
	seen, err := p.observe(ctx)
	if err != nil {
		// What cannot be seen is unknown, so nothing is decided.
		return p.stall(ctx, err)
	}

	after := p.decide(seen)
	if err := p.record(ctx, after); err != nil {
		return time.Time{}, err
	}
	if err := p.apply(ctx, after.Decision); err != nil {
		return p.trouble.note(p.now, "The resource group refuses a change", err), err
	}
	if p.trouble.end() {
		return p.now, nil
	}

	next = p.now.Add(resync)
	switch {
	case after.State.Gone:
		return time.Time{}, nil
	case len(p.drains) > 0 || after.snapshot.Guarded():
		next = p.now.Add(poll)
	}
	if !after.Next.IsZero() && after.Next.Before(next) {
		next = after.Next
	}
	return next, nil
}

func (p *pass) load(ctx context.Context) error {
	inUse := p.d.State.InUse()
	maps.DeleteFunc(p.revisions, func(id uuid.UUID, _ *ent.Revision) bool { return !slices.Contains(inUse, id) })
	// A revision never changes, so it is read once.
	if len(p.revisions) < len(inUse) {
		rows, err := p.Store.Read().Revision.Query().Where(revision.IDIn(inUse...)).All(ctx)
		if err != nil {
			return fmt.Errorf("read the revisions in use: %w", err)
		}
		if len(rows) < len(inUse) {
			return errOvertaken // One has left the history since the deployment was read.
		}
		p.revisions = make(map[uuid.UUID]*ent.Revision, len(rows))
		for _, r := range rows {
			p.revisions[r.ID] = r
		}
	}
	replicas, err := store.Present(ctx, p.Store.Read(), p.d.ID)
	p.before = store.Snapshot(p.d, slices.Collect(maps.Values(p.revisions)), replicas)
	return err
}

func (p *pass) owner() deployer.Owner {
	owner := p.Store.Owner(p.d)
	// Once a deleted deployment has drained, KServe's pods are no longer its concern.
	if p.d.Intent == spec.Delete && len(p.before.Replicas) == 0 {
		owner.Source = nil
	}
	return owner
}

func (p *pass) observe(ctx context.Context) (platform.Observation, error) {
	switch group := groupOf(p.d); {
	case p.platform != nil:
		return p.platform.Observe(ctx, p.owner())
	case group != unplaced:
		return platform.Observation{}, errNoGroup
	}
	return platform.Observation{Empty: true}, nil
}

// outcome is all that a pass has decided.
type outcome struct {
	rollout.Decision
	// snapshot is the deployment as it is to be recorded.
	snapshot   rollout.Snapshot
	components []spec.ComponentStatus
}

func (p *pass) decide(seen platform.Observation) outcome {
	s := p.before
	if s.Control == rollout.External && s.Intent == spec.Run {
		for role, count := range seen.Scaled {
			if role == spec.RolePrefill {
				s.PrefillCount = count
			} else {
				s.Count = count
			}
		}
	}
	latest := s.State.Latest()
	s.State.Trouble = cmp.Or(seen.Refusals[latest], p.trouble.lasting(p.now))
	if source := seen.Source; source != nil {
		s.State.Trouble, s.State.SourceStopped = cmp.Or(source.Problem, s.State.Trouble), source.Stopped
		if source.Model != "" {
			s.State.SourceModel, s.State.SourceAdapters = source.Model, source.Adapters
		}
	}

	world := rollout.World{
		Now: p.now, Refusals: map[uuid.UUID]string{latest: s.State.Trouble},
		Drained: p.drained(), Reloaded: p.reloaded(), Evidence: p.evidence(),
	}
	for _, r := range seen.Replicas {
		world.Sightings = append(world.Sightings, rollout.Sighting{
			ID: r.ID, Revision: r.Revision, Role: r.Role, Index: r.Index, Name: r.Name, Node: r.Node, Address: r.Address,
			CreatedAt: r.CreatedAt, Ready: r.Ready, Stopping: r.Stopping, Restarts: r.Restarts, Exits: r.Exits,
			Problem: store.Text(r.Problem), NoRoom: r.NoRoom,
			Diagnosis: store.Text(r.Diagnosis), Progress: store.Text(r.Progress), Workers: r.Workers,
		})
	}
	o := outcome{Decision: rollout.Plan(s, world)}
	if s.Intent == spec.Delete && !s.State.Gone && seen.Empty && len(s.Replicas) == 0 && len(s.State.Sets) == 0 {
		o.State.Gone, o.State.Trouble = true, ""
		o.Events = append(o.Events, rollout.Event{Reason: "Destroyed", Message: "Nothing of it runs any more."})
	}
	s.State, s.Replicas = o.State, o.Replicas
	o.snapshot = s
	for _, c := range seen.Components {
		status := spec.ComponentStatus{Name: c.Name, Wanted: c.Wanted, Ready: c.Ready, Addresses: c.Addresses}
		if c.Problem != "" {
			status.Message = new(store.Text(c.Problem))
		}
		o.components = append(o.components, status)
	}
	return o
}

// drained asks the instances about the replicas that were recorded as draining.
func (p *pass) drained() map[uuid.UUID]bool {
	drains := map[uuid.UUID]int64{}
	for _, r := range p.before.Replicas {
		if r.Draining() {
			drains[r.ID] = cmp.Or(p.drains[r.ID], p.d.Change)
		}
	}
	p.drains = drains
	return p.Peers.Drained(drains, time.Duration(p.d.Options.DrainTimeoutSeconds)*time.Second)
}

func (p *pass) apply(ctx context.Context, d rollout.Decision) error {
	if p.platform == nil {
		return nil
	}
	desired := deployer.Desired{Owner: p.owner()}
	var revisions []*ent.Revision
	for _, w := range d.Workloads {
		revisions = append(revisions, p.revisions[w.Revision])
		desired.Workloads = append(desired.Workloads, deployer.Workload{Template: p.template(w.Revision, w.Role), Revision: w.Revision, Count: w.Count})
	}
	// Components serve the engines, so they stay until the last of those has drained.
	if p.d.Intent == spec.Run || slices.ContainsFunc(d.Replicas, rollout.Replica.Draining) {
		desired.Components, desired.DisabledComponents = p.d.Components, p.d.DisabledComponents
	} else {
		desired.Owner.Source = nil // It would bring components of its own.
	}
	var err error
	if desired.Secrets, err = p.Store.SecretValues(ctx, p.d, revisions); err != nil {
		return err
	}
	if err := p.lease.Check(); err != nil {
		return err
	}
	p.startReloads(d)
	return p.platform.Apply(platform.WithFence(ctx, p.lease.Check), desired, d.Remove)
}

func (p *pass) template(revision uuid.UUID, role spec.ReplicaRole) deployer.Template {
	templates := p.revisions[revision].Templates
	return templates[slices.IndexFunc(templates, func(t deployer.Template) bool { return t.Role == role })]
}
