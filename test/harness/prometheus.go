package harness

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Prometheus starts the real server, has it scrape a page of metrics twice a second, and returns its URL.
// It takes one file of rules at most.
func Prometheus(t testing.TB, page func() string, ruleFiles ...string) string {
	t.Helper()
	program := Need(t, "INFERGATE_TEST_PROMETHEUS")
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = io.WriteString(w, page())
	}))
	t.Cleanup(exporter.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address, dir := listener.Addr().String(), t.TempDir()
	require.NoError(t, listener.Close())

	config := filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		"global: {evaluation_interval: 500ms}\nrule_files: %q\nscrape_configs: [{job_name: test, scrape_interval: 500ms, static_configs: [{targets: [%q]}]}]",
		ruleFiles, exporter.Listener.Addr()), 0o600))
	cmd := exec.CommandContext(t.Context(), program, "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", address)
	endWithParent(cmd)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return "http://" + address
}
