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
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/gateway/upstream"
	"infergate/internal/spec"
)

var (
	errTimeout = errors.New("the request timed out")
	errStalled = errors.New("it stalled")
)

// attempt is one try at a request, on the replicas that it has leased.
type attempt struct {
	x        *exchange
	req      *Request
	place    *placement
	upstream upstream.Upstream
	options  *spec.Options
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

func (x *exchange) newAttempt() *attempt {
	p := x.place
	a := &attempt{x: x, req: x.req, place: p, upstream: p.upstream, options: p.target.Options(), sent: time.Now()}
	if a.allowed = a.upstream.Replica().Revision.Attempts; a.options.MaxAttempts != nil {
		a.allowed = *a.options.MaxAttempts
	} else if p.deployment == nil {
		a.allowed = mostAttempts
	}
	if x.req.Trial != nil {
		a.allowed = 1
	}
	if x.deadline.IsZero() {
		x.timeout = a.options.RequestTimeoutSeconds
		x.deadline = a.sent.Add(time.Duration(x.timeout) * time.Second)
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
	call := &a.place.call
	if rest := x.past.rest; rest != nil {
		body := rest.Body(upstream.CountTokens(ctx, a.upstream.Replica(), rest.Prefix))
		call.Route, call.Body, call.Limit = rest.Route, dialect.ParseBody(rest.Route, nil, "", body), nil
	} else {
		call.Limit = a.place.limitEdits(x.charge.Output)
	}
	res, err := a.upstream.Send(ctx)
	if err != nil {
		return a.explain(ctx, err)
	}
	defer res.Body.Close()
	a.heard()
	if err := a.judgeHead(ctx, res); err != nil {
		return err
	}
	if !x.out.begun() {
		x.out.reader = a.readerOf(res)
	} else if err := a.resume(res); err != nil {
		return err
	}
	return deliver(ctx, a, res, &x.out)
}

// judgeHead returns nil if an answer is to go to the caller.
func (a *attempt) judgeHead(ctx context.Context, res *http.Response) error {
	x, status := a.x, res.StatusCode
	switch {
	case status == http.StatusSwitchingProtocols && !isWebSocket(a.req.Header):
		return a.explain(ctx, errors.New("it switched protocols unasked"))
	case status == http.StatusBadRequest && len(a.place.limits) > 1 && !x.out.begun():
		a.place.limits = a.place.limits[1:]
		return errLimitRefused
	case a.place.deployment == nil:
		if f := a.judgeProvider(res); f != nil {
			return f
		}
	case isReplicasFault(status) && !a.place.want.Incidental:
		f := a.fail(kindOf(a.upstream.Replica().Revision, peek(res)), fmt.Sprint("status ", status), "answered with status %d", status)
		if x.mayRetry(f) {
			return f
		} else if x.out.begun() {
			return f.refusal
		}
	}
	return nil
}

func isEventStream(res *http.Response) bool {
	return strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") && res.Header["Content-Encoding"] == nil
}

func (a *attempt) readerOf(res *http.Response) dialect.Reader {
	route, revision, call := a.req.Route, a.upstream.Replica().Revision, &a.place.call
	switch {
	case isEventStream(res):
		stream := &dialect.Stream{Dialect: route.Dialect, KnownEngine: revision.Known && route.Allowed && !revision.Provider, Reserve: call.Memory}
		_, stream.HideUsage = call.AsksUsage(revision)
		stream.HoldFailure = revision.Known && route.Allowed && a.allowed > 1 && a.failure == nil
		if stream.HoldFailure && route.Resumes && revision.Requests.Continuation != nil {
			stream.Transcript = &dialect.Transcript{Reserve: call.Memory}
		}
		return stream
	case a.req.byModel() || route.Inference() || route.Method == http.MethodPost && a.place.target.Price() != nil:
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
	seconds := a.options.StallTimeoutSeconds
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
	if a.x.charge.BoundsCost && a.place.target.Price() == nil {
		head.Warning = noPriceWarning
	}
	if breaker := a.place.breaker; breaker != nil {
		if head.Target = a.place.target.Name(); res.StatusCode < http.StatusBadRequest && a.failure == nil {
			breaker.Succeed()
		}
	}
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
	target := a.place.target
	switch cause := *cmp.Or(a.calledOff.Load(), new(error)); {
	case refused || unreached || errors.Is(err, dialect.ErrStopped):
		return err
	case errors.Is(err, dialect.ErrDiverged):
		return a.x.past.failure.because("Another replica did not go on with the same text.")
	case errors.Is(cause, balance.ErrFrozen):
		return a.fail(died, "it was frozen", "froze")
	case errors.Is(cause, errStalled):
		return a.fail(died, "it stalled", "sent nothing for its stallTimeoutSeconds (%d)", *a.options.StallTimeoutSeconds)
	case errors.Is(context.Cause(ctx), errTimeout):
		a.blameSilence()
		return refusal.New(http.StatusGatewayTimeout, "request_timeout",
			"The request ran past the requestTimeoutSeconds of %q (%d). Ask for less, or raise that option.", target.Name(), a.x.timeout)
	case ctx.Err() != nil: // the caller has left
		if time.Since(a.sent) > longSilence {
			a.blameSilence()
		}
		return err
	}
	a.x.g.config.Log.Warn("a replica broke off a request", "deployment", target.ID(), "replica", a.upstream.Replica().ID, "request", a.req.ID, "error", err)
	return a.fail(died, "it broke off", "broke off the request")
}

// fail records that the replica has failed the attempt. The reason is for its status, and the rest says what it did.
func (a *attempt) fail(kind failureKind, reason, format string, args ...any) *failure {
	if a.failure != nil {
		return a.failure
	}
	lease, replica, what := a.upstream.Lease(), a.upstream.Replica().ID, fmt.Sprintf(format, args...)
	if lease != nil {
		if replica = lease.ID; lease.Removed() {
			kind = stopped
		}
	}
	told := refusal.New(http.StatusBadGateway, "replica_failed", "The replica %s %s; its logs may say why.", replica, what)
	if provider := a.place.target.Provider; provider != nil { // nothing here has died
		kind, told = errored, refusal.New(http.StatusBadGateway, "provider_failed", "The provider %q %s.", provider.Name, what)
	}
	a.failure = &failure{kind: kind, at: time.Now(), reason: reason, lease: lease, refusal: told}
	a.place.blame(a.failure)
	return a.failure
}
