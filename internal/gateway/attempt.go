package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/upstream"
)

var (
	errTimeout = errors.New("the request timed out")
	errStalled = errors.New("it stalled")
)

// attempt is one try at a request, on the replicas that it has leased.
type attempt struct {
	x          *exchange
	req        *Request
	upstream   upstream.Upstream
	deployment *catalog.Snapshot
	// allowed is how many attempts the request may have, going by this one's revision.
	allowed int

	sent time.Time
	// firstToken is how long that took. It is 0 until then.
	firstToken time.Duration
	failure    *failure

	cancel context.CancelFunc
	// calledOff has the reason if the gateway has given the replica up.
	calledOff atomic.Pointer[error]
	stall     *time.Timer
}

func (x *exchange) newAttempt(up upstream.Upstream, s *catalog.Snapshot) *attempt {
	a := &attempt{x: x, req: x.req, upstream: up, deployment: s, allowed: up.Replica().Revision.Attempts, sent: time.Now()}
	if s.Options.MaxAttempts != nil {
		a.allowed = *s.Options.MaxAttempts
	}
	if x.deadline.IsZero() {
		x.deadline = a.sent.Add(time.Duration(s.Options.RequestTimeoutSeconds) * time.Second)
	}
	x.out.attempts = x.past.attempts + 1
	return a
}

// run sends the request, and has its answer delivered.
func (a *attempt) run(ctx context.Context, deliver delivery) error {
	x := a.x
	ctx, a.cancel = context.WithDeadlineCause(ctx, x.deadline, errTimeout)
	defer a.cancel()
	if a.allowed > 1 {
		a.upstream.OnFrozen(a.callOff)
	}
	if rest := x.past.rest; rest != nil {
		body := rest.Body(upstream.CountTokens(ctx, a.upstream.Replica(), rest.Prefix))
		x.call.Route, x.call.Body = rest.Route, dialect.ParseBody(rest.Route, nil, "", body)
	}
	res, err := a.upstream.Send(ctx)
	if err != nil {
		return a.explain(ctx, err)
	}
	defer res.Body.Close()
	a.heard()
	if res.StatusCode == http.StatusSwitchingProtocols && !isWebSocket(a.req.Header) {
		return a.explain(ctx, errors.New("it switched protocols unasked"))
	}
	if isReplicasFault(res.StatusCode) && !x.place.want.Incidental {
		f := a.fail(kindOf(a.upstream.Replica().Revision, peek(res)), fmt.Sprint("status ", res.StatusCode), "answered with status %d", res.StatusCode)
		if x.mayRetry(f) {
			return f
		} else if x.out.begun() {
			return f.refusal
		}
	}
	if !x.out.begun() {
		x.out.reader = a.readerOf(res)
	} else if err := a.resume(res); err != nil {
		return err
	}
	return deliver(ctx, a, res, &x.out)
}

func isEventStream(res *http.Response) bool {
	return strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") && res.Header["Content-Encoding"] == nil
}

func (a *attempt) readerOf(res *http.Response) dialect.Reader {
	route, revision, call := a.req.Route, a.upstream.Replica().Revision, &a.x.call
	switch {
	case isEventStream(res):
		stream := &dialect.Stream{Dialect: route.Dialect, KnownEngine: revision.Known && route.Allowed, Reserve: call.Memory}
		_, stream.HideUsage = call.AsksUsage(revision)
		stream.HoldFailure = stream.KnownEngine && a.allowed > 1 && a.failure == nil
		if stream.HoldFailure && route.Resumes && revision.Requests.Continuation != nil {
			stream.Transcript = &dialect.Transcript{Reserve: call.Memory}
		}
		return stream
	case a.req.byModel() || route.Inference():
		return &dialect.Answer{Dialect: route.Dialect, Length: res.ContentLength}
	}
	return &dialect.Answer{}
}

// resume makes an answer the rest of the stream that the caller has begun to get.
func (a *attempt) resume(res *http.Response) error {
	stream, past := a.x.out.stream(), &a.x.past
	if res.StatusCode != http.StatusOK || !isEventStream(res) {
		return past.failure.because(fmt.Sprintf("Another replica refused to go on with it, with status %d.", res.StatusCode))
	}
	stream.Resume()
	if past.rest != nil {
		_, stream.HideUsage = dialect.AskUsage(a.req.Body.Object)
		setBody(res, past.rest.Splice(res.Body))
	}
	return nil
}

// read takes the next bytes of the answer. Once that has its first token, the stall timeout applies.
func (a *attempt) read(from io.Reader, p []byte) (int, error) {
	seconds := a.deployment.Options.StallTimeoutSeconds
	if seconds == nil || a.firstToken == 0 {
		return from.Read(p)
	}
	if timeout := time.Duration(*seconds) * time.Second; a.stall == nil {
		a.stall = time.AfterFunc(timeout, func() { a.callOff(errStalled) })
	} else {
		a.stall.Reset(timeout)
	}
	defer a.stall.Stop() // a caller that reads slowly is no stall
	return from.Read(p)
}

// feed has the reader see the next bytes of the answer, and returns those to pass on.
func (a *attempt) feed(reader dialect.Reader, p []byte) []byte {
	if len(p) == 0 {
		return nil
	}
	a.heard()
	p = reader.Feed(p)
	if a.firstToken == 0 && reader.Progress().Started {
		a.firstToken = max(time.Since(a.sent), 1)
		a.upstream.Started()
	}
	return p
}

func (a *attempt) heard() {
	if lease := a.upstream.Lease(); lease != nil {
		lease.Heard()
	}
}

func (a *attempt) callOff(cause error) {
	a.calledOff.CompareAndSwap(nil, &cause)
	a.cancel()
}

// head returns how an answer begins.
func (a *attempt) head(ctx context.Context, res *http.Response) Head {
	head := Head{Status: res.StatusCode, Header: res.Header, Replica: a.upstream.Replica()}
	if a.x.out.stream() != nil {
		res.Header["X-Accel-Buffering"] = []string{"no"} // for an nginx in front
	}
	if res.ContentLength < 0 || res.ContentLength > relayBuffer {
		head.Deadline, _ = ctx.Deadline()
	}
	return head
}

// explain turns the error of a replica that has broken off into a *failure. Any other is returned as it is, or as a refusal.
func (a *attempt) explain(ctx context.Context, err error) error {
	_, refused := errors.AsType[*refusal.Error](err)
	_, unreached := errors.AsType[*upstream.Unreached](err)
	d := a.deployment
	switch cause := *cmp.Or(a.calledOff.Load(), new(error)); {
	case refused || unreached || errors.Is(err, dialect.ErrStopped):
		return err
	case errors.Is(err, dialect.ErrDiverged):
		return a.x.past.failure.because("Another replica did not go on with the same text.")
	case errors.Is(cause, balance.ErrFrozen):
		return a.fail(died, "it was frozen", "froze")
	case errors.Is(cause, errStalled):
		return a.fail(died, "it stalled", "sent nothing for its stallTimeoutSeconds (%d)", *d.Options.StallTimeoutSeconds)
	case errors.Is(context.Cause(ctx), errTimeout):
		return refusal.New(http.StatusGatewayTimeout, "request_timeout",
			"The request ran past the requestTimeoutSeconds of %q (%d). Ask for less, or raise that option.", d.Name, d.Options.RequestTimeoutSeconds)
	case ctx.Err() != nil: // the caller has left
		return err
	}
	a.x.g.config.Log.Warn("a replica broke off a request", "deployment", d.ID, "replica", a.upstream.Replica().ID, "request", a.req.ID, "error", err)
	return a.fail(died, "it broke off", "broke off the request")
}

// fail records that the replica has failed the attempt. The reason is for its status, and the rest says what it did.
func (a *attempt) fail(kind failureKind, reason, format string, args ...any) *failure {
	if a.failure != nil {
		return a.failure
	}
	lease, replica := a.upstream.Lease(), a.upstream.Replica().ID
	if lease != nil {
		if replica = lease.ID; lease.Removed() {
			kind = stopped
		}
	}
	a.failure = &failure{kind: kind, at: time.Now(), reason: reason, lease: lease, refusal: refusal.New(http.StatusBadGateway, "replica_failed",
		"The replica %s %s; its logs may say why.", replica, fmt.Sprintf(format, args...))}
	a.x.place.blame(a.failure)
	return a.failure
}
