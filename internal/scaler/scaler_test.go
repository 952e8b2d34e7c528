package scaler

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/ent/event"
	"infergate/ent/rule"
	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/internal/traffic"
)

// rig is a loop on a real database. It stands in for the gateways and the lease.
type rig struct {
	*testing.T
	store *store.Store
	loop  *loop
	now   time.Time

	activity map[uuid.UUID]traffic.Activity
	unheard  bool
	// onUsage is called whenever a KERNEL metric is read.
	onUsage func()
	// leaseErr is set once the lease has run out.
	leaseErr error
}

func eachRig(t *testing.T, test func(*rig)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := &rig{T: t, store: s, now: time.Now(), activity: map[uuid.UUID]traffic.Activity{}}
		r.loop = newLoop(Deps{Store: s, Gateways: r, Platforms: map[string]platform.Platform{"default": measuring{rig: r}}, Log: slog.New(slog.DiscardHandler)}, r)
		test(r)
	})
}

func (r *rig) Activity() (map[uuid.UUID]traffic.Activity, bool) {
	return maps.Clone(r.activity), !r.unheard
}
func (r *rig) Totals() map[traffic.Source]traffic.Totals { return nil }
func (r *rig) Check() error                              { return r.leaseErr }

func (r *rig) Write(ctx context.Context, write func(*store.Tx) error) error {
	if r.leaseErr != nil {
		return r.leaseErr
	}
	return r.store.Write(ctx, write)
}

// measuring is as much of a platform as the scaler uses.
type measuring struct {
	platform.Platform
	rig *rig
}

func (measuring) Transport() http.RoundTripper { return nil }

func (m measuring) Usage(context.Context, deployer.Owner) (map[uuid.UUID]platform.Usage, error) {
	m.rig.onUsage()
	return nil, errors.New("nothing is measured")
}

func targetRule(source spec.MetricSource, name string) spec.Rule {
	return spec.Rule{MetricSource: source, MetricName: name, Target: new(decimal.NewFromInt(2)), TimeWindow: 10, MaxReplicas: new(10)}
}

var (
	concurrency = targetRule(spec.SourceGateway, "concurrency")
	cpu         = targetRule(spec.SourceKernel, "cpu_util")
)

// create adds a deployment with one healthy replica, and so many requests under way.
func (r *rig) create(running int, scaling spec.Scaling, rules ...spec.Rule) (id uuid.UUID) {
	ctx := r.Context()
	require.NoError(r, r.store.Write(ctx, func(tx *store.Tx) error {
		d := storetest.Deployment(tx, r.store.DefaultProject(), uuid.NewString()).SetResourceGroup("default").SetScaling(scaling).SaveX(ctx)
		revision := storetest.Revision(tx, d, 1).SetTemplates([]deployer.Template{{Role: spec.RoleAggregate}}).SaveX(ctx)
		storetest.Replica(tx, d).SetRevisionID(revision.ID).SetTrafficRatio(1).ExecX(ctx)
		for _, given := range rules {
			tx.Rule.Create().SetProjectID(d.ProjectID).SetDeploymentID(d.ID).SetCreatedAt(tx.Now).
				SetSpec(given).SetMetricSource(given.MetricSource).SetMetricName(given.MetricName).ExecX(ctx)
		}
		id = d.ID
		tx.Touch(id)
		return d.Update().SetState(d.State.WithRollout(rollout.State{Current: revision.ID})).Exec(ctx)
	}))
	r.activity[id] = traffic.Activity{Running: running}
	return id
}

func (r *rig) change(id uuid.UUID, edit func(*ent.DeploymentUpdateOne)) {
	require.NoError(r, r.store.Write(r.Context(), func(tx *store.Tx) error {
		update := tx.Deployment.UpdateOneID(id)
		edit(update)
		tx.Touch(id)
		return update.Exec(r.Context())
	}))
}

// tick lets a second pass, and does not wait for the steps.
func (r *rig) tick() {
	r.now = r.now.Add(tickInterval)
	r.loop.tick(r.Context(), r.now)
}

func (r *rig) load() { require.NoError(r, r.loop.loadChanges(r.Context())) }

func (r *rig) run(seconds int) {
	for range seconds {
		r.load()
		r.tick()
		r.loop.steps.Wait()
	}
}

func (r *rig) get(id uuid.UUID) *ent.Deployment {
	return r.store.Read().Deployment.GetX(r.Context(), id)
}

func (r *rig) ruleOf(id uuid.UUID) *ent.Rule {
	return r.store.Read().Rule.Query().Where(rule.DeploymentID(id)).OnlyX(r.Context())
}

func (r *rig) events(id uuid.UUID) (reasons []string) {
	for _, e := range r.store.Read().Event.Query().Where(event.DeploymentID(id)).Order(ent.Asc(event.FieldCreatedAt)).AllX(r.Context()) {
		reasons = append(reasons, slices.Repeat([]string{e.Reason}, e.Count)...)
	}
	return reasons
}

func TestARuleSetsTheCountAndSaysWhy(t *testing.T) {
	eachRig(t, func(r *rig) {
		id := r.create(8, spec.Scaling{}, concurrency)
		r.run(3)
		assert.Equal(r, 4, r.get(id).ReplicaCount)
		assert.Equal(r, []string{"Autoscaled"}, r.events(id))
		status := r.ruleOf(id)
		assert.Contains(r, status.StatusMessage, "It changed the count from 1 to 4.")
		assert.Equal(r, "8", status.CurrentValue.String())
		assert.NotNil(r, status.LastTriggeredAt)

		r.change(id, func(u *ent.DeploymentUpdateOne) { u.SetIntent(spec.Stop) })
		r.run(1)
		assert.Contains(r, r.ruleOf(id).StatusMessage, "the deployment is stopped")
		assert.Nil(r, r.ruleOf(id).CurrentValue)
	})
}

func TestOnlyDeploymentsThatNeedAScalerAreKeptAndASteadyOneIsNotTouched(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.create(8, spec.Scaling{})
		r.create(8, spec.Scaling{External: true}, concurrency)
		id := r.create(2, spec.Scaling{}, concurrency)
		change := r.get(id).Change
		r.run(30)
		assert.Len(r, r.loop.deployments, 1)
		assert.Equal(r, change, r.get(id).Change)

		r.change(id, func(u *ent.DeploymentUpdateOne) { u.SetIntent(spec.Delete) })
		r.run(1)
		assert.Empty(r, r.loop.deployments)
	})
}

func TestItSleepsOnlyWhenAllInstancesAreHeardAndARequestWakesItOnce(t *testing.T) {
	eachRig(t, func(r *rig) {
		id := r.create(0, spec.Scaling{IdleSeconds: new(5)})
		r.unheard = true
		r.run(10)
		r.unheard = false
		r.run(4)
		assert.False(r, r.get(id).State.Asleep)
		r.run(1)
		assert.True(r, r.get(id).State.Asleep)

		require.NoError(r, Wake(r.Context(), r.store, id))
		require.NoError(r, Wake(r.Context(), r.store, id))
		assert.False(r, r.get(id).State.Asleep)
		assert.Equal(r, []string{"Sleeping", "Woken"}, r.events(id))
	})
}

func TestASlowMetricDelaysNoOtherDeployment(t *testing.T) {
	eachRig(t, func(r *rig) {
		var readings atomic.Int32
		answer := make(chan struct{})
		r.onUsage = func() { readings.Add(1); <-answer }
		r.create(0, spec.Scaling{}, cpu)
		id := r.create(8, spec.Scaling{}, concurrency)
		r.load()
		for range 3 {
			r.tick()
			step := &r.loop.deployments[id].stepping
			step.Lock()
			step.Unlock() //nolint:staticcheck // This only waits for the step.
		}
		assert.Equal(r, 4, r.get(id).ReplicaCount)
		close(answer)
		r.loop.steps.Wait()
		assert.EqualValues(r, 1, readings.Load(), "readings must not pile up")
	})
}

func TestAPanicStaysWithItsDeployment(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.onUsage = func() { panic("a fault") }
		inReading, inPlan, well := r.create(0, spec.Scaling{}, cpu), r.create(8, spec.Scaling{}, concurrency), r.create(8, spec.Scaling{}, concurrency)
		r.load()
		r.loop.deployments[inPlan].rows.Load().timetable = nil
		for range 3 {
			r.tick()
			r.loop.steps.Wait()
		}
		assert.Equal(r, 4, r.get(well).ReplicaCount)
		assert.Equal(r, []string{"InternalFault"}, r.events(inReading))
		assert.Equal(r, []string{"InternalFault"}, r.events(inPlan))
		assert.Contains(r, r.ruleOf(inReading).StatusMessage, "a fault of Infergate's own")

		r.run(1)
		assert.Equal(r, 4, r.get(inPlan).ReplicaCount)
	})
}

func TestAStepYieldsToARealChangeButNotToAMereTouch(t *testing.T) {
	eachRig(t, func(r *rig) {
		touched, changed := r.create(8, spec.Scaling{}, concurrency), r.create(8, spec.Scaling{}, concurrency)
		r.run(2)
		r.load()
		r.change(touched, func(*ent.DeploymentUpdateOne) {}) // As a new access token does.
		r.change(changed, func(u *ent.DeploymentUpdateOne) { u.SetReplicaCount(7) })
		r.tick()
		r.loop.steps.Wait()
		assert.Equal(r, 4, r.get(touched).ReplicaCount)
		assert.Equal(r, 7, r.get(changed).ReplicaCount)
		assert.Empty(r, r.events(changed))
	})
}

func TestNothingIsWrittenWithoutTheLease(t *testing.T) {
	eachRig(t, func(r *rig) {
		id := r.create(8, spec.Scaling{}, concurrency)
		r.leaseErr = errors.New("deposed")
		r.run(5)
		assert.Equal(r, 1, r.get(id).ReplicaCount)
		assert.Empty(r, r.ruleOf(id).StatusMessage)
	})
}
