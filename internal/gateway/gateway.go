// Package gateway carries inference requests to replicas, and their answers back. It works from memory, so it
// serves on while the database is down.
//
// Do is the way in. It makes an exchange of a Request, which finds the model in the catalog, has the request
// admitted, and then makes attempts until the answer is whole. Each attempt relays its part of the answer to a Sink.
// A placement gets attempts onto one target, and a fallback moves them between the targets of a virtual model.
// The files that begin with http turn HTTP requests into Requests, and are one kind of Sink.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/telemetry"
	"infergate/internal/share"
	"infergate/internal/spec"
	"infergate/internal/traffic"
	"infergate/internal/traffic/budget"
)

// ErrCut means that an answer has begun, and cannot be finished.
var ErrCut = errors.New("the answer was cut short")

// Config is what a Gateway is made of.
type Config struct {
	Catalog *catalog.Catalog
	// Identify returns the credential that a bearer stands for.
	Identify func(ctx context.Context, bearer string, now time.Time) *access.Credential
	// Sync returns once the catalog and the credentials have all that was committed before the call, or soon if the
	// database does not answer. It is called only before a refusal or a list of models.
	Sync func(context.Context)
	// Wake starts a sleeping deployment.
	Wake func(ctx context.Context, deployment uuid.UUID) error
	// Ledger has what budgets have spent, and ProjectBudget returns a project's budget, or nil.
	Ledger        *budget.Ledger
	ProjectBudget func(project uuid.UUID) *spec.Budget
	// ProjectName returns "" for a project that does not exist.
	ProjectName func(project uuid.UUID) string
	// Telemetry is nil if single requests are not followed.
	Telemetry *telemetry.Telemetry
	// OwnHosts are the server's own names, which no deployment can take.
	OwnHosts []string
	Limits   config.Limits
	// OpenRequests counts the HTTP requests under way. The API counts its own there too.
	OpenRequests *share.Pool
	// Pace slows only large uploads and refusals. Other inference costs little, and has rate limits.
	Pace *share.Pace
	Log  *slog.Logger
}

// Gateway serves /v1/, /d/ and deployments' own domains.
type Gateway struct {
	Meter    traffic.Meter
	Captures traffic.Captures
	Limiter  *admit.Limiter
	// Batches, if set, serves /v1/files and /v1/batches. Its error is a refusal if it has written nothing.
	Batches func(http.ResponseWriter, *http.Request, *access.Credential) error
	// Mirror, if set, is shown each live request to a deployment whose trial wants copies. It must not wait or keep the body.
	// renamed is true if the body's model is a name for the target.
	Mirror func(target catalog.Target, req *Request, renamed bool)

	config Config
	memory *admit.Memory
	holder admit.Holder
	split  splitCounts
}

// New returns a gateway.
func New(config Config) *Gateway {
	g := &Gateway{config: config, Limiter: admit.NewLimiter(), memory: admit.NewMemory(config.Limits)}
	g.holder.Limits, g.holder.Wake, g.holder.Log = &g.config.Limits, config.Wake, config.Log
	return g
}

// Do serves a request. It returns nil once the sink has a whole answer, which may be a refusal. Otherwise the error
// is ErrCut, or that of ctx or the sink.
func (g *Gateway) Do(ctx context.Context, req *Request, sink Sink) error {
	return g.serve(ctx, req, sink, relay)
}

// Reserve returns an empty part of an owner's share of the memory for bodies.
func (g *Gateway) Reserve(owner share.Owner) *admit.Reservation {
	r := &admit.Reservation{}
	r.Open(g.memory, owner)
	return r
}

// ShortOfMemory reports whether work that can wait should leave that memory to live requests.
func (g *Gateway) ShortOfMemory() bool { return g.memory.Short() }
