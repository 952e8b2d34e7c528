package harness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
)

// Slots returns the fields of a revision whose replicas each hold so much of a slot.
func Slots(slot string, quantity any) Object {
	return Object{"resourceConfig": Object{"resourceSlots": Object{"entries": []Object{{"resourceType": slot, "quantity": quantity}}}}}
}

// TakeTurns has ten models of one revision, which takes one of two devices, answer 500 requests of 12 callers.
// running lists the engines that exist, by a name that no later one has.
func (c *Client) TakeTurns(revision Object, running func() []string) {
	const models, devices, callers, requests = 10, 2, 12, 500
	var ids []string
	for i := range models {
		ids = append(ids, c.Create(fmt.Sprint("m", i), Object{"initialRevision": revision, "scaling": Object{"idleSeconds": 600, "minAwakeSeconds": 1}}))
	}
	for _, id := range ids {
		c.AwaitStatus(id, "READY", "IDLE")
	}

	var (
		mu       sync.Mutex
		arrivals []string
		random   = rand.New(rand.NewPCG(1, 2))
		group    sync.WaitGroup
	)
	next := func() (model string, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		if model, ok = fmt.Sprint("m", random.IntN(models)), len(arrivals) < requests; ok {
			arrivals = append(arrivals, model)
		}
		return model, ok
	}
	for range callers {
		group.Go(func() {
			for model, ok := next(); ok; model, ok = next() {
				if _, err := c.Chat(c.t.Context(), Prompt{Model: model, MaxTokens: 8}); !assert.NoError(c.t, err, model) {
					return
				}
			}
		})
	}
	ctx, answered := context.WithCancel(c.t.Context())
	go func() { group.Wait(); answered() }()

	began, most, started := time.Now(), 0, map[string]bool{}
	for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick { // an engine lives for a second at least
		engines := running()
		most = max(most, len(engines))
		for _, engine := range engines {
			started[engine] = true
		}
	}
	inOrder := startsInOrder(arrivals, devices)
	c.t.Logf("%d starts in %s; first come, first served needs %d", len(started), time.Since(began).Round(time.Second), inOrder)
	assert.Equal(c.t, devices, most)
	assert.LessOrEqual(c.t, len(started), inOrder/2)
}

// startsInOrder counts the starts if requests are served as they came, and the longest unused model gives way.
func startsInOrder(arrivals []string, devices int) (starts int) {
	var awake []string
	for _, model := range arrivals {
		if i := slices.Index(awake, model); i >= 0 {
			awake = slices.Delete(awake, i, i+1)
		} else {
			starts++
		}
		awake = append(awake, model)
		awake = awake[max(0, len(awake)-devices):]
	}
	return starts
}
