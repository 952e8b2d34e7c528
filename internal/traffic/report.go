package traffic

import (
	"time"

	"github.com/google/uuid"
)

// Report is what one instance's gateway is doing.
type Report struct {
	// Applied is the change number of the catalog. No count is older than it.
	Applied int64 `json:"applied"`
	// Running counts requests by replica, also of those that have left the catalog. It has no zeros.
	Running map[uuid.UUID]int `json:"running,omitempty"`
	// Deployments has those that have had a request.
	Deployments map[uuid.UUID]Activity `json:"deployments,omitempty"`
}

// Activity is one deployment's part of a Report.
type Activity struct {
	Running int `json:"running,omitzero"`
	// Held requests wait for a replica, and Queued ones for a place on one.
	Held   int `json:"held,omitzero"`
	Queued int `json:"queued,omitzero"`
	// Background counts the lines of batches that may come to it, or have.
	Background int `json:"background,omitzero"`
	// LastBackground is when one of those last began or ended.
	LastBackground time.Time `json:"lastBackground,omitzero"`
	// LastActive is when a request last began or ended.
	LastActive time.Time `json:"lastActive"`
}

// Open counts the requests that run or wait.
func (a Activity) Open() int { return a.Running + a.Held + a.Queued }

// Ejection says that a gateway passes a replica over.
type Ejection struct {
	Deployment uuid.UUID `json:"deployment"`
	// Until is when the replica is next tried.
	Until time.Time `json:"until"`
	// Reason completes "It is passed over because".
	Reason string `json:"reason"`
	// Sick is true once it has failed so many tries that it should be replaced.
	Sick bool `json:"sick,omitzero"`
}

// Spent is an amount of requests and of tokens, as rate limits count them.
type Spent struct {
	Requests int64 `json:"requests,omitzero"`
	Tokens   int64 `json:"tokens,omitzero"`
}
