package gateway

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/upstream/direct"
	"infergate/internal/platform"
	"infergate/internal/share"
	"infergate/internal/simulator"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

const (
	chatPath = "/v1/chat/completions"
	chatBody = `{"model":"m","messages":[{"role":"user","content":"Hello"}]}`
	// streamBody asks for no usage.
	streamBody = `{"model":"m","stream":true,"messages":[{"role":"user","content":"Hello"}]}`
)

var (
	project = uuid.New()
	keys    = map[string]access.Caller{
		"admin":    {Role: spec.Admin},
		"member":   {KeyID: uuid.New(), Role: spec.Member, Projects: []uuid.UUID{project}},
		"viewer":   {KeyID: uuid.New(), Role: spec.Viewer, Projects: []uuid.UUID{project}},
		"outsider": {KeyID: uuid.New(), Role: spec.Member, Projects: []uuid.UUID{uuid.New()}},
	}
)

// rig is a gateway on a real port, with one deployment called m whose engine calls it "served".
type rig struct {
	*Gateway
	t        *testing.T
	url      string
	catalog  *catalog.Catalog
	revision *balance.Revision
	d        catalog.Snapshot
	// tokens has a []*access.Token for each text.
	tokens sync.Map
	wakes  atomic.Int64
	// behind, if set, is what the next sync brings.
	behind atomic.Pointer[func()]
}

func newRig(t *testing.T, engines ...http.Handler) *rig {
	options, err := spec.OptionsInput{Routing: new(spec.RoundRobin)}.Resolve()
	require.NoError(t, err)
	r := &rig{t: t, catalog: catalog.New()}
	r.revision = &balance.Revision{ID: uuid.New(), Number: 1, ServedName: "served", Known: true, Adapters: map[string]string{"sql": "served-sql"}}
	r.d = catalog.Snapshot{Resource: access.Resource{ID: uuid.New(), Project: project}, Name: "m", Status: spec.Ready, Options: options, Latest: r.revision}
	for _, engine := range engines {
		r.add(spec.RoleAggregate, engine)
	}
	r.apply()
	r.Gateway = New(Config{
		Catalog: r.catalog, Identify: r.identify, Sync: r.sync, OwnHosts: []string{"gateway.test"}, Limits: config.DefaultLimits(), Log: slog.New(slog.DiscardHandler),
		ProjectName:   func(uuid.UUID) string { return "project" },
		ProjectBudget: func(uuid.UUID) *spec.Budget { return nil },
		OpenRequests:  &share.Pool{Name: "limits.open-requests", Size: 1000, Percent: 75},
		Wake:          func(context.Context, uuid.UUID) error { r.wakes.Add(1); return nil },
	})
	server := httptest.NewServer(r.Wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		r.awaitRest()
	})
	r.url = server.URL
	return r
}

// identify knows the rig's keys and tokens, and leaves other bearers to an authenticator that knows none.
func (r *rig) identify(ctx context.Context, bearer string, now time.Time) *access.Credential {
	if caller, ok := keys[bearer]; ok {
		return &access.Credential{Caller: caller}
	}
	if found, ok := r.tokens.Load(bearer); ok {
		if tokens := found.([]*access.Token); now.Before(tokens[0].ExpiresAt) {
			return &access.Credential{Tokens: tokens}
		}
		return &access.Credential{Problem: "The access token expired.", Lapsed: true}
	}
	strangers := access.Authenticator{Directory: access.NewDirectory(nil), OIDC: func(context.Context, string) (access.Caller, error) {
		if bearer == "provider.is.down" {
			return access.Caller{}, fault.New(fault.Unavailable, "no answer")
		}
		return access.Caller{}, fault.New(fault.Unauthorized, "not known")
	}}
	return strangers.Identify(ctx, bearer, now)
}

func (r *rig) sync(context.Context) {
	if news := r.behind.Swap(nil); news != nil {
		(*news)()
	}
}

// add starts a replica, which refuses connections if engine is nil. It takes effect with apply.
func (r *rig) add(role spec.ReplicaRole, engine http.Handler) balance.Replica {
	server := httptest.NewServer(engine)
	r.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	address := server.Listener.Addr().String()
	if engine == nil {
		// The near end of a connection has a port that nothing listens on, and that nothing else can take.
		conn, err := net.Dial("tcp", address)
		require.NoError(r.t, err)
		r.t.Cleanup(func() { conn.Close() })
		address = conn.LocalAddr().String()
	}
	replica := balance.Replica{ID: uuid.New(), Revision: r.revision, Role: role, Address: address, Transport: direct.Wrap(platform.DirectTransport())}
	r.d.Replicas = append(r.d.Replicas[:len(r.d.Replicas):len(r.d.Replicas)], replica)
	return replica
}

func (r *rig) limitBodies(each, all config.Bytes, percent int) {
	limits := &r.config.Limits
	limits.InferenceBodyBytes, limits.InferenceBufferBytes, limits.SharePercent = each, all, percent
	r.memory = admit.NewMemory(*limits)
}

func (r *rig) apply() { r.catalog.Apply(1, []*catalog.Snapshot{new(r.d)}, nil) }

// addToken makes a token to the rig's own deployment, unless t names another.
func (r *rig) addToken(text string, t access.Token) uuid.UUID {
	t.ID, t.Deployment, t.Project = uuid.New(), cmp.Or(t.Deployment, r.d.ID), cmp.Or(t.Project, r.d.Project)
	t.Limits.ID = t.ID
	if t.ExpiresAt.IsZero() {
		t.ExpiresAt = time.Now().Add(time.Hour)
	}
	others, _ := r.tokens.LoadOrStore(text, []*access.Token{})
	r.tokens.Store(text, append(others.([]*access.Token), &t))
	r.apply()
	return t.ID
}

func (r *rig) direct(path string) string { return "/d/" + r.d.ID.String() + path }

// request makes a POST, or a GET if there is no body, as the admin unless headers (name, value, …) say otherwise.
func (r *rig) request(ctx context.Context, path, body string, headers ...string) *http.Request {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	require.NoError(r.t, err)
	req.Header.Set("Authorization", "Bearer admin")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	return req
}

var client = &http.Transport{DisableCompression: true}

func (r *rig) open(ctx context.Context, path, body string, headers ...string) *http.Response {
	res, err := client.RoundTrip(r.request(ctx, path, body, headers...))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { res.Body.Close() })
	return res
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (r *rig) do(path, body string, headers ...string) answer {
	res := r.open(r.t.Context(), path, body, headers...)
	text, err := io.ReadAll(res.Body)
	require.NoError(r.t, err)
	return answer{res.StatusCode, res.Header, string(text)}
}

func (r *rig) await(what string, condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, time.Minute, time.Millisecond, what)
}

func (r *rig) activity() traffic.Activity { return r.catalog.Report().Deployments[r.d.ID] }

// awaitRest waits until every count is back at 0.
func (r *rig) awaitRest() {
	r.t.Helper()
	r.await("nothing is running, held or buffered", func() bool {
		return len(r.catalog.Report().Running) == 0 && r.activity().Open() == 0 && len(r.Limiter.Open()) == 0 && r.memory.Used() == 0 &&
			r.config.OpenRequests.Used() == 0
	})
}

// totals waits for a number of requests to have been metered.
func (r *rig) totals(requests int64) (sum traffic.Totals) {
	r.t.Helper()
	r.await("the requests are metered", func() bool {
		sum = traffic.Totals{}
		for _, t := range r.Meter.Totals() {
			sum = sum.Add(t)
		}
		return sum.Requests >= requests
	})
	require.Equal(r.t, requests, sum.Requests)
	return sum
}

func simulate(settings simulator.Settings) http.Handler {
	settings.Model, settings.Adapters, settings.CacheTokens = "served", []string{"served-sql"}, 1<<16
	return simulator.New(settings)
}

// recorder is an engine that keeps what reaches it, and then answers with next, if any.
type recorder struct {
	next http.HandlerFunc

	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

func (e *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	e.mu.Lock()
	e.requests, e.bodies = append(e.requests, r), append(e.bodies, string(body))
	e.mu.Unlock()
	if r.Body = io.NopCloser(strings.NewReader(string(body))); e.next != nil {
		e.next(w, r)
	}
}

func (e *recorder) count() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.requests)
}

func (e *recorder) last() (*http.Request, string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.requests[len(e.requests)-1], e.bodies[len(e.bodies)-1]
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func sendEvent(w http.ResponseWriter, event string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, event)
	_ = http.NewResponseController(w).Flush()
}
