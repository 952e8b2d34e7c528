package gateway

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/gateway/catalog"
)

// Values that are shared between answers, and never changed.
var (
	// sandbox gives a replica's page an origin of its own, so that its scripts cannot reach the console's.
	sandbox    = []string{"sandbox allow-scripts allow-forms allow-popups allow-modals allow-downloads"}
	noSniff    = []string{"nosniff"}
	oneAttempt = []string{"1"}
)

// httpSink gives an answer to an HTTP client.
type httpSink struct {
	w       http.ResponseWriter
	at      address
	catalog *catalog.Catalog
	// refused is true if the gateway has answered itself.
	refused bool
}

func (s *httpSink) Begin(head Head) {
	s.prepare(head)
	s.w.WriteHeader(head.Status)
}

func (s *httpSink) Write(p []byte) error {
	_, err := s.w.Write(p)
	return err
}

func (s *httpSink) Flush() error { return http.NewResponseController(s.w).Flush() }

func (s *httpSink) setRequestID(req *Request) {
	id := []string{req.ID}
	s.w.Header()[headerRequestID] = id
	if name := req.Route.Dialect.IDHeader; name != "" {
		s.w.Header()[name] = id
	}
}

// prepare does all of Begin but send the status.
func (s *httpSink) prepare(head Head) {
	out, connection := s.w.Header(), head.Header["Connection"]
	for name, values := range head.Header {
		if out[name] == nil && !hopByHop(name, connection) && !s.withholds(name, head) {
			out[name] = values
		}
	}
	if head.Attempts == 1 {
		out[headerAttempts] = oneAttempt
	} else if head.Attempts > 1 {
		out.Set(headerAttempts, strconv.Itoa(head.Attempts))
	}
	if head.Replica == nil {
		s.refused = true
		if head.Status == http.StatusUnauthorized {
			out.Set("WWW-Authenticate", s.challenge())
		}
		return
	}
	if out["Content-Type"] == nil {
		out["Content-Type"] = nil // keeps the server from guessing one
	}
	if location := out.Get("Location"); location != "" {
		out.Set("Location", s.at.relocate(location))
	}
	if !s.at.ownDomain {
		out["Content-Security-Policy"] = append(sandbox[:1:1], out["Content-Security-Policy"]...)
		out["X-Content-Type-Options"] = noSniff
	}
	if !head.Replica.Revision.Provider {
		values := []string{strconv.Itoa(head.Replica.Revision.Number), head.Replica.ID.String()}
		out[headerRevision], out[headerReplica] = values[0:1:1], values[1:]
	}
	if head.Target != "" {
		out.Set(headerTarget, head.Target)
	}
	if head.Warning != "" {
		out.Set(headerWarning, head.Warning)
	}
	// A client that stops reading is given up with the request, but may still be told why.
	if !head.Deadline.IsZero() {
		_ = http.NewResponseController(s.w).SetWriteDeadline(head.Deadline.Add(time.Second))
	}
}

// withholds reports whether a replica's header is not the replica's to set.
func (s *httpSink) withholds(name string, head Head) bool {
	switch name {
	case "Set-Cookie", "Clear-Site-Data", "Service-Worker-Allowed", "Strict-Transport-Security", "Alt-Svc", "Nel", "Report-To":
		return !s.at.ownDomain // they would act on the console's origin
	}
	// Engines welcome every origin. Which pages may call them is for the server's settings to say.
	return strings.HasPrefix(name, "Access-Control-") && (s.at.deployment == uuid.Nil || head.Replica.Revision.Known)
}

// challenge makes a browser ask for the login of a deployment that has one.
func (s *httpSink) challenge() string {
	if d := s.catalog.ByID(s.at.deployment); d != nil && d.Snapshot().Login != nil {
		return `Basic realm="` + s.at.deployment.String() + `", charset="UTF-8"`
	}
	return "Bearer"
}
