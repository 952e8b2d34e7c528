package gateway

import (
	"net"
	"net/http"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"
)

const (
	headerRequestID = "X-Request-Id"
	headerRevision  = "X-Infergate-Revision"
	headerReplica   = "X-Infergate-Replica"
	headerTarget    = "X-Infergate-Target"
	headerWarning   = "X-Infergate-Warning"
	headerAttempts  = "X-Infergate-Attempts"

	maxRequestID = 128
)

// requestID returns the client's ID for the request if it is fit for logs, or else a new one.
func requestID(h http.Header) string {
	id := h.Get(headerRequestID)
	if id == "" || len(id) > maxRequestID || strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return uuid.NewString()
	}
	return id
}

// bearerOf also reads the headers in which Anthropic's and Azure's clients send their keys.
func bearerOf(h http.Header) string {
	if scheme, bearer, ok := strings.Cut(h.Get("Authorization"), " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(bearer)
	}
	if key := h.Get("X-Api-Key"); key != "" {
		return key
	}
	return h.Get("Api-Key")
}

// hopByHop reports whether a header is about one connection, and so is not passed on to the next.
func hopByHop(name string, connection []string) bool {
	switch name {
	case "Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	return httpguts.HeaderValuesContainsToken(connection, name)
}

// isWebSocket is false for any other upgrade, which could carry requests past the gateway's checks.
func isWebSocket(h http.Header) bool {
	return httpguts.HeaderValuesContainsToken(h["Connection"], "upgrade") && strings.EqualFold(h.Get("Upgrade"), "websocket")
}

// forwardedHeader returns the client's headers as a replica gets them.
func forwardedHeader(r *http.Request, at address, req *Request, inference bool) http.Header {
	in := r.Header
	out, connection := make(http.Header, len(in)+4), in["Connection"]
	for name, values := range in {
		switch name {
		case "Authorization", "X-Api-Key", "Api-Key", "Expect", "Content-Length", "X-Forwarded-Prefix", headerRevision:
			continue
		case "Cookie": // on the shared origin, cookies are the console's or those of a sign-in before it
			if !at.ownDomain {
				continue
			}
		case "Accept-Encoding": // a compressed answer could be neither metered nor sent on event by event
			if inference || req.Route.Allowed {
				continue
			}
		}
		if !hopByHop(name, connection) {
			out[name] = values
		}
	}
	if !inference && isWebSocket(in) {
		out["Connection"], out["Upgrade"] = []string{"Upgrade"}, []string{"websocket"}
	}
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	if earlier := in["X-Forwarded-For"]; earlier != nil {
		client = strings.Join(earlier, ", ") + ", " + client
	}
	proto := "http"
	if r.TLS != nil || in.Get("X-Forwarded-Proto") == "https" {
		proto = "https"
	}
	values := []string{req.ID, client, r.Host, proto, at.prefix, ""} // one allocation for them all
	out[headerRequestID], out["X-Forwarded-For"] = values[0:1:1], values[1:2:2]
	out["X-Forwarded-Host"], out["X-Forwarded-Proto"] = values[2:3:3], values[3:4:4]
	if at.prefix != "" {
		out["X-Forwarded-Prefix"] = values[4:5:5]
	}
	if out["User-Agent"] == nil {
		out["User-Agent"] = values[5:] // or else Go would give its own
	}
	return out
}
