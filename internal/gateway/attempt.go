package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/upstream"
)

var errTimeout = errors.New("the request timed out")

// attempt is one try at a request, on the replicas that it has leased.
type attempt struct {
	req        *Request
	call       *upstream.Call
	upstream   upstream.Upstream
	deployment *catalog.Snapshot
	log        *slog.Logger

	sent time.Time
	// firstToken is how long that took. It is 0 until then.
	firstToken time.Duration
	// reader is nil until the answer has begun.
	reader dialect.Reader
}

// run sends the request, and has its answer delivered.
func (a *attempt) run(ctx context.Context, out *output, deliver delivery) error {
	a.sent = time.Now()
	timeout := time.Duration(a.deployment.Options.RequestTimeoutSeconds) * time.Second
	ctx, cancel := context.WithDeadlineCause(ctx, a.sent.Add(timeout), errTimeout)
	defer cancel()
	res, err := a.upstream.Send(ctx)
	if err != nil {
		return a.explain(ctx, err)
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusSwitchingProtocols && !isWebSocket(a.req.Header) {
		return a.explain(ctx, errors.New("it switched protocols unasked"))
	}
	a.reader = a.readerOf(res)
	a.req.Body.Release()
	return deliver(ctx, a, res, out)
}

func (a *attempt) readerOf(res *http.Response) dialect.Reader {
	route, revision := a.req.Route, a.upstream.Replica().Revision
	switch {
	case strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") && res.Header["Content-Encoding"] == nil:
		_, hideUsage := a.call.AsksUsage(revision)
		return &dialect.Stream{Dialect: route.Dialect, KnownEngine: revision.Known && route.Allowed, HideUsage: hideUsage, Reserve: a.call.Memory}
	case a.req.byModel() || route.Inference():
		return &dialect.Answer{Dialect: route.Dialect, Length: res.ContentLength}
	}
	return &dialect.Answer{}
}

// feed reads the next bytes of the answer, and returns those to pass on.
func (a *attempt) feed(p []byte) []byte {
	p = a.reader.Feed(p)
	if a.firstToken == 0 && a.reader.Progress().Started {
		a.firstToken = max(time.Since(a.sent), 1)
		a.upstream.Started()
	}
	return p
}

// head returns how an answer begins.
func (a *attempt) head(ctx context.Context, res *http.Response) Head {
	head := Head{Status: res.StatusCode, Header: res.Header, Replica: a.upstream.Replica()}
	if _, streams := a.reader.(*dialect.Stream); streams {
		res.Header["X-Accel-Buffering"] = []string{"no"} // for an nginx in front
	}
	if res.ContentLength < 0 || res.ContentLength > relayBuffer {
		head.Deadline, _ = ctx.Deadline()
	}
	return head
}

// explain turns a replica's failure into a refusal. Any other error is returned as it is.
func (a *attempt) explain(ctx context.Context, err error) error {
	_, refused := errors.AsType[*refusal.Error](err)
	_, unreached := errors.AsType[*upstream.Unreached](err)
	d, replica := a.deployment, a.upstream.Replica().ID
	switch {
	case refused || unreached:
		return err
	case errors.Is(context.Cause(ctx), errTimeout):
		return refusal.New(http.StatusGatewayTimeout, "request_timeout",
			"The request ran past the requestTimeoutSeconds of %q (%d). Ask for less, or raise that option.", d.Name, d.Options.RequestTimeoutSeconds)
	case ctx.Err() != nil: // the caller has left
		return err
	}
	a.log.Warn("a replica broke off a request", "deployment", d.ID, "replica", replica, "request", a.req.ID, "error", err)
	return refusal.New(http.StatusBadGateway, "replica_failed",
		"The replica %s broke off the request; its logs may say why. The request was not sent again, since it may have run.", replica)
}
