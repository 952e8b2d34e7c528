package rollout

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Replica is a replica as it is recorded.
type Replica struct {
	ID       uuid.UUID
	Revision uuid.UUID
	Role     spec.ReplicaRole
	Name     string
	Node     string
	Address  string
	Restarts int

	Status       spec.ReplicaStatus
	Health       spec.HealthStatus
	Traffic      spec.TrafficStatus
	TrafficRatio float64
	Message      string
	// Stale is true if it is to be replaced.
	Stale bool
	Notes Notes

	CreatedAt time.Time
	// ReadyAt is when it first turned healthy, and EndedAt when its last process had ended.
	ReadyAt time.Time
	EndedAt time.Time
}

// Notes is what a replica's row remembers from one decision to the next. It is stored as JSON.
type Notes struct {
	// Index is its place in an ordered set.
	Index int `json:"index,omitzero"`
	// FailedStarts is the count that it took over from the replica that it replaced.
	FailedStarts int `json:"failedStarts,omitzero"`
	// Exits is how often its program had ended when it was last healthy.
	Exits int `json:"exits,omitzero"`
	// StartingSince is when the start timeout began to run. It is zero while the replica is healthy, and
	// while it has NoRoom, as another replica would not have any either.
	StartingSince time.Time `json:"startingSince,omitzero"`
	NoRoom        bool      `json:"noRoom,omitzero"`
	// Diagnosis is the sentence with which the replica's Message begins, if it has a usual failure.
	Diagnosis string `json:"diagnosis,omitzero"`
	// Starting is true while Message tells only how far the start has come.
	Starting bool `json:"starting,omitzero"`
	// Untried is true while its revision has yet to get past its trial.
	Untried bool `json:"untried,omitzero"`
	// Workers has the addresses of its other pods that take requests, between spaces so that Notes can be compared.
	Workers string `json:"workers,omitzero"`
	// EjectedUntil is set while a gateway passes it over. It is when the replica is next tried.
	EjectedUntil time.Time `json:"ejectedUntil,omitzero"`

	// RestartedAt and ReloadedAt are the State's, as of its start or last reload.
	RestartedAt time.Time `json:"restartedAt,omitzero"`
	ReloadedAt  time.Time `json:"reloadedAt,omitzero"`

	// DrainingSince is when it left the gateway's catalog, to stop or to reload.
	DrainingSince time.Time `json:"drainingSince,omitzero"`
	// Released is true once the drain is over. It is recorded, so that the verdict cannot be taken back.
	Released bool `json:"released,omitzero"`
	// Reloading is true while it is out of the gateway's catalog to reload its weights in place.
	Reloading bool `json:"reloading,omitzero"`
}

// ObservedReplica is a replica as its platform sees it: one pod, one group of pods, or one local process tree.
type ObservedReplica struct {
	ID       uuid.UUID
	Name     string
	Revision uuid.UUID
	Role     spec.ReplicaRole
	// Index is the place of a group of pods in its workload, which shrinks from the highest. Otherwise 0.
	Index int
	Node  string
	// Address is the host and port for the platform's Transport. It is empty until the replica has one.
	Address string
	// Workers has the addresses of those of its other pods that take requests too.
	Workers   []string
	CreatedAt time.Time

	// Ready is true while it passes its readiness probe and is not stopping.
	Ready bool
	// Stopping is true from when it is told to stop, by anyone.
	Stopping bool
	// Restarts counts how often its program was started again.
	Restarts int
	// Exits counts how often its program ended or could not be started: Restarts, and one more while it
	// waits to be restarted.
	Exits int
	// Problem says why it is not ready and what to do. It is empty if it only needs more time. Its text
	// stays the same for as long as the cause does, since each change is a write.
	Problem string
	// Diagnosis has the cause of a crash and its fix in one sentence, where its output shows a usual one.
	Diagnosis string
	// Progress says what it is doing while it starts, such as "is loading the model". It may be empty.
	Progress string
	// NoRoom is true if the problem is a lack of devices, ports or nodes, which other replicas may hold.
	NoRoom bool
}

// WorkerAddresses lists the pods that take requests besides the leader.
func (n Notes) WorkerAddresses() []string { return strings.Fields(n.Workers) }

// message says what is wrong with the replica, with the diagnosis first.
func (s ObservedReplica) message() string {
	if s.Diagnosis == "" || s.Problem == "" {
		return s.Problem
	}
	return s.Diagnosis + " It " + s.Problem
}

// Draining reports whether the replica waits for its requests to finish.
func (r Replica) Draining() bool {
	return !r.Notes.DrainingSince.IsZero() && !r.Notes.Released && !r.Ended()
}

// Ended reports whether nothing is left of the replica.
func (r Replica) Ended() bool { return !r.EndedAt.IsZero() }

// Healthy reports whether the replica could take requests, whatever its traffic switch says.
func (r Replica) Healthy() bool { return r.Status == spec.Running && r.Health == spec.Healthy }

func (r Replica) failing() bool { return r.Health == spec.Unhealthy || r.Ejected() }

// trouble is the replica's message, unless that only tells of its start.
func (r Replica) trouble() string {
	if r.Notes.Starting {
		return ""
	}
	return r.Message
}

// live reports whether the replica is meant to stay, for now.
func (r Replica) live() bool { return r.Status == spec.Provisioning || r.Status == spec.Running }

// leaving reports whether the replica is on its way out, and still holds its resources.
func (r Replica) leaving() bool { return !r.live() && !r.Ended() }

func (r Replica) routable() bool { return r.Healthy() && r.Traffic == spec.TrafficActive }

func (r Replica) prefills() bool { return r.Role == spec.RolePrefill }

func (r Replica) in(set *Set) bool { return r.Revision == set.Revision && r.Role == set.Role }

// outdated reports whether a caller has asked for the replica to be replaced or reloaded.
func (r Replica) outdated(s State) bool {
	return r.Stale || !r.Notes.RestartedAt.Equal(s.RestartedAt) || r.needsReload(s)
}

func (r Replica) needsReload(s State) bool { return !r.Notes.ReloadedAt.Equal(s.ReloadedAt) }

// replicas is a selection of replicas, to be narrowed or changed in place.
type replicas []*Replica

func (all replicas) where(match func(Replica) bool) replicas {
	var some replicas
	for _, r := range all {
		if match(*r) {
			some = append(some, r)
		}
	}
	return some
}

func (all replicas) count(match func(Replica) bool) (n int) {
	for _, r := range all {
		if match(*r) {
			n++
		}
	}
	return n
}

func (all replicas) has(match func(Replica) bool) bool { return all.count(match) > 0 }

func (all replicas) of(revision uuid.UUID) replicas {
	return all.where(func(r Replica) bool { return r.Revision == revision })
}

func (all replicas) notOf(revision uuid.UUID) replicas {
	return all.where(func(r Replica) bool { return r.Revision != revision })
}

func (all replicas) in(set *Set) replicas {
	return all.where(func(r Replica) bool { return r.in(set) })
}

// track selects the prefill replicas, or those that answer requests. Each track has a count of its own.
func (all replicas) track(prefill bool) replicas {
	return all.where(func(r Replica) bool { return r.prefills() == prefill })
}
