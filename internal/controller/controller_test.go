package controller_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/ent/event"
	"infergate/ent/replica"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
)

func TestASettledDeploymentCausesNoWrites(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		f := &fake{}
		b := newBench(t, options, map[string]*fake{"default": f})
		id := b.create("default", 3)
		b.await(id, spec.Ready)
		b.stop()

		change, writes := b.changeNumber(), f.writes
		var passes atomic.Int32
		f.onWrite = func() bool { passes.Add(1); f.notify(id); return true }
		b.start()
		require.Eventually(t, func() bool { return passes.Load() > 5 }, waitTimeout, waitInterval)
		b.stop()
		assert.Equal(t, change, b.changeNumber())
		assert.Equal(t, writes, f.writes)
	})
}

func TestAPassIsNotHeldUpByChangesToWhatItDidNotRead(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		f := &fake{}
		b := newBench(t, options, map[string]*fake{"default": f})
		// In the middle of every pass a caller creates an access token, which touches the deployment.
		f.with(func() {
			f.onObserve = func(id uuid.UUID) {
				ctx := context.Background()
				assert.NoError(t, b.store.Write(ctx, func(tx *store.Tx) error {
					return tx.Record(ctx, tx.Deployment.GetX(ctx, id), spec.Event{Reason: "AccessTokenCreated", Actor: "ann"})
				}))
			}
		})
		id := b.create("default", 3)
		b.await(id, spec.Ready)
		assert.Len(t, b.present(id), 3)
	})
}

func TestAPassNeverOverwritesAChangeToWhatItRead(t *testing.T) {
	t.Parallel()
	restartedAt := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		f := &fake{}
		b := newBench(t, options, map[string]*fake{"default": f})
		id := b.create("default", 2)
		b.await(id, spec.Ready)

		// scaleAndMeanwhile makes a change in the middle of the pass that acts on a new count.
		scaleAndMeanwhile := func(count int, edit func(*store.Tx, *ent.Deployment, *ent.DeploymentUpdateOne)) *ent.Deployment {
			b.stop()
			b.scale(id, count)
			f.onObserve = func(uuid.UUID) {
				f.onObserve = nil
				b.change(id, edit)
			}
			b.start()
			return b.await(id, spec.Ready)
		}

		// The newest replica would go, but one whose traffic is switched off goes first.
		replicas := b.present(id)
		scaleAndMeanwhile(1, func(tx *store.Tx, _ *ent.Deployment, _ *ent.DeploymentUpdateOne) {
			tx.Replica.UpdateOneID(replicas[0]).SetTraffic(spec.TrafficInactive).ExecX(t.Context())
		})
		assert.Equal(t, replicas[1:], b.present(id))

		d := scaleAndMeanwhile(2, func(_ *store.Tx, d *ent.Deployment, update *ent.DeploymentUpdateOne) {
			update.SetState(d.State.WithRollout(d.State.Restart(restartedAt)))
		})
		assert.Equal(t, restartedAt, d.State.RestartedAt)
		assert.NotContains(t, b.present(id), replicas[1])
	})
}

func TestAPanicStaysWithItsDeployment(t *testing.T) {
	t.Parallel()
	faulty := &fake{panics: true}
	b := newBench(t, storetest.SQLite(t), map[string]*fake{"default": {}, "faulty": faulty})
	id := b.create("faulty", 1)
	require.Eventually(t, func() bool {
		return strings.Contains(b.store.Read().Deployment.GetX(t.Context(), id).StatusMessage, "a fault of its own")
	}, waitTimeout, waitInterval)
	b.await(b.create("default", 1), spec.Ready)

	faulty.with(func() { faulty.panics = false })
	b.await(id, spec.Ready)
	assert.Empty(t, b.store.Read().Deployment.GetX(t.Context(), id).StatusMessage)
}

func TestStoppedAfterEachWriteInTurnItConverges(t *testing.T) {
	t.Parallel()
	f := &fake{}
	b := newBench(t, storetest.SQLite(t), map[string]*fake{"default": f})
	for nth, crashed := 1, true; crashed; nth++ {
		crashed = false
		// Every transaction of a pass is followed by an Apply, so these are all the points between writes.
		points, last := 0, [2]int64{}
		f.with(func() {
			f.started = 0
			f.onWrite = func() bool {
				if now := [2]int64{b.changeNumber(), int64(f.writes)}; now != last {
					last = now
					points++
					return points != nth
				}
				return true
			}
		})
		id := b.create("default", 2)
		reach := func(status spec.DeploymentStatus, count int) {
			b.until(id, func(d *ent.Deployment) bool {
				var down bool
				if f.with(func() { down = f.crashed }); down {
					b.stop()
					f.crashed, crashed = false, true
					b.start()
				}
				return d.Status == status && len(f.running()) == count
			})
			require.ElementsMatch(t, f.running(), b.present(id), "after a crash at write %d", nth)
		}

		reach(spec.Ready, 2)
		b.deploy(id, "second")
		reach(spec.Ready, 2)
		kept := f.running()
		b.deploy(id, brokenName)
		reach(spec.Ready, 2)
		require.Equal(t, kept, f.running(), "after a crash at write %d", nth)
		b.scale(id, 1)
		reach(spec.Ready, 1)
		b.intend(id, spec.Delete)
		reach(spec.Destroyed, 0)

		b.stop()
		crashed, f.crashed = crashed || f.crashed, false
		require.Empty(t, f.desired.Workloads)
		require.Equal(t, 5, b.store.Read().Replica.Query().Where(replica.DeploymentID(id)).CountX(t.Context()), "after a crash at write %d", nth)
		b.start()
		if !crashed {
			require.Greater(t, nth, 30)
			t.Logf("stopped at each of %d points", nth-1)
		}
	}
}

func TestAGroupThatCannotBeSeenIsLeftAloneAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	down, stuck, well := &fake{}, &fake{stuck: true}, &fake{}
	b := newBench(t, storetest.SQLite(t), map[string]*fake{"down": down, "stuck": stuck, "well": well})
	id := b.create("down", 2)
	b.await(id, spec.Ready)
	replicas := b.present(id)

	down.with(func() { down.down = true; down.notify(id) })
	for range 20 {
		b.create("stuck", 1)
	}
	b.await(b.create("well", 1), spec.Ready)
	d := b.until(id, func(d *ent.Deployment) bool { return strings.Contains(d.StatusMessage, `"down" cannot be seen`) })
	assert.Equal(t, spec.Ready, d.Status)
	assert.Equal(t, replicas, b.present(id))

	down.with(func() { down.down = false; down.notify(id) })
	b.until(id, func(d *ent.Deployment) bool { return d.StatusMessage == "" })
	assert.Equal(t, replicas, b.present(id))
}

func TestEndedReplicasAreKeptUpToANumberAndEventsForATime(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		b := newBench(t, options, map[string]*fake{"default": {}})
		id := b.create("default", 25)
		d := b.await(id, spec.Ready)
		b.intend(id, spec.Stop)
		b.await(id, spec.Stopped)
		ended := b.store.Read().Replica.Query().AllX(t.Context())
		require.Len(t, ended, 20)
		for _, r := range ended {
			assert.Equal(t, spec.Terminated, r.Status)
			assert.Equal(t, "2026-01-01T00:00:00Z last \uFFFDwords\n", r.LastLines)
		}

		b.stop()
		require.NoError(t, b.store.Write(t.Context(), func(tx *store.Tx) error {
			add := func(reason string, at time.Time) *ent.EventCreate {
				return tx.Event.Create().SetProjectID(d.ProjectID).SetDeploymentID(id).SetCreatedAt(tx.Now).SetRepeatedAt(at).
					SetReason(reason).SetMessage("").SetWarning(false)
			}
			return tx.Event.CreateBulk(add("Kept", tx.Now.AddDate(0, 0, -89)), add("Expired", tx.Now.AddDate(0, 0, -91))).Exec(t.Context())
		}))
		before := b.store.Read().Event.Query().CountX(t.Context())
		b.start()
		require.Eventually(t, func() bool { return b.store.Read().Event.Query().CountX(t.Context()) == before-1 }, waitTimeout, waitInterval)
		assert.False(t, b.store.Read().Event.Query().Where(event.Reason("Expired")).ExistX(t.Context()))
	})
}
