package deploystate_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/deploystate"
)

// released has every key that the first release stores.
const released = `{
	"current": "00000000-0000-0000-0000-000000000001",
	"rollout": {
		"id": "00000000-0000-0000-0000-000000000003", "phase": "PROGRESSING", "strategy": "CANARY",
		"from": "00000000-0000-0000-0000-000000000001", "to": "00000000-0000-0000-0000-000000000002",
		"trafficRatio": 0.5, "message": "m", "startedAt": "2026-01-01T00:00:00Z", "endedAt": "2026-01-01T00:00:01Z",
		"steps": [{"size": 0.5, "share": 0.5, "holdSeconds": 0}], "step": 1, "waitingSince": "2026-01-01T00:00:02Z",
		"best": 2, "progressAt": "2026-01-01T00:00:03Z", "trialSince": "2026-01-01T00:00:04Z", "tried": true, "harmful": true
	},
	"sets": [{"revision": "00000000-0000-0000-0000-000000000001", "role": "AGGREGATE", "wanted": 2, "failedStarts": [1]}],
	"split": {"revision": "00000000-0000-0000-0000-000000000002", "share": 0.5},
	"givenUp": {"revision": "00000000-0000-0000-0000-000000000002", "cause": "c", "retryAt": "2026-01-01T00:00:05Z"},
	"rolledBack": ["00000000-0000-0000-0000-000000000004"],
	"restartedAt": "2026-01-01T00:00:06Z", "reloadedAt": "2026-01-01T00:00:07Z",
	"asleep": true, "returning": true, "raised": {"from": 1, "to": 3}, "trouble": "t",
	"sourceStopped": true, "sourceModel": "m", "sourceAdapters": ["a"], "diagnosis": "d", "gone": true
}`

func TestTheReleasedJSONIsReadAndWrittenUnchanged(t *testing.T) {
	for _, stored := range []string{released, `{}`} {
		var state deploystate.State
		require.NoError(t, json.Unmarshal([]byte(stored), &state))
		written, err := json.Marshal(state)
		require.NoError(t, err)
		assert.JSONEq(t, stored, string(written))
	}
}

func TestRequestsWaitDuringASleepAndAfterTheWake(t *testing.T) {
	var awake deploystate.State
	assert.False(t, awake.Holds())
	assert.Equal(t, awake, awake.Wake())
	assert.True(t, awake.Sleep().Holds())
	woken := awake.Sleep().Wake()
	assert.False(t, woken.Asleep)
	assert.True(t, woken.Holds())
}
