package budget

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/spec"
)

func accountOf(tokens int64) *account {
	a := &account{}
	a.setBudget(&spec.Budget{Period: spec.Day, MaxTokens: &tokens})
	return a
}

func TestTheRequestThatHasWaitedLongestGoesFirst(t *testing.T) {
	now := time.Now()
	for theirs, served := range map[time.Duration]int{-time.Microsecond: 0, 0: 1, time.Microsecond: 1} {
		a := accountOf(1000)
		a.others.waitingSince = now.Add(theirs)
		a.asks = []*ask{{want: Amount{Tokens: 100}, least: Amount{Tokens: 1}, since: now}}
		decided, _ := a.decide()
		assert.Len(t, decided, served, "another instance's request began to wait %v later", theirs)
	}
}

func TestARequestThatSpentNothingGivesUpItsClaim(t *testing.T) {
	a, now := accountOf(3200), time.Now()
	a.asks = []*ask{{want: Amount{Tokens: 3200}, least: Amount{Tokens: 1}, since: now}}
	decided, c := a.decide()
	require.Len(t, decided, 1)
	a.stored, a.syncedAt = c, now
	require.False(t, a.needsSync(now))

	a.settle(decided[0].granted, Amount{})
	require.True(t, a.needsSync(now))
	_, c = a.decide()
	assert.EqualValues(t, 100, c.claimed.Tokens)
	assert.False(t, a.needsSync(now))
}
