package share

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func in(project uuid.UUID) Owner { return Owner{project, uuid.New()} }

func takeAll(p *Pool, o Owner) (taken int64) {
	for p.Take(o, 1) == nil {
		taken++
	}
	return taken
}

func TestGreedyCallersLeaveRoomForOthers(t *testing.T) {
	p, red := &Pool{Name: "limits.things (1600)", Size: 1600, Percent: 75}, uuid.New()
	first := in(red)
	assert.EqualValues(t, 900, takeAll(p, first))
	assert.ErrorContains(t, p.Take(first, 1), "this credential has used its share of limits.things (1600)")
	assert.EqualValues(t, 225, takeAll(p, in(red)), "its project's other credentials")
	for range 1000 {
		takeAll(p, in(red))
	}
	assert.ErrorContains(t, p.Take(in(red), 2), "this project")
	assert.LessOrEqual(t, p.Used(), int64(1200), "more credentials gain a project nothing")
	assert.EqualValues(t, 225, takeAll(p, Owner{}))
	assert.Positive(t, takeAll(p, in(uuid.New())))
}

func TestAHoldingGivesBackWhatItTook(t *testing.T) {
	p := &Pool{Size: 100, Percent: 100}
	h := &Holding{Pool: p, Step: 10}
	require.NoError(t, h.Grow(1))
	require.NoError(t, h.Grow(9))
	assert.EqualValues(t, 10, p.Used())
	require.Error(t, h.Grow(91))
	require.NoError(t, h.Grow(90))
	assert.EqualValues(t, 70, h.Shrink(30))
	h.Close()
	require.Error(t, h.Grow(1))
	assert.Zero(t, p.Used())
	for range 2 * zerosKept {
		o := in(uuid.New())
		require.NoError(t, p.Take(o, 1))
		p.Give(o, 1)
	}
	assert.Equal(t, 2*zerosKept, len(p.projects)+len(p.credentials))
}

func TestCallersWaitOnlyBehindTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, red := &Turns{PerProject: 3, PerCredential: 2}, uuid.New()
		ctx, cancel := context.WithCancel(t.Context())
		entered := make(chan func(), 100)
		crowd := func(o Owner) int {
			before := len(entered)
			for range 10 {
				go func() {
					if done, err := turns.Wait(ctx, o); err == nil {
						entered <- done
					}
				}()
			}
			synctest.Wait()
			return len(entered) - before
		}
		assert.Equal(t, []int{2, 1, 0, 2}, []int{crowd(in(red)), crowd(in(red)), crowd(in(red)), crowd(in(uuid.New()))})
		cancel()
		synctest.Wait()
		for len(entered) > 0 {
			(<-entered)()
		}
		assert.Empty(t, turns.projects.byKey)
		assert.Empty(t, turns.credentials.byKey)
	})
}

func TestAProjectIsSlowedOnlyWhileAnotherIsActive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, red, blue := &Pace{Cores: 0.5}, in(uuid.New()), in(uuid.New())
		work := func(o Owner) time.Duration {
			began := time.Now()
			for range 100 {
				p.Spend(t.Context(), o, 10*time.Millisecond)
			}
			return time.Since(began)
		}
		p.Charge(Owner{}, 0)
		assert.Zero(t, work(red), "alone, or beside callers without a credential")
		assert.LessOrEqual(t, p.Charge(blue, 100*time.Millisecond), time.Duration(0), "a burst")
		assert.Equal(t, 1600*time.Millisecond, work(red))
		assert.Equal(t, 1600*time.Millisecond, work(Owner{}))
		time.Sleep(activeFor)
		assert.Zero(t, work(red))
	})
}
