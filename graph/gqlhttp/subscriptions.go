package gqlhttp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/coder/websocket"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"infergate/internal/fault"
)

// closeForbidden is graphql-transport-ws's code for a connection_init that is refused.
const closeForbidden = 4403

// untilClosing returns a context that also ends when the server begins to shut down.
func (h *handler) untilClosing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-h.Closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// serveEvents answers in graphql-sse's "distinct connections" mode. gqlgen's own transport would
// log the body of a malformed request, and tell clients that a subscription was complete at a shutdown.
func (h *handler) serveEvents(ctx context.Context, w http.ResponseWriter, op *graphql.OperationContext, errs gqlerror.List) {
	ctx, cancel := h.untilClosing(ctx)
	defer cancel()
	w.Header().Set("Content-Type", eventStream+"; charset=utf-8")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	send := func(text string) {
		_ = control.SetWriteDeadline(time.Now().Add(ioTimeout))
		if _, err := io.WriteString(w, text); err != nil || control.Flush() != nil {
			cancel()
		}
	}

	next, operationCtx := graphql.OneShot(&graphql.Response{Errors: errs}), ctx
	if errs == nil {
		// Subscribing comes before the headers, so a client that has those misses no change.
		next, operationCtx = h.runner.DispatchOperation(ctx, op)
	}
	send(":\n\n")
	events := make(chan string)
	go func() {
		defer close(events)
		defer func() {
			if value := recover(); value != nil {
				events <- event(h.runner.failure(ctx, recovered(ctx, value)))
			}
		}()
		for response := next(operationCtx); response != nil; response = next(operationCtx) {
			events <- event(response)
		}
	}()

	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for {
		select {
		case <-ping.C:
			send(":\n\n")
		case text, open := <-events:
			if !open {
				if ctx.Err() == nil {
					send("event: complete\ndata:\n\n")
				}
				return
			}
			send(text)
		}
	}
}

func event(response *graphql.Response) string {
	data, err := json.Marshal(bodyOf(response))
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf("event: next\ndata: %s\n\n", data)
}

func (h *handler) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	// Browsers apply no CORS to WebSockets, so the server has to.
	if origin := r.Header.Get("Origin"); origin != "" && !allowsOrigin(h.Origins, origin) {
		if u, err := url.Parse(origin); err != nil || !strings.EqualFold(u.Host, r.Host) {
			refuse(w, r, http.StatusForbidden, fault.New(fault.Forbidden, "pages of %s may not call this server; add that to its cors-origins", origin))
			return
		}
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
			ctx = withKey(ctx, socketKey(payload, r.Header))
			if _, err := h.runner.authenticate(ctx); err != nil {
				presented := h.runner.present(ctx, err)
				ctx = transport.WithWebsocketCloseCode(ctx, closeForbidden)
				return transport.AppendCloseReason(ctx, fmt.Sprint(presented.Extensions["code"])), nil, presented
			}
			return ctx, nil, nil
		},
	}.Do(timeoutHijacker{w}, r.WithContext(ctx), h.runner)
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

// timeoutHijacker hands out a connection that gives up on a client that has stopped reading. gqlgen would
// wait for such a client forever, and hold up the server's shutdown.
type timeoutHijacker struct{ http.ResponseWriter }

func (w timeoutHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	buffers.Writer.Reset(writeTimeoutConn{conn})
	return conn, buffers, nil
}

type writeTimeoutConn struct{ net.Conn }

func (c writeTimeoutConn) Write(data []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(ioTimeout))
	n, err := c.Conn.Write(data)
	if err != nil {
		_ = c.Close()
	}
	return n, err
}
