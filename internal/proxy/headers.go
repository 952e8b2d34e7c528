package proxy

import (
	"net"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

const (
	headerRequestID = "X-Request-Id"
	headerRevision  = "X-Infergate-Revision"
	headerReplica   = "X-Infergate-Replica"

	maxRequestID = 128
)

// Values that are shared between answers, and never changed.
var (
	// sandbox gives a replica's page an origin of its own, so that its scripts cannot reach the console's.
	sandbox = []string{"sandbox allow-scripts allow-forms allow-popups allow-modals allow-downloads"}
	noSniff = []string{"nosniff"}
	no      = []string{"no"}
)

// requestID returns the client's ID for the request if it is fit for logs, or else a new one.
func requestID(h http.Header) string {
	id := h.Get(headerRequestID)
	if id == "" || len(id) > maxRequestID || strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return uuid.NewString()
	}
	return id
}

// ofConnection reports whether a header is about one connection, and so is not passed on to the next.
func ofConnection(name string, connection []string) bool {
	switch name {
	case "Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	return lists(connection, name)
}

// lists reports whether a header's values have an item.
func lists(values []string, item string) bool {
	for _, value := range values {
		for part := range strings.SplitSeq(value, ",") {
			if strings.EqualFold(textproto.TrimString(part), item) {
				return true
			}
		}
	}
	return false
}

// wantsWebSocket is false for any other upgrade, which could carry requests past the proxy's checks.
func wantsWebSocket(h http.Header) bool {
	return lists(h["Connection"], "upgrade") && strings.EqualFold(h.Get("Upgrade"), "websocket")
}

// requestHeader returns the client's headers as a replica gets them.
func (c *call) requestHeader() http.Header {
	in := c.r.Header
	out, connection := make(http.Header, len(in)+4), in["Connection"]
	for name, values := range in {
		switch name {
		case "Authorization", "X-Api-Key", "Api-Key", "Expect", "Content-Length", "X-Forwarded-Prefix", headerRevision:
			continue
		// Like the transfer fields, these name a host for the sidecar of an llm-d pod to connect to.
		case "X-Prefiller-Host-Port", "X-Prefiller-Url", "X-Llm-D-Prefiller-Host-Port", "X-Data-Parallel-Host-Port", "X-Encoder-Hosts-Ports":
			if c.lease.Revision.Known {
				continue
			}
		case "Origin":
			if c.lease.Revision.Requests.NoOrigin {
				continue
			}
		case "Cookie": // on the shared origin, cookies are the console's or those of a sign-in before it
			if c.domain == nil {
				continue
			}
		case "Accept-Encoding": // a compressed answer could be neither metered nor sent on event by event
			if c.byModel() || c.endpoint.method != "" {
				continue
			}
		}
		if !ofConnection(name, connection) {
			out[name] = values
		}
	}
	if wantsWebSocket(in) {
		out["Connection"], out["Upgrade"] = []string{"Upgrade"}, []string{"websocket"}
	}
	client, _, _ := net.SplitHostPort(c.r.RemoteAddr)
	if earlier := in["X-Forwarded-For"]; earlier != nil {
		client = strings.Join(earlier, ", ") + ", " + client
	}
	proto := in.Get("X-Forwarded-Proto")
	if proto != "https" {
		if proto = "http"; c.r.TLS != nil {
			proto = "https"
		}
	}
	values := []string{c.id, client, c.r.Host, proto, c.prefix, ""} // one allocation for them all
	out[headerRequestID], out["X-Forwarded-For"] = values[0:1:1], values[1:2:2]
	out["X-Forwarded-Host"], out["X-Forwarded-Proto"] = values[2:3:3], values[3:4:4]
	if c.prefix != "" {
		out["X-Forwarded-Prefix"] = values[4:5:5]
	}
	if out["User-Agent"] == nil {
		out["User-Agent"] = values[5:] // or else Go would give its own
	}
	return out
}

// copyResponseHeader gives the client a replica's headers.
func (c *call) copyResponseHeader(in http.Header) {
	out, connection, shared := c.w.Header(), in["Connection"], c.domain == nil
	for name, values := range in {
		switch name {
		// These would act on the whole origin.
		case "Set-Cookie", "Clear-Site-Data", "Service-Worker-Allowed", "Strict-Transport-Security", "Alt-Svc", "Nel", "Report-To":
			if shared {
				continue
			}
		}
		// Engines welcome every origin. Which pages may call them is for the server's settings to say.
		if strings.HasPrefix(name, "Access-Control-") && (c.byModel() || c.lease.Revision.Known) {
			continue
		}
		if out[name] == nil && !ofConnection(name, connection) {
			out[name] = values
		}
	}
	if out["Content-Type"] == nil {
		out["Content-Type"] = nil // keeps the server from guessing one
	}
	if location := in.Get("Location"); location != "" {
		out.Set("Location", c.relocate(location))
	}
	if shared {
		out["Content-Security-Policy"] = append(sandbox[:1:1], out["Content-Security-Policy"]...)
		out["X-Content-Type-Options"] = noSniff
	}
	values := []string{strconv.Itoa(c.lease.Revision.Number), c.lease.ID.String()}
	out[headerRevision], out[headerReplica] = values[0:1:1], values[1:]
}

// relocate keeps a redirect within a replica inside the deployment's URL.
func (c *call) relocate(location string) string {
	path := strings.TrimPrefix(location, "http://"+c.address(c.lease))
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
		return location
	}
	if strings.HasPrefix(path, c.prefix+"/") { // it has heeded X-Forwarded-Prefix
		return path
	}
	return c.prefix + path
}
