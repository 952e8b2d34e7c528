package direct

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/platform"
)

func start(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *Transport) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	base := platform.DirectTransport()
	base.IdleConnTimeout = time.Hour
	return server, Wrap(base).(*Transport)
}

func post(t *testing.T, transport *Transport, url, text string) (int, string, error) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(text))
	require.NoError(t, err)
	res, err := transport.RoundTrip(req)
	if err != nil {
		return 0, "", err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return res.StatusCode, string(body), err
}

func TestConnectionsAreReusedUntilTheServerClosesThem(t *testing.T) {
	server, transport := start(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusEarlyHints)
		_, _ = io.WriteString(w, r.RemoteAddr)
	})
	from := func() string {
		status, address, err := post(t, transport, server.URL, "x")
		require.NoError(t, err)
		require.Equal(t, 200, status)
		return address
	}
	first := from()
	assert.Equal(t, first, from())
	server.CloseClientConnections()
	assert.NotEqual(t, first, from())
}

func TestNoConnectionIsReusedAfterAStreamOfLlamaCpp(t *testing.T) {
	server, transport := start(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Server", "llama.cpp")
		_ = http.NewResponseController(w).Flush()
		_, _ = io.WriteString(w, r.RemoteAddr)
	})
	_, first, _ := post(t, transport, server.URL, "x")
	_, second, _ := post(t, transport, server.URL, "x")
	assert.NotEqual(t, first, second)
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	server, transport := start(t, func(http.ResponseWriter, *http.Request) {})
	transport.base.IdleConnTimeout = 10 * time.Millisecond
	_, _, err := post(t, transport, server.URL, "x")
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		transport.mu.Lock()
		defer transport.mu.Unlock()
		return len(transport.idle) == 0 && !transport.sweeping
	}, time.Minute, time.Millisecond)
}

func TestRefusalOfABodyThatWasNotReadComesThrough(t *testing.T) {
	server, transport := start(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	status, _, err := post(t, transport, server.URL, strings.Repeat("x", 32<<20))
	require.NoError(t, err)
	assert.Equal(t, http.StatusRequestEntityTooLarge, status)
}

func TestHeadersCannotBeSplit(t *testing.T) {
	req := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("x"))
	req.Header["Name"] = []string{"a\r\nInjected: b"}
	var sent strings.Builder
	require.ErrorIs(t, write(bufio.NewWriter(&sent), req), errLineBreak)
	assert.Empty(t, sent.String())
}

func TestHeaderIsBounded(t *testing.T) {
	server, transport := start(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Long", strings.Repeat("x", 2*maxHeader)) })
	_, _, err := post(t, transport, server.URL, "x")
	assert.ErrorIs(t, err, errLongHeader)
}
