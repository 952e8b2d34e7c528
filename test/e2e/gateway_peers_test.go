package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

// startInstance starts a server that can have peers, on a cluster that does not work.
func startInstance(t *testing.T, options ...harness.Option) *harness.Server {
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(cluster.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}", cluster.URL), 0o600))
	return harness.Start(t, append(options, harness.Flags("--kubeconfig", kubeconfig))...)
}

// Limits, metering and revocation come before any replica, so these instances need no cluster that works.
func TestInstancesShareATokensLimitUsageAndEnd(t *testing.T) {
	t.Parallel()
	first := startInstance(t, harness.Postgres())
	second := first.Peer()
	id := first.Create("chat", object{"initialRevision": nil})

	sent := int64(0)
	chat := func(s *harness.Server, token *harness.Client) harness.Reply {
		sent++
		return s.As(token.Key).Fetch(http.MethodPost, chatCompletions, chatRequest("chat", "Hello"))
	}
	// What an instance spends before it has first been heard is not shared, so wait until it has been.
	probe, _ := newAccessToken(first, id, object{"requestsPerMinute": 100_000})
	probes := 0
	harness.Eventually(t, func() error {
		chat(first, probe)
		probes++
		if left, _ := strconv.Atoi(chat(second, probe).Header.Get("X-Ratelimit-Remaining-Requests")); left >= 100_000-probes {
			return fmt.Errorf("the second instance has counted only its own %d requests", probes)
		}
		return nil
	})

	const limit = 1000 // more than the second instance can be sent while the test waits
	token, tokenID := newAccessToken(first, id, object{"requestsPerMinute": limit})
	for range limit {
		require.Equal(t, "deployment_pending", chat(first, token).Get("error.code").String())
	}
	harness.Eventually(t, func() error {
		if reply := chat(second, token); reply.Status != http.StatusTooManyRequests {
			return fmt.Errorf("got %d", reply.Status)
		}
		return nil
	})

	second.Await(`query($id: ID!, $from: DateTime!) { deployment(id: $id) { usage(from: $from) { requests } } }`,
		object{"id": id, "from": time.Now().Add(-time.Hour)},
		func(data gjson.Result) bool { return data.Get("deployment.usage.0.requests").Int() == sent })

	first.Must(`mutation($id: ID!) { deleteAccessToken(input: {id: $id}) { deletedIds } }`, object{"id": tokenID})
	deleted := time.Now()
	assert.Equal(t, "invalid_api_key", awaitChatStatus(t, second.As(token.Key), "chat", 401).Get("error.code").String())
	t.Logf("the other instance refused the deleted token after %v", time.Since(deleted))
}
