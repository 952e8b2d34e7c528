package console

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const script = "export const answer = 42"

func builtSite(t *testing.T) Site {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := io.WriteString(writer, script)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return Site{files: fstest.MapFS{
		"index.html":         {Data: []byte(`console <script nonce="{nonce}"></script>`)},
		"playground.html":    {Data: []byte(`GraphiQL <script nonce="{nonce}"></script>`)},
		"assets/app-1.js.gz": {Data: zipped.Bytes()},
		"outside.gz":         {Data: zipped.Bytes()},
	}}
}

func get(site Site, path, encoding string) *httptest.ResponseRecorder {
	mux := http.NewServeMux()
	site.Mount(mux, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "fallback") }))
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Accept-Encoding", encoding)
	mux.ServeHTTP(response, request)
	return response
}

func TestEachPageAllowsScriptsByAFreshNonceAlone(t *testing.T) {
	site, seen := builtSite(t), map[string]bool{}
	require.True(t, site.Built())
	for path, want := range map[string]string{
		"/": "console", "/deploy": "console", "/deployments/a": "console", "/deployments/a/chat": "console", "/playground": "GraphiQL",
	} {
		response := get(site, path, "")
		policy := response.Header().Get("Content-Security-Policy")
		found := regexp.MustCompile(`^default-src 'none'; script-src 'nonce-(\w{26,})';`).FindStringSubmatch(policy)
		require.NotNil(t, found, policy)
		assert.Equal(t, want+` <script nonce="`+found[1]+`"></script>`, response.Body.String())
		assert.Equal(t, "no-store", response.Header().Get("Cache-Control"))
		assert.False(t, seen[found[1]], "a nonce was used twice")
		seen[found[1]] = true
	}
}

func TestAPageFindsItsAssetsUnderAnyPrefix(t *testing.T) {
	site := Site{files: fstest.MapFS{"index.html": {Data: []byte(`src="./assets/a.js"`)}}}
	assert.Equal(t, `src="./assets/a.js"`, get(site, "/", "").Body.String())
	assert.Equal(t, `src="./../../assets/a.js"`, get(site, "/deployments/a%2Fb/", "").Body.String())
	site.PublicURL = "https://example.com/models"
	assert.Equal(t, `src="/models/assets/a.js"`, get(site, "/deployments/a", "").Body.String())
}

func TestAssetsAreCompressedForThoseWhoAsk(t *testing.T) {
	for encoding, zipped := range map[string]bool{
		"gzip": true, "br, GZIP;q=0.5": true, "": false, "br": false, "gzip;q=0": false, "gzip; q=0.0, br": false,
	} {
		response := get(builtSite(t), "/assets/app-1.js", encoding)
		body := response.Body.Bytes()
		require.Equal(t, zipped, response.Header().Get("Content-Encoding") == "gzip", encoding)
		if zipped {
			body, _ = unzip(body)
		}
		assert.Equal(t, script, string(body))
		assert.Contains(t, response.Header().Get("Content-Type"), "javascript")
		assert.Contains(t, response.Header().Get("Cache-Control"), "immutable")
	}
}

func TestOtherPathsAreNotFound(t *testing.T) {
	for _, path := range []string{"/graphq", "/index.html", "/assets/", "/assets/app-0.js", "/assets/..%2Foutside", "/deployments/a/b/c"} {
		assert.Equal(t, http.StatusNotFound, get(builtSite(t), path, "gzip").Code, path)
	}
}

func TestWithoutABuildItSaysHowToGetOne(t *testing.T) {
	site := Site{files: fstest.MapFS{}}
	assert.False(t, site.Built())
	response := get(site, "/", "")
	assert.Equal(t, http.StatusOK, response.Code)
	assert.Contains(t, response.Body.String(), "install Node.js")
	assert.Equal(t, "fallback", get(site, "/playground", "").Body.String())
}
