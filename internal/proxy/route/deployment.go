package route

import (
	"crypto/sha256"
	"iter"
	"net/http"
	"time"

	"github.com/google/uuid"

	"infergate/internal/engine"
	"infergate/internal/spec"
)

// Deployment is all that the proxy knows of one. Once it has been given to a Table, it never changes.
type Deployment struct {
	ID, Project uuid.UUID
	Name        string
	// InDefaultProject settles which deployment an admin means by a name that several have.
	InDefaultProject bool
	CreatedAt        time.Time

	Status  spec.DeploymentStatus
	Message string
	// Holds is true if a request that finds no replica is to wait for one; Asleep, if it must wake one too.
	Holds, Asleep bool
	Options       spec.Options

	Public bool
	Host   string
	Ports  []int
	Login  *spec.Login
	Tokens []Token

	// Latest is the revision to describe the deployment by. It is nil if there is none yet.
	Latest *Revision
	// Replicas are those that may take requests.
	Replicas []Replica
	// Split is nil if all replicas are alike, whatever their revisions.
	Split *Split
	// Routers has the addresses of a component that takes requests in the replicas' stead, if there is one.
	Routers []string
}

// Split gives one revision a share of the requests, and the others the rest.
type Split struct {
	Revision uuid.UUID
	Share    float64
}

// Token is an access token.
type Token struct {
	ID        uuid.UUID
	Hash      [sha256.Size]byte
	ExpiresAt time.Time
	// RequestsPerMinute and TokensPerMinute are 0 where there is no limit.
	RequestsPerMinute, TokensPerMinute int64
}

// Revision says how to talk to the engine of a replica.
type Revision struct {
	ID     uuid.UUID
	Number int
	// ServedName is what the engine calls the model. If it is empty, requests keep their own.
	ServedName string
	// Adapters has what the engine calls each adapter.
	Adapters map[string]string
	// Known is true of an engine whose routes and fields Infergate knows.
	Known bool
	// AskUsage is true if the engine's streams have token counts only when they are asked for.
	AskUsage  bool
	Handshake Handshake
	// BootstrapPort is where SGLang's prefill meets its decode. It is 0 for the serving port.
	BootstrapPort int
	// Requests has where the engine's routes differ from the others'.
	Requests engine.Requests
}

// Handshake is how a revision's prefill and decode replicas find each other.
type Handshake int

// The handshakes.
const (
	NoHandshake Handshake = iota
	// InTurn is vLLM's: decode gets what prefill has answered.
	InTurn
	// AtOnce is SGLang's: both get the same request, and wait for each other.
	AtOnce
)

// Replica is somewhere to send requests.
type Replica struct {
	ID       uuid.UUID
	Revision *Revision
	Role     spec.ReplicaRole
	Address  string
	// Workers has the addresses of its other pods that take requests.
	Workers   []string
	Transport http.RoundTripper
}

// Revisions yields the latest revision and those of the replicas, perhaps more than once each.
func (d *Deployment) Revisions() iter.Seq[*Revision] {
	return func(yield func(*Revision) bool) {
		last := d.Latest
		if last != nil && !yield(last) {
			return
		}
		for i := range d.Replicas {
			if revision := d.Replicas[i].Revision; revision != last {
				if last = revision; !yield(revision) {
					return
				}
			}
		}
	}
}
