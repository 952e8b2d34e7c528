package upstream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/gateway/balance"
)

// single sends a call to one replica, or to a router in its stead.
type single struct {
	call   *Call
	lease  *balance.Lease
	router string
}

func (s *single) Send(ctx context.Context) (*http.Response, error) {
	return s.send(ctx, s.call.body(s.lease.Revision))
}

func (s *single) Replica() *balance.Replica { return s.lease.Replica }
func (s *single) Started()                  {}
func (s *single) Release()                  { s.lease.Release() }

func (s *single) Lease() *balance.Lease {
	if s.router != "" {
		return nil
	}
	return s.lease
}

func (s *single) OnFrozen(callOff func(error)) {
	if s.router == "" {
		s.lease.OnFrozen(callOff)
	}
}

func (s *single) send(ctx context.Context, body [][]byte) (*http.Response, error) {
	res, err := s.lease.Transport.RoundTrip(s.request(ctx, body))
	if err != nil {
		return nil, s.undelivered(ctx, err)
	}
	// A redirect within the replica must not give its address away.
	if location := res.Header.Get("Location"); location != "" {
		if path := strings.TrimPrefix(location, "http://"+s.address()); strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") {
			res.Header.Set("Location", path)
		}
	}
	return res, nil
}

func (s *single) address() string {
	if s.call.Port != "" {
		host, _, _ := net.SplitHostPort(s.lease.Address)
		return net.JoinHostPort(host, s.call.Port)
	}
	return cmp.Or(s.router, s.lease.Address)
}

func (s *single) request(ctx context.Context, body [][]byte) *http.Request {
	c := s.call
	target := &url.URL{Scheme: "http", Host: s.address(), RawPath: c.Route.Path, RawQuery: c.Query}
	target.Path, _ = url.PathUnescape(c.Route.Path)
	if name := c.model(s.lease.Revision); name != "" && c.Body.Size == 0 {
		query := target.Query()
		query.Set("model", name)
		target.RawQuery = query.Encode()
	}
	req := http.Request{Method: c.Route.Method, URL: target, Header: c.header(s.lease.Revision)}
	for _, piece := range body {
		req.ContentLength += int64(len(piece))
	}
	switch {
	case c.Upload != nil:
		req.Body, req.ContentLength = c.Upload, c.Upload.Length
	case req.ContentLength > 0:
		req.Body = readerOf(body)
		// With GetBody, a transport resends what it could not write to a stale connection. With one of
		// these headers as well, it would resend what an engine may have read.
		if req.Header["Idempotency-Key"] == nil && req.Header["X-Idempotency-Key"] == nil {
			req.GetBody = func() (io.ReadCloser, error) { return readerOf(body), nil }
		}
	}
	return req.WithContext(ctx)
}

// readerOf copies the list of pieces, since reading uses it up.
func readerOf(pieces [][]byte) io.ReadCloser {
	return io.NopCloser(new(net.Buffers(slices.Clone(pieces))))
}

// undelivered turns a failure to connect into an *Unreached.
func (s *single) undelivered(ctx context.Context, err error) error {
	if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" || ctx.Err() != nil || s.call.Upload.begun() {
		return err
	}
	if s.router != "" {
		return &Unreached{Routers: []string{s.router}}
	}
	// That nothing listens on a further port says nothing of the engine.
	if s.call.Port == "" {
		s.lease.Refused()
	}
	return &Unreached{Replicas: []uuid.UUID{s.lease.ID}}
}
