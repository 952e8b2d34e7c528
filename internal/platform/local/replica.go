package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/deployer"
	"infergate/internal/rollout"
)

const (
	loopback   = "127.0.0.1"
	recordFile = "replica.json"
)

// record is what a later server needs to know of a replica. It is saved before it is acted on, and holds
// no secret's value.
type record struct {
	ID         uuid.UUID         `json:"id"`
	Name       string            `json:"name"`
	Deployment uuid.UUID         `json:"deployment"`
	Revision   uuid.UUID         `json:"revision"`
	Template   deployer.Template `json:"template"`
	CreatedAt  time.Time         `json:"createdAt"`

	// Run numbers the program's latest run, from 0.
	Run      int   `json:"run"`
	Claim    claim `json:"claim"`
	Stopping bool  `json:"stopping"`
}

// state is what a keeper has found out about its replica.
type state struct {
	// unknown is true from a replica's adoption until it has been looked at.
	unknown bool
	ready   bool
	// exited is true while the program waits to be restarted.
	exited bool
	failure
	noRoom   bool
	progress string
}

// failure is why a replica is not ready.
type failure struct {
	problem, diagnosis string
}

// replica is protected by Platform.mu. Only its keeper changes state, Run and Claim, and so it may read
// those without the lock.
type replica struct {
	record
	dir   string
	state state
	// stopped is closed when Stopping is set.
	stopped chan struct{}
}

func newReplica(root string, deployment uuid.UUID, w deployer.Workload) (*replica, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return nil, err
	}
	r := &replica{
		record: record{
			ID:         id,
			Name:       fmt.Sprintf("%s-%x", w.Name, id[len(id)-3:]),
			Deployment: deployment,
			Revision:   w.Revision,
			Template:   w.Template,
			CreatedAt:  time.Now().UTC(),
		},
		dir:     filepath.Join(root, id.String()),
		stopped: make(chan struct{}),
	}
	if err := os.Mkdir(r.dir, 0o700); err != nil {
		return nil, err
	}
	return r, r.save(r.record)
}

func loadReplicas(root string) (map[uuid.UUID]*replica, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	replicas := map[uuid.UUID]*replica{}
	for _, entry := range entries {
		if uuid.Validate(entry.Name()) != nil {
			continue
		}
		r := &replica{dir: filepath.Join(root, entry.Name()), stopped: make(chan struct{})}
		err := readJSON(filepath.Join(r.dir, recordFile), &r.record)
		if errors.Is(err, fs.ErrNotExist) {
			// A server died while making or removing it, so nothing of it runs.
			if err := os.RemoveAll(r.dir); err != nil {
				return nil, err
			}
			continue
		}
		if err != nil {
			return nil, err
		}
		if r.Stopping {
			close(r.stopped)
		}
		replicas[r.ID] = r
	}
	return replicas, nil
}

func (r *replica) save(next record) error {
	return writeJSON(filepath.Join(r.dir, recordFile), next)
}

// stop tells the replica's keeper to end it. It does so also if that cannot be saved, as on a full disk: a later
// server would then only start a replica that the controller stops again.
func (r *replica) stop(log *slog.Logger) {
	if r.Stopping {
		return
	}
	r.Stopping = true
	if err := r.save(r.record); err != nil {
		log.Warn("cannot record that a replica is stopping", "replica", r.Name, "error", err)
	}
	close(r.stopped)
}

func (r *replica) run(n int) run {
	return run(filepath.Join(r.dir, strconv.Itoa(n)))
}

// rank is lower for a replica that is nearer to serving.
func (r *replica) rank() int {
	switch {
	case r.state.ready:
		return 0
	case r.state.problem == "":
		return 1
	default:
		return 2
	}
}

func (r *replica) observe(host string) rollout.ObservedReplica {
	seen := rollout.ObservedReplica{
		ID:        r.ID,
		Name:      r.Name,
		Revision:  r.Revision,
		Role:      r.Template.Role,
		Node:      host,
		CreatedAt: r.CreatedAt,
		Ready:     r.state.ready && !r.Stopping,
		Stopping:  r.Stopping,
		Restarts:  r.Run,
		Exits:     r.Run,
		Problem:   r.state.problem,
		Diagnosis: r.state.diagnosis,
		Progress:  r.state.progress,
		NoRoom:    r.state.noRoom,
	}
	if r.state.exited {
		seen.Exits++
	}
	if r.Claim.Port != 0 {
		seen.Address = address(r.Claim.Port)
	}
	return seen
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}

// mainContainer returns the container that the platform runs: an empty one if the template has none.
func mainContainer(t deployer.Template) corev1.Container {
	for _, c := range t.Pod.Spec.Containers {
		if c.Name == deployer.MainContainer {
			return c
		}
	}
	return corev1.Container{}
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// writeJSON replaces a file in one step, so that no crash leaves half of one.
func writeJSON(path string, v any) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(v), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
