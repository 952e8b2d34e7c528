package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/simulator"
	"infergate/test/harness"
)

// outsideProvider starts a second Infergate that serves the model "outside" over TLS. It returns a token's client
// for that, and the option by which another server trusts it.
func outsideProvider(t *testing.T, revision object, options ...harness.Option) (*harness.Client, harness.Option) {
	file, roots := filepath.Join(t.TempDir(), "tls.pem"), x509.NewCertPool()
	roots.AddCert(writeCertificate(t, file, 1))
	s := harness.New(t, append(options, harness.Flags("--tls-cert", file, "--tls-key", file))...)
	s.HTTP.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	s.Restart()
	token, _ := newAccessToken(s, s.Deploy("outside", object{"initialRevision": revision}))
	return token, harness.Env("SSL_CERT_FILE=" + file)
}

func TestOneTokenFollowsItsNameThroughAMoveAFallbackAndTheReturn(t *testing.T) {
	t.Parallel()
	outside, trust := outsideProvider(t, harness.Simulator())
	s := harness.Start(t, trust)
	slow := object{"initialRevision": harness.Simulator("--token-delay=5ms")}
	old, next := s.Deploy("chat", slow), s.Deploy("next", slow)
	token, _ := newAccessToken(s, old)
	s.AddProvider("cloud", outside.URL+"/v1", outside.Key)
	load := token.StartLoad("chat", 8, 16)
	load.Await(20)

	s.ApplyModel("chat", object{"deploymentId": "next"}, object{"providerId": "cloud", "model": "outside", "tier": 1})
	load.AwaitTarget("next", 20)
	s.Act("deleteDeployment", old)
	s.AwaitStatus(old, "DESTROYED")
	assert.Contains(t, s.Fail("CONFLICT", `mutation { deleteDeployment(input: {id: "next"}) { changed } }`).Message, `"chat"`)

	s.Act("stopDeployment", next)
	load.AwaitTarget("cloud/outside", 20)
	s.AwaitStatus(next, "STOPPED")
	assert.JSONEq(t, `[{"available": false, "statusMessage": "It is stopped, and has no replica that takes requests."}, {"available": true, "statusMessage": null}]`,
		s.Must(`{ virtualModel(id: "chat") { targets { available statusMessage } } }`).Get("virtualModel.targets").Raw)
	s.Act("activateDeployment", next)
	load.AwaitTarget("next", 20)

	s.SignalReplica(s.AwaitStatus(next, "READY").Get("replicas.nodes.0.id").Str, syscall.SIGKILL)
	load.AwaitTarget("cloud/outside", 1)
	load.AwaitTarget("next", 20)
	load.Finish()

	s.Restart()
	assert.Equal(t, "chat", awaitChatStatus(t, token, "chat", 200).Get("model").Str, "the token outlives its deployment")
	assert.NotContains(t, s.Log(), outside.Key)
	s.Must(`mutation { deleteVirtualModel(input: {id: "chat"}) { deletedIds } }`)
	awaitChatStatus(t, token, "chat", 401)
}

func TestAProviderOverTLSInFrontOfLlama(t *testing.T) {
	t.Parallel()
	outside, trust := outsideProvider(t, smallCacheLlama(t), harness.Llama())
	s := harness.Start(t)
	s.AddProvider("cloud", outside.URL+"/v1", outside.Key)
	s.ApplyModel("chat", object{"providerId": "cloud", "model": "outside"})
	assert.Contains(t, awaitChatStatus(t, s.Client, "chat", 503).Body, "certificate")

	s.Restart(trust)
	fields := object{"max_tokens": 8, "temperature": 0}
	for path, text := range map[string]string{chatCompletions: "choices.0.message.content", "/v1/messages": "content.0.text"} {
		want, got := outside.Fetch("POST", path, chatRequest("outside", "Hello", fields)), s.Fetch("POST", path, chatRequest("chat", "Hello", fields))
		require.NotEmpty(t, want.Get(text).Str)
		assert.Equal(t, []string{want.Get(text).Str, "chat"}, []string{got.Get(text).Str, got.Get("model").Str})
		stream := s.Fetch("POST", path, chatRequest("chat", "Hello", fields, object{"stream": true})).Body
		assert.Contains(t, stream, `"model":"chat"`)
		assert.NotContains(t, stream, "outside")
	}
	row := awaitReport(s.Client, 5, "TARGET").Get("1")
	assert.Equal(t, []any{"cloud/outside", int64(32), int64(0)}, []any{row.Get("target").Str, row.Get("completionTokens").Int(), row.Get("estimatedTokens").Int()})
}

func TestASleepingTierIsWokenWhenTheOneBeforeItStops(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	spot, onDemand := s.Deploy("spot"), s.Deploy("on-demand", object{"scaling": object{"minReplicas": 0, "maxReplicas": 1, "idleSeconds": 2}})
	s.ApplyModel("chat", object{"deploymentId": spot}, object{"deploymentId": onDemand, "tier": 1})
	load := s.StartLoad("chat", 2, 4)
	s.AwaitStatus(onDemand, "IDLE")
	s.Act("stopDeployment", spot)
	load.AwaitTarget("on-demand", 10)
	s.Act("activateDeployment", spot)
	s.AwaitStatus(onDemand, "IDLE")
	load.Finish()
}

// BenchmarkFallback compares the latency of a virtual model whose first tier is down with that of one that has only the second.
func BenchmarkFallback(b *testing.B) {
	s := harness.Start(b, harness.WithoutRaceDetector())
	working := httptest.NewServer(simulator.New(simulator.Settings{Model: "m", CacheTokens: 1}))
	defer working.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	s.AddProvider("working", working.URL+"/v1", "key")
	s.AddProvider("closed", closed.URL+"/v1", "key")
	spare := object{"providerId": "working", "model": "m", "tier": 1}
	s.ApplyModel("direct", spare)
	stopped := s.Deploy("off")
	s.Act("stopDeployment", stopped)
	s.AwaitStatus(stopped, "STOPPED")
	s.Deploy("sick", object{"initialRevision": harness.Simulator("--error-rate=1")})
	for name, first := range map[string]object{"stopped": {"deploymentId": "off"}, "failing": {"deploymentId": "sick"}, "unreachable": {"providerId": "closed", "model": "m"}} {
		s.ApplyModel(name, first, spare)
		p99 := func(model string) func() float64 {
			return func() float64 {
				times := make([]float64, 1000)
				for i := range times {
					began := time.Now()
					require.Equal(b, "working/m", s.Fetch("POST", chatCompletions, chatRequest(model, "Hello")).Header.Get("X-Infergate-Target"))
					times[i] = time.Since(began).Seconds() * 1000
				}
				slices.Sort(times)
				return times[990]
			}
		}
		b.Run(name, func(b *testing.B) { harness.Compare(b, 5, "p99-ms", p99(name), p99("direct")) })
	}
}
