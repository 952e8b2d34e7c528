// Package direct is an HTTP/1.1 transport that works on its caller's goroutine.
//
// An http.Transport hands each request to a goroutine that writes and another that reads, which is much of
// what a Go proxy costs. A request whose body is in memory needs neither.
package direct

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	bufferSize = 16 << 10
	// maxHeader bounds what a replica can make the proxy keep in memory.
	maxHeader = 1 << 20
)

var (
	writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, bufferSize) }}

	errLongHeader = errors.New("the answer's header is longer than 1 MiB")
	errLineBreak  = errors.New("the request has a line break within its header")
)

// Transport dials and keeps connections by the settings of an http.Transport, and leaves to that one the
// requests that have to be read and written at once.
type Transport struct {
	base *http.Transport

	mu sync.Mutex
	// idle has each address's connections, the longest unused first.
	idle     map[string][]*conn
	sweeping bool
}

// Wrap returns a faster equivalent of a transport that dials its requests' own addresses. Any other is
// returned as it is.
func Wrap(transport http.RoundTripper) http.RoundTripper {
	base, ok := transport.(*http.Transport)
	if !ok || base.Proxy != nil || base.DialContext == nil || base.IdleConnTimeout <= 0 {
		return transport
	}
	return &Transport{base: base, idle: map[string][]*conn{}}
}

// RoundTrip implements http.RoundTripper. It never sends again what may have been acted on.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	// A GET is safe to repeat when it crosses the close of its connection, which the base does.
	if req.GetBody == nil || req.URL.Scheme != "http" || req.Header["Upgrade"] != nil {
		if req.Method != http.MethodGet && req.Method != http.MethodHead {
			req = req.WithContext(req.Context())
			req.Close = true // the base does not know what closes does
		}
		return t.base.RoundTrip(req)
	}
	ctx := req.Context()
	c, err := t.connect(ctx, req.URL.Host)
	if err != nil {
		req.Body.Close()
		return nil, err
	}
	stop := context.AfterFunc(ctx, c.close)
	res, reusable, err := c.exchange(req)
	if err != nil {
		stop()
		c.close()
		return nil, cause(ctx, err)
	}
	res.Request = nil // or its body would stay in memory for as long as the answer streams
	res.Body = &body{from: res.Body, ctx: ctx, stop: stop, transport: t, conn: c, reusable: reusable}
	return res, nil
}

// cause prefers why a request was called off to how that broke its connection.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (t *Transport) connect(ctx context.Context, address string) (*conn, error) {
	for c := t.take(address); c != nil; c = t.take(address) {
		if time.Since(c.idleSince) < t.base.IdleConnTimeout && c.quiet() {
			return c, nil
		}
		c.close()
	}
	socket, err := t.base.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: socket, address: address}
	c.reader = bufio.NewReaderSize(c, bufferSize)
	if s, ok := socket.(syscall.Conn); ok {
		c.raw, _ = s.SyscallConn()
	}
	return c, nil
}

func (t *Transport) take(address string) *conn {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := t.idle[address]
	if len(idle) == 0 {
		return nil
	}
	c := idle[len(idle)-1]
	t.idle[address] = slices.Delete(idle, len(idle)-1, len(idle))
	return c
}

func (t *Transport) keep(c *conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.raw == nil || len(t.idle[c.address]) >= t.base.MaxIdleConnsPerHost {
		c.close()
		return
	}
	c.idleSince = time.Now()
	t.idle[c.address] = append(t.idle[c.address], c)
	if !t.sweeping {
		t.sweeping = true
		time.AfterFunc(t.base.IdleConnTimeout/4, t.sweep)
	}
}

// sweep closes the connections that have been idle for too long, and comes again while any are left.
func (t *Transport) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for address, idle := range t.idle {
		n := 0
		for ; n < len(idle) && time.Since(idle[n].idleSince) >= t.base.IdleConnTimeout; n++ {
			idle[n].close()
		}
		if t.idle[address] = slices.Delete(idle, 0, n); n == len(idle) {
			delete(t.idle, address)
		}
	}
	if t.sweeping = len(t.idle) > 0; t.sweeping {
		time.AfterFunc(t.base.IdleConnTimeout/4, t.sweep)
	}
}

type conn struct {
	socket    net.Conn
	raw       syscall.RawConn
	address   string
	reader    *bufio.Reader
	idleSince time.Time
	// headerRoom is how much more may be read before the header has to end. It is negative within a body.
	headerRoom int
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) Read(p []byte) (int, error) {
	if c.headerRoom == 0 {
		return 0, errLongHeader
	}
	n, err := c.socket.Read(p)
	if c.headerRoom > 0 {
		c.headerRoom = max(0, c.headerRoom-n)
	}
	return n, err
}

// quiet reports whether the other end has neither closed an idle connection nor sent anything on it.
func (c *conn) quiet() (quiet bool) {
	err := c.raw.Control(func(fd uintptr) {
		var one [1]byte
		_, err := syscall.Read(int(fd), one[:])
		quiet = errors.Is(err, syscall.EAGAIN)
	})
	return err == nil && quiet && c.reader.Buffered() == 0
}

func (c *conn) exchange(req *http.Request) (res *http.Response, reusable bool, err error) {
	w := writers.Get().(*bufio.Writer)
	w.Reset(struct{ io.Writer }{c.socket}) // hides ReadFrom, which would copy through a buffer of its own
	writeErr := write(w, req)
	w.Reset(nil)
	writers.Put(w)

	// A server may refuse a request, and close, without reading all of it. Its answer is still there to read.
	if writeErr != nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(time.Second))
	}
	for c.headerRoom = maxHeader; ; {
		if res, err = http.ReadResponse(c.reader, req); err != nil {
			return nil, false, errors.Join(writeErr, err)
		}
		if res.StatusCode >= http.StatusOK {
			c.headerRoom = -1
			return res, writeErr == nil && !closes(res), nil
		}
	}
}

// write does as req.Write, which spends most of its time on sorting and cleaning headers. Those of a proxy
// have been through a server's parser, and only a line break could do harm.
func write(w *bufio.Writer, req *http.Request) error {
	defer req.Body.Close()
	head := fmt.Appendf(w.AvailableBuffer(), "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n",
		req.Method, req.URL.RequestURI(), req.URL.Host, req.ContentLength)
	lines := 3
	for name, values := range req.Header {
		for _, value := range values {
			head = append(append(append(append(head, name...), ": "...), value...), "\r\n"...)
			lines++
		}
	}
	if bytes.Count(head, []byte("\n")) != lines || bytes.Count(head, []byte("\r")) != lines {
		return errLineBreak
	}
	_, _ = w.Write(append(head, "\r\n"...))
	_, err := io.Copy(w, req.Body)
	return cmp.Or(err, w.Flush())
}

// closes reports whether the server will close the connection after an answer. llama.cpp does so after
// every stream while it promises to keep it, and a request that crossed that close would be lost.
func closes(res *http.Response) bool {
	return res.Close || res.ContentLength < 0 && res.Header.Get("Server") == "llama.cpp"
}

// body gives its connection back once it has been read to the end, and otherwise closes it.
type body struct {
	from      io.Reader
	ctx       context.Context
	stop      func() bool
	transport *Transport
	conn      *conn
	reusable  bool
	err       error
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.from.Read(p)
	if err == io.EOF {
		b.end(err, b.reusable)
	} else if err != nil {
		b.end(cause(b.ctx, err), false)
	}
	return n, b.err
}

// Buffered returns how many bytes have come but have not been read.
func (b *body) Buffered() int {
	if b.err != nil {
		return 0
	}
	return b.conn.reader.Buffered()
}

// Close must not be called during a Read. To interrupt one, cancel the request's context.
func (b *body) Close() error {
	if b.err == nil {
		b.end(http.ErrBodyReadAfterClose, false)
	}
	return nil
}

func (b *body) end(err error, reuse bool) {
	if b.err = err; b.stop() && reuse {
		b.transport.keep(b.conn)
	} else {
		b.conn.close()
	}
}
