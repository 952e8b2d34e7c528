package engines

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOllamaIsReadyOnlyWithItsModelLoaded(t *testing.T) {
	mainTest(t)
	temporary := t.TempDir()
	s := serve(t, "ollama", "HOME="+t.TempDir(), "TMPDIR="+temporary)
	s.cli("deploy", chatGGUF(), "--engine", "ollama", "--name", "chat", "--max-model-len", "2048", "--replicas", "2")
	addresses := s.addresses("chat")
	require.Len(t, addresses, 2)
	for _, address := range addresses {
		loaded := s.As("").Fetch(http.MethodGet, address+"/api/ps", nil).Get("models")
		assert.Equal(t, "[2048]", loaded.Get("#.context_length").Raw, loaded.Raw)
	}

	first := s.Fetch(http.MethodPost, chatPath, chat("chat"), "Origin", "https://console.example")
	assert.Contains(t, first.Get("choices.0.message.content").Str, "Paris", first.Body)
	assert.Equal(t, 2, strings.Count(s.logs("chat"), "llama runner started")/2, "no request made it load again")
	s.askWithClients("chat")
	assert.Positive(t, s.usage("chat", 7).completion)
	s.record("ollama", "chat", "ollama")

	s.cli("stop", "chat")
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// startRegistry serves the model as library/smol:latest, slowly enough to be watched. It returns its host.
func startRegistry(t *testing.T) *httptest.Server {
	weights, err := os.ReadFile(chatGGUF())
	require.NoError(t, err)
	blobs := map[string][]byte{}
	layer := func(kind string, data []byte) object {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		blobs[digest] = data
		return object{"mediaType": kind, "digest": digest, "size": len(data)}
	}
	manifest, err := json.Marshal(object{
		"schemaVersion": 2,
		"config":        layer("application/vnd.docker.container.image.v1+json", []byte(`{"model_format":"gguf","model_family":"llama"}`)),
		"layers":        []object{layer("application/vnd.ollama.image.model", weights)},
	})
	require.NoError(t, err)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch blob := blobs[path.Base(r.URL.Path)]; {
		case r.URL.Path == "/v2/library/smol/manifests/latest":
			_, _ = w.Write(manifest)
		case blob != nil:
			w.Header().Set("Location", "http://"+r.Host+r.URL.Path) // Ollama asks where a blob really is
			http.ServeContent(slowWriter{w}, r, "", time.Time{}, strings.NewReader(string(blob)))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(registry.Close)
	return registry
}

// slowWriter writes about 15 MB a second.
type slowWriter struct{ http.ResponseWriter }

func (w slowWriter) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * time.Second / 15e6)
	return w.ResponseWriter.Write(p)
}

func TestOllamaPullsAModelOnce(t *testing.T) {
	mainTest(t)
	registry := startRegistry(t)
	library := strings.Replace(registry.URL, "http", "ollama", 1) + "/library/"
	s := serve(t, "ollama", "HOME="+t.TempDir())
	s.fails("none", "Ollama's library has no such model", `model: %q`, library+"none")

	_, progress := s.cli("deploy", library+"smol")
	assert.Regexp(t, `is downloading the model \(\d+ MB of 2\d\d MB\)`, progress)
	assert.Contains(t, s.post("/v1/completions", object{"model": "smol", "prompt": "Paris is the capital of", "temperature": 0, "max_tokens": 3}).Raw, "France")

	registry.Close()
	s.deploy("again", `model: %q`, library+"smol")
	assert.Equal(t, "ollama", s.Deployment("again", `currentRevision { runtimeVariant { name } }`).Get("currentRevision.runtimeVariant.name").Str)
}
