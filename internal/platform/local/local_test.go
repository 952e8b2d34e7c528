package local

import (
	"bufio"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/platform"
	"infergate/internal/rollout"
)

func secretVariable(name, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{Key: key}}}
}

func withDevices(c corev1.Container, name corev1.ResourceName, n string) corev1.Container {
	c.Resources.Limits = corev1.ResourceList{name: resource.MustParse(n)}
	return c
}

func TestRemovesTheNamedReplicaOnly(t *testing.T) {
	t.Parallel()
	b := newBench(t, engineContainer())
	b.scale(3)
	before := b.awaitReady(3)
	first := b.process(before[0], "/pid")

	b.scale(2, before[0].ID)
	b.scale(2, before[0].ID)
	assert.Equal(t, before[1:], b.awaitReady(2))
	assert.False(t, first.alive())
	_, err := b.Logs(t.Context(), b.desired.Owner, before[0].ID, platform.LogOptions{})
	assert.Equal(t, fault.NotFound, fault.CodeOf(err))
	_, err = b.Logs(t.Context(), deployer.Owner{Deployment: uuid.New()}, before[1].ID, platform.LogOptions{})
	assert.Equal(t, fault.NotFound, fault.CodeOf(err), "another deployment's replica")

	require.NoError(t, b.Apply(t.Context(), deployer.Desired{Owner: b.desired.Owner}, nil))
	b.awaitReady(0)
	files, err := os.ReadDir(b.dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestGivesAProgramItsVariablesAndKeepsSecretsOffTheDisk(t *testing.T) {
	t.Setenv("INFERGATE_ADMIN_KEY", "admin")
	t.Setenv("PGPASSWORD", "database")
	t.Setenv("HF_HOME", "/cache")
	const secret = "hunter2 $(A) $$"
	c := engineContainer()
	c.Env = []corev1.EnvVar{{Name: "A", Value: "a$(B)"}, {Name: "B", Value: "$(A)b"}, secretVariable("TOKEN", "token")}
	c.Args = []string{"$(B)", "$$(A)", "$(HF_HOME)", "", "it's; `x`"}
	b := newBench(t, c)
	b.desired.Secrets = map[string]string{"token": secret}
	b.scale(1)
	r := b.awaitOne(isReady)

	assert.Equal(t, `["a$(B)b" "$(A)" "$(HF_HOME)" "" "it's; `+"`x`"+`"]`, b.get(r, "/args"))
	for name, want := range map[string]string{"TOKEN": secret, "HF_HOME": "/cache", "INFERGATE_ADMIN_KEY": "", "PGPASSWORD": ""} {
		assert.Equal(t, want, b.get(r, "/env/"+name), name)
	}
	require.NoError(t, filepath.WalkDir(b.dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			data, _ := os.ReadFile(path)
			assert.NotContains(t, string(data), "hunter2", path)
		}
		return err
	}))
}

func TestAdoptsReplicasWithoutAFlicker(t *testing.T) {
	t.Parallel()
	c := engineContainer()
	c.Env = []corev1.EnvVar{secretVariable("TOKEN", "token")}
	b := newBench(t, c)
	b.desired.Secrets = map[string]string{"token": "t"}
	b.scale(2)
	before := b.awaitReady(2)
	kept, lost := b.process(before[0], "/pid"), b.process(before[1], "/pid")

	b.halt()
	_, err := b.Observe(t.Context(), b.desired.Owner)
	require.ErrorIs(t, err, platform.ErrUnknown)
	require.NoError(t, syscall.Kill(lost.PID, syscall.SIGKILL))
	b.open(b.dir)
	first := b.await(func([]rollout.ObservedReplica) bool { return true })
	assert.Equal(t, before[0], first[0], "the first sight of it is as a ready replica")

	waiting := b.await(func(rs []rollout.ObservedReplica) bool { return rs[1].Exits == 1 })[1]
	assert.Contains(t, waiting.Problem, "exit code 137")
	b.scale(2)
	after := b.awaitReady(2)
	assert.Equal(t, kept, b.process(after[0], "/pid"))
	assert.Equal(t, before[1].ID, after[1].ID)
	assert.Equal(t, 1, after[1].Restarts)
	assert.Equal(t, "t", b.get(after[1], "/env/TOKEN"))
}

func TestFinishesAStopThatAnEarlierServerBegan(t *testing.T) {
	t.Parallel()
	b := newBench(t, engineContainer())
	b.scale(1)
	engine := b.process(b.awaitOne(isReady), "/pid")
	b.halt()
	b.scale(0)
	b.open(b.dir)
	b.awaitReady(0)
	assert.False(t, engine.alive())
}

func TestStopEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	b := newBench(t, engineContainer())
	b.scale(1)
	r := b.awaitOne(isReady)
	tree := []process{b.process(r, "/pid"), b.process(r, "/child")}
	if runtime.GOOS == "linux" {
		tree = append(tree, b.process(r, "/daemon"))
	}
	b.halt()
	require.NoError(t, b.StopAll(t.Context()))
	for _, p := range tree {
		assert.False(t, p.alive(), "%+v of %+v", p, tree)
	}
}

func TestAKilledSupervisorLeavesNoSecondCopy(t *testing.T) {
	t.Parallel()
	b := newBench(t, engineContainer())
	b.scale(1)
	r := b.awaitOne(isReady)
	engine, child := b.process(r, "/pid"), b.process(r, "/child")
	e, _ := lookUp(engine.PID)
	require.NoError(t, syscall.Kill(e.parent, syscall.SIGKILL))

	b.awaitOne(func(r rollout.ObservedReplica) bool { return r.Ready && r.Restarts == 1 })
	assert.False(t, engine.alive())
	assert.False(t, child.alive())
}

func TestSaysWhyAProgramDoesNotStart(t *testing.T) {
	t.Parallel()
	garbage := filepath.Join(t.TempDir(), "engine")
	require.NoError(t, os.WriteFile(garbage, []byte("text"), 0o600))
	for want, c := range map[string]corev1.Container{
		"could not be started: no such program: no-such-engine is not on the server's PATH": {Command: []string{"no-such-engine"}},
		"could not be started: no such program: /no/such/engine":                            {Command: []string{"/no/such/engine"}},
		"could not be started: " + garbage + ": permission denied":                          {Command: []string{garbage}},
		"its working directory /no/such does not exist":                                     {Command: []string{"sh"}, WorkingDir: "/no/such"},
		"the secret of the variable T does not exist":                                       {Command: []string{"sh"}, Env: []corev1.EnvVar{secretVariable("T", "t")}},
		"ended with exit code 3; its last lines:\nloading\nbad \uFFFD model":                shell(`echo loading; printf 'bad \377\0 model' >&2; exit 3`),
		"ended with exit code 127":                                                          shell(`no-such-engine 2>/dev/null`),
	} {
		b := newBench(t, c, WithBackoff(time.Hour, time.Hour))
		b.desired.Workloads[0].Pod.Annotations = map[string]string{deployer.AnnotationInstall: "install it with pip"}
		b.scale(1)
		r := b.awaitOne(hasProblem)
		assert.Equal(t, want, r.Problem)
		missing := strings.Contains(want, "no such program") || strings.Contains(want, "127")
		assert.Equal(t, missing, strings.HasSuffix(r.Diagnosis, "is not installed, or not on the server's PATH: install it with pip."), r.Diagnosis)
		assert.Equal(t, []int{0, 1}, []int{r.Restarts, r.Exits})
		assert.False(t, r.Ready)
	}
}

func TestBacksOffBetweenRestarts(t *testing.T) {
	t.Parallel()
	b := newBench(t, shell("exit 1"), WithBackoff(100*time.Millisecond, time.Hour))
	began := time.Now()
	b.scale(1)
	r := b.awaitOne(func(r rollout.ObservedReplica) bool { return r.Restarts >= 3 })
	assert.GreaterOrEqual(t, time.Since(began), (100+200+400)*time.Millisecond)
	assert.Equal(t, "ended with exit code 1", r.Problem)
}

func TestSharesOutDevices(t *testing.T) {
	t.Parallel()
	b := newBench(t, withDevices(engineContainer(), "nvidia.com/gpu", "1"))
	b.scale(4)
	rs := b.await(func(rs []rollout.ObservedReplica) bool {
		return len(filter(rs, isReady)) == 3 && len(filter(rs, hasProblem)) == 1
	})
	holders := map[string]uuid.UUID{}
	for _, r := range filter(rs, isReady) {
		holders[b.get(r, "/env/CUDA_VISIBLE_DEVICES")] = r.ID
	}
	assert.Len(t, holders, 3)
	waiting := filter(rs, hasProblem)[0]
	assert.True(t, waiting.NoRoom)
	assert.Zero(t, waiting.Exits)
	assert.Equal(t, "waits for 1 cuda.device: too few of the group's 3 are free", waiting.Problem)

	b.scale(3, holders["1"])
	started := filter(b.awaitReady(3), func(r rollout.ObservedReplica) bool { return r.ID == waiting.ID })
	require.Len(t, started, 1)
	assert.Equal(t, "1", b.get(started[0], "/env/CUDA_VISIBLE_DEVICES"))
}

func TestWaitsForAFixedPort(t *testing.T) {
	t.Parallel()
	stranger, err := net.Listen("tcp", address(0))
	require.NoError(t, err)
	c := engineContainer()
	c.Ports[0].ContainerPort = int32(stranger.Addr().(*net.TCPAddr).Port)
	b := newBench(t, c)
	b.scale(1)
	assert.Contains(t, b.awaitOne(hasProblem).Problem, "which another program has")

	require.NoError(t, stranger.Close())
	first := b.awaitOne(isReady)
	assert.Equal(t, stranger.Addr().String(), first.Address)
	b.scale(2)
	second := b.await(func(rs []rollout.ObservedReplica) bool { return rs[1].NoRoom })[1]
	assert.Contains(t, second.Problem, "which another replica has")

	b.scale(1)
	assert.Equal(t, first, b.awaitOne(isReady), "the one that serves is kept")
}

func TestReadinessFollowsTheProbe(t *testing.T) {
	t.Parallel()
	b := newBench(t, engineContainer())
	b.scale(1)
	r := b.awaitOne(isReady)
	b.get(r, "/toggle")
	sick := b.awaitOne(hasProblem)
	assert.False(t, sick.Ready)
	assert.Equal(t, "fails its health check: GET /health answered 503", sick.Problem)
	b.get(r, "/toggle")
	assert.Equal(t, r, b.awaitOne(isReady))
}

func TestLivenessWaitsForTheStartAndThenRestarts(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	c := shell(`sleep 2.5; exec "$0" engine`)
	c.Args = []string{self}
	c.StartupProbe, c.LivenessProbe = healthProbe(), healthProbe()
	c.StartupProbe.FailureThreshold = 1000
	b := newBench(t, c)
	b.scale(1)
	r := b.awaitOne(isReady)
	assert.Zero(t, r.Exits, "a start that outlasts the liveness probe is left alone")

	b.get(r, "/say/stuck")
	b.get(r, "/toggle")
	r = b.awaitOne(func(r rollout.ObservedReplica) bool { return r.Restarts == 1 })
	assert.Equal(t, "was restarted, as it failed its liveness check: GET /health answered 503; its last lines:\nstuck", r.Problem)
	assert.Equal(t, "stuck\n", b.logs(r, platform.LogOptions{Tail: 10, Previous: true}))
	assert.Empty(t, b.logs(r, platform.LogOptions{Tail: 10}))
}

func TestProbesByCommandAndByConnection(t *testing.T) {
	t.Parallel()
	for _, handler := range []corev1.ProbeHandler{
		{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", `test "$(PORT)" = "$PORT"`}}},
		{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString(deployer.ServingPort)}},
	} {
		c := engineContainer()
		c.ReadinessProbe.ProbeHandler = handler
		b := newBench(t, c)
		b.scale(1)
		assert.Zero(t, b.awaitOne(isReady).Exits)
	}
}

func TestAStartupProbeGivesUpOnAnotherStatus(t *testing.T) {
	t.Parallel()
	c := engineContainer()
	c.StartupProbe = healthProbe()
	b := newBench(t, c)
	b.desired.Workloads[0].Pod.Annotations = map[string]string{deployer.AnnotationHealthyStatus: "204"}
	b.scale(1)
	b.awaitOne(func(r rollout.ObservedReplica) bool {
		require.False(t, r.Ready)
		return r.Problem == "was restarted, as it did not start in time: GET /health answered 200"
	})
}

func TestFollowsALogAcrossRotationsUntilTheProgramEnds(t *testing.T) {
	t.Parallel()
	b := newBench(t, engineContainer(), WithLogSize(1))
	b.scale(1)
	r := b.awaitOne(isReady)
	stream, err := b.Logs(t.Context(), b.desired.Owner, r.ID, platform.LogOptions{Follow: true})
	require.NoError(t, err)
	defer stream.Close()
	lines := bufio.NewReader(stream)
	for _, want := range []string{"one", "two", "three", "four"} {
		b.get(r, "/say/"+want)
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, want+"\n", line)
	}
	assert.Equal(t, "three\nfour\n", b.logs(r, platform.LogOptions{Tail: 100}))
	b.scale(0)
	_, err = lines.ReadString('\n')
	assert.ErrorIs(t, err, io.EOF)
}

func TestCheckRefusesDevicesThatCannotBeGiven(t *testing.T) {
	t.Parallel()
	pinned := withDevices(engineContainer(), "nvidia.com/gpu", "1")
	pinned.Env = []corev1.EnvVar{{Name: "CUDA_VISIBLE_DEVICES", Value: "0"}}
	check := func(c corev1.Container) error {
		b := newBench(t, c)
		return b.Check(t.Context(), b.desired.Owner, []deployer.Template{b.desired.Workloads[0].Template})
	}
	require.NoError(t, check(withDevices(engineContainer(), "nvidia.com/gpu", "3")))
	require.NoError(t, check(withDevices(engineContainer(), "memory", "1Gi")))
	require.ErrorContains(t, check(withDevices(engineContainer(), "nvidia.com/gpu", "4")), "asks for 4 cuda.device, and the resource group default has 3")
	require.ErrorContains(t, check(withDevices(engineContainer(), "example.com/fpga", "1")), "example.com/fpga")
	require.ErrorContains(t, check(pinned), "Infergate sets CUDA_VISIBLE_DEVICES")
}
