// Package capacity decides which deployments may start replicas, and which have to give their devices up for that.
// It is pure: values in, values out.
package capacity

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Slots are amounts of resources, in thousandths.
type Slots map[string]int64

// Add adds so many times another's amounts.
func (s Slots) Add(other Slots, times int) {
	for slot, amount := range other {
		s[slot] += amount * int64(times)
	}
}

// lacks returns the first slot of which s has less than is needed, or "". A slot that s does not list counts as unlisted says.
func (s Slots) lacks(need Slots, unlisted int64) string {
	for _, slot := range slices.Sorted(maps.Keys(need)) {
		has, listed := s[slot]
		if !listed {
			has = unlisted
		}
		if need[slot] > 0 && has < need[slot] {
			return slot
		}
	}
	return ""
}

// World is all that Plan knows.
type World struct {
	Now time.Time
	// Nodes has, for each resource group whose deployments take turns, what they may use of each node.
	Nodes map[string]map[string]Slots
	// Quotas has those of the projects that have one.
	Quotas      map[uuid.UUID]Slots
	Deployments []*Deployment
}

// Pod is one pod of a replica, or a local replica.
type Pod struct {
	// Slots count against its project's quota. Devices are those of them that it takes turns at.
	Slots, Devices Slots
	// Node is empty until it has one. Nodes are those that it may get, and nil for any.
	Node  string
	Nodes []string
	// Leaving is true if it will end without anyone's help.
	Leaving bool
}

// Ask is for so many more replicas, each of Size pods.
type Ask struct {
	Count, Size int
	Pod         Pod
}

// Deployment is what one holds, and what it asks for.
type Deployment struct {
	ID, Project uuid.UUID
	Group       string
	Priority    spec.Priority
	Pods        []Pod

	Asks    []Ask
	AskedAt time.Time
	// Evicts is false if it takes only what is free, as for a batch.
	Evicts bool

	// Yields is true if it can be put to sleep, once it has been ready for MinAwake. ReadyAt is zero while it loads.
	Yields   bool
	ReadyAt  time.Time
	MinAwake time.Duration
	// Busy is true while it has requests.
	Busy     bool
	LastUsed time.Time
}

// serves reports whether it has a replica that is ready, so that nobody waits for what it asks for.
func (d *Deployment) serves() bool { return !d.ReadyAt.IsZero() }

// Decision is what is to happen now. It is empty if nobody asks for anything.
type Decision struct {
	// Grants has how many replicas of each of its asks a deployment may start.
	Grants map[uuid.UUID][]int
	// Evictions has, for each deployment that is to sleep, the one that needs its devices.
	Evictions map[uuid.UUID]uuid.UUID
	// Waits says why a deployment has not got all that it asks for.
	Waits map[uuid.UUID]Wait
}

// Wait is for an amount of a slot: of the project's quota, or else of the resource group.
type Wait struct {
	Slot   string
	Amount int64
	Quota  bool
}
