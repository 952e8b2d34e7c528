package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

// startNginx runs nginx as one process that proxies to some addresses, with further directives for its location.
func startNginx(t testing.TB, directives string, upstreams ...string) (url string, pid int) {
	program, dir := harness.Need(t, "INFERGATE_TEST_NGINX"), t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	config := fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; error_log stderr;
		events { worker_connections 1024; }
		http {
			access_log off; keepalive_requests 1000000;
			client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
			upstream engines { server %s; keepalive 64; keepalive_requests 1000000; }
			server {
				listen %s;
				location / { proxy_pass http://engines; proxy_http_version 1.1; proxy_set_header Connection ""; %s }
			}
		}`, strings.Join(upstreams, "; server "), listener.Addr(), directives)
	path := filepath.Join(dir, "nginx.conf")
	require.NoError(t, os.WriteFile(path, []byte(config), 0o600))

	cmd := exec.CommandContext(t.Context(), program, "-p", dir, "-c", path, "-e", "stderr")
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	harness.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(dir, "nginx.pid")) // written once it has its port
		return err
	})
	return "http://" + listener.Addr().String(), cmd.Process.Pid
}
