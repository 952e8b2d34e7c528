package gateway

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"

	"infergate/internal/gateway/refusal"
)

// quiet takes ReverseProxy's log. The attempt logs a replica's failures, with the replica and the request.
var quiet = log.New(io.Discard, "", 0)

// passedHead is a sink that leaves the status of a replica's answer for a ReverseProxy to send.
type passedHead struct{ *httpSink }

func (s passedHead) Begin(head Head) {
	if head.Replica == nil {
		s.httpSink.Begin(head)
	} else {
		s.prepare(head)
	}
}

// passThrough is the delivery of what is not inference: a custom engine's other paths, further ports and WebSockets.
// A ReverseProxy passes the answer on as it is, with its trailers or its tunnel.
func (h *handler) passThrough(ctx context.Context, a *attempt, res *http.Response, out *output) (err error) {
	a.req.Body.Release()
	out.begin(a.head(ctx, res))
	// The client's headers are in place, so the proxy gets only those that it acts on.
	res.Header = http.Header{"Connection": res.Header["Connection"], "Upgrade": res.Header["Upgrade"]}
	if res.StatusCode == http.StatusSwitchingProtocols {
		out.whole = true
	} else {
		res.Body = &watchedBody{res.Body, ctx, a, out}
	}
	proxy := httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: answered{res}, FlushInterval: -1, ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, cause error) { // only an upgrade can fail here
			if errors.Is(cause, http.ErrNotSupported) || h.r.ProtoMajor > 1 {
				err = refusal.New(http.StatusHTTPVersionNotSupported, "websocket_unsupported", "A WebSocket needs HTTP/1.1.")
			} else {
				err = a.explain(ctx, cause)
			}
			clear(w.Header())
			out.status, out.whole = 0, false // nothing has been sent
		},
	}
	r := h.r.WithContext(ctx)
	r.Body = nil // the attempt has sent it
	proxy.ServeHTTP(tunnelWriter{h.sink.w, ctx}, r)
	return err
}

// tunnelWriter ends a WebSocket with its request, or when either side does. Left to itself, a ReverseProxy would wait
// for a client that neither reads nor writes, and the replica could never be drained.
type tunnelWriter struct {
	http.ResponseWriter
	ctx context.Context
}

func (w tunnelWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w tunnelWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(w.ctx, func() { _ = conn.Close() })
	return tunnelConn{conn, buffers.Reader}, buffers, nil
}

// tunnelConn cannot be half closed, and begins with what the client sent early.
type tunnelConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c tunnelConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// answered is the transport of a request that has been sent already.
type answered struct{ res *http.Response }

func (t answered) RoundTrip(*http.Request) (*http.Response, error) { return t.res, nil }

// watchedBody meters and captures an answer while a ReverseProxy reads it.
type watchedBody struct {
	io.ReadCloser
	ctx     context.Context
	attempt *attempt
	out     *output
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.out.keep(p[:n])
	b.attempt.feed(b.out.reader, p[:n]) // it hides no event here, and so leaves p as it is
	if err == io.EOF {
		b.out.reader.End()
		b.out.whole = true
	} else if err != nil {
		_, b.out.cut = errors.AsType[*refusal.Error](b.attempt.explain(b.ctx, err))
	}
	return n, err
}
