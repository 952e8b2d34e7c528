// Package local runs replicas as processes on this machine.
//
// Each run of a replica's program has a supervisor: a detached copy of this binary that keeps the
// program's output, notes how it ended, and leaves none of its processes behind. Replicas therefore
// outlive the server, which finds them again in its directory:
//
//	<replica ID>/replica.json      what to run, and the port and devices that it holds
//	<replica ID>/<run>/lock        locked for as long as the supervisor lives
//	<replica ID>/<run>/status.json the processes, and then the exit
//	<replica ID>/<run>/<n>.log     the output, in numbered segments
//
// One server at a time may use a directory.
package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/platform"
)

// Platform runs one resource group's replicas as processes.
type Platform struct {
	dir     string
	group   string
	self    string // the running binary
	host    string
	devices map[string][]string // by slot
	// sharedMemory is what its replicas take turns at. It is 0 if they do not.
	sharedMemory int64
	machine      engine.Host
	transport    http.RoundTripper
	log          *slog.Logger

	firstBackoff, maxBackoff time.Duration
	grace                    time.Duration
	segmentSize              int64

	mu       sync.Mutex
	replicas map[uuid.UUID]*replica
	// secrets has an entry for each deployment that has been applied since the server started.
	secrets map[uuid.UUID]map[string]string
	// startKeeper gives a replica its keeper. It is nil outside Run.
	startKeeper func(*replica)
}

var _ platform.Platform = (*Platform)(nil)

// Option changes a default of a Platform.
type Option func(*Platform)

// WithBackoff sets the wait before a program's first restart, which doubles up to limit.
func WithBackoff(first, limit time.Duration) Option {
	return func(p *Platform) { p.firstBackoff, p.maxBackoff = first, limit }
}

// WithGrace sets how long a program has between SIGTERM and SIGKILL.
func WithGrace(grace time.Duration) Option {
	return func(p *Platform) { p.grace = grace }
}

// WithLogSize sets the size at which a log is rotated. One older segment is kept.
func WithLogSize(bytes int64) Option {
	return func(p *Platform) { p.segmentSize = bytes }
}

// New returns the platform of a local group, with the replicas that dir has a record of.
func New(dir string, group config.Group, log *slog.Logger, options ...Option) (*Platform, error) {
	p := &Platform{
		group:        group.Name,
		transport:    platform.DirectTransport(),
		log:          log.With("group", group.Name),
		firstBackoff: time.Second,
		maxBackoff:   5 * time.Minute,
		grace:        10 * time.Second,
		segmentSize:  10 << 20,
		secrets:      map[uuid.UUID]map[string]string{},
	}
	for _, option := range options {
		option(p)
	}
	var err error
	if p.dir, err = filepath.Abs(dir); err != nil {
		return nil, fmt.Errorf("find the directory of replicas: %w", err)
	}
	if p.self, err = os.Executable(); err != nil {
		return nil, fmt.Errorf("find the running binary: %w", err)
	}
	if p.host, err = os.Hostname(); err != nil {
		p.host = "localhost"
	}
	if p.devices, err = groupDevices(group); err != nil {
		return nil, err
	}
	if p.machine = describeHost(p.devices); group.EvictIdle {
		p.sharedMemory = cmp.Or(int64(group.Memory), p.machine.Memory)
	}
	if p.replicas, err = loadReplicas(p.dir); err != nil {
		return nil, fmt.Errorf("load replicas: %w", err)
	}
	return p, nil
}

// Run implements [platform.Platform].
func (p *Platform) Run(ctx context.Context, changed func(deployment uuid.UUID)) error {
	var keepers sync.WaitGroup
	p.mu.Lock()
	p.startKeeper = func(r *replica) {
		keepers.Go(func() { (&keeper{p: p, r: r, changed: changed}).keep(ctx) })
	}
	for _, r := range p.replicas {
		r.state = state{unknown: true}
		p.startKeeper(r)
	}
	p.mu.Unlock()

	<-ctx.Done()
	p.mu.Lock()
	p.startKeeper = nil
	p.mu.Unlock()
	keepers.Wait()
	return nil
}

// StopAll stops every replica, and waits until its processes have ended. Run must have returned.
func (p *Platform) StopAll(ctx context.Context) error {
	p.mu.Lock()
	replicas := slices.Collect(maps.Values(p.replicas))
	for _, r := range replicas {
		r.stop(p.log)
	}
	p.mu.Unlock()

	var keepers sync.WaitGroup
	for _, r := range replicas {
		keepers.Go(func() { (&keeper{p: p, r: r, changed: func(uuid.UUID) {}}).keep(ctx) })
	}
	keepers.Wait()
	return ctx.Err()
}

// Observe implements [platform.Platform].
func (p *Platform) Observe(_ context.Context, owner deployer.Owner) (platform.Observation, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.startKeeper == nil {
		return platform.Observation{}, platform.ErrUnknown
	}
	var seen platform.Observation
	for _, r := range p.replicasOf(owner.Deployment) {
		if r.state.unknown {
			return platform.Observation{}, platform.ErrUnknown
		}
		seen.Replicas = append(seen.Replicas, r.observe(p.host))
	}
	seen.Empty = len(seen.Replicas) == 0
	return seen, nil
}

// Apply implements [platform.Platform].
func (p *Platform) Apply(_ context.Context, desired deployer.Desired, remove []uuid.UUID) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	deployment := desired.Owner.Deployment

	// Those that serve come first, so that a lower count costs the least.
	replicas := p.replicasOf(deployment)
	slices.SortStableFunc(replicas, func(a, b *replica) int { return cmp.Compare(a.rank(), b.rank()) })
	missing := map[string]int{}
	for _, w := range desired.Workloads {
		missing[w.Name] = w.Count
	}
	for _, r := range replicas {
		if !r.Stopping && !slices.Contains(remove, r.ID) && missing[r.Template.Name] > 0 {
			missing[r.Template.Name]--
		} else {
			r.stop(p.log)
		}
	}

	if len(desired.Workloads) == 0 {
		delete(p.secrets, deployment)
		return nil
	}
	p.secrets[deployment] = maps.Clone(desired.Secrets)
	for _, w := range desired.Workloads {
		for range missing[w.Name] {
			r, err := newReplica(p.dir, deployment, w)
			if err != nil {
				return fmt.Errorf("record a replica of %s: %w", w.Name, err)
			}
			p.replicas[r.ID] = r
			if p.startKeeper != nil {
				p.startKeeper(r)
			}
		}
	}
	return nil
}

// Logs implements [platform.Platform].
func (p *Platform) Logs(ctx context.Context, owner deployer.Owner, id uuid.UUID, options platform.LogOptions) (io.ReadCloser, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.replicas[id]
	if r == nil || r.Deployment != owner.Deployment {
		return nil, fault.New(fault.NotFound, "replica %s has ended", id)
	}
	if options.Worker != 0 {
		return nil, fault.At(fault.BadInput, "workerIndex", "must be 0, as this replica is one process")
	}
	n := r.Run
	if options.Previous && !r.state.exited {
		n--
	}
	return readLog(ctx, r.run(n), options), nil
}

// Transport implements [platform.Platform].
func (p *Platform) Transport() http.RoundTripper {
	return p.transport
}

// replicasOf lists a deployment's replicas, oldest first. The caller holds p.mu.
func (p *Platform) replicasOf(deployment uuid.UUID) []*replica {
	var replicas []*replica
	for _, r := range p.replicas {
		if r.Deployment == deployment {
			replicas = append(replicas, r)
		}
	}
	slices.SortFunc(replicas, func(a, b *replica) int { return slices.Compare(a.ID[:], b.ID[:]) })
	return replicas
}
