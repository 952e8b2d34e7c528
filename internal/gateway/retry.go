package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"

	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/traffic"
)

// mostDeaths is how many replicas may die under one request. It may be what kills them.
const mostDeaths = 2

type failureKind int

const (
	// errored is an answer of 5xx, or an error event. The replica lives, and may be overloaded.
	errored failureKind = iota
	// died is a broken connection, a stall, a freeze, or an error in which the engine says that it is dead.
	died
	// stopped is any failure of a replica that was on its way out, as when its drain time has run out.
	stopped
)

// failure is a replica's failure of one attempt.
type failure struct {
	kind failureKind
	at   time.Time
	// refusal is what the caller is told if the request ends here.
	refusal *refusal.Error
	// reason is for the replica's status.
	reason string
	// lease is nil if a router chose the replica.
	lease *balance.Lease
	// needs is the revision that has to answer next, or Nil for any.
	needs uuid.UUID
	// retries is true once it has been decided to try again, and resumes if the answer had begun by then.
	retries, resumes bool
}

func (f *failure) Error() string { return f.refusal.Message }
func (f *failure) Unwrap() error { return f.refusal }

// because returns the refusal with the reason why the request ends with this failure.
func (f *failure) because(reason string) *refusal.Error {
	e := *f.refusal
	e.Message += " " + reason
	return &e
}

// history is what came of a request's earlier attempts.
type history struct {
	attempts, deaths int
	// failure is the last one.
	failure *failure
	// rest is set if the next attempt is to ask for the rest of the answer, and not for all of it.
	rest             *dialect.Continuation
	busy, firstToken time.Duration
}

func (h *history) end(a *attempt) {
	h.busy, h.firstToken = h.busy+time.Since(a.sent), cmp.Or(h.firstToken, a.firstToken)
	if a.failure != nil {
		h.attempts, h.failure = h.attempts+1, a.failure
	}
}

// obstacle says why a request that has failed must not be tried again, whatever the replicas, or else "".
func (h *history) obstacle(allowed int) string {
	switch {
	case h.deaths >= mostDeaths:
		return "Two replicas died under this request, so it may be the cause. Do not send it again as it is."
	case allowed <= 1:
		return "The request was not sent again, since it may have run. The option maxAttempts allows that."
	case h.attempts+1 >= allowed:
		return fmt.Sprintf("It has had its %d attempts (maxAttempts).", allowed)
	}
	return ""
}

// mayRetry decides whether another attempt follows a failure, and prepares for it. If none does, it adds the reason
// to the failure's refusal.
func (x *exchange) mayRetry(f *failure) bool {
	if f.kind == died {
		x.past.deaths++
	}
	x.place.excludeAnswerer()
	obstacle := x.past.obstacle(x.attempt.allowed)
	switch {
	case obstacle != "":
	case x.req.upload != nil || x.req.Body.Released() && !x.out.begun():
		obstacle = "The request was not sent again, since its body is not kept."
	case x.out.begun() && !x.prepareResumption():
		obstacle = "No other replica can go on with this kind of answer, so send the request again."
	case f.kind == errored && !x.place.hasReplica():
		obstacle = "There is no other replica to try."
	case f.kind == errored && (f.lease == nil || !f.lease.Trial()) && !x.target.Deployment.Retries.Spend():
		obstacle = "It was not sent again, since so many requests fail."
	default:
		if f.retries, f.resumes = true, x.out.begun(); f.resumes {
			f.needs = x.attempt.upstream.Replica().Revision.ID
		}
		return true
	}
	f.refusal = f.because(obstacle)
	f.refusal.Final = x.past.deaths >= mostDeaths
	return false
}

// prepareResumption reports whether another replica of the same revision can go on with the stream that has begun.
func (x *exchange) prepareResumption() bool {
	stream, revision := x.out.stream(), x.attempt.upstream.Replica().Revision
	if stream == nil || x.req.Body.Released() {
		return false
	}
	x.place.want.Revision = revision.Number
	if stream.Untouched() {
		return true
	}
	// The request for the rest is a copy of the body, and making it takes about as much again.
	if !stream.Resumable() || x.memory.Grow(2*x.req.Body.Size) != nil {
		return false
	}
	x.past.rest = dialect.Continue(x.req.Route, x.req.Body.Object, stream.Transcript, revision.Requests.Continuation)
	return x.past.rest != nil
}

// blame tells the pool of a failure, unless the request looks like the cause: it has had an error on another replica too.
func (p *placement) blame(f *failure) {
	earlier := p.failure
	switch p.failure = f; {
	case f.lease == nil:
	case earlier == nil || earlier.kind != errored || f.kind != errored:
		f.lease.Failed(f.reason)
	case earlier.lease != nil && len(p.doubtful) == 0:
		earlier.lease.Excuse()
		p.doubtful = append(p.doubtful, earlier, f)
	default:
		p.doubtful = append(p.doubtful, f)
	}
}

// succeed tells the pool that a replica has answered, which shows that the request was not the cause of any failure.
func (p *placement) succeed(lease *balance.Lease) {
	for _, f := range p.doubtful {
		f.lease.Failed(f.reason)
	}
	lease.Succeeded()
}

// kindOf tells from an engine's error whether the engine lives on.
func kindOf(revision *balance.Revision, words []byte) failureKind {
	switch {
	case dialect.SaysAborted(words):
		return stopped
	case revision.Requests.DeadWords != "" && bytes.Contains(words, []byte(revision.Requests.DeadWords)):
		return died
	}
	return errored
}

// countRetry counts a failed attempt against its revision, once another has followed it.
func (x *exchange) countRetry(failed *attempt) {
	if failed != nil && failed.failure != nil {
		source := traffic.Source{Deployment: failed.deployment.ID, Revision: failed.upstream.Replica().Revision.ID}
		x.g.Meter.RecordRetry(source, failed.failure.resumes, time.Now())
	}
}

// isReplicasFault reports whether another replica might give another status.
func isReplicasFault(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}
