package cluster

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"infergate/test/harness"
)

// tap stands between a server and the API server. It notes each write, and can play a cluster that is
// down or that lacks an API.
type tap struct {
	*site
	server     *httptest.Server
	kubeconfig string

	mu     sync.Mutex
	writes []string
	read   []string
	down   bool
	hidden string
}

// tap acts as a service account of the site if one is named.
func (s *site) tap(serviceAccount string) *tap {
	config := rest.CopyConfig(s.config)
	if serviceAccount != "" {
		config.Impersonate.UserName = "system:serviceaccount:" + s.namespace + ":" + serviceAccount
	}
	transport, err := rest.TransportFor(config)
	require.NoError(s, err)
	target, err := url.Parse(config.Host)
	require.NoError(s, err)
	proxy := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}

	t := &tap{site: s, kubeconfig: filepath.Join(s.TempDir(), "kubeconfig")}
	t.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.mu.Lock()
		down, hidden := t.down, t.hidden != "" && strings.Contains(r.URL.Path, t.hidden)
		stores := !r.URL.Query().Has("dryRun") && !strings.Contains(r.URL.Path, "/proxy/") && !strings.HasSuffix(r.URL.Path, "reviews")
		if r.Method != http.MethodGet && stores {
			t.writes = append(t.writes, r.Method+" "+r.URL.Path)
		}
		if r.Method == http.MethodGet && !slices.Contains(t.read, r.URL.Path) {
			t.read = append(t.read, r.URL.Path)
		}
		t.mu.Unlock()
		switch {
		case down:
			panic(http.ErrAbortHandler)
		case hidden:
			http.NotFound(w, r)
		default:
			_ = http.NewResponseController(w).EnableFullDuplex()
			proxy.ServeHTTP(w, r)
		}
	}))
	s.Cleanup(func() {
		t.server.CloseClientConnections()
		t.server.Close()
	})
	writeKubeconfig(s, t.kubeconfig, t.server.URL)
	return t
}

func writeKubeconfig(s *site, file, server string) {
	require.NoError(s, os.WriteFile(file, fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test}}]
clusters: [{name: test, cluster: {server: %q}}]
`, server), 0o600))
}

func (t *tap) setting() object {
	return object{"kubeconfig": t.kubeconfig}
}

func (t *tap) setDown(down bool) {
	t.mu.Lock()
	t.down = down
	t.mu.Unlock()
	t.server.CloseClientConnections()
}

// hide answers 404 to every path with that part, or to none if it is empty.
func (t *tap) hide(part string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hidden = part
}

// reads returns the paths of a resource that have been read, in the order of their first reading.
func (t *tap) reads(resource string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.read), func(path string) bool { return !strings.HasSuffix(path, "/"+resource) })
}

// takeWrites returns the writes since the last call.
func (t *tap) takeWrites() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	writes := t.writes
	t.writes = nil
	return writes
}

// assertSettled restarts the server, so that it remembers nothing, and sees that it then makes a whole
// pass over each deployment with no write. To know when a pass has ended, it plants a stray object with
// the deployment's labels: pruning comes last, and deleting that must be the only write.
func (t *tap) assertSettled(server *harness.Server, ids ...string) {
	t.Helper()
	server.Stop()
	var want []string
	for _, id := range ids {
		labels := t.list("services", id)[0].Get("metadata.labels")
		t.put("serviceaccounts", "stray-"+id, fmt.Sprintf(
			`{apiVersion: v1, kind: ServiceAccount, metadata: {labels: {infergate.dev/installation: %s, infergate.dev/deployment: %s}}}`,
			labels.Get(`infergate\.dev/installation`), id))
		want = append(want, "DELETE "+t.path("serviceaccounts", "stray-"+id))
	}
	t.takeWrites()
	server.Restart()
	t.until("the strays to be pruned", func() bool {
		return !slices.ContainsFunc(ids, func(id string) bool { return t.get("serviceaccounts", "stray-"+id).Exists() })
	})
	assert.ElementsMatch(t, want, t.takeWrites())
}
