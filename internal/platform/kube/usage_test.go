package kube

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"infergate/internal/config"
	"infergate/internal/deployer"
)

// The testbed has no metrics API, so this answers as metrics.k8s.io/v1beta1 is documented to.
func TestUsageIsAShareOfTheEnginesSlots(t *testing.T) {
	measured := uuid.New()
	mux := http.NewServeMux()
	serve := func(path, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, body)
		})
	}
	const podSpec = `"spec": {"containers": [{"name": "main", "resources": {"limits": {"cpu": "2", "memory": "4Gi"}}}]}`
	serve("/api/v1/namespaces/models/pods", `{"apiVersion": "v1", "kind": "PodList", "items": [
		{"metadata": {"name": "a", "uid": "`+measured.String()+`"}, `+podSpec+`},
		{"metadata": {"name": "new", "uid": "`+uuid.NewString()+`"}, `+podSpec+`}]}`)
	server := httptest.NewServer(mux)
	defer server.Close()
	p, err := newPlatform(uuid.New(), config.Group{}, &rest.Config{Host: server.URL}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	owner := deployer.Owner{Namespace: "models"}

	_, err = p.Usage(t.Context(), owner)
	require.ErrorContains(t, err, "install metrics-server")

	serve("/apis/metrics.k8s.io/v1beta1/namespaces/models/pods", `{"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": [
		{"metadata": {"name": "a"}, "timestamp": "2026-01-01T00:00:00Z", "window": "15s", "containers": [
			{"name": "sidecar", "usage": {"cpu": "1", "memory": "1Gi"}},
			{"name": "main", "usage": {"cpu": "1500000000n", "memory": "1048576Ki"}}]}]}`)
	usage, err := p.Usage(t.Context(), owner)
	require.NoError(t, err)
	require.Len(t, usage, 1)
	assert.InDelta(t, 0.75, usage[measured].CPU, 1e-9)
	assert.InDelta(t, 0.25, usage[measured].Memory, 1e-9)
}
