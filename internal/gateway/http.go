package gateway

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	"infergate/internal/access"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/upstream"
	"infergate/internal/spec"
)

const (
	// smallBody is the size up to which a body is read at once. The server notices that a client has hung
	// up only after that, so it is done even where there is no need to look inside.
	smallBody = 1 << 20
	// uploadTimeout keeps a stalled client from sitting on the memory of its body.
	uploadTimeout = 5 * time.Minute
)

// Wrap serves the requests that are the gateway's, and leaves the rest to next. It goes outside of any ServeMux,
// which would tidy their paths. The server must have no read or write timeout, since an engine may be silent for
// minutes; each deployment's own options bound its requests.
func (g *Gateway) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		at, ours := g.addressOf(r)
		if !ours {
			next.ServeHTTP(w, r)
			return
		}
		h := &handler{g: g, r: r, sink: httpSink{w: w, at: at, catalog: g.config.Catalog}}
		if h.serve(r.Context()) != nil {
			// Only a broken connection tells a client that it has not had the whole answer.
			panic(http.ErrAbortHandler)
		}
	})
}

// handler makes a Request of one HTTP request.
type handler struct {
	g    *Gateway
	r    *http.Request
	sink httpSink
	req  Request
}

func (h *handler) serve(ctx context.Context) error {
	r, at, req := h.r, h.sink.at, &h.req
	*req = Request{
		ID: requestID(r.Header), Received: time.Now(), Deployment: at.deployment, Port: at.port,
		Revision: r.Header.Get(headerRevision), Route: at.route(r.Method), Query: r.URL.RawQuery,
	}
	h.sink.setRequestID(req)
	if at.err != nil {
		return h.refuse(at.err)
	}
	h.identify(ctx)
	if asksForModels(req) {
		h.sync(ctx)
		if answersModels(h.g.config.Catalog, req) {
			return h.serveModels()
		}
	}

	// Where the address says enough, a stranger is turned away before the body is read.
	if req.byModel() {
		h.readBody()
	}
	// What a caller has just seen in the API must hold here too.
	model, err := resolve(h.g.config.Catalog, req)
	if err != nil && req.unreadable == nil {
		h.sync(ctx)
		model, err = resolve(h.g.config.Catalog, req)
	}
	if err != nil {
		return h.refuse(err)
	}
	if !req.byModel() {
		// What a custom engine means by /classify or /generate is its own affair.
		if !strings.HasPrefix(at.path, "/v1/") && !model.Targets[0].Deployment.Snapshot().HasKnownEngine() {
			req.Route = dialect.OtherRoute(r.Method, at.path)
		}
		h.readBody()
	}

	inference := req.Route.Inference() || req.byModel() && !isWebSocket(r.Header)
	req.Header = forwardedHeader(r, at, req, inference)
	if inference {
		return h.g.Do(ctx, req, &h.sink)
	}
	return h.g.serve(ctx, req, passedHead{&h.sink}, h.passThrough)
}

func (h *handler) refuse(err error) error {
	if h.req.Body != nil {
		h.req.Body.Release()
	}
	refused, _ := errors.AsType[*refusal.Error](err)
	return (&output{sink: &h.sink}).refuse(&h.req, refused)
}

func (h *handler) identify(ctx context.Context) {
	if bearer := bearerOf(h.r.Header); bearer != "" {
		h.req.Credential = h.g.config.Identify(ctx, bearer, h.req.Received)
	} else if username, password, ok := h.r.BasicAuth(); ok {
		h.req.Credential = access.WithLogin(spec.BasicAuth{Username: username, Password: password})
	} else {
		h.req.Credential = access.Anonymous()
	}
}

// sync brings in what has been committed, which may include the request's own credential.
func (h *handler) sync(ctx context.Context) {
	h.g.config.Sync(ctx)
	h.identify(ctx)
}

// readBody gives the request its body, or an upload in its place, or the reason why it has neither.
func (h *handler) readBody() {
	r, req := h.r, &h.req
	inspect := req.byModel() || req.Route.Inference()
	req.Body = dialect.OpaqueBody(nil)
	if !inspect && (r.ContentLength < 0 || r.ContentLength > min(smallBody, int64(h.g.config.Limits.InferenceBodyBytes))) {
		// Without this, the server would cut the upload short once the answer begins.
		_ = http.NewResponseController(h.sink.w).EnableFullDuplex()
		req.upload = &upstream.Upload{From: r.Body, Length: r.ContentLength}
		return
	}
	data, release, err := h.buffer()
	switch {
	case err != nil:
		req.unreadable = explainRead(err)
		return
	case inspect:
		req.Body = dialect.ParseBody(req.Route, r.Header, req.Query, data)
	default:
		req.Body = dialect.OpaqueBody(data)
	}
	req.Body.OnRelease = release
}

func (h *handler) buffer() (data []byte, release func(), err error) {
	length, anonymous := h.r.ContentLength, h.req.Credential.Problem != ""
	// A small body from a known caller is not worth a timer.
	if length < 0 || length > admit.FirstBuffer || length > 0 && anonymous {
		control := http.NewResponseController(h.sink.w)
		_ = control.SetReadDeadline(h.req.Received.Add(uploadTimeout))
		defer func() {
			if err == nil {
				_ = control.SetReadDeadline(time.Time{})
			}
		}()
	}
	return h.g.memory.Read(h.r.Body, length, anonymous)
}

func explainRead(err error) *refusal.Error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refusal.New(http.StatusRequestTimeout, "upload_timeout", "The body did not arrive within %s.", uploadTimeout)
	}
	return refusal.New(http.StatusBadRequest, "invalid_body", "The body could not be read to its end.")
}
