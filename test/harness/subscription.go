package harness

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Transport is a way to subscribe.
type Transport string

// The transports of subscriptions.
const (
	SSE       Transport = "sse"
	WebSocket Transport = "websocket"
)

// Transports lists them all, for tests that hold for each.
var Transports = []Transport{SSE, WebSocket}

// Subscription is a running subscription. It reads from the network only as fast as the test does.
type Subscription struct {
	// Close hangs up. The end of the test does so too.
	Close     func()
	responses chan Response
	t         testing.TB
}

// Subscribe starts a subscription. A refusal of its key arrives as a response with an error.
func (c *Client) Subscribe(transport Transport, query string, variables ...Object) *Subscription {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.t.Context())
	s := &Subscription{Close: cancel, responses: make(chan Response), t: c.t}
	open := c.openEvents
	if transport == WebSocket {
		open = c.openSocket
	}
	read := open(ctx, operation(query, variables))
	go func() {
		defer close(s.responses)
		read(func(body gjson.Result) {
			select {
			case s.responses <- parseResponse(http.StatusOK, body):
			case <-ctx.Done():
			}
		})
	}()
	return s
}

// reader delivers a subscription's responses until it ends.
type reader func(deliver func(body gjson.Result))

func (c *Client) openEvents(ctx context.Context, request Object) reader {
	response, err := c.Send(ctx, http.MethodPost, "/graphql", request, "Accept", "text/event-stream")
	require.NoError(c.t, err)
	return func(deliver func(gjson.Result)) {
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			body, _ := io.ReadAll(response.Body)
			deliver(gjson.ParseBytes(body))
			return
		}
		lines := bufio.NewScanner(response.Body)
		lines.Buffer(nil, 64<<20)
		for lines.Scan() {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				deliver(gjson.Parse(data))
			}
		}
	}
}

func (c *Client) openSocket(ctx context.Context, request Object) reader {
	conn, _, err := websocket.Dial(ctx, c.URL+"/graphql", &websocket.DialOptions{HTTPClient: c.HTTP, Subprotocols: []string{"graphql-transport-ws"}})
	require.NoError(c.t, err)
	conn.SetReadLimit(-1)
	require.NoError(c.t, wsjson.Write(ctx, conn, Object{"type": "connection_init", "payload": Object{"Authorization": "Bearer " + c.Key}}))
	return func(deliver func(gjson.Result)) {
		defer func() { _ = conn.CloseNow() }()
		for {
			_, data, err := conn.Read(ctx)
			if err != nil {
				if websocket.CloseStatus(err) == 4403 {
					deliver(gjson.Parse(`{"errors": [{"message": "closed with 4403", "extensions": {"code": "UNAUTHENTICATED"}}]}`))
				}
				return
			}
			// A failed write shows in the next read.
			switch message := gjson.ParseBytes(data); message.Get("type").String() {
			case "connection_ack":
				_ = wsjson.Write(ctx, conn, Object{"type": "subscribe", "id": "1", "payload": request})
			case "ping":
				_ = wsjson.Write(ctx, conn, Object{"type": "pong"})
			case "next":
				deliver(message.Get("payload"))
			case "error":
				deliver(message.Get(`{"errors":payload}`))
				return
			case "complete":
				return
			}
		}
	}
}

// Next returns the next response, or false if the subscription has ended.
func (s *Subscription) Next() (Response, bool) {
	s.t.Helper()
	select {
	case response, open := <-s.responses:
		return response, open
	case <-time.After(Patience):
		s.t.Fatal("the subscription is silent")
		return Response{}, false
	}
}

// Until reads events, none of which may have errors, up to the first whose data satisfies done.
func (s *Subscription) Until(done func(data gjson.Result) bool) gjson.Result {
	s.t.Helper()
	for {
		response, open := s.Next()
		require.True(s.t, open, "the subscription has ended")
		require.Empty(s.t, response.Errors)
		if done(response.Data) {
			return response.Data
		}
	}
}

// End reads to the end of the subscription, and returns the errors that came meanwhile.
func (s *Subscription) End() (errs []Error) {
	s.t.Helper()
	for response, open := s.Next(); open; response, open = s.Next() {
		errs = append(errs, response.Errors...)
	}
	return errs
}
