package balance

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/gateway/admit/queue"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

// serve sends requests a tenth of a second apart, and returns the replicas that got them. Those in bad fail.
func serve(p *Pool, requests int, bad string) (got string) {
	for range requests {
		time.Sleep(100 * time.Millisecond)
		lease := p.Acquire(Want{})
		if got += lease.Address; strings.Contains(bad, lease.Address) {
			lease.Failed("status 500")
		} else {
			lease.Succeeded()
		}
		lease.Release()
	}
	return got
}

func ejections(p *Pool) map[uuid.UUID]traffic.Ejection {
	all := map[uuid.UUID]traffic.Ejection{}
	p.Ejections(uuid.Nil, all)
	return all
}

func TestAFailingReplicaIsTriedEverMoreRarelyUntilItRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := poolOf(deployment(spec.RoundRobin, "abc"))
		assert.Equal(t, failuresToSuspect, strings.Count(serve(p, 20, "a"), "a"))
		assert.Contains(t, ejections(p)[id("a")].Reason, "status 500")
		assert.False(t, ejections(p)[id("a")].Sick)
		assert.Equal(t, rechecksToSick, strings.Count(serve(p, 400, "a"), "a"), "after 2, 4, 8 and 16 s")
		assert.True(t, ejections(p)[id("a")].Sick)

		serve(p, 400, "")
		assert.Empty(t, ejections(p))
		assert.Equal(t, 10, strings.Count(serve(p, 30, ""), "a"))
		assert.EqualValues(t, 1, p.EjectionCount())
	})
}

func TestNoneIsEjectedWhenAllFailAlike(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, letters := range []string{"a", "abc"} {
			p := poolOf(deployment(spec.RoundRobin, letters))
			serve(p, 1000, letters)
			assert.Empty(t, ejections(p))
			assert.Equal(t, 30/len(letters), strings.Count(serve(p, 30, ""), "a"), "all are back at once")
			assert.Zero(t, p.EjectionCount())
		}
	})
}

func TestAFailingRevisionKeepsItsRequestsForTheGuardToSee(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := poolOf(Settings{Routing: spec.RoundRobin, Replicas: slices.Concat(replicas(blue, spec.RoleAggregate, "a"), replicas(green, spec.RoleAggregate, "x"))})
		assert.Equal(t, 20, strings.Count(serve(p, 40, "x"), "x"))
	})
}

// probed answers probes unless it is frozen.
type probed struct{ frozen atomic.Bool }

func (p *probed) RoundTrip(req *http.Request) (*http.Response, error) {
	if p.frozen.Load() {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	return &http.Response{Body: http.NoBody}, nil
}

func TestOnlyAReplicaThatAlsoAnswersNoProbeIsFrozen(t *testing.T) {
	for letters, moves := range map[string]bool{"ab": true, "a": false} {
		synctest.Test(t, func(t *testing.T) {
			s, engine := Settings{Routing: spec.RoundRobin, Replicas: replicas(&Revision{ProbePath: "/"}, spec.RoleAggregate, letters)}, &probed{}
			s.Replicas[0].Transport = engine
			p, calledOff := poolOf(s), atomic.Bool{}
			lease := p.Acquire(Want{})
			lease.OnFrozen(func(error) { calledOff.Store(true) })
			time.Sleep(time.Minute)
			require.False(t, calledOff.Load(), "a slow first token is no failure")

			lease.Heard()
			engine.frozen.Store(true)
			time.Sleep(10 * time.Second)
			assert.Equal(t, moves, calledOff.Load())
			lease.Release()
			assert.Equal(t, moves, !strings.Contains(serve(p, 600, ""), "a"))
			assert.Equal(t, moves, strings.Contains(ejections(p)[id("a")].Reason, "frozen"))

			engine.frozen.Store(false)
			time.Sleep(10 * time.Second)
			assert.Contains(t, serve(p, 2, ""), "a")
		})
	}
}

func TestInstancesDividePlacesByTheirRequests(t *testing.T) {
	s := deployment(spec.LeastLoaded, "a")
	s.Places = 8
	take := func(queued, elsewhere int, offer queue.Offer) (n int) {
		p := poolOf(s)
		p.ObserveOthers(elsewhere)
		for p.CountQueued(queued); p.Acquire(Want{Offer: offer}) != nil; n++ {
			p.CountQueued(-1)
		}
		assert.NotNil(t, p.Acquire(Want{Incidental: true}))
		return n
	}
	var all queue.Offer
	assert.Equal(t, []int{8, 4, 6, 1, 7}, []int{take(20, 0, all), take(20, 20, all), take(30, 10, all), take(2, 100, all), take(20, 0, queue.Offer{LeaveOne: true})})
}

func TestAReplicaThatFailsOneCallerStaysWithTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, unlucky := poolOf(deployment(spec.RoundRobin, "ab")), Want{Caller: uuid.New()}
		for range failuresToSuspect {
			lease := p.Acquire(Want{Caller: unlucky.Caller, Exclude: []uuid.UUID{id("b")}})
			lease.Failed("status 500")
			lease.Release()
		}
		assert.Equal(t, []string{"b", "b"}, []string{p.Acquire(unlucky).Address, p.Acquire(unlucky).Address})
		assert.Equal(t, 5, strings.Count(serve(p, 10, ""), "a"))
		assert.Zero(t, p.EjectionCount())
	})
}

func TestAFrozenReplicaGetsNeitherItsSideOfASplitNorARetry(t *testing.T) {
	p := poolOf(Settings{
		Replicas: slices.Concat(replicas(blue, spec.RoleAggregate, "a"), replicas(green, spec.RoleAggregate, "x")), Split: &rollout.Split{Revision: green.ID, Share: 0.5},
	})
	p.backends[1].health.frozen = true
	assert.Equal(t, "aaaa", serve(p, 4, ""))
	assert.False(t, p.Has(Want{Exclude: []uuid.UUID{id("a")}}))
}

func TestARequestThatWaitsKeepsItsSideOfASplit(t *testing.T) {
	p := poolOf(Settings{
		Replicas: slices.Concat(replicas(blue, spec.RoleAggregate, "a"), replicas(green, spec.RoleAggregate, "x")), Split: &rollout.Split{Revision: green.ID, Share: 0.05}, Places: 1,
	})
	require.Equal(t, "a", p.Acquire(Want{}).Address)
	waiting := Want{Draw: p.Draw()}
	for range 100 {
		require.Nil(t, p.Acquire(waiting))
	}
}
