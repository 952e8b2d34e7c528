package e2e

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"infergate/test/harness"
)

// The bound of docs/operations.md, with the default limits and 3,000 open requests.
const memoryBound = (200 + 1.5*512 + 1.5*512 + 3000*0.08) * (1 << 20)

func peakMemory(t testing.TB, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(t, err)
	return kib * 1024
}

// work is a polite tenant's round. It returns how long each of its requests took, by kind.
func (p tenant) work(t testing.TB) map[string]time.Duration {
	took := map[string]time.Duration{}
	timed := func(kind string, do func()) {
		began := time.Now()
		do()
		took[kind] = time.Since(began)
	}
	var token *harness.Client
	var id string
	timed("mutation", func() {
		made := p.member.Must(`mutation { createAccessToken(input: {modelDeploymentId: "polite", expiresAt: "2999-01-01"}) { token accessToken { id } } }`)
		token, id = p.member.As(made.Get("*.token").Str), made.Get("*.accessToken.id").Str
	})
	timed("chat", func() {
		_, err := token.Chat(t.Context(), harness.Prompt{Model: p.name, MaxTokens: 4})
		require.NoError(t, err)
	})
	timed("query", func() {
		p.member.Must(`{ deployments { totalCount nodes { name status replicas { nodes { id status } } } } }`)
	})
	p.member.Must(`mutation($id: ID!) { deleteAccessToken(input: {id: $id}) { __typename } }`, object{"id": id})
	// The token now counts among the callers without a credential, whose share may be used up.
	require.Contains(t, []int{401, 503}, token.Fetch(http.MethodPost, chatCompletions, chatRequest(p.name, "Hello")).Status, "the revocation holds at once")
	return took
}

var hostileLimits = []string{
	"limits.name-length", "limits.introspections", "limits.fragments", "limits.subscriptions", "limits.inference-buffer-bytes",
	"rate_limit_exceeded", "invalid_api_key",
}

// It takes all of the machine, and so does not run in parallel.
func TestAHostileTenantHurtsNoOther(t *testing.T) {
	for name, database := range map[string]harness.Option{"sqlite": harness.SQLite(), "postgres": harness.Postgres()} {
		t.Run(name, func(t *testing.T) {
			s := harness.Start(t, database, harness.WithoutRaceDetector(), harness.Config("limits: {upload-stall-seconds: 5}"))
			polite, sleepy, h := newTenant(s, "polite", nil), newTenant(s, "sleepy", nil), newHostile(s)
			s.Must(`mutation { updateDeployment(input: {id: "sleepy", scaling: {idleSeconds: 3600}}) { changed } }`)
			s.Scale(sleepy.deployment, 0)
			s.AwaitStatus(sleepy.deployment, "IDLE")
			// Past this cap the kernel refuses it memory, and it dies. It also counts threads' stacks that are never touched.
			require.NoError(t, unix.Prlimit(s.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: 3 << 30, Max: 3 << 30}, nil))

			stop := h.attack(t, 2000)
			for range 30 {
				polite.work(t)
			}
			harness.Eventually(t, func() error {
				polite.work(t)
				return h.lacks(append(hostileLimits, "limits.upload-stall-seconds")...)
			})
			_, err := sleepy.member.Chat(t.Context(), harness.Prompt{Model: sleepy.name})
			require.NoError(t, err, "a wake")
			stop()

			peak := peakMemory(t, s.PID())
			t.Logf("a peak of %.0f MiB; refusals: %v", peak/(1<<20), h.refusals)
			assert.Less(t, peak, memoryBound)
			assert.Zero(t, h.unread, "refusals that their clients could not read")
			awaitMetric(t, s.Client, "infergate_open_requests", 0)
			awaitMetric(t, s.Client, "infergate_request_buffer_bytes", 0)
		})
	}
}

func summed(s *harness.Server) error {
	var unsummed int
	err := s.SQL().QueryRow("SELECT count(*) FROM usages WHERE NOT summed").Scan(&unsummed)
	if unsummed > 0 {
		return fmt.Errorf("%d rows of usage are not summed", unsummed)
	}
	return err
}

func BenchmarkTenants(b *testing.B) {
	for name, database := range map[string]harness.Option{"sqlite": harness.SQLite(), "postgres": harness.Postgres()} {
		b.Run(name, func(b *testing.B) {
			s := harness.Start(b, database)
			polite, h := newTenant(s, "polite", nil), newHostile(s)
			p95 := func() map[string]float64 {
				all, p95 := map[string][]float64{}, map[string]float64{}
				for range 200 {
					for kind, took := range polite.work(b) {
						all[kind] = append(all[kind], took.Seconds()*1000)
					}
				}
				for kind, times := range all {
					p95[kind] = slices.Sorted(slices.Values(times))[len(times)*95/100]
				}
				return p95
			}
			s.Restart() // a new leader sums the hostile tenant's month at once, as it would long have been
			harness.Eventually(b, func() error { return summed(s) })
			alone := p95()
			stop := h.attack(b, 8192)
			harness.Eventually(b, func() error { return h.lacks(hostileLimits...) })
			for kind, beside := range p95() {
				b.Logf("%s: %.1f ms against %.1f ms", kind, beside, alone[kind])
				harness.Report(b, beside/alone[kind], kind+"-times-alone")
			}
			stop()
			harness.Report(b, peakMemory(b, s.PID())/(1<<20), "peak-MiB")
		})
	}
}

func TestFrozenConnectionsAreReplaced(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Postgres())
	id := s.Deploy("m")
	token, tokenID := newAccessToken(s, id)
	for _, pid := range s.Backends() {
		if title, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); !bytes.Contains(title, []byte("infergate_test_")) {
			t.Skip("PostgreSQL does not run on this machine")
		}
		require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
		t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
	}
	frozen := time.Now()

	_, err := token.Chat(t.Context(), harness.Prompt{Model: "m"})
	require.NoError(t, err, "inference goes on")
	// It fails as UNAVAILABLE, or finds a new connection. Either way it ends.
	const revoke = `mutation($id: ID!) { deleteAccessToken(input: {id: $id}) { __typename } }`
	for first := s.Do(revoke, object{"id": tokenID}); len(first.Errors) > 0; first = s.Do(revoke, object{"id": tokenID}) {
		require.Equal(t, "UNAVAILABLE", first.Errors[0].Code)
		require.Less(t, time.Since(frozen), harness.Patience)
	}
	t.Logf("the revocation was in force %s after the freeze", time.Since(frozen))
	assert.Contains(t, s.Log(), "the database has stopped answering")
	assert.Equal(t, 401, token.Fetch(http.MethodPost, chatCompletions, chatRequest("m", "Hello")).Status)
	s.Scale(id, 2)
	s.AwaitField(id, `replicaState { running }`, "replicaState.running", "2")
}

func TestAFullDiskIsNamedAndStopsWork(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64m"); err != nil {
		t.Skipf("a small file system cannot be mounted: %v", err)
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	s := harness.New(t, harness.Flags("--stop-replicas-on-exit"))
	s.DataDir = filepath.Join(dir, "data")
	s.Restart()
	stopped, kept := s.Deploy("stopped"), s.Deploy("kept")
	engine := simulatorOf(t, s.Fetch(http.MethodGet, "/d/"+kept+"/health", nil).Header)
	fill := func(name string) {
		require.ErrorIs(t, os.WriteFile(filepath.Join(dir, name), make([]byte, 64<<20), 0o600), syscall.ENOSPC)
	}

	fill("first")
	awaitMetric(t, s.Client, "infergate_disk_full", 1)
	assert.Contains(t, s.Log(), "the disk is full")
	s.Act("stopDeployment", stopped)
	s.AwaitStatus(stopped, "STOPPED")

	fill("the reserve too")
	harness.Eventually(t, func() error {
		const set = `mutation($name: String!, $value: String!) { setProjectSecret(input: {name: $name, value: $value}) { secret { id } } }`
		if r := s.Do(set, object{"name": fmt.Sprint(time.Now().UnixNano()), "value": strings.Repeat("x", 60_000)}); len(r.Errors) > 0 {
			assert.Contains(t, r.Errors[0].Message, "disk is full")
			return nil
		}
		return assert.AnError
	})
	s.Stop()
	_, err := net.Dial("tcp", strings.TrimPrefix(engine.URL, "http://"))
	assert.ErrorIs(t, err, syscall.ECONNREFUSED, "the engine was stopped with the server")
}
