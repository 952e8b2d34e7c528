package local

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

const (
	waitTimeout  = time.Minute
	waitInterval = 10 * time.Millisecond
)

// TestMain lets the test binary stand in for Infergate's: as a supervisor, and as an engine.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) > 1 && os.Args[1] == SuperviseCommand:
		err = Supervise(os.Args[2:])
	case len(os.Args) > 1 && os.Args[1] == "engine":
		err = runEngine()
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runEngine() error {
	var sick atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("/toggle", func(http.ResponseWriter, *http.Request) { sick.Store(!sick.Load()) })
	mux.HandleFunc("/pid", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, os.Getpid()) })
	mux.HandleFunc("/args", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "%q", os.Args[2:]) })
	mux.HandleFunc("/env/{name}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, os.Getenv(r.PathValue("name"))) })
	mux.HandleFunc("/say/{line}", func(_ http.ResponseWriter, r *http.Request) { fmt.Println(r.PathValue("line")) })
	// The shell leaves at once, so its child has no parent, group or session in common with the engine.
	mux.HandleFunc("/daemon", func(w http.ResponseWriter, _ *http.Request) {
		cmd := exec.Command("sh", "-c", `trap "" TERM; sleep 300 >/dev/null 2>&1 & printf $!`)
		cmd.SysProcAttr, cmd.Stdout = &syscall.SysProcAttr{Setsid: true}, w
		_ = cmd.Run()
	})
	mux.HandleFunc("/child", func(w http.ResponseWriter, _ *http.Request) {
		cmd := exec.Command("sleep", "300")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if cmd.Start() == nil {
			fmt.Fprint(w, cmd.Process.Pid)
		}
	})
	return http.ListenAndServe(loopback+":"+os.Getenv("PORT"), mux)
}

// bench is a running platform with one deployment.
type bench struct {
	*testing.T
	*Platform
	group   config.Group
	options []Option
	desired deployer.Desired
	// halt ends Run, as the death of the server would.
	halt func()
}

func newBench(t *testing.T, c corev1.Container, options ...Option) *bench {
	t.Helper()
	c.Name = deployer.MainContainer
	b := &bench{
		T:       t,
		group:   config.Group{Name: "default", Devices: map[string][]string{"cuda.device": {"0", "1", "2"}}},
		options: append([]Option{WithBackoff(20*time.Millisecond, time.Hour), WithGrace(200 * time.Millisecond)}, options...),
		desired: deployer.Desired{
			Owner: deployer.Owner{Deployment: uuid.New()},
			Workloads: []deployer.Workload{{
				Revision: uuid.New(),
				Template: deployer.Template{
					Name: "tiny",
					Role: spec.RoleAggregate,
					Pod:  corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{c}}},
				},
			}},
		},
	}
	b.open(t.TempDir())
	t.Cleanup(func() {
		b.halt()
		assert.NoError(t, b.StopAll(context.Background()))
	})
	return b
}

func (b *bench) open(dir string) {
	p, err := New(dir, b.group, slog.New(slog.DiscardHandler), b.options...)
	require.NoError(b, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(b, p.Run(ctx, func(uuid.UUID) {})) })
	b.Platform, b.halt = p, func() { cancel(); running.Wait() }
}

func (b *bench) scale(count int, remove ...uuid.UUID) {
	b.desired.Workloads[0].Count = count
	require.NoError(b, b.Apply(b.Context(), b.desired, remove))
}

// await returns the first observed replicas that meet a condition.
func (b *bench) await(condition func([]rollout.ObservedReplica) bool) []rollout.ObservedReplica {
	b.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(waitInterval) {
		seen, err := b.Observe(b.Context(), b.desired.Owner)
		if err == nil && condition(seen.Replicas) {
			return seen.Replicas
		}
		require.True(b, time.Now().Before(deadline), "last saw %+v, %v", seen, err)
	}
}

// awaitOne waits until there is one replica, and it meets a condition.
func (b *bench) awaitOne(condition func(rollout.ObservedReplica) bool) rollout.ObservedReplica {
	b.Helper()
	return b.await(func(rs []rollout.ObservedReplica) bool { return len(rs) == 1 && condition(rs[0]) })[0]
}

func (b *bench) awaitReady(n int) []rollout.ObservedReplica {
	b.Helper()
	return b.await(func(rs []rollout.ObservedReplica) bool { return len(rs) == n && len(filter(rs, isReady)) == n })
}

func (b *bench) get(r rollout.ObservedReplica, path string) string {
	b.Helper()
	resp, err := (&http.Client{Transport: b.Transport()}).Get("http://" + r.Address + path)
	require.NoError(b, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(b, err)
	return string(body)
}

// process asks an engine for a pid.
func (b *bench) process(r rollout.ObservedReplica, path string) process {
	b.Helper()
	pid, err := strconv.Atoi(b.get(r, path))
	require.NoError(b, err)
	p := identify(pid)
	require.True(b, p.alive())
	return p
}

func (b *bench) logs(r rollout.ObservedReplica, options platform.LogOptions) string {
	b.Helper()
	lines, err := b.Logs(b.Context(), b.desired.Owner, r.ID, options)
	require.NoError(b, err)
	defer lines.Close()
	var text strings.Builder
	_, err = io.Copy(&text, lines)
	require.NoError(b, err)
	return text.String()
}

func isReady(r rollout.ObservedReplica) bool    { return r.Ready }
func hasProblem(r rollout.ObservedReplica) bool { return r.Problem != "" }

func filter(rs []rollout.ObservedReplica, keep func(rollout.ObservedReplica) bool) (kept []rollout.ObservedReplica) {
	for _, r := range rs {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func healthProbe() *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/health", Port: intstr.FromString(deployer.ServingPort)}},
		PeriodSeconds:    1,
		TimeoutSeconds:   30,
		FailureThreshold: 1,
	}
}

func engineContainer() corev1.Container {
	return corev1.Container{
		Command:        []string{deployer.SelfProgram, "engine"},
		Ports:          []corev1.ContainerPort{{Name: deployer.ServingPort}},
		ReadinessProbe: healthProbe(),
	}
}

func shell(script string) corev1.Container {
	return corev1.Container{Command: []string{"sh", "-c", script}, ReadinessProbe: healthProbe()}
}
