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
	Held    int `json:"held,omitzero"`
	// LastActive is when a request last began or ended.
	LastActive time.Time `json:"lastActive"`
}

// Spent is an amount of requests and of tokens, as rate limits count them.
type Spent struct {
	Requests int64 `json:"requests,omitzero"`
	Tokens   int64 `json:"tokens,omitzero"`
}
