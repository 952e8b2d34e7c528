package controller

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"infergate/internal/deploystate"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// outcome is all that a pass has decided.
type outcome struct {
	rollout.Decision
	// snapshot is the deployment as it is to be recorded.
	snapshot rollout.Snapshot
	// stored is the value for the column "state".
	stored     deploystate.State
	components []spec.ComponentStatus
}

func (p *pass) decide(ctx context.Context, seen platform.Observation) (outcome, error) {
	s, stored := p.before, p.d.State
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
	if service := seen.KServe; service != nil {
		s.State.Trouble = cmp.Or(service.Problem, s.State.Trouble)
		s.KServeStopped, stored.SourceStopped = service.Stopped, service.Stopped
		if service.Model != "" {
			stored.SourceModel, stored.SourceAdapters = service.Model, service.Adapters
		}
	}
	if s.Intent != spec.Run {
		stored.Asleep = false // No request is to wait for it, or wake it.
	}

	world := rollout.World{
		Now: p.now, Refusals: map[uuid.UUID]string{latest: s.State.Trouble},
		Drained: p.drained(), Reloaded: p.reloaded(), Ejected: p.ejected(),
	}
	var err error
	if world.Evidence, err = p.evidence(ctx); err != nil {
		return outcome{}, err
	}
	if world.Samples, err = p.samples(ctx); err != nil {
		return outcome{}, err
	}
	for _, r := range seen.Replicas {
		// These quote a program's output, which may have any bytes.
		r.Problem, r.Diagnosis, r.Progress = store.Text(r.Problem), store.Text(r.Diagnosis), store.Text(r.Progress)
		world.Observed = append(world.Observed, r)
	}
	decision, err := p.plan(ctx, s, world)
	o := outcome{Decision: decision}
	if s.Intent == spec.Delete && !s.State.Gone && seen.Empty && len(s.Replicas) == 0 && len(s.State.Sets) == 0 {
		o.State.Gone, o.State.Trouble = true, ""
		o.Events = append(o.Events, spec.Event{Reason: "Destroyed", Message: "Nothing of it runs any more."})
	}
	s.State, s.Replicas = o.State, o.Replicas
	o.snapshot, o.stored = s, stored.WithRollout(o.State)
	for _, c := range seen.Components {
		status := spec.ComponentStatus{Name: c.Name, Wanted: c.Wanted, Ready: c.Ready, Addresses: c.Addresses}
		if c.Problem != "" {
			status.Message = new(store.Text(c.Problem))
		}
		o.components = append(o.components, status)
	}
	return o, err
}

// plan finds out whether the deployment is rationed only if it would start a replica, which few passes do.
func (p *pass) plan(ctx context.Context, s rollout.Snapshot, world rollout.World) (d rollout.Decision, err error) {
	world.Rationed = p.Rations != nil
	if d = rollout.Plan(s, world); !d.State.Asks() {
		return d, nil
	}
	if world.Rationed, err = p.Rations.Applies(ctx, p.d); world.Rationed || err != nil {
		return d, err
	}
	return rollout.Plan(s, world), nil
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
	return p.Gateways.Drained(drains, time.Duration(p.d.Options.DrainTimeoutSeconds)*time.Second)
}

func (p *pass) ejected() map[uuid.UUID]rollout.Ejection {
	ejected := map[uuid.UUID]rollout.Ejection{}
	for id, e := range p.Gateways.Ejections() {
		if e.Deployment == p.d.ID {
			ejected[id] = rollout.Ejection{Until: e.Until.UTC().Truncate(time.Millisecond), Reason: e.Reason, Sick: e.Sick}
		}
	}
	return ejected
}
