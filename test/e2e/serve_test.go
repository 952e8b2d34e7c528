package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"infergate/test/harness"
)

func TestServeMakesItsKeysOnceAndKeepsThemPrivate(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--log-format=json", "--log-level=debug"))
	viewer := s.Must(`{ viewer { role } projects { nodes { name } } }`)
	assert.Equal(t, "ADMIN", viewer.Get("viewer.role").Str)
	assert.Equal(t, []string{"default"}, harness.Strings(viewer.Get("projects.nodes.#.name")))
	for name, mode := range map[string]os.FileMode{".": 0o700, "admin.key": 0o600, "encryption.key": 0o600, "infergate.db": 0o600} {
		info, err := os.Stat(filepath.Join(s.DataDir, name))
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm(), name)
	}

	first := s.Key
	s.Restart()
	assert.Equal(t, first, s.Key)
	assert.NotContains(t, s.Log(), s.Key)
	for line := range strings.Lines(s.Log()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}

	s.Restart(harness.Env("INFERGATE_ADMIN_KEY=" + strings.Repeat("k", 32)))
	s.Must(`{ viewer { role } }`)
	s.As(first).Fail("UNAUTHENTICATED", `{ viewer { role } }`)

	s.Stop()
	assert.ErrorContains(t, s.Launch(harness.Env("INFERGATE_ENCRYPTION_KEY="+strings.Repeat("e", 32))), "encryption key")
}

func TestServeSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for want, option := range map[string]harness.Option{
		"another server is using the data directory": harness.Flags("--data-dir", s.DataDir),
		"choose another address with --listen":       harness.Flags("--listen", strings.TrimPrefix(s.URL, "http://")),
		"infergate.yaml:2: limits.deep is not a set": harness.Config("limits:\n  deep: 3\n"),
		"read --tls-cert and --tls-key":              harness.Flags("--tls-cert=missing.pem", "--tls-key=missing.pem"),
		"missing.kubeconfig":                         harness.Flags("--kubeconfig=missing.kubeconfig"),
	} {
		err := harness.New(t, option).Launch()
		assert.ErrorContains(t, err, "exit status 1")
		assert.ErrorContains(t, err, want)
	}
	s.Must(`{ viewer { role } }`)
}

func TestServeGuardsMetricsButNotProbes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--metrics-listen=127.0.0.1:0"))
	anyone := s.As("")
	assert.Equal(t, http.StatusOK, anyone.Fetch("GET", "/healthz", nil).Status)
	assert.Equal(t, http.StatusUnauthorized, anyone.Fetch("GET", "/metrics", nil).Status)
	assert.Equal(t, http.StatusForbidden, s.NewKey("MEMBER", "default").Fetch("GET", "/metrics", nil).Status)
	assert.Contains(t, s.Fetch("GET", "/metrics", nil).Body, `infergate_graphql_requests_total{code="200"} 1`)

	own := regexp.MustCompile(`url=(\S+)/metrics`).FindStringSubmatch(s.Log())[1]
	assert.Contains(t, anyone.Fetch("GET", own+"/metrics", nil).Body, "infergate_build_info")
	assert.Equal(t, http.StatusNotFound, s.Fetch("POST", own+"/graphql", `{"query": "{ viewer { role } }"}`).Status)
}

func TestServeFinishesRunningRequestsBeforeItExits(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--shutdown-delay=2s"))
	id := s.Deploy("slow", object{"initialRevision": harness.Simulator("--token-delay=100ms")})
	stream, err := s.OpenChat(t.Context(), harness.Prompt{Model: "slow", MaxTokens: 40})
	require.NoError(t, err)
	var subscriptions []*harness.Subscription
	for _, transport := range harness.Transports {
		subscription := s.Subscribe(transport, `subscription($id: ID) { deploymentChanged(id: $id) { status } }`, object{"id": id})
		subscription.Next()
		subscriptions = append(subscriptions, subscription)
	}

	s.Signal(syscall.SIGTERM)
	harness.Eventually(t, func() error {
		if status := s.Fetch("GET", "/readyz", nil).Status; status != http.StatusServiceUnavailable {
			return fmt.Errorf("/readyz answers %d", status)
		}
		return nil
	})
	require.NoError(t, stream.Finish())
	assert.Zero(t, s.Wait())
	for _, subscription := range subscriptions {
		assert.Empty(t, subscription.End())
	}
}

func TestServeCutsRequestsAtASecondSignal(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Deploy("endless", object{"initialRevision": harness.Simulator("--token-delay=1s")})
	stream, err := s.OpenChat(t.Context(), harness.Prompt{Model: "endless", MaxTokens: 1000})
	require.NoError(t, err)

	harness.Eventually(t, func() error {
		if s.Running() {
			_ = syscall.Kill(s.PID(), syscall.SIGINT)
			return errors.New("the server still runs")
		}
		return nil
	})
	assert.Zero(t, s.Wait())
	assert.Error(t, stream.Finish())
	assert.Contains(t, s.Log(), "cutting the requests that still run")
}

func TestServeStopsReplicasOnExitOnlyIfAsked(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := s.Deploy("kept")
	replicaPID := func() (pid int32) {
		harness.Eventually(t, func() error {
			reply := s.Fetch("GET", "/d/"+id+"/v1/simulator", nil)
			if pid = int32(reply.Get("pid").Int()); pid == 0 {
				return errors.New(reply.Body)
			}
			return nil
		})
		return pid
	}
	first := replicaPID()

	s.Restart(harness.Flags("--stop-replicas-on-exit"))
	assert.Equal(t, first, replicaPID())
	s.Stop()
	alive, err := process.PidExists(first)
	require.NoError(t, err)
	assert.False(t, alive)

	s.Restart()
	assert.NotEqual(t, first, replicaPID())
}

// writeCertificate writes a self-signed certificate for 127.0.0.1 and its key to one file.
func writeCertificate(t *testing.T, file string, serial int64) *x509.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	public, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	require.NoError(t, os.WriteFile(file, text, 0o600))
	certificate, err := x509.ParseCertificate(public)
	require.NoError(t, err)
	return certificate
}

func TestServeOverTLSPicksUpARenewedCertificate(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "tls.pem")
	trust := func(certificate *x509.Certificate) *http.Transport {
		roots := x509.NewCertPool()
		roots.AddCert(certificate)
		return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	}
	s := harness.New(t, harness.Flags("--tls-cert", file, "--tls-key", file))
	s.HTTP.Transport = trust(writeCertificate(t, file, 1))
	s.Restart()

	id := s.Deploy("secure")
	assert.Equal(t, s.URL+"/d/"+id, s.Deployment(id, "endpointUrl").Get("endpointUrl").Str)
	assert.True(t, strings.HasPrefix(s.URL, "https://"))
	_, err := s.Chat(t.Context(), harness.Prompt{Model: "secure"})
	require.NoError(t, err)
	event, _ := s.Subscribe(harness.SSE, `subscription { deploymentChanged(id: "secure") { status } }`).Next()
	assert.Equal(t, "READY", event.Data.Get("deploymentChanged.status").Str)

	s.HTTP = &http.Client{Transport: trust(writeCertificate(t, file, 2))}
	harness.Eventually(t, func() error {
		_, err := s.Try(`{ viewer { role } }`)
		return err
	})
}

func TestServePlaygroundExamplesRunInOrder(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	page := s.As("").Fetch("GET", "/playground", nil).Body
	assert.NotContains(t, page, s.Key)
	file, err := os.ReadFile(filepath.Join(harness.Root(), "internal", "server", "examples.graphql"))
	require.NoError(t, err)
	examples := string(file)

	document, err := parser.ParseQuery(&ast.Source{Input: examples})
	require.NoError(t, err)
	require.Len(t, document.Operations, 6)
	for _, operation := range document.Operations {
		request := object{"query": examples, "operationName": operation.Name}
		if operation.Operation == ast.Subscription {
			response, err := s.Send(t.Context(), "POST", "/graphql", request, "Accept", "text/event-stream")
			require.NoError(t, err)
			assert.Contains(t, firstEvent(t, response), `{"data":{"deploymentChanged":{"status"`)
			continue
		}
		reply := s.Fetch("POST", "/graphql", request)
		assert.False(t, reply.Get("errors").Exists(), "%s: %s", operation.Name, reply.Body)
		assert.True(t, reply.Get("data.*").IsObject(), operation.Name)
	}
}

func TestBackupOfARunningServerRestores(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Must(`mutation { setProjectSecret(input: {name: "token", value: "sealed"}) { secret { id } } }`)
	revision := object{"modelRuntimeConfig": object{
		"runtimeVariantId": "simulator", "extraArgs": []string{"--show-env=TOKEN"},
		"environ": object{"entries": []object{{"name": "TOKEN", "secret": "token"}}},
	}}
	id := s.Deploy("saved", object{"initialRevision": revision})

	restored := harness.New(t)
	require.NoError(t, os.Mkdir(restored.DataDir, 0o700))
	file := filepath.Join(restored.DataDir, "infergate.db")
	output, err := harness.Command(t, "backup", "--data-dir", s.DataDir, file).CombinedOutput()
	require.NoError(t, err, "%s", output)
	output, err = harness.Command(t, "backup", "--data-dir", s.DataDir, file).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(output), "exists")

	key, err := os.ReadFile(filepath.Join(s.DataDir, "encryption.key"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(restored.DataDir, "encryption.key"), key, 0o600))
	restored.Restart()
	original := s.Fetch("GET", "/d/"+id+"/v1/simulator", nil).Get("pid").Int()
	harness.Eventually(t, func() error {
		reply := restored.Fetch("GET", "/d/"+id+"/v1/simulator", nil)
		if reply.Get("env.TOKEN").Str != "sealed" || reply.Get("pid").Int() == original {
			return errors.New(reply.Body)
		}
		return nil
	})
}
