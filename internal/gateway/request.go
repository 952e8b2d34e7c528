package gateway

import (
	"net/http"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/upstream"
	"infergate/internal/traffic"
)

// Request is who asks, for which model, and what. Do does not change it, but releases its body once no further attempt could need it.
type Request struct {
	ID         string
	Received   time.Time
	Credential *access.Credential
	// Background is true of a batch's line, for which nobody waits.
	Background bool
	// Trial is set if the request is one of a trial's.
	Trial *Trial

	// Deployment is the one that the request is addressed to. If it is Nil, the body's model says where to go.
	Deployment uuid.UUID
	// Port is one of that deployment's further ports, or empty for the serving port.
	Port string
	// Revision is the number of the revision that is to answer, as the caller wrote it, or empty for any.
	Revision string

	// Route comes from dialect.FindRoute, and Body from dialect.ParseBody. Whoever makes the body bounds its memory.
	Route dialect.Route
	Query string
	// Header is what a replica gets.
	Header http.Header
	Body   *dialect.Body

	// upload is sent in place of the body, as it comes. unreadable says why a body could not be read.
	upload     *upstream.Upload
	unreadable error
}

// Trial is what a trial asks of the gateway. Such a request has one attempt, is refused rather than wait for a place,
// and is not charged, counted or captured.
type Trial struct {
	// Revision is the number of the one that is to answer.
	Revision int
	// Measured is given what would have been counted.
	Measured func(*traffic.Sample)
}

func (r *Request) byModel() bool { return r.Deployment == uuid.Nil }

// Sink takes an answer.
type Sink interface {
	// Begin is called once, before any Write.
	Begin(Head)
	// Write takes whole events of a stream, or the next bytes of any other answer. It must not keep p.
	Write(p []byte) error
	// Flush is called before the gateway waits for more of the answer.
	Flush() error
}

// Head is how an answer begins.
type Head struct {
	Status int
	// Header is the sink's to keep or change.
	Header http.Header
	// Replica is nil if the gateway answers itself.
	Replica *balance.Replica
	// Target names what answers for a virtual model. Warning is for the caller to read.
	Target, Warning string
	// Attempts counts those made so far. A stream that is resumed takes more.
	Attempts int
	// Deadline is when the request times out. It is zero for an answer that is too short to keep a sink waiting.
	Deadline time.Time
}
