package gateway

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"infergate/internal/access"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/upstream"
	"infergate/internal/share"
	"infergate/internal/spec"
)

// smallBody is the size up to which a body is read at once. The server notices that a client has hung
// up only after that, so it is done even where there is no need to look inside.
const smallBody = 1 << 20

// fewBytes are not worth counting beside what any open request takes.
const fewBytes = 1 << 10

// About what a refusal takes in CPU time, and a byte of a large body on its way through.
const (
	refusalWork = 200 * time.Microsecond
	byteWork    = 4 * time.Nanosecond
)

// Wrap serves the requests that are the gateway's, and leaves the rest to next. It goes outside of any ServeMux,
// which would tidy their paths. The server must have no read or write timeout, since an engine may be silent for
// minutes; each deployment's own options bound its requests. It is for the server to give up on a body that stalls.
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
	g      *Gateway
	r      *http.Request
	sink   httpSink
	req    Request
	owner  share.Owner
	noBody dialect.Body
	memory admit.Reservation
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
	h.owner = h.findOwner()
	if err := admit.Busy(h.g.config.OpenRequests.Take(h.owner, 1)); err != nil {
		return h.refuse(err)
	}
	defer h.g.config.OpenRequests.Give(h.owner, 1)
	h.g.config.Pace.Charge(h.owner, 0)
	defer func() {
		if h.sink.refused {
			h.g.config.Pace.Spend(ctx, h.owner, refusalWork)
		}
	}()
	if asksForModels(req) {
		h.sync(ctx)
		if answersModels(h.g.config.Catalog, req) {
			return h.serveModels()
		}
	}

	if h.g.Batches != nil && req.byModel() && isBatchPath(at.path) && !h.namesCustomEngine() {
		return h.serveBatches(ctx)
	}

	// Where the address says enough, a stranger is turned away before the body is read.
	if req.byModel() && req.Body == nil {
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
		if !strings.HasPrefix(at.path, "/v1/") && !model.Target.Deployment.Snapshot().HasKnownEngine() {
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
	out := &output{sink: &h.sink}
	err = out.refuse(&h.req, refused)
	if trace := h.g.config.Telemetry.Begin(h.r.Header, h.req.Received); trace != nil {
		trace.End(h.g.summarize(&h.req, out))
	}
	return err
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

func (h *handler) findOwner() share.Owner {
	if d := h.g.config.Catalog.ByID(h.req.Deployment); d != nil {
		return h.req.Credential.Owner(&d.Snapshot().Resource)
	}
	return h.req.Credential.Owner(nil)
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
	req.Body = &h.noBody
	if !inspect && (r.ContentLength < 0 || r.ContentLength > min(smallBody, int64(h.g.config.Limits.InferenceBodyBytes))) {
		// Without this, the server would cut the upload short once the answer begins.
		_ = http.NewResponseController(h.sink.w).EnableFullDuplex()
		if body, ok := r.Body.(interface{ AllowPauses() }); ok {
			body.AllowPauses() // it takes no memory, and may be a conversation
		}
		req.upload = &upstream.Upload{From: r.Body, Length: r.ContentLength}
		return
	}
	if req.unreadable = h.checkRate(); req.unreadable != nil {
		return
	}
	memory := &h.memory
	memory.Open(h.g.memory, h.owner)
	var from io.Reader = r.Body
	if r.ContentLength < 0 || r.ContentLength > smallBody {
		paced := io.TeeReader(r.Body, h.g.config.Pace.Writer(r.Context(), h.owner, byteWork))
		from = io.MultiReader(io.LimitReader(r.Body, smallBody), paced)
	}
	data, err := memory.Read(from, r.ContentLength)
	var body *dialect.Body
	if err != nil || !inspect {
		body = dialect.OpaqueBody(data)
	} else {
		body = dialect.ParseBody(req.Route, r.Header, req.Query, data)
		if copies := body.Copies(); copies > fewBytes {
			err = memory.Grow(copies)
		}
	}
	if err != nil {
		memory.Release()
		req.unreadable = explainRead(err)
		return
	}
	req.Body, body.OnRelease = body, memory.Release
}

// checkRate refuses a large body unread if its credential is past a limit. A small one is read all the same, so
// that the refusal counts in the usage of the model that it names.
func (h *handler) checkRate() error {
	req, length := &h.req, h.r.ContentLength
	if length >= 0 && length <= admit.FirstBuffer {
		return nil
	}
	deployment := req.Deployment
	if tokens := req.Credential.Tokens; req.byModel() && len(tokens) == 1 {
		deployment = tokens[0].Deployment
	}
	header, err := h.g.Limiter.Check(req.Credential.Allowance(&access.Resource{ID: deployment}).Limits, req.Received)
	if err != nil {
		maps.Copy(h.sink.w.Header(), header)
	}
	return err
}

func explainRead(err error) *refusal.Error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refusal.New(http.StatusRequestTimeout, "upload_timeout", "The body stalled (limits.upload-stall-seconds), or took over 5 minutes to arrive.")
	}
	return refusal.New(http.StatusBadRequest, "invalid_body", "The body could not be read to its end.")
}
