package engines

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// startS3 starts SeaweedFS with one pair of keys, and the model in the bucket "models". It returns its URL.
func startS3(t *testing.T, key, secret string) string {
	dir, port := t.TempDir(), freePort(t)
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`, key, secret)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := []string{"server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=" + dir, "-s3", "-s3.config=" + filepath.Join(dir, "s3.json"), "-s3.port.iceberg=0", fmt.Sprint("-s3.port=", port)}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, fmt.Sprintf("-%s=%d", flag, freePort(t)))
	}
	weed := exec.CommandContext(t.Context(), tool("seaweedfs", "bin", "weed"), args...)
	weed.Dir = dir
	require.NoError(t, weed.Start())
	t.Cleanup(func() { _ = weed.Wait() })

	url := fmt.Sprint("http://127.0.0.1:", port)
	harness.Eventually(t, func() error {
		require.NoError(t, weed.Process.Signal(syscall.Signal(0)))
		response, err := http.Get(url)
		if err == nil {
			response.Body.Close()
		}
		return err
	})
	python(t, "vllm", `
import pathlib, sys, boto3, huggingface_hub
s3 = boto3.client("s3", endpoint_url=sys.argv[1], aws_access_key_id=sys.argv[2], aws_secret_access_key=sys.argv[3])
s3.create_bucket(Bucket="models")
for file in pathlib.Path(huggingface_hub.snapshot_download(sys.argv[4], allow_patterns=["*.json", "*.safetensors"])).iterdir():
    s3.upload_file(str(file), "models", f"smol/{file.name}")
`, "-", url, key, secret, smolLM)
	return url
}

func TestVLLMReadsABucketWithCredentialsFromSecrets(t *testing.T) {
	longTest(t)
	url := startS3(t, "the-key", "the-secret")
	s := serve(t, "vllm", "VLLM_CACHE_ROOT="+t.TempDir())
	for name, value := range map[string]string{"key": "the-key", "right": "the-secret", "wrong": "another"} {
		s.Must(`mutation($name: String!, $value: String!) { setProjectSecret(input: {name: $name, value: $value}) { __typename } }`, object{"name": name, "value": value})
	}
	const revision = `{model: "s3://models/smol", modelRuntimeConfig: {environ: {entries: [
  {name: AWS_ENDPOINT_URL, value: %q}, {name: AWS_ACCESS_KEY_ID, secret: key}, {name: AWS_SECRET_ACCESS_KEY, secret: %s}]}}}`
	s.fails("refused", "The model's bucket refuses the replica", revision, url, "wrong")
	s.deploy("chat", revision, url, "right")
	assert.Contains(t, s.answer("chat"), "Paris")
}

// refusingHub answers as Hugging Face does for a model called gated, and for one that does not exist.
func refusingHub(t *testing.T) string {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Error-Code", "RepoNotFound")
		if strings.Contains(r.URL.Path, "gated") {
			w.Header().Set("X-Error-Code", "GatedRepo")
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(hub.Close)
	return hub.URL
}

func TestVLLMsUsualFailuresBeginWithTheirFix(t *testing.T) {
	longTest(t)
	s := serve(t, "vllm")
	const refused = `{model: %s, modelRuntimeConfig: {environ: {entries: [{name: HF_ENDPOINT, value: %q}]}}}`
	s.fails("none", "There is no such model", refused, "org/none", refusingHub(t))
	s.fails("gated", "The model is gated: .* hfTokenSecret", refused, "org/gated", refusingHub(t))
	s.fails("path", "There is no model at /no/such", `model: /no/such`)

	const with = `{model: ` + smolLM + `, modelRuntimeConfig: {%s}}`
	s.fails("flag", "The engine has no flag --bogus", with, `extraArgs: [--bogus]`)
	s.fails("context", "The context of 100000 tokens is longer than the model's own: set maxModelLen to 8192", with, `maxModelLen: 100000`)
	s.fails("cache", `The context is too long for the memory: set maxModelLen to \d+`, with, `maxModelLen: 8192, extraArgs: [--kv-cache-memory-bytes, 50M]`)
	s.fails("memory", "Too little memory is free", with, `gpuMemoryUtilization: 1`)

	s.deploy("base", `model: distilbert/distilgpt2`)
	assert.Regexp(t, "^The model has no chat template", s.Fetch(http.MethodPost, chatPath, chat("base")).Get("error.message").Str)
}
