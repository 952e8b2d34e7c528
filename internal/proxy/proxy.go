// Package proxy carries inference requests to replicas, and their answers back. It works from memory
// alone: the database is consulted only before a refusal or a list of models, in case the routing
// table lags behind it.
package proxy

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"infergate/internal/config"
	"infergate/internal/proxy/route"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

// Key is what the proxy needs to know of an API key.
type Key struct {
	ID       uuid.UUID
	Role     spec.CallerRole
	Projects []uuid.UUID
}

// Directory keeps the routing table current, and knows the API keys.
type Directory interface {
	// Key says whose a bearer is. Unless its error is fault.Unauthorized or Forbidden, that could not be told.
	Key(ctx context.Context, bearer string) (Key, error)
	// CatchUp returns once the table and the keys have all that was committed before the call, or soon
	// if the database does not answer. Calls that overlap share the work.
	CatchUp(ctx context.Context)
}

// Config is what a Proxy is made of.
type Config struct {
	Table     *route.Table
	Directory Directory
	// Wake starts a sleeping deployment. It is called again each second for as long as that sleeps on.
	Wake func(ctx context.Context, deployment uuid.UUID) error
	// OwnHosts are the server's own names, which no deployment can take.
	OwnHosts []string
	Limits   config.Limits
	Log      *slog.Logger
}

// Proxy serves /v1/, /d/ and deployments' own domains.
type Proxy struct {
	Meter    traffic.Meter
	Limiter  traffic.Limiter
	Captures traffic.Captures

	config Config
	bodies budget
	// waking has a *route.View of each deployment that is being woken.
	waking sync.Map
}

// New returns a proxy. The server that it runs in must have no read or write timeout, since an engine
// may be silent for minutes; each deployment's own options bound its requests.
func New(config Config) *Proxy {
	return &Proxy{config: config}
}

// Wrap serves the requests that are the proxy's, and leaves the rest to next. It goes outside of any
// ServeMux, which would tidy their paths.
func (p *Proxy) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, domain := r.URL.EscapedPath(), p.byDomain(r.Host)
		if domain == nil && !strings.HasPrefix(path, "/v1/") && !strings.HasPrefix(path, "/d/") {
			next.ServeHTTP(w, r)
			return
		}
		c := &call{Proxy: p, w: w, r: r, path: path, domain: domain}
		c.serve()
	})
}

// byDomain returns the deployment whose custom domain a Host header names, or nil.
func (p *Proxy) byDomain(host string) *route.Pool {
	if strings.Contains(host, ":") {
		host, _, _ = net.SplitHostPort(host)
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if host == "localhost" || slices.Contains(p.config.OwnHosts, host) {
		return nil
	}
	return p.config.Table.ByHost(host)
}
