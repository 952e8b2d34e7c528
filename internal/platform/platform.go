// Package platform says what the controller needs of a place to run replicas. Its subpackages are such
// places: local runs processes, and kube runs pods.
//
// A platform works as a ReplicaSet and a kubelet do. It keeps each workload at its count, and restarts a
// replica's program in place, with back-off, when it exits or fails its liveness probe. It holds no
// opinion beyond that: which replicas to give up, drain or roll is for the controller to decide.
package platform

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/google/uuid"

	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// ErrUnknown means that a platform cannot tell what runs: it is out of reach, or has not caught up yet.
// That is never the same as nothing running.
var ErrUnknown = errors.New("the platform cannot be reached")

// Platform is one resource group's place to run.
type Platform interface {
	// Run watches and looks after the replicas until ctx ends, and leaves them running. It calls changed
	// whenever Observe may have another answer for a deployment, and at first for each one that has anything there.
	Run(ctx context.Context, changed func(deployment uuid.UUID)) error

	// Check refuses, with a fault, templates that this platform cannot honour now. It takes a few seconds
	// at most, and lets pass what it cannot find out. It works without Run, as Logs and Transport do.
	Check(ctx context.Context, owner deployer.Owner, templates []deployer.Template) error

	// Observe reports what a deployment has. It is cheap, and may lag behind Apply.
	Observe(ctx context.Context, owner deployer.Owner) (Observation, error)

	// Apply stops the replicas in remove, then makes the deployment's workloads exactly the desired ones,
	// whose counts leave those replicas out. It does not wait for replicas to start or end, it can be
	// repeated after failing at any point, and it writes nothing if all is as desired already.
	// With no workloads, the deployment is left with nothing at all.
	Apply(ctx context.Context, desired deployer.Desired, remove []uuid.UUID) error

	// Logs reads a replica's output, a line at a time. A replica that has gone is NOT_FOUND.
	Logs(ctx context.Context, owner deployer.Owner, replica uuid.UUID, options LogOptions) (io.ReadCloser, error)

	// Transport carries requests for http://<a replica's address>/… to that replica. A request that reached
	// no engine fails with a *net.OpError whose Op is "dial".
	Transport() http.RoundTripper
}

// Examiner is a platform that can check what it needs. It works without Run.
type Examiner interface {
	Examine(ctx context.Context) []fault.Finding
}

// Observation is what a deployment has on a platform.
type Observation struct {
	// Replicas has each one until its last process has ended.
	Replicas []rollout.ObservedReplica
	// Refusals say why a revision's replicas cannot even be created, as with a quota, by revision.
	Refusals map[uuid.UUID]string
	// Scaled has, by role, the count that an externally scaled workload is set to.
	Scaled map[spec.ReplicaRole]int
	// Components has the state of each managed component, in the order of their names.
	Components []Component
	// KServe is nil unless KServe owns the deployment's engines. Its pods are then the replicas, with no
	// revision.
	KServe *KServeService
	// Empty is true if nothing is left of the deployment, replicas or other objects.
	Empty bool
}

// Component is the state of a managed component.
type Component struct {
	Name          string
	Wanted, Ready int
	// Addresses are those of its ready pods for Transport, in order, if it takes inference requests.
	Addresses []string
	// Problem says why it has fewer ready pods than it wants, if that is known.
	Problem string
}

// KServeService is the state of the KServe service that a deployment follows.
type KServeService struct {
	// Problem says why it cannot be read, as when it does not exist. Nothing else is set then.
	Problem string
	// Model is the name under which its engines serve.
	Model string
	// Adapters names the LoRA adapters that they serve beside it.
	Adapters []string
	// Stopped follows its annotation serving.kserve.io/stop.
	Stopped bool
	// Prefill is true if it has prefill engines beside those that decode.
	Prefill bool
	// DisabledComponents follows its annotation infernex.io/disabled-components.
	DisabledComponents []string
}

// LogOptions select lines of a replica's output.
type LogOptions struct {
	// Tail is how many of the latest lines to begin with.
	Tail int
	// Timestamps begins each line with its time in RFC 3339 and a space.
	Timestamps bool
	// Previous reads the run before the last restart.
	Previous bool
	// Follow goes on with new lines, until the program ends or the context does.
	Follow bool
	// Worker picks a pod of a multi-node replica. The leader is 0.
	Worker int
}
