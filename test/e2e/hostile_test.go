package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"infergate/test/harness"
)

// tenant is a project with one deployment, which has the project's name.
type tenant struct {
	name, deployment string
	member           *harness.Client
}

func newTenant(s *harness.Server, name string, options object, flags ...string) tenant {
	s.Must(`mutation($name: String!) { createProject(input: {name: $name}) { project { id } } }`, object{"name": name})
	id := s.Deploy(name, object{
		"metadata": object{"name": name, "projectId": name}, "options": options, "initialRevision": harness.Simulator(append(flags, "--quiet")...),
	})
	return tenant{name, id, s.NewKey("MEMBER", name)}
}

// hostile is a tenant that asks for as much as it can, in every way at once.
type hostile struct {
	tenant
	server       *harness.Server
	viewer       *harness.Client
	spent, token *harness.Client

	mu sync.Mutex
	// refusals counts how often each limit was named, and unread the large uploads whose answers could not be read.
	refusals map[string]int
	unread   int
}

func newHostile(s *harness.Server) *hostile {
	h := &hostile{tenant: newTenant(s, "hostile", object{"capture": object{}}, "--token-delay=0"), server: s, refusals: map[string]int{}}
	h.viewer = s.NewKey("VIEWER", h.name)
	h.spent, _ = newAccessToken(s, h.deployment, object{"requestsPerMinute": 1})
	h.token, _ = newAccessToken(s, h.deployment)
	for i := range 8 { // for answers that are large though their queries are small
		revision := harness.Simulator("--label=" + strings.Repeat("x", 100_000))
		s.Create(fmt.Sprint("large-", i), object{"metadata": object{"name": fmt.Sprint("large-", i), "projectId": h.name}, "replicaCount": 0, "initialRevision": revision})
	}
	s.SeedUsage(h.deployment, 100_000)
	return h
}

var namedLimit = regexp.MustCompile(`limits\.[a-z-]+|rate_limit_exceeded|invalid_api_key`)

func (h *hostile) note(answer []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusals[string(namedLimit.Find(answer))]++
}

// lacks returns an error unless the tenant has been refused by each of these limits.
func (h *hostile) lacks(limits ...string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, limit := range limits {
		if h.refusals[limit] == 0 {
			return fmt.Errorf("no refusal by %s among %v", limit, h.refusals)
		}
	}
	return nil
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// attack goes on until stop is called. Each of its clients pauses for a tenth of a second after an answer.
func (h *hostile) attack(t testing.TB, smallStalls int) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var all sync.WaitGroup
	stop = sync.OnceFunc(func() { cancel(); all.Wait() })
	t.Cleanup(stop)
	repeat := func(clients int, act func(context.Context)) {
		for range clients {
			all.Go(func() {
				for ctx.Err() == nil {
					act(ctx)
					select {
					case <-ctx.Done():
					case <-time.After(100 * time.Millisecond):
					}
				}
			})
		}
	}
	ask := func(c *harness.Client, query string) func(context.Context) {
		body, err := json.Marshal(object{"query": query})
		require.NoError(t, err)
		return func(ctx context.Context) { h.post(ctx, c.Key, "/graphql", body, len(body)) }
	}
	upload := func(c *harness.Client, sent, promised int) func(context.Context) {
		body := fmt.Appendf(nil, `{"model":"hostile","messages":[{"role":"user","content":"a"}]%s}`, bytes.Repeat([]byte(" "), sent))
		return func(ctx context.Context) { h.post(ctx, c.Key, chatCompletions, body, max(promised, len(body))) }
	}
	anonymous := h.server.As("igt_wrong")

	// The subscriptions come first. Behind the rest of its own work, the tenant would take minutes to start them.
	repeat(1, h.subscribe)
	harness.Eventually(t, func() error { return h.lacks("limits.subscriptions") })
	repeat(8, ask(h.viewer, `{ deployment(id: "hostile") {`+numbered(100, `a%[1]d: usage(from: "2020-01-01") { requests } `)+`} }`))
	repeat(1, ask(h.viewer, `{ __schema { types { fields { `+strings.Repeat("a", 1_900_000)+`: name } } } }`))
	repeat(1, ask(h.viewer, `{`+numbered(99, `a%[1]d: __schema { types { fields { name description } } } `)+`}`))
	repeat(1, ask(h.viewer, `{ ...F0 } `+numbered(1500, `fragment F%d on Query { ...F%d } `)+`fragment F1500 on Query { __typename }`))
	repeat(4, ask(h.member, `{ deployments { nodes { latestRevision {`+numbered(100, `a%[1]d: spec `)+`} } } }`))
	repeat(8, ask(h.member, `mutation { createAccessToken(input: {modelDeploymentId: "hostile", expiresAt: "2999-01-01"}) { token } }`))
	repeat(16, upload(h.spent, 20<<20, 60<<20))
	repeat(smallStalls, upload(h.token, 0, 64<<10))
	repeat(24, upload(h.member, 60_000_000, 0))
	repeat(16, upload(anonymous, 20<<20, 60<<20))
	repeat(4, upload(h.spent, 60<<10, 0))
	repeat(8, upload(anonymous, 0, 0))
	return stop
}

// post sends all of a body before it reads, as most clients do. If the body is shorter than promised, it stalls.
func (h *hostile) post(ctx context.Context, key, path string, body []byte, promised int) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(h.server.URL, "http://"))
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	head := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", path, key, promised)
	var res *http.Response
	if _, err = (&net.Buffers{head, body}).WriteTo(conn); err == nil {
		res, err = http.ReadResponse(bufio.NewReader(conn), nil)
	}
	if err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		if ctx.Err() == nil && promised == len(body) {
			h.unread++
		}
		return
	}
	defer res.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(res.Body, 1000))
	h.note(answer)
	if promised > len(body) {
		_, _ = io.Copy(io.Discard, conn) // it keeps the connection for as long as it may
	}
}

// subscribe starts 10,000 subscriptions on one socket.
func (h *hostile) subscribe(ctx context.Context) {
	conn, _, err := websocket.Dial(ctx, h.server.URL+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		err := wsjson.Write(ctx, conn, object{"type": "connection_init", "payload": object{"Authorization": "Bearer " + h.viewer.Key}})
		for i := 0; i < 10_000 && err == nil; i++ {
			err = wsjson.Write(ctx, conn, object{"type": "subscribe", "id": fmt.Sprint(i), "payload": object{"query": "subscription { deploymentChanged { name } }"}})
		}
	})
	for {
		_, message, err := conn.Read(ctx)
		if err != nil {
			return
		}
		if bytes.Contains(message, []byte(`"ping"`)) {
			sending.Go(func() { _ = wsjson.Write(ctx, conn, object{"type": "pong"}) })
		} else if bytes.Contains(message, []byte("errors")) {
			h.note(message)
		}
	}
}
