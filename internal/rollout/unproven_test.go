package rollout_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"infergate/internal/spec"
)

// hang runs for a while in which a revision's replicas never turn healthy.
func (w *world) hang(revision uuid.UUID) {
	for range 10 {
		for _, p := range append([]*pod{}, w.pods...) {
			if p.Revision != revision {
				w.step(p)
			}
		}
		w.keepCounts()
		w.wait(time.Second)
		w.pass()
	}
}

func TestALostReplicaIsReplacedWhileTheNewRevisionIsUnproven(t *testing.T) {
	w := running(t, 1, byDefault)
	old, next := w.State.Current, w.deploy(aggregate)
	w.pass()
	w.pods[0].Stopping, w.pods[0].Ready = true, false
	w.pass()
	w.hang(next)
	assert.Equal(t, 1, w.healthy(old))
	w.settle()
	assert.Equal(t, next, w.State.Current)
}

func TestAWakeDoesNotWaitOnAnUnprovenRevision(t *testing.T) {
	w := running(t, 2, byDefault)
	w.sleep()
	w.settle()
	good, next := w.State.Current, w.deploy(aggregate)
	w.pass()
	w.wake()
	w.hang(next)
	assert.InDelta(t, 1, w.share(good), 1e-9)
	w.settle()
	w.is(spec.Ready)
	assert.Equal(t, 2, w.healthy(next))
}

func TestAGroupThatIsDeletedAtEachCrashUsesUpItsRetries(t *testing.T) {
	w := newWorld(t, 1, byDefault)
	w.deploy(ordered)
	w.pass()
	for range w.Options.MaxRetries {
		w.is(spec.Deploying)
		w.pass()
		w.pods[0].crash()
		w.pods[0].Stopping = true
		w.pass()
		w.step(w.pods[0])
		w.keepCounts()
	}
	assert.Contains(t, w.is(spec.Failed), "3 failed starts")
	assert.Empty(t, w.pods)
}
