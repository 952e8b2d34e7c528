package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"infergate/internal/engine"
	"infergate/internal/proxy/openai"
	"infergate/internal/proxy/route"
)

var (
	// errUnreached means that the request got to no engine, and so can go to another.
	errUnreached = errors.New("no engine was reached")
	errTimeout   = errors.New("the request timed out")
)

// forward sends the request to one replica after another, until it reaches one.
func (c *call) forward() error {
	for {
		if err := c.acquire(); err != nil {
			return err
		}
		if err := c.attempt(); !errors.Is(err, errUnreached) {
			return err
		}
		c.lease.Release()
		c.prefill.Release()
		c.lease, c.prefill, c.sent = nil, nil, time.Time{}
	}
}

func (c *call) attempt() error {
	_, servingPort, _ := net.SplitHostPort(c.lease.Address)
	if err := c.allowed(c.lease.Revision, servingPort); err != nil {
		return err
	}
	c.sent = time.Now()
	deadline := c.sent.Add(time.Duration(c.pool.View().Options.RequestTimeoutSeconds) * time.Second)
	ctx, cancel := context.WithDeadlineCause(c.r.Context(), deadline, errTimeout)
	defer cancel()

	var (
		res *http.Response
		err error
	)
	edits, hideUsage := c.edits()
	switch {
	case c.prefill == nil:
		res, err = c.send(ctx, c.lease, c.outgoing(edits))
	case c.lease.Revision.Handshake == route.AtOnce:
		res, err = c.sendAtOnce(ctx, edits)
	default:
		res, err = c.sendInTurn(ctx, edits)
	}
	if err != nil {
		return c.explain(ctx, err)
	}
	defer res.Body.Close()
	c.dropBody()
	return c.relay(ctx, res, hideUsage)
}

// engineModel returns what the leased engine calls the model, or "" if the request's own is to stay.
func (c *call) engineModel() string {
	name := c.lease.Revision.ServedName
	if c.want.Adapter != "" {
		name = c.lease.Revision.Adapters[c.want.Adapter]
	}
	if !c.renames || name == c.body.model {
		return ""
	}
	return name
}

// adapterField returns what picks the request's adapter where its model does not. ok is false if nothing does.
func (c *call) adapterField(revision *route.Revision) (_ engine.Field, ok bool) {
	if c.want.Adapter == "" || revision.Requests.PickAdapter == nil || c.endpoint.method != http.MethodPost {
		return engine.Field{}, true
	}
	return revision.Requests.PickAdapter(c.path, revision.Adapters[c.want.Adapter])
}

// edits lists all that changes in a JSON body, and reports whether that asks for usage on our own behalf.
func (c *call) edits() (edits []openai.Edit, askedUsage bool) {
	revision := c.lease.Revision
	if revision.Known {
		edits = c.body.object.DropTransfer()
	}
	if field, _ := c.adapterField(revision); field.Name != "" {
		edits = withEdits(edits, c.body.object.Set(field.Within, field.Name, field.Value))
	}
	if name := c.engineModel(); name != "" {
		edits = withEdits(edits, openai.Edit{Name: "model", Value: openai.Quote(name)})
	}
	if revision.AskUsage && c.endpoint.streamOptions {
		if edit, ok := c.body.object.AskUsage(); ok {
			return withEdits(edits, edit), true
		}
	}
	return edits, false
}

// withEdits appends to a list that may be shared.
func withEdits(edits []openai.Edit, more ...openai.Edit) []openai.Edit {
	return append(edits[:len(edits):len(edits)], more...)
}

func (c *call) outgoing(edits []openai.Edit) []byte {
	switch b := &c.body; {
	case b.object.Valid():
		return b.object.With(edits...)
	case b.form != nil && c.engineModel() != "":
		return b.form.WithModel(c.engineModel())
	}
	return c.body.data
}

// address returns where a request for a replica is sent.
func (c *call) address(replica *route.Lease) string {
	if c.port != "" {
		host, _, _ := net.SplitHostPort(replica.Address)
		return net.JoinHostPort(host, c.port)
	}
	return cmp.Or(c.router, replica.Address)
}

func (c *call) request(ctx context.Context, to *route.Lease, data []byte) *http.Request {
	target := &url.URL{Scheme: "http", Host: c.address(to), RawPath: c.path, RawQuery: c.r.URL.RawQuery}
	target.Path, _ = url.PathUnescape(c.path)
	if name := c.engineModel(); name != "" && c.body.size == 0 {
		query := target.Query()
		query.Set("model", name)
		target.RawQuery = query.Encode()
	}
	req := &http.Request{Method: c.r.Method, URL: target, Header: c.requestHeader(), ContentLength: int64(len(data))}
	switch {
	case c.body.stream != nil:
		req.Body, req.ContentLength = c.body.stream, c.r.ContentLength
	case len(data) > 0:
		req.Body = io.NopCloser(bytes.NewReader(data))
		// With GetBody, a transport resends what it could not write to a stale connection. With one of
		// these headers as well, it would resend what an engine may have read.
		if req.Header["Idempotency-Key"] == nil && req.Header["X-Idempotency-Key"] == nil {
			req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
		}
	}
	return req.WithContext(ctx)
}

func (c *call) send(ctx context.Context, to *route.Lease, data []byte) (*http.Response, error) {
	res, err := to.Transport.RoundTrip(c.request(ctx, to, data))
	if err != nil {
		return nil, c.undelivered(ctx, to, err)
	}
	return res, nil
}

// undelivered turns a failure to connect into errUnreached, and rules the replica or router out for this request.
func (c *call) undelivered(ctx context.Context, to *route.Lease, err error) error {
	if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" || ctx.Err() != nil || !c.body.stream.intact() {
		return err
	}
	if c.router != "" {
		c.deadRouters = append(c.deadRouters, c.router)
		return errUnreached
	}
	c.want.Not = append(c.want.Not, to.ID)
	// That nothing listens on a further port says nothing of the engine.
	if c.port == "" {
		to.Refused()
	}
	return errUnreached
}

// explain says why there is no answer, or no more of it.
func (c *call) explain(ctx context.Context, err error) error {
	if _, ours := errors.AsType[*openai.Error](err); ours || errors.Is(err, errUnreached) || c.r.Context().Err() != nil {
		return err
	}
	d := c.pool.View()
	if errors.Is(context.Cause(ctx), errTimeout) {
		return refusal(http.StatusGatewayTimeout, "request_timeout",
			"The request ran past the requestTimeoutSeconds of %q (%d). Ask for less, or raise that option.", d.Name, d.Options.RequestTimeoutSeconds)
	}
	c.config.Log.Warn("a replica broke off a request", "deployment", d.ID, "replica", c.lease.ID, "request", c.id, "error", err)
	return refusal(http.StatusBadGateway, "replica_failed",
		"The replica %s broke off the request; its logs may say why. The request was not sent again, since it may have run.", c.lease.ID)
}
