package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"infergate/graph/gqlhttp"
	"infergate/internal/access"
	"infergate/internal/console"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// pageTimeout is how long a client may take to read a page of the console, or the metrics.
const pageTimeout = 2 * time.Minute

// routes returns the handler of the server's address. closing is closed when it begins to shut down.
func (p *parts) routes(metrics *prometheus.Registry, closing <-chan struct{}) http.Handler {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "infergate_graphql_requests_total", Help: "Requests to /graphql, by HTTP status.",
	}, []string{"code"})
	metrics.MustRegister(requests)

	mux := http.NewServeMux()
	mux.Handle("/graphql", promhttp.InstrumentHandlerCounter(requests, gqlhttp.New(p.schema, gqlhttp.Options{
		Authenticate: p.authenticate, Limits: p.config.Limits, Origins: p.config.CORSOrigins, Closing: closing, Log: p.log,
		Renamed: p.config.Federation.Rename, OpenRequests: p.open, Pace: p.pace,
	})))
	site := console.Embedded()
	site.PublicURL, site.OIDC = p.config.PublicURL, p.config.OIDC
	site.Mount(mux, playground())
	mux.Handle("GET /metrics", p.adminOnly(metricsRoutes(metrics)))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	// Readiness leaves the database out: an instance serves on from memory while that is down.
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-closing:
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})

	all := p.gateway.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/graphql" { // which has deadlines of its own
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(pageTimeout))
		}
		mux.ServeHTTP(w, r)
	}))
	inference := gqlhttp.CORS(p.config.CORSOrigins, all)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			inference.ServeHTTP(w, r)
		} else {
			all.ServeHTTP(w, r)
		}
	})
}

func (p *parts) authenticate(ctx context.Context, key string) (context.Context, error) {
	caller, err := p.keys.AuthenticateForAPI(ctx, key)
	if err != nil {
		return nil, err
	}
	return access.With(ctx, caller), nil
}

// adminOnly guards the metrics, which name every project's deployments.
func (p *parts) adminOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := p.keys.Authenticate(r.Context(), gqlhttp.Bearer(r.Header.Get("Authorization")))
		if err == nil {
			err = caller.Require(spec.Admin, "read the metrics")
		}
		switch fault.CodeOf(err) {
		case "":
			next.ServeHTTP(w, r)
		case fault.Unauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), http.StatusUnauthorized)
		case fault.Forbidden:
			http.Error(w, err.Error(), http.StatusForbidden)
		default:
			http.Error(w, "the key cannot be checked now", http.StatusServiceUnavailable)
		}
	})
}
