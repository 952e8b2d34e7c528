package proxy

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/internal/proxy/openai"
	"infergate/internal/proxy/route"
	"infergate/internal/traffic"
)

// statusHungUp is nginx's code for a client that left before it had an answer. Only captures show it.
const statusHungUp = 499

// errCut means that an answer that has begun cannot be finished.
var errCut = errors.New("the answer was cut short")

// call is one request on its way through the proxy.
type call struct {
	*Proxy
	w        http.ResponseWriter
	r        *http.Request
	id       string
	received time.Time

	// Where the request is addressed: to a domain, to /d/<target>:<port>, or else to the model that it names.
	domain *route.Pool
	target uuid.UUID
	port   string
	// path is the one for the replica, spelled as the client did, and prefix what was cut off before it.
	prefix, path string
	endpoint     endpoint
	body         body

	caller caller
	pool   *route.Pool
	want   route.Want
	// renames is true if the request names the deployment as its model, and so needs the engine's name for it.
	renames bool

	lease, prefill *route.Lease
	router         string
	deadRouters    []string
	sent           time.Time
	status         int
	sample         traffic.Sample
	// guessedTokens is what the answer seems to have, for when its engine does not say.
	guessedTokens int64
	capture       *traffic.Capture
}

func (c *call) serve() {
	c.received, c.id = time.Now(), requestID(c.r.Header)
	c.w.Header()[headerRequestID] = []string{c.id}
	defer c.finish()

	err := c.carry()
	if err == nil {
		return
	}
	refusal, refused := errors.AsType[*openai.Error](err)
	if refused && c.r.Context().Err() == nil {
		c.refuse(refusal)
		return
	}
	if c.sample.Outcome = traffic.Abandoned; errors.Is(err, errCut) {
		c.sample.Outcome = traffic.Failed
	}
	if c.status == 0 {
		c.status = statusHungUp
	}
	// Only a broken connection tells a client that it has not had the whole answer.
	panic(http.ErrAbortHandler)
}

// carry takes the request through each step. Its error is an *openai.Error to answer with, errCut, or
// anything else if the client has gone.
func (c *call) carry() error {
	if err := c.parsePath(); err != nil {
		return err
	}
	c.identify()
	if c.listsModels() {
		return c.models()
	}
	// Where the path says enough, a stranger is turned away before the body is read.
	if c.byModel() {
		if err := c.readBody(); err != nil {
			return err
		}
	}
	if err := c.insist(c.resolve); err != nil {
		return err
	}
	if !c.byModel() {
		if err := c.readBody(); err != nil {
			return err
		}
	}
	c.beginCapture()
	if err := c.aim(); err != nil {
		return err
	}
	if err := c.limit(); err != nil {
		return err
	}
	return c.forward()
}

// insist repeats a lookup that fails, after catching up: what a caller has just seen in the API must hold here too.
func (c *call) insist(lookup func() error) error {
	if lookup() == nil {
		return nil
	}
	c.config.Directory.CatchUp(c.r.Context())
	c.identify()
	return lookup()
}

func (c *call) refuse(e *openai.Error) {
	body, h := e.Body(), c.w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("X-Content-Type-Options", "nosniff")
	if e.RetryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(e.RetryAfter))
	}
	if e.Status == http.StatusUnauthorized {
		h.Set("WWW-Authenticate", c.challenge())
	}
	c.writeHeader(e.Status)
	_ = c.write(body)
}

func (c *call) writeHeader(status int) {
	c.status = status
	switch {
	case status >= http.StatusInternalServerError:
		c.sample.Outcome = traffic.Failed
	case status >= http.StatusBadRequest:
		c.sample.Outcome = traffic.Refused
	}
	if status != http.StatusSwitchingProtocols {
		c.w.WriteHeader(status)
	}
}

func (c *call) write(p []byte) error {
	if c.capture != nil {
		c.capture.Response.Add(p)
	}
	_, err := c.w.Write(p)
	return err
}

func (c *call) beginCapture() {
	options := c.pool.View().Options.Capture
	if options == nil || rand.Float64() >= options.SampleRate {
		return
	}
	c.capture = &traffic.Capture{
		ReceivedAt: c.received, ExpiresAt: c.received.AddDate(0, 0, options.RetentionDays),
		Method: c.r.Method, Path: strings.Clone(c.path),
		Request: traffic.Excerpt{Keep: options.Bodies}, Response: traffic.Excerpt{Keep: options.Bodies},
	}
	c.capture.Request.Add(c.body.data)
	if c.body.stream != nil {
		c.body.stream.excerpt = &c.capture.Request
	}
}

// finish gives back all that the call holds, and counts it if it got as far as a deployment.
func (c *call) finish() {
	c.dropBody()
	c.body.stream.end()
	// The count comes first, so that a drained replica's requests are all in the totals.
	defer c.lease.Release()
	defer c.prefill.Release()
	if c.pool == nil {
		return
	}
	d, s := c.pool.View(), &c.sample
	s.Ended, s.Deployment, s.Project, s.Key = time.Now(), d.ID, d.Project, c.caller.key.ID
	if c.lease != nil && !c.sent.IsZero() {
		s.Revision, s.Busy = c.lease.Revision.ID, s.Ended.Sub(c.sent)
	}
	if token := c.caller.token(c.pool); token != nil {
		s.Token = token.ID
		c.charge(token)
	}
	c.Meter.Record(s)
	if capture := c.capture; capture != nil {
		capture.Source, capture.Project = s.Source, s.Project
		capture.Status, capture.Latency = c.status, s.Ended.Sub(c.received)
		if s.Revision != uuid.Nil {
			capture.Replica = c.lease.ID
		}
		c.Captures.Offer(capture)
	}
}
