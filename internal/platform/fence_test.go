package platform_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/platform"
)

func TestAFenceIsCheckedBeforeEachRequest(t *testing.T) {
	var received atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received.Add(1) }))
	defer server.Close()
	var verdict error
	request, err := http.NewRequestWithContext(platform.WithFence(t.Context(), func() error { return verdict }), http.MethodDelete, server.URL, nil)
	require.NoError(t, err)
	transport := platform.Fenced(server.Client().Transport)

	response, err := transport.RoundTrip(request)
	require.NoError(t, err)
	response.Body.Close()
	verdict = errors.New("deposed")
	_, err = transport.RoundTrip(request)
	assert.ErrorIs(t, err, verdict)
	assert.EqualValues(t, 1, received.Load())
}
