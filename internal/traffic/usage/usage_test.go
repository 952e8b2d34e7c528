package usage

import (
	"context"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"infergate/ent"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/internal/traffic"
)

// noon is not in UTC, as a caller's times need not be.
var noon = time.Date(2020, 6, 1, 12, 0, 0, 0, time.FixedZone("", 5*3600))

func newRecorder(s *store.Store) *Recorder {
	return NewRecorder(Deps{Store: s, InUse: func(traffic.Source) bool { return true }, Meter: &traffic.Meter{}, Captures: &traffic.Captures{}, Limits: config.DefaultLimits()})
}

func write(t *testing.T, s *store.Store, change func(*store.Tx)) {
	require.NoError(t, s.Write(t.Context(), func(tx *store.Tx) error { change(tx); return nil }))
}

func newDeployment(t *testing.T, s *store.Store) (d *ent.Deployment) {
	write(t, s, func(tx *store.Tx) { d = storetest.Deployment(tx, s.DefaultProject(), "m").SaveX(t.Context()) })
	return d
}

func read(t *testing.T, s *store.Store, q Query) []Point {
	points, err := Read(t.Context(), s, q)
	require.NoError(t, err)
	return points
}

func TestUsageIsCountedOnceAcrossInstancesAndFailures(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, d, token := t.Context(), newDeployment(t, s), uuid.New()
		record := func(r *Recorder, after time.Duration, payer, token uuid.UUID, outcome traffic.Outcome) {
			r.deps.Meter.Record(&traffic.Sample{
				Account: traffic.Account{Source: traffic.Source{Deployment: d.ID}, Project: d.ProjectID, Payer: payer, Token: token},
				Ended:   noon.Add(after), Outcome: outcome, PromptTokens: 10, CachedTokens: 4, CompletionTokens: 2, FirstToken: time.Second,
			})
		}
		here, there := newRecorder(s), newRecorder(s)
		record(here, 0, d.ProjectID, token, traffic.Answered)
		record(here, 0, uuid.New(), token, traffic.Answered) // of a project that has been deleted
		record(there, 0, d.ProjectID, token, traffic.Failed)
		require.NoError(t, here.flush(ctx, noon))
		record(here, time.Second, d.ProjectID, token, traffic.Answered)
		record(here, 4*time.Minute, d.ProjectID, uuid.Nil, traffic.Refused)
		down, cancel := context.WithCancel(ctx)
		cancel()
		require.Error(t, here.flush(down, noon))
		require.NoError(t, here.flush(ctx, noon))
		require.NoError(t, there.flush(ctx, noon))

		before := s.Statements()
		require.NoError(t, here.flush(ctx, noon))
		assert.Equal(t, before, s.Statements(), "at rest")

		span := Query{ProjectID: d.ProjectID, From: noon.Add(30 * time.Second), To: noon.Add(4*time.Minute + time.Second)}
		all := read(t, s, span)
		require.Len(t, all, 1)
		assert.InEpsilon(t, 1, *all[0].TtftP95Seconds, 0.09)
		all[0].TtftP50Seconds, all[0].TtftP95Seconds = nil, nil
		assert.Equal(t, Point{Start: noon.UTC(), Requests: 4, Errors: 2, PromptTokens: 40, CachedTokens: 16, CompletionTokens: 8, DeviceSeconds: new(0.0)}, all[0])

		span.Step = 2 * time.Minute
		steps := read(t, s, span)
		require.Len(t, steps, 3)
		assert.Equal(t, []int64{3, 0, 1}, []int64{steps[0].Requests, steps[1].Requests, steps[2].Requests})
		assert.Nil(t, steps[1].TtftP50Seconds)
		ofToken := read(t, s, Query{AccessTokenID: token})[0]
		assert.EqualValues(t, 3, ofToken.Requests)
		assert.Nil(t, ofToken.DeviceSeconds)

		record(here, 24*time.Hour, d.ProjectID, token, traffic.Answered)
		require.NoError(t, here.flush(ctx, noon))
		require.NoError(t, sumUp(ctx, s, time.Now()))
		require.NoError(t, expire(ctx, s, noon.Add(Retention+24*time.Hour)))
		assert.EqualValues(t, 1, read(t, s, Query{ProjectID: d.ProjectID})[0].Requests)
		assert.EqualValues(t, 1, read(t, s, Query{})[0].Requests)
	})
}

func TestARowGoesWithItsPayerAndOutlivesItsTarget(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, r := t.Context(), newRecorder(s)
		var owner, payer *ent.Project
		var d *ent.Deployment
		write(t, s, func(tx *store.Tx) {
			owner = tx.Project.Create().SetName("owner").SetDomainName("d").SetCreatedAt(tx.Now).SaveX(ctx)
			payer = tx.Project.Create().SetName("payer").SetDomainName("d").SetCreatedAt(tx.Now).SaveX(ctx)
			d = storetest.Deployment(tx, owner.ID, "m").SaveX(ctx)
		})
		r.deps.Meter.Record(&traffic.Sample{
			Account: traffic.Account{Source: traffic.Source{Deployment: d.ID}, Project: owner.ID, Payer: payer.ID, Model: "asked", Target: "m"},
			Ended:   noon, CompletionTokens: 5, EstimatedTokens: 3,
		})
		require.NoError(t, r.flush(ctx, noon))
		assert.EqualValues(t, 3, read(t, s, Query{ProjectID: owner.ID, From: noon})[0].EstimatedTokens)
		assert.Zero(t, read(t, s, Query{ProjectID: payer.ID, From: noon})[0].Requests, "a project's usage is that of its deployments")

		require.NoError(t, sumUp(ctx, s, time.Now()))
		remove := func(project *ent.Project) {
			write(t, s, func(tx *store.Tx) {
				tx.Project.DeleteOne(project).ExecX(ctx)
				tx.Purge.Create().SetID(project.ID).ExecX(ctx)
			})
			require.NoError(t, purge(ctx, s))
		}
		remove(owner)
		row := s.Read().Usage.Query().OnlyX(ctx)
		assert.Equal(t, []string{"asked", "m"}, []string{row.Model, row.Target})
		remove(payer)
		assert.Zero(t, s.Read().Usage.Query().CountX(ctx)+s.Read().UsageSum.Query().CountX(ctx)+s.Read().Purge.Query().CountX(ctx))
	})
}

func TestRowsPastTheLimitStillCount(t *testing.T) {
	s := storetest.Open(t, storetest.SQLite(t))
	d, r := newDeployment(t, s), newRecorder(s)
	r.deps.Limits.UsageRows = 300
	for range 1000 {
		r.deps.Meter.Record(&traffic.Sample{Account: traffic.Account{Source: traffic.Source{Deployment: d.ID}, Project: d.ProjectID, Payer: d.ProjectID, Key: uuid.New()}, Ended: noon})
	}
	require.NoError(t, r.flush(t.Context(), noon))
	assert.EqualValues(t, 1000, read(t, s, Query{From: noon})[0].Requests)
	assert.Equal(t, 301, s.Read().Usage.Query().CountX(t.Context()))
}

func TestBadQueries(t *testing.T) {
	for want, q := range map[string]Query{
		"before from":      {From: noon, To: noon.Add(-time.Second)},
		"in the future":    {From: time.Now().Add(time.Hour)},
		"whole minutes":    {From: noon, Step: 90 * time.Second},
		"have 2001 points": {From: noon, To: noon.Add(2001 * time.Minute), Step: time.Minute},
	} {
		_, err := Read(t.Context(), nil, q)
		require.ErrorContains(t, err, want)
		assert.NotEqual(t, fault.Internal, fault.CodeOf(err))
	}
}

func TestDeviceTime(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, d := t.Context(), newDeployment(t, s)
		pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{
			Limits: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("2"), "cpu": resource.MustParse("8")},
		}}}}}
		var placed, waiting *ent.Replica
		write(t, s, func(tx *store.Tx) {
			revision := storetest.Revision(tx, d, 1).SetTemplates([]deployer.Template{{Role: spec.RoleAggregate, Pod: pod, Size: 2, Worker: &pod}}).SaveX(ctx)
			placed = storetest.Replica(tx, d).SetRevisionID(revision.ID).SetCreatedAt(noon.UTC()).SetNode("a").SaveX(ctx)
			waiting = storetest.Replica(tx, d).SetRevisionID(revision.ID).SetCreatedAt(noon.UTC()).SaveX(ctx)
		})
		follow := func(after time.Duration, change func(*store.Tx)) {
			write(t, s, change)
			for _, r := range []*Recorder{newRecorder(s), newRecorder(s)} {
				require.NoError(t, r.Follow(ctx, store.Changes{Deployments: []uuid.UUID{d.ID}}))
				require.NoError(t, r.flush(ctx, noon.Add(after)))
			}
		}
		follow(time.Second, func(*store.Tx) {})
		follow(70*time.Second, func(tx *store.Tx) { tx.Replica.UpdateOne(waiting).SetNode("b").ExecX(ctx) })
		follow(95*time.Second, func(tx *store.Tx) {
			tx.Replica.UpdateOne(placed).SetTerminatedAt(noon.Add(90 * time.Second).UTC()).ExecX(ctx)
		})
		seconds := func() (each []float64) {
			for _, p := range read(t, s, Query{DeploymentID: d.ID, From: noon, To: noon.Add(3 * time.Minute), Step: time.Minute}) {
				each = append(each, *p.DeviceSeconds)
			}
			return each
		}
		assert.Equal(t, []float64{4 * 60, 4 * (30 + 50), 4 * 60}, seconds())
		follow(130*time.Second, func(tx *store.Tx) { tx.Replica.Delete().ExecX(ctx) })
		assert.Equal(t, []float64{4 * 60, 4 * (30 + 50), 4 * 10}, seconds(), "it outlives the replicas' rows")
	})
}

func TestCapturesAreStoredDroppedAndExpired(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, d, r := t.Context(), newDeployment(t, s), newRecorder(s)
		offer := func(keep bool, life time.Duration) {
			c := &traffic.Capture{
				Source: traffic.Source{Deployment: d.ID}, Project: d.ProjectID, ReceivedAt: noon, ExpiresAt: noon.Add(life),
				Request: traffic.Excerpt{Keep: keep}, Response: traffic.Excerpt{Keep: keep},
			}
			c.Request.Add([]byte("\x00\xff"))
			r.deps.Captures.Offer(c)
		}
		offer(true, time.Hour)
		down, cancel := context.WithCancel(ctx)
		cancel()
		require.Error(t, r.flush(down, noon))
		assert.EqualValues(t, 1, r.deps.Captures.Dropped())

		offer(true, 2*time.Hour)
		for range batch + 1 {
			offer(false, time.Hour)
		}
		require.NoError(t, r.flush(ctx, noon))
		assert.Equal(t, batch+2, s.Read().Capture.Query().CountX(ctx))
		// Usage that cannot be stored does not keep captures from expiring.
		write(t, s, func(tx *store.Tx) {
			_, err := tx.ExecContext(ctx, "DROP TABLE usages")
			require.NoError(t, err)
		})
		r.deps.Meter.Record(&traffic.Sample{Account: traffic.Account{Source: traffic.Source{Deployment: d.ID}, Project: d.ProjectID, Payer: d.ProjectID}, Ended: noon})
		require.ErrorContains(t, r.round(ctx, noon.Add(time.Hour)), "store usage")
		require.ErrorContains(t, expire(ctx, s, noon.Add(time.Hour)), "usages")
		assert.Equal(t, []byte("\x00\xff"), *s.Read().Capture.Query().OnlyX(ctx).RequestBody)
	})
}
