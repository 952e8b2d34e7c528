package balance

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
)

func TestAFailingTargetGetsOneRecheckAfterEachPause(t *testing.T) {
	var b Breaker
	start, ann, bob := time.Now(), id("a"), id("b")
	for range failuresToSuspect {
		b.Fail(Fault{Caller: ann}, start)
	}
	assert.Equal(t, []bool{false, true}, []bool{b.Allows(ann, start), b.Allows(bob, start)}, "her requests may be the cause")

	b.Fail(Fault{Caller: bob}, start)
	var rechecks []int
	for second := range 50 {
		if now := start.Add(time.Duration(second) * time.Second); b.Allows(bob, now) {
			assert.False(t, b.Allows(ann, now))
			rechecks = append(rechecks, second)
			b.Fail(Fault{Caller: bob}, now)
		}
	}
	assert.Equal(t, []int{2, 6, 14, 29, 44}, rechecks)
	b.Succeed()
	assert.True(t, b.Allows(ann, start))

	b.Fail(Fault{RetryAfter: time.Minute}, start)
	b.Succeed() // a request from before
	assert.Equal(t, []bool{false, true}, []bool{b.Allows(bob, start.Add(59*time.Second)), b.Allows(bob, start.Add(time.Minute))})
}

func TestRaisingAWeightMovesKeysOnlyToThatTarget(t *testing.T) {
	first := func(key uint64, weights map[uuid.UUID]int) (best uuid.UUID) {
		for target, weight := range weights {
			if best == uuid.Nil || Rank(key, target, weight) < Rank(key, best, weights[best]) {
				best = target
			}
		}
		return best
	}
	a, b, c := id("a"), id("b"), id("c")
	counts := map[uuid.UUID]int{}
	for key := range uint64(10_000) {
		before, after := first(key, map[uuid.UUID]int{a: 1, b: 1, c: 3}), first(key, map[uuid.UUID]int{a: 6, b: 1, c: 3})
		assert.Contains(t, []uuid.UUID{before, a}, after)
		counts[after]++
	}
	assert.InDeltaSlice(t, []int{6000, 1000, 3000}, []int{counts[a], counts[b], counts[c]}, 200)
}
