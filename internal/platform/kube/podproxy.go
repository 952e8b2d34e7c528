package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// podProxy carries requests to pods through the API server, under Infergate's own credentials. So nothing
// that a caller wrote may steer the API server: not a header, and not a path.
type podProxy struct {
	server *url.URL
	next   http.RoundTripper
	podAt  func(ip string, port int) *corev1.Pod
}

func newPodProxy(cfg *rest.Config, podAt func(string, int) *corev1.Pod) (*podProxy, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.DisableCompression = true
	// WebSockets need HTTP/1.1, and a slow reader of one stream should hold up no other.
	cfg.NextProtos = []string{"http/1.1"}
	server, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return nil, err
	}
	next, err := rest.TransportFor(cfg)
	return &podProxy{server: server, next: next, podAt: podAt}, err
}

// podAt finds a replica by its address. Pods on the host's network share one, and differ by port.
func (p *Platform) podAt(ip string, port int) *corev1.Pod {
	cluster, err := p.currentCache()
	if err != nil {
		return nil
	}
	var found *corev1.Pod
	for _, w := range cluster.watching(pods) {
		for _, pod := range indexed[*corev1.Pod](w, byAddress, ip) {
			if found == nil || (isReady(pod) && (!isReady(found) || servingPort(pod) == port)) {
				found = pod
			}
		}
	}
	return found
}

func (t *podProxy) RoundTrip(req *http.Request) (*http.Response, error) {
	port, _ := strconv.Atoi(req.URL.Port())
	pod := t.podAt(req.URL.Hostname(), port)
	if pod == nil || escapesPrefix(req.URL.Path) {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		if pod == nil {
			return nil, notReached(fmt.Errorf("no pod has the address %s", req.URL.Host))
		}
		return badPath(req), nil
	}

	prefix := fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s:%d/proxy", strings.TrimSuffix(t.server.Path, "/"), pod.Namespace, pod.Name, port)
	out := req.Clone(req.Context())
	out.Host = ""
	out.URL = &url.URL{
		Scheme:   t.server.Scheme,
		Host:     t.server.Host,
		Path:     prefix + "/" + strings.TrimPrefix(req.URL.Path, "/"),
		RawQuery: req.URL.RawQuery,
	}
	dropAPIServerHeaders(out.Header)

	resp, err := t.next.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	if err := apiServerError(resp); err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	resp.Request = req
	for _, name := range []string{"Audit-Id", "X-Kubernetes-Pf-Flowschema-Uid", "X-Kubernetes-Pf-Prioritylevel-Uid"} {
		resp.Header.Del(name)
	}
	if _, location, ok := strings.Cut(resp.Header.Get("Location"), prefix); ok {
		resp.Header.Set("Location", location)
	}
	return resp, nil
}

// escapesPrefix reports whether a path could lead out of the pod's, however often proxies on the way decode it.
func escapesPrefix(path string) bool {
	path = strings.ToLower(path)
	decode := strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", "/", `\`, "/", "%3b", "/", ";", "/")
	for range 8 {
		decoded := decode.Replace(path)
		if decoded == path {
			return slices.Contains(strings.Split(path, "/"), "..")
		}
		path = decoded
	}
	return true
}

func badPath(req *http.Request) *http.Response {
	const body = `{"error":{"message":"the path may not contain \"..\"","type":"invalid_request_error"}}`
	return &http.Response{
		StatusCode:    http.StatusBadRequest,
		Header:        http.Header{"Content-Type": {"application/json"}},
		Body:          io.NopCloser(strings.NewReader(body)),
		ContentLength: int64(len(body)),
		Request:       req,
	}
}

// dropAPIServerHeaders removes all by which an API server authenticates, impersonates or audits.
func dropAPIServerHeaders(header http.Header) {
	prefixes := []string{"authorization", "proxy-authorization", "impersonate-", "x-remote-", "audit-id", "kubectl-"}
	for name, values := range header {
		lower := strings.ToLower(name)
		bearer := lower == "sec-websocket-protocol" && strings.Contains(strings.Join(values, ","), ".k8s.io")
		if bearer || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(lower, prefix) }) {
			delete(header, name)
		}
	}
}

// apiServerError returns an error if a response is the API server's own Status, and not an engine's.
func apiServerError(resp *http.Response) error {
	const maxStatus = 16 << 10
	if resp.StatusCode < http.StatusBadRequest || resp.ContentLength > maxStatus {
		return nil
	}
	head, err := io.ReadAll(io.LimitReader(resp.Body, maxStatus))
	if err != nil {
		return err
	}
	var status metav1.Status
	if json.Unmarshal(head, &status) != nil || status.Kind != "Status" || status.APIVersion != "v1" {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(head), resp.Body), resp.Body}
		return nil
	}
	err = errors.New("pod proxy: " + status.Message)
	// A failure on the way to the pod, other than to dial it, may have come after the engine got the request.
	if resp.StatusCode >= http.StatusInternalServerError && !strings.Contains(status.Message, "dial") {
		return err
	}
	return notReached(err)
}

func notReached(err error) error {
	return &net.OpError{Op: "dial", Net: "tcp", Err: err}
}
