package traffic

import (
	"time"

	"github.com/google/uuid"
)

// Outcome is how a request ended.
type Outcome int

// The outcomes.
const (
	Answered Outcome = iota
	// Refused is a 4xx answer.
	Refused
	// Failed is a 5xx answer or a broken stream.
	Failed
	// Abandoned is a request whose client hung up.
	Abandoned
)

func (o Outcome) String() string { return [...]string{"answered", "refused", "failed", "abandoned"}[o] }

// Source is what answered a request. Revision is zero if the request reached no replica. A provider's ID
// stands in for a deployment's.
type Source struct {
	Deployment, Revision uuid.UUID
}

// Account is who asked, for what, and what answered.
type Account struct {
	Source
	// Project owns the deployment, and is zero if none answered. Payer is the caller's project.
	Project, Payer uuid.UUID
	// Token and Key are zero unless the caller used one.
	Token, Key uuid.UUID
	// Model is the name that was asked for, and Target that of the deployment, adapter or provider's model that answered.
	Model, Target string
	// Credential names the caller, and Price is the target's as spec.Price writes it.
	Credential, Price string
}

// Sample is one finished request.
type Sample struct {
	Account
	Ended   time.Time
	Outcome Outcome
	// Unadmitted is true if the request was refused before it could ask for a replica, as by a rate limit.
	Unadmitted                                   bool
	PromptTokens, CachedTokens, CompletionTokens int64
	// EstimatedTokens counts those of the prompt and completion tokens that the engine did not report.
	EstimatedTokens int64
	// Busy is how long a replica had the request, and FirstToken how long that replica took until the first token of a
	// good answer, with the wait in the queue. Neither counts time spent held. FirstToken is 0 if there was none.
	Busy, FirstToken time.Duration
	// TokenTime is the mean time for each token after the first. It is measured only during a rollout.
	TokenTime time.Duration
	// Queued is how long it waited for a place. It is 0 if its deployment has no queue.
	Queued time.Duration
}
