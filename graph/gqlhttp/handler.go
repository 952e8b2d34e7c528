// Package gqlhttp serves a GraphQL schema: by POST and GET as the GraphQL over HTTP specification
// describes, and subscriptions by server-sent events and WebSocket. Every operation needs a key.
package gqlhttp

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/share"
)

// Options are what a handler needs besides its schema.
type Options struct {
	// Authenticate returns a context that carries the caller whose key this is. It is asked again for as
	// long as a subscription runs, so it has to be cheap.
	Authenticate func(ctx context.Context, key string) (context.Context, error)
	Limits       config.Limits
	// OpenRequests counts the requests and WebSockets under way. If it is nil, the handler makes its own.
	OpenRequests *share.Pool
	Pace         *share.Pace
	// Origins are the other sites whose pages may call the API. "*" stands for all.
	Origins []string
	// Renamed maps an input type to its name in a federated graph, with which variables may be declared too.
	Renamed map[string]string
	// Closing ends every subscription when it is closed, in such a way that clients reconnect.
	Closing <-chan struct{}
	Log     *slog.Logger
}

const (
	// pingInterval keeps proxies from closing a quiet subscription.
	pingInterval = 15 * time.Second
	// ioTimeout is how long a client may take to accept one response or event.
	ioTimeout = time.Minute
)

type handler struct {
	Options
	runner *runner
}

// New returns the handler of a GraphQL endpoint.
func New(schema graphql.ExecutableSchema, options Options) http.Handler {
	if options.Log == nil {
		options.Log = slog.Default()
	}
	options.OpenRequests = cmp.Or(options.OpenRequests, config.Pool(options.Limits, "open-requests", options.Limits.OpenRequests))
	return CORS(options.Origins, &handler{options, newRunner(schema, options)})
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		h.serveWebSocket(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, POST")
		refuse(w, r, http.StatusMethodNotAllowed, fault.New(fault.BadInput, "send operations by POST, or queries by GET"))
		return
	}
	ctx, err := h.runner.authenticate(withKey(graphql.StartOperationTrace(r.Context()), Bearer(r.Header.Get("Authorization"))))
	if err != nil {
		h.refuseCaller(w, r, err)
		return
	}
	owner, _ := share.OwnerOf(ctx)
	if err := h.OpenRequests.Take(owner, 1); err != nil {
		h.refuseCaller(w, r, err)
		return
	}
	defer h.OpenRequests.Give(owner, 1)
	// This counts the request until the operation does.
	unparsed := &share.Holding{Pool: h.runner.memory, Owner: owner}
	defer unparsed.Close()
	params, status, problem := readRequest(w, r, h.Limits.BodyBytes, func(bytes int64) error {
		h.Pace.Spend(ctx, owner, time.Duration(bytes)*byteWork)
		return unparsed.Grow(parsedGrowth * bytes)
	})
	if problem != nil {
		refuse(w, r, status, problem)
		return
	}

	op, errs := h.runner.CreateOperationContext(ctx, params)
	op.Stats.SetExtension(requestMemory, unparsed.Spent()+parsedGrowth*int64(len(r.URL.RawQuery)))
	unparsed.Close()
	switch {
	case r.Method == http.MethodGet && op.Operation != nil && op.Operation.Operation == ast.Mutation:
		w.Header().Set("Allow", "POST")
		refuse(w, r, http.StatusMethodNotAllowed, fault.New(fault.BadInput, "a GET cannot run a mutation; send it by POST"))
	case wantsEvents(r, op):
		h.serveEvents(ctx, w, op, errs)
	case errs != nil:
		respond(w, r, requestErrorStatus(r, errs), body{Errors: errs})
	case op.Operation.Operation == ast.Subscription:
		refuse(w, r, http.StatusNotAcceptable, fault.New(fault.BadInput,
			`a subscription needs the header "Accept: text/event-stream", or a WebSocket with the protocol graphql-transport-ws`))
	default:
		next, ctx := h.runner.DispatchOperation(ctx, op)
		if response := next(ctx); response != nil {
			respond(w, r, http.StatusOK, bodyOf(response))
		}
	}
}

func (h *handler) refuseCaller(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusServiceUnavailable
	switch fault.CodeOf(err) {
	case fault.Unauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
		status = http.StatusUnauthorized
	case fault.Forbidden:
		status = http.StatusForbidden
	case fault.LimitExceeded:
		status = http.StatusTooManyRequests
	}
	respond(w, r, status, body{Errors: gqlerror.List{h.runner.present(r.Context(), err)}})
}

// Bearer returns the credential in the value of an Authorization header, or nothing.
func Bearer(authorization string) string {
	scheme, key, _ := strings.Cut(strings.TrimSpace(authorization), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(key)
}

// body is a response. Unlike gqlgen's it has no data at all if the operation never ran.
type body struct {
	Errors     gqlerror.List   `json:"errors,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	Extensions map[string]any  `json:"extensions,omitempty"`
}

func bodyOf(response *graphql.Response) body {
	return body{response.Errors, response.Data, response.Extensions}
}

func (b body) encode() []byte {
	if len(b.Errors)+len(b.Extensions) == 0 && b.Data != nil {
		// The encoder would scan all the data once more.
		return slices.Concat([]byte(`{"data":`), b.Data, []byte("}"))
	}
	text, _ := json.Marshal(b) // It holds only what was read from JSON, or made to be sent.
	return text
}

func refuse(w http.ResponseWriter, r *http.Request, status int, problem *fault.Error) {
	respond(w, r, status, body{Errors: gqlerror.List{presentFault(problem)}})
}

func respond(w http.ResponseWriter, r *http.Request, status int, b body) {
	w.Header().Set("Content-Type", responseType(r)+"; charset=utf-8")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(ioTimeout))
	text := b.encode()
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text)
}

// requestErrorStatus is the status for a well-formed request whose operation cannot run. Clients that
// know only application/json read errors from a 200 alone, and so do those that send persisted queries.
func requestErrorStatus(r *http.Request, errs gqlerror.List) int {
	if responseType(r) == plainJSON || errs[0].Extensions["code"] == "PERSISTED_QUERY_NOT_FOUND" {
		return http.StatusOK
	}
	return http.StatusBadRequest
}
