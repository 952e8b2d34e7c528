package kube

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"infergate/internal/config"
	"infergate/internal/deployer"
)

func parse[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &v))
	return v
}

func TestContains(t *testing.T) {
	for _, c := range []struct {
		live, want string
		contains   bool
	}{
		{`{a: 1, default: 2}`, `{a: 1}`, true},
		{`{a: 1}`, `{a: 0}`, false},
		{`{}`, `{a: 0, b: "", c: false, d: {}, e: [], f: null}`, true},
		{`{}`, `{a: {b: 1}}`, false},
		{`{a: {b: 1}}`, `{a: 1}`, false},
		{`{env: [{name: X}, {name: A, value: a}]}`, `{env: [{name: A, value: a}]}`, true},
		{`{env: [{name: A, value: b}]}`, `{env: [{name: A, value: a}]}`, false},
		{`{args: [a, b]}`, `{args: [a]}`, false},
		{`{args: [b, a]}`, `{args: [a, b]}`, false},
		{`{rules: [{verbs: [get]}, {verbs: ["*"]}]}`, `{rules: [{verbs: [get]}]}`, false},
	} {
		assert.Equal(t, c.contains, contains(parse[any](t, c.live), parse[any](t, c.want)), "%+v", c)
	}
}

func TestACertificateIsKeptUntilItNearsItsEnd(t *testing.T) {
	now := time.Now()
	fill := func(host string, live *unstructured.Unstructured, at time.Time) *unstructured.Unstructured {
		secret := &unstructured.Unstructured{}
		secret.SetKind("Secret")
		secret.SetAnnotations(map[string]string{deployer.AnnotationCertificate: host})
		require.NoError(t, fillCertificate(secret, live, at))
		pair, err := tls.X509KeyPair(secretValue(secret, "tls.crt"), secretValue(secret, "tls.key"))
		require.NoError(t, err)
		require.NoError(t, pair.Leaf.VerifyHostname(host))
		require.GreaterOrEqual(t, pair.Leaf.NotAfter.Sub(at), renewBefore)
		return secret
	}
	first := fill("hook.ns.svc", nil, now)
	assert.Equal(t, first, fill("hook.ns.svc", first, now.AddDate(0, 8, 0)))
	assert.NotEqual(t, first, fill("hook.ns.svc", first, now.AddDate(0, 10, 0)))
	fill("other.ns.svc", first, now)
}

func TestAGroupIsReadyWhenAllItsOwnPodsAre(t *testing.T) {
	pod := func(worker, created, ready string) *corev1.Pod {
		return parse[*corev1.Pod](t, `{metadata: {name: p`+worker+`, creationTimestamp: "2026-01-01T00:00:`+created+`Z",
  labels: {`+labelSet+`: s, `+labelGroup+`: "4", `+labelWorker+`: "`+worker+`"}, annotations: {`+annotationSize+`: "2"}},
  spec: {containers: [{name: main}]}, status: {conditions: [{type: Ready, status: "`+ready+`"}]}}`)
	}
	leader := pod("0", "10", "True")
	for ready, pods := range map[bool][][]*corev1.Pod{
		true:  {{pod("1", "10", "True"), leader}},
		false: {{leader}, {leader, pod("1", "11", "False")}, {leader, pod("1", "09", "True")}},
	} {
		for _, group := range pods {
			found := replicas(group, nil)
			require.Len(t, found, 1)
			assert.Equal(t, ready, found[0].Ready)
			assert.Equal(t, 4, found[0].Index)
		}
	}
}

func TestAProblemReadsTheSameThroughoutABackOff(t *testing.T) {
	const crash = `{terminated: {exitCode: 3, message: "no model\n"}}`
	for want, statuses := range map[string][]string{
		"": {`state: {waiting: {reason: ContainerCreating}}`, `state: {running: {}}`},
		"ended with exit code 3; its last lines:\nno model": {
			`state: ` + crash,
			`state: {waiting: {reason: CrashLoopBackOff, message: "back-off 10s"}}, lastState: ` + crash,
			`restartCount: 1, state: {running: {}}, lastState: ` + crash,
		},
		"cannot pull the image i; check its name and tag, and the resource group's image-pull-secrets": {
			`state: {waiting: {reason: ErrImagePull, message: a}}`, `state: {waiting: {reason: ImagePullBackOff, message: b}}`,
		},
	} {
		for _, status := range statuses {
			r := replicas([]*corev1.Pod{parse[*corev1.Pod](t,
				`{spec: {containers: [{name: main}]}, status: {containerStatuses: [{name: main, image: i, `+status+`}]}}`)}, nil)[0]
			assert.Equal(t, want, r.Problem, status)
			assert.Equal(t, strings.Count(want, "exit code"), r.Exits, status)
		}
	}
}

func TestAnEvictionShowsOnThePodThatFollows(t *testing.T) {
	evicted := parse[*corev1.Pod](t, `{metadata: {creationTimestamp: "2026-01-01T00:00:00Z"}, status: {phase: Failed, message: "low on disk",
  conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T01:00:00Z"}]}}`)
	for created, want := range map[string]string{"01:00:01": "replaces a pod that its node gave up: low on disk", "02:00:00": ""} {
		found := replicas([]*corev1.Pod{evicted, parse[*corev1.Pod](t, `metadata: {creationTimestamp: "2026-01-01T`+created+`Z"}`)}, nil)
		require.Len(t, found, 1)
		assert.Equal(t, want, found[0].Problem)
	}
}

func TestNewReadsOnlyTheKubeconfigThatItIsGiven(t *testing.T) {
	file := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(file, []byte(`{current-context: a, contexts: [{name: a, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "http://127.0.0.1:1"}}]}`), 0o600))
	t.Setenv("KUBECONFIG", file)
	open := func(group config.Group) error {
		_, err := New(uuid.New(), group, slog.New(slog.DiscardHandler))
		return err
	}
	require.NoError(t, open(config.Group{Kubeconfig: file}))
	require.ErrorContains(t, open(config.Group{Kubeconfig: file, Context: "b"}), `no context "b"; set the group's context to one of ["a"]`)
	require.ErrorContains(t, open(config.Group{Kubeconfig: file + ".none"}), "read the kubeconfig")
}

func TestPodProxy(t *testing.T) {
	const prefix = "/base/api/v1/namespaces/ns/pods/p:8000/proxy"
	requests := make(chan *http.Request, 1)
	apiServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		if answer := r.URL.Query().Get("fail"); answer != "" {
			http.Error(w, answer, http.StatusServiceUnavailable)
		}
	}))
	defer apiServer.Close()
	proxy, err := newPodProxy(&rest.Config{Host: apiServer.URL + "/base", BearerToken: "ours"}, func(ip string, _ int) *corev1.Pod {
		if ip != "127.0.0.2" {
			return nil
		}
		return parse[*corev1.Pod](t, `metadata: {name: p, namespace: ns}`)
	})
	require.NoError(t, err)
	get := func(url string, header http.Header) (status int, body string, err error) {
		req, err := http.NewRequest(http.MethodGet, url, nil)
		require.NoError(t, err)
		req.Header = header
		resp, err := proxy.RoundTrip(req)
		if err != nil {
			return 0, "", err
		}
		defer resp.Body.Close()
		data, err := io.ReadAll(resp.Body)
		return resp.StatusCode, string(data), err
	}
	isDial := func(err error) bool {
		op, ok := errors.AsType[*net.OpError](err)
		return ok && op.Op == "dial"
	}

	_, _, err = get("http://127.0.0.2:8000/v1/a..b?x=1", http.Header{
		"Authorization": {"Bearer theirs"}, "impersonate-user": {"admin"}, "X-Remote-Group": {"system:masters"}, "X-Mine": {"1"},
		"Sec-Websocket-Protocol": {"base64url.bearer.authorization.k8s.io.dA"},
	})
	require.NoError(t, err)
	got := <-requests
	got.Header.Del("User-Agent")
	assert.Equal(t, prefix+"/v1/a..b?x=1", got.RequestURI)
	assert.Equal(t, http.Header{"Authorization": {"Bearer ours"}, "X-Mine": {"1"}}, got.Header)

	for _, path := range []string{"/../x", "/a/..", "/..%2fx", "/%2E%2e/x", "/%252e%252E/x", "/..%5Cx", "/..;/x"} {
		status, _, err := get("http://127.0.0.2:8000"+path, nil)
		require.NoError(t, err)
		assert.Equal(t, http.StatusBadRequest, status, path)
		assert.Empty(t, requests, path)
	}

	_, _, err = get("http://127.0.0.3:8000/", nil)
	assert.True(t, isDial(err), "no such pod")
	for message, dial := range map[string]bool{"dial+tcp": true, "EOF": false} {
		_, _, err = get(`http://127.0.0.2:8000/?fail={"kind":"Status","apiVersion":"v1","message":"`+message+`"}`, nil)
		<-requests
		require.Error(t, err)
		assert.Equal(t, dial, isDial(err), message)
	}
	status, body, err := get(`http://127.0.0.2:8000/?fail=loading`, nil)
	require.NoError(t, err)
	assert.Equal(t, []any{http.StatusServiceUnavailable, "loading\n"}, []any{status, body}, "an engine's own failure passes")
}
