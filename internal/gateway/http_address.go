package gateway

import (
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/spec"
)

// address is where a URL leads: to a deployment's domain, to /d/<deployment>:<port>, or else to /v1/.
type address struct {
	deployment uuid.UUID
	port       string
	// ownDomain is false if the deployment shares its origin with the console.
	ownDomain bool
	// path is the one for the replica, spelled as the client did, and prefix what was cut off before it.
	prefix, path string
	// err is set for a path under /d/ that names no deployment.
	err error
}

// addressOf reports false for a request that is not the gateway's.
func (g *Gateway) addressOf(r *http.Request) (address, bool) {
	path := r.URL.EscapedPath()
	if id := g.deploymentAt(r.Host); id != uuid.Nil {
		return address{deployment: id, ownDomain: true, path: path}, true
	}
	rest, direct := strings.CutPrefix(path, "/d/")
	if !direct {
		return address{path: path}, strings.HasPrefix(path, "/v1/")
	}
	segment, rest, _ := strings.Cut(rest, "/")
	text, port, hasPort := strings.Cut(segment, ":")
	at := address{port: port, prefix: "/d/" + segment, path: "/" + rest}
	at.deployment, _ = spec.ParseID(text)
	if at.deployment == uuid.Nil || hasPort && port == "" {
		at.err = refusal.New(http.StatusNotFound, "deployment_not_found",
			"The path must begin with /d/<deployment ID> or /d/<deployment ID>:<port>, as the deployment's urls do.")
	}
	return at, true
}

// deploymentAt returns the deployment whose custom domain a Host header names, or Nil.
func (g *Gateway) deploymentAt(host string) uuid.UUID {
	if strings.Contains(host, ":") {
		host, _, _ = net.SplitHostPort(host)
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if host == "localhost" || slices.Contains(g.config.OwnHosts, host) {
		return uuid.Nil
	}
	if d := g.config.Catalog.ByHost(host); d != nil {
		return d.Snapshot().ID
	}
	return uuid.Nil
}

func (at address) route(method string) dialect.Route {
	if at.port != "" {
		return dialect.OtherRoute(method, at.path)
	}
	return dialect.FindRoute(method, at.path)
}

// relocate keeps a redirect within a replica inside the deployment's URL.
func (at address) relocate(location string) string {
	if !strings.HasPrefix(location, "/") || strings.HasPrefix(location, "//") ||
		strings.HasPrefix(location, at.prefix+"/") { // it has heeded X-Forwarded-Prefix
		return location
	}
	return at.prefix + location
}
