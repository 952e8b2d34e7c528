package rollout_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"infergate/internal/rollout"
	"infergate/internal/spec"
)

func TestAnEjectionShowsAndASickReplicaIsReplaced(t *testing.T) {
	for _, roles := range []map[spec.ReplicaRole]rollout.Role{aggregate, ordered} {
		w := newWorld(t, 3, byDefault)
		revision := w.deploy(roles)
		w.settle()
		bad, ejection := w.Replicas[0].ID, rollout.Ejection{Until: w.now, Reason: "its requests fail"}
		w.ejected = map[uuid.UUID]rollout.Ejection{bad: ejection}
		w.settle()
		assert.Contains(t, w.is(spec.Degraded), "It is passed over because its requests fail.")
		assert.Equal(t, 3, w.healthy(revision), "it has to stay in the gateways' catalogs, to be tried again")

		w.ejected = nil
		w.settle()
		w.is(spec.Ready)

		ejection.Sick = true
		w.ejected = map[uuid.UUID]rollout.Ejection{bad: ejection}
		w.settle()
		w.is(spec.Ready)
		assert.NotContains(t, w.ids(), bad)
		assert.Equal(t, 3, w.healthy(revision))
	}
}

func TestTheLastReplicaStaysThoughInstancesDisagreeOnWhichIsSick(t *testing.T) {
	w := running(t, 2, byDefault)
	sick := rollout.Ejection{Until: w.now, Reason: "its requests fail", Sick: true}
	w.ejected = map[uuid.UUID]rollout.Ejection{w.Replicas[0].ID: sick, w.Replicas[1].ID: sick}
	w.pass()
	assert.Zero(t, w.count(rollout.Replica.Draining))
}
