// Package notify tells webhooks of events. A notice is stored in the transaction of the change that it tells of, and
// the leader sends it until a receiver has taken it.
package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/webhook"
)

// The types of event.
const (
	DeploymentFailed    = "deployment.failed"
	DeploymentDegraded  = "deployment.degraded"
	DeploymentRecovered = "deployment.recovered"
	RolloutSucceeded    = "rollout.succeeded"
	RolloutRolledBack   = "rollout.rolled_back"
	RolloutFailed       = "rollout.failed"
	RolloutWaiting      = "rollout.waiting"
	BudgetWarning       = "budget.warning"
	BudgetExhausted     = "budget.exhausted"
	BatchEnded          = "batch.ended"
	// Test goes to one webhook, whichever events that has asked for.
	Test = "webhook.test"
)

// Events lists those that a webhook can ask for.
var Events = []string{
	DeploymentFailed, DeploymentDegraded, DeploymentRecovered, RolloutSucceeded, RolloutRolledBack, RolloutFailed, RolloutWaiting,
	BudgetWarning, BudgetExhausted, BatchEnded,
}

// Notice is one event. It must have no prompt, and no line of a log.
type Notice struct {
	Event string
	// Project is Nil for an event that belongs to none.
	Project uuid.UUID
	// Text is for people, and Data for programs.
	Text string
	Data map[string]any
}

// chatMarkup keeps a name such as <!channel> from meaning anything to a chat tool.
var chatMarkup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Enqueue stores notices for each webhook that wants them.
func Enqueue(ctx context.Context, db *ent.Client, notices ...Notice) error {
	if len(notices) == 0 {
		return nil
	}
	webhooks, err := db.Webhook.Query().Select(webhook.FieldProjectID, webhook.FieldEvents).All(ctx)
	if err != nil {
		return fmt.Errorf("read the webhooks: %w", err)
	}
	for _, n := range notices {
		for _, w := range webhooks {
			if w.ProjectID != uuid.Nil && w.ProjectID != n.Project || w.Events != nil && !slices.Contains(w.Events, n.Event) {
				continue
			}
			if _, err := EnqueueFor(ctx, db, w.ID, n); err != nil {
				return err
			}
		}
	}
	return nil
}

// EnqueueFor stores a notice for one webhook.
func EnqueueFor(ctx context.Context, db *ent.Client, webhook uuid.UUID, n Notice) (*ent.Delivery, error) {
	now := now()
	body, err := json.Marshal(map[string]any{"type": n.Event, "timestamp": now, "text": chatMarkup.Replace(n.Text), "data": n.Data})
	if err != nil {
		return nil, err
	}
	row, err := db.Delivery.Create().SetWebhookID(webhook).SetCreatedAt(now).SetEvent(n.Event).SetBody(string(body)).SetNextAttemptAt(now).Save(ctx)
	if err != nil {
		return nil, fmt.Errorf("store a notice for a webhook: %w", err)
	}
	return row, nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
