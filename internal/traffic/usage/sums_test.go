package usage

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent/capture"
	"infergate/internal/config"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/internal/traffic"
)

func TestSumsAnswerAsTheirMinutesDo(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, random, r, project := t.Context(), rand.New(rand.NewPCG(1, 2)), newRecorder(s), s.DefaultProject()
		ids := []uuid.UUID{uuid.Nil, uuid.New(), uuid.New()}
		some := func() uuid.UUID { return ids[random.IntN(len(ids))] }
		minutes := func(most int) time.Duration { return time.Duration(random.IntN(most)) * time.Minute }
		const days = 4 * 24 * 60
		for range 500 {
			r.deps.Meter.Record(&traffic.Sample{
				Account: traffic.Account{Source: traffic.Source{Deployment: ids[1+random.IntN(2)], Revision: some()}, Project: project, Payer: project, Token: some(), Key: some()},
				Ended:   noon.Add(minutes(days)), Outcome: traffic.Outcome(random.IntN(4)), FirstToken: time.Duration(random.IntN(1e9)),
				PromptTokens: random.Int64N(100), CachedTokens: random.Int64N(9), CompletionTokens: random.Int64N(100), EstimatedTokens: random.Int64N(9),
			})
		}
		require.NoError(t, r.flush(ctx, noon))

		var queries []Query
		var want [][]Point
		for range 60 {
			q := Query{ProjectID: project, DeploymentID: some(), From: noon.Add(minutes(days/2) - 12*time.Hour)}
			for _, filter := range []*uuid.UUID{&q.RevisionID, &q.AccessTokenID, &q.APIKeyID} {
				if random.IntN(3) == 0 {
					*filter = some()
				}
			}
			q.To, q.Step = q.From.Add(minutes(days)), []time.Duration{0, 3 * time.Hour, 24 * time.Hour, 331 * time.Minute}[random.IntN(4)]
			queries, want = append(queries, q), append(want, read(t, s, q))
		}
		for _, before := range []time.Time{noon.Add(41*time.Hour + 7*time.Minute), time.Now()} {
			require.NoError(t, sumUp(ctx, s, before))
			for i, q := range queries {
				require.Equal(t, want[i], read(t, s, q), "%+v", q)
			}
		}

		// Once all is summed, a query with no filter needs no row of usage.
		all := read(t, s, Query{ProjectID: project, From: noon, To: noon.Add(days * time.Minute)})
		write(t, s, func(tx *store.Tx) { tx.Usage.Delete().ExecX(ctx) })
		assert.EqualValues(t, 500, all[0].Requests)
		assert.Equal(t, all, read(t, s, Query{ProjectID: project, From: noon, To: noon.Add(days * time.Minute)}))
	})
}

func TestARowThatIsWrittenAgainAfterItWasSummedCountsOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r, project := newRecorder(s), s.DefaultProject()
		for n := range int64(3) {
			r.deps.Meter.Record(&traffic.Sample{Account: traffic.Account{Project: project, Payer: project}, Ended: noon, PromptTokens: 10})
			require.NoError(t, r.flush(t.Context(), noon))
			require.NoError(t, sumUp(t.Context(), s, time.Now()))
			for _, q := range []Query{{ProjectID: project}, {}} {
				assert.Equal(t, 10*(n+1), read(t, s, q)[0].PromptTokens)
			}
		}
	})
}

func TestADeploymentKeepsItsNewestCapturesWithinTheLimit(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, d, r := t.Context(), newDeployment(t, s), newRecorder(s)
		r.deps.Limits.CaptureBytes = 160 * config.KiB
		for i := range 100 {
			c := &traffic.Capture{
				Source: traffic.Source{Deployment: d.ID}, Project: d.ProjectID, ReceivedAt: noon.Add(time.Duration(i) * time.Second), ExpiresAt: time.Now().Add(time.Hour),
				Status: i, Request: traffic.Excerpt{Keep: true},
			}
			c.Request.Add(make([]byte, 8<<10)) // which makes 10 KiB
			r.deps.Captures.Offer(c)
			if i%10 == 9 {
				require.NoError(t, r.flush(ctx, noon))
			}
		}
		kept := s.Read().Capture.Query().Order(capture.ByCreatedAt()).Select(capture.FieldStatusCode).IntsX(ctx)
		assert.Equal(t, []int{15, 85, 99}, []int{len(kept), kept[0], kept[len(kept)-1]})

		write(t, s, func(tx *store.Tx) { tx.Purge.Create().SetID(d.ID).ExecX(ctx) })
		require.NoError(t, purge(ctx, s))
		assert.Zero(t, s.Read().Capture.Query().CountX(ctx))
	})
}
