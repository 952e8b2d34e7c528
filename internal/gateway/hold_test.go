package gateway

import (
	"context"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"infergate/internal/spec"
)

func sleepingRig(t *testing.T) *rig {
	r := newRig(t)
	r.d.Status, r.d.Holds, r.d.Asleep = spec.Idle, true, true
	r.apply()
	return r
}

// holdMany returns once n requests are held. Each is to be answered with status.
func (r *rig) holdMany(n, status int) *sync.WaitGroup {
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() { assert.Equal(r.t, status, r.do(chatPath, chatBody).status) })
	}
	r.await("the requests are held", func() bool { return r.activity().Held == n && r.wakes.Load() > 0 })
	return &wg
}

func TestHeldRequestsAreAnsweredAfterAWake(t *testing.T) {
	r := sleepingRig(t)
	r.config.Limits.HeldRequests = 100
	held := r.holdMany(100, 200)
	assert.Less(t, r.wakes.Load(), int64(50), "they share their wakes")
	full := r.do(chatPath, chatBody)
	assert.Contains(t, full.body, "held-requests")
	assert.NotEmpty(t, full.header.Get("Retry-After"))

	r.add(spec.RoleAggregate, &recorder{})
	r.d.Status, r.d.Holds, r.d.Asleep = spec.Ready, false, false
	r.apply()
	held.Wait()
}

func TestHoldEndsWithTheDeployment(t *testing.T) {
	r := sleepingRig(t)
	held := r.holdMany(3, 404)
	r.catalog.Apply(2, nil, []uuid.UUID{r.d.ID})
	held.Wait()

	r = sleepingRig(t)
	held = r.holdMany(3, 503)
	r.d.Status, r.d.Holds, r.d.Asleep = spec.Stopped, false, false
	r.apply()
	held.Wait()
}

func TestHoldRunsOut(t *testing.T) {
	r := sleepingRig(t)
	r.d.Options.HoldTimeoutSeconds = 0
	r.apply()
	got := r.do(chatPath, chatBody)
	assert.Contains(t, got.body, "holdTimeoutSeconds")
	assert.NotEmpty(t, got.header.Get("Retry-After"))
	r.await("it wakes all the same", func() bool { return r.wakes.Load() == 1 })
}

func TestHangUpEndsAHold(t *testing.T) {
	r := sleepingRig(t)
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { _, _ = client.RoundTrip(r.request(ctx, chatPath, chatBody)) }()
	r.await("it is held", func() bool { return r.activity().Held == 1 })
	hangUp()
	r.awaitRest()
}

func TestWhatWouldBeRefusedWakesNothing(t *testing.T) {
	r := sleepingRig(t)
	assert.Equal(t, 401, r.do(chatPath, chatBody, "Authorization", "Bearer wrong").status)
	assert.Equal(t, 404, r.do(r.direct("/metrics"), "").status)
	assert.Equal(t, 400, r.do(r.direct(chatPath), "{").status)
	assert.Equal(t, 200, r.do(r.direct(modelsPath), "").status)
	assert.Zero(t, r.activity())
	assert.Zero(t, r.wakes.Load())
}
