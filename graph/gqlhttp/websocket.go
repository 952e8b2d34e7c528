package gqlhttp

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/coder/websocket"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"infergate/internal/fault"
	"infergate/internal/share"
)

// closeForbidden is graphql-transport-ws's code for a connection_init that is refused, and closeTryLater WebSocket's own.
const (
	closeForbidden = 4403
	closeTryLater  = 1013
)

func (h *handler) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	// Browsers apply no CORS to WebSockets, so the server has to.
	if origin := r.Header.Get("Origin"); origin != "" && !allowsOrigin(h.Origins, origin) {
		if u, err := url.Parse(origin); err != nil || !strings.EqualFold(u.Host, r.Host) {
			refuse(w, r, http.StatusForbidden, fault.New(fault.Forbidden, "pages of %s may not call this server; add that to its cors-origins", origin))
			return
		}
	}
	// A browser can show its key only once the socket is open. Until then, the socket counts as nobody's.
	s := &socket{runner: h.runner}
	defer s.release()
	owner := share.Owner{}
	if asCaller, err := h.runner.authenticate(withKey(r.Context(), Bearer(r.Header.Get("Authorization")))); err == nil {
		owner, _ = share.OwnerOf(asCaller)
	}
	if err := s.countFor(owner); err != nil {
		h.refuseCaller(w, r, err)
		return
	}
	ctx, cancel := h.untilClosing(r.Context())
	defer cancel()
	transport.Websocket{
		Implementation:        transport.CoderWebsocketImplementation{AcceptOptions: websocket.AcceptOptions{InsecureSkipVerify: true}},
		InitTimeout:           10 * time.Second,
		PayloadReadLimit:      new(int64(h.Limits.BodyBytes)),
		PingPongInterval:      pingInterval,
		KeepAlivePingInterval: pingInterval,
		InitFunc: func(ctx context.Context, payload transport.InitPayload) (context.Context, *transport.InitPayload, error) {
			asCaller, err := h.runner.authenticate(withKey(ctx, socketKey(payload, r.Header)))
			code := closeForbidden
			if err == nil {
				owner, _ := share.OwnerOf(asCaller)
				code, err = closeTryLater, s.countFor(owner)
			}
			if err != nil {
				presented := h.runner.present(ctx, err)
				ctx = transport.WithWebsocketCloseCode(ctx, code)
				return transport.AppendCloseReason(ctx, fmt.Sprint(presented.Extensions["code"])), nil, presented
			}
			go h.closeWithKey(asCaller, cancel)
			return asCaller, nil, nil
		},
	}.Do(socketHijacker{w, s}, r.WithContext(ctx), s)
}

// closeWithKey closes a socket some time after its key has ended, so that it holds no share of its project's for ever.
// Its operations end sooner, each with an error.
func (h *handler) closeWithKey(ctx context.Context, closeSocket func()) {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if _, err := h.runner.authenticate(ctx); fault.CodeOf(err) == fault.Unauthorized {
				closeSocket()
			}
		}
	}
}

// socket counts a WebSocket as an open request, and what it has received of a message as memory.
type socket struct {
	*runner
	open, first, received atomic.Pointer[share.Holding]
}

func (s *socket) countFor(owner share.Owner) error {
	var kept int64 // gqlgen keeps the first message for as long as the socket
	if received := s.received.Load(); received != nil {
		kept = received.Spent()
	}
	s.release()
	s.first.Store(&share.Holding{Pool: s.memory, Owner: owner})
	s.open.Store(&share.Holding{Pool: s.options.OpenRequests, Owner: owner})
	s.received.Store(&share.Holding{Pool: s.memory, Owner: owner})
	return cmp.Or(s.open.Load().Grow(1), s.first.Load().Grow(kept))
}

func (s *socket) release() {
	if open := s.open.Load(); open != nil {
		open.Close()
		s.first.Load().Close()
		s.received.Load().Close()
	}
}

// CreateOperationContext is called for each whole message that starts an operation, which counts itself from then on.
func (s *socket) CreateOperationContext(ctx context.Context, params *graphql.RawParams) (*graphql.OperationContext, gqlerror.List) {
	received := s.received.Load()
	defer received.Shrink(0)
	op, errs := s.runner.CreateOperationContext(ctx, params)
	op.Stats.SetExtension(requestMemory, received.Spent())
	return op, errs
}

// socketKey finds the key where clients put it: in connection_init's payload, there under "headers",
// or in the header of the upgrade, which a browser cannot set.
func socketKey(payload map[string]any, header http.Header) string {
	nested, _ := payload["headers"].(map[string]any)
	for _, values := range []map[string]any{payload, nested} {
		for name, value := range values {
			if text, ok := value.(string); ok && strings.EqualFold(name, "Authorization") {
				return Bearer(text)
			}
		}
	}
	return Bearer(header.Get("Authorization"))
}

// socketHijacker hands out a socketConn.
type socketHijacker struct {
	http.ResponseWriter
	socket *socket
}

func (w socketHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	conn = socketConn{conn, w.socket}
	buffers.Writer.Reset(conn)
	return conn, buffers, nil
}

type socketConn struct {
	net.Conn
	socket *socket
}

func (c socketConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	received := c.socket.received.Load()
	c.socket.options.Pace.Charge(received.Owner, time.Duration(n)*byteWork)
	return n, cmp.Or(err, received.Grow(parsedGrowth*int64(n)))
}

// pongMemory is more than a pong counts for. Pongs come for ever, one for each ping, and leave nothing in memory.
const pongMemory = 32 * parsedGrowth

// Write gives up on a client that has stopped reading. gqlgen would wait for it forever, and hold up the server's shutdown.
func (c socketConn) Write(data []byte) (int, error) {
	received := c.socket.received.Load()
	received.Shrink(max(0, received.Spent()-pongMemory))
	_ = c.SetWriteDeadline(time.Now().Add(ioTimeout))
	n, err := c.Conn.Write(data)
	if err != nil {
		_ = c.Close()
	}
	return n, err
}
