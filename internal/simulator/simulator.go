package simulator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// Simulator is the engine, as an HTTP handler.
type Simulator struct {
	settings Settings
	started  time.Time
	mux      *http.ServeMux
	slots    chan struct{} // nil if concurrency has no bound
	cache    *prefixCache
	rooms    rooms

	requests, running, waiting, reloads     atomic.Int64
	promptTokens, cachedTokens, tokensGiven atomic.Int64
	errorDraws, breakDraws                  atomic.Int64
}

// New starts a simulator's load time.
func New(settings Settings) *Simulator {
	s := &Simulator{
		settings: settings,
		started:  time.Now(),
		mux:      http.NewServeMux(),
		cache:    newPrefixCache(settings.CacheTokens),
	}
	if settings.MaxConcurrency > 0 {
		s.slots = make(chan struct{}, settings.MaxConcurrency)
	}
	s.mux.Handle("GET /metrics", s.metrics())
	for pattern, h := range map[string]handler{
		"GET /health":                   s.health,
		"GET /v1/models":                s.models,
		"GET /v1/simulator":             s.describe,
		"POST /v1/chat/completions":     s.generate(chat{}),
		"POST /v1/completions":          s.generate(completion{}),
		"POST /v1/responses":            s.generate(response{}),
		"POST /v1/messages":             s.generate(message{}),
		"POST /v1/embeddings":           s.embed,
		"POST /v1/rerank":               s.rerank,
		"POST /v1/audio/transcriptions": s.transcribe,
		"POST /v1/audio/translations":   s.transcribe,
		"POST /tokenize":                s.tokenize,
		"POST /collective_rpc":          s.reload,
		"POST /reset_prefix_cache":      s.resetCache,
		"POST " + claimPath:             s.claim,
		"/":                             notFound,
	} {
		s.mux.Handle(pattern, h)
	}
	return s
}

func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Simulator-Replica", replicaName(r))
	if s.settings.Label != "" {
		w.Header().Set("X-Simulator-Label", s.settings.Label)
	}
	if time.Since(s.started) < s.settings.LoadTime {
		refuse(http.StatusServiceUnavailable, "the simulator is loading").write(w)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// localAddress is the host and port at which r arrived.
func localAddress(r *http.Request) string {
	if address, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		return address.String()
	}
	return r.Host
}

func replicaName(r *http.Request) string {
	return fmt.Sprintf("%s/%d", localAddress(r), os.Getpid())
}

func (s *Simulator) health(http.ResponseWriter, *http.Request) error {
	if after := s.settings.UnhealthyAfter; after > 0 && time.Since(s.started) >= after {
		return refuse(http.StatusServiceUnavailable, "the simulator is unhealthy, as --unhealthy-after asked")
	}
	return nil
}

func (s *Simulator) models(w http.ResponseWriter, _ *http.Request) error {
	var data []object
	for _, name := range s.settings.names() {
		data = append(data, object{"id": name, "object": "model", "created": s.started.Unix(), "owned_by": "simulator"})
	}
	return reply(w, object{"object": "list", "data": data})
}

// describe shows how this replica was started, and what reached it of the request.
func (s *Simulator) describe(w http.ResponseWriter, r *http.Request) error {
	env := map[string]string{}
	for _, name := range s.settings.ShowEnv {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return reply(w, object{
		"replica": replicaName(r), "pid": os.Getpid(), "label": s.settings.Label,
		"args": os.Args[1:], "env": env, "headers": r.Header,
		"requests": s.requests.Load(), "running": s.running.Load(), "reloads": s.reloads.Load(),
	})
}

func (s *Simulator) reload(w http.ResponseWriter, r *http.Request) error {
	var call struct{ Method string }
	if json.NewDecoder(r.Body).Decode(&call) != nil || call.Method != "reload_weights" {
		return refuse(http.StatusBadRequest, "the simulator knows only the method reload_weights")
	}
	if err := s.pause(r.Context(), s.settings.LoadTime); err != nil {
		return err
	}
	s.reloads.Add(1)
	return reply(w, object{"results": []any{nil}})
}

func (s *Simulator) resetCache(http.ResponseWriter, *http.Request) error {
	s.cache.reset()
	return nil
}

func notFound(_ http.ResponseWriter, r *http.Request) error {
	return refuse(http.StatusNotFound, "the simulator has no route %s %s", r.Method, r.URL.Path)
}

// admit checks the model, waits for a slot, and fails its share of requests. Call done after the last token.
func (s *Simulator) admit(r *http.Request, model string) (done func(), err error) {
	n := s.requests.Add(1)
	if s.settings.Log != nil && !s.settings.Quiet {
		_, _ = fmt.Fprintf(s.settings.Log, "simulator request %d: %s %s\n", n, r.Method, r.URL.Path)
	}
	if !s.serves(model) {
		return nil, refuse(http.StatusNotFound, "the model %q does not exist: this simulator serves %q", model, s.settings.Model)
	}
	if everyNth(&s.errorDraws, s.settings.ErrorRate) {
		return nil, refuse(http.StatusInternalServerError, "the simulator failed, as --error-rate asked")
	}
	if s.slots != nil {
		s.waiting.Add(1)
		defer s.waiting.Add(-1)
		select {
		case s.slots <- struct{}{}:
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	s.running.Add(1)
	return func() {
		s.running.Add(-1)
		if s.slots != nil {
			<-s.slots
		}
	}, nil
}

// everyNth is true for an exact share of its calls, evenly spaced, so that tests can count on it.
func everyNth(calls *atomic.Int64, share float64) bool {
	n := float64(calls.Add(1))
	return int64(n*share) > int64((n-1)*share)
}

// pause stands for d of the model's work.
func (s *Simulator) pause(ctx context.Context, d time.Duration) error {
	if s.settings.BurnCPU {
		for end := time.Now().Add(d); ctx.Err() == nil && time.Now().Before(end); {
			continue
		}
	} else if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

type object = map[string]any

func reply(w http.ResponseWriter, body object) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(body)
}

// handler answers with a refusal that it returns, and cuts the connection on any other error.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if refused, ok := errors.AsType[*refusal](err); ok {
		refused.write(w)
	} else if err != nil {
		panic(http.ErrAbortHandler)
	}
}

type refusal struct {
	status  int
	message string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func (r *refusal) Error() string { return r.message }

func (r *refusal) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = reply(w, object{"error": object{"message": r.message, "type": "simulator_error", "param": nil, "code": r.status}})
}
