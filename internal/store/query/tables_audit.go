package query

import (
	"context"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/delivery"
)

func toAdmins(View) fragment { return never }

// AuditEvents are for ADMINs.
var AuditEvents = &Table[ent.AuditEvent]{
	name: "audit_events", noun: "audit event",
	load:    loader(func(c *ent.Client) *ent.AuditEventQuery { return c.AuditEvent.Query() }),
	ids:     func(e *ent.AuditEvent) rowIDs { return rowIDs{id: e.ID} },
	visible: toAdmins,
	fields: fields{
		"actor":        operators(column("audit_events.actor"), compareText),
		"credentialId": operators(column("audit_events.credential_id"), compareIDs(Keys)),
		"projectId":    operators(nullable("audit_events.project_id"), compareIDs(Projects)),
		"action":       operators(column("audit_events.action"), compareText),
		"subject":      operators(nullable("audit_events.subject"), compareText),
		"forbidden":    direct(column("audit_events.forbidden"), compareFlags),
		"createdAt":    operators(column("audit_events.created_at"), compareTimes),
	},
	orders: onlyByCreation(func(e *ent.AuditEvent) time.Time { return e.CreatedAt }),
}

// Webhooks are for ADMINs.
var Webhooks = &Table[ent.Webhook]{
	name: "webhooks", noun: "webhook", named: "TRUE",
	load:    loader(func(c *ent.Client) *ent.WebhookQuery { return c.Webhook.Query() }),
	ids:     func(w *ent.Webhook) rowIDs { return rowIDs{id: w.ID} },
	visible: toAdmins,
	fields: fields{
		"name":      operators(column("webhooks.name"), compareText),
		"projectId": operators(nullable("webhooks.project_id"), compareIDs(Projects)),
		"createdAt": operators(column("webhooks.created_at"), compareTimes),
	},
	orders: map[string]sortKey[ent.Webhook]{
		"NAME":       sortBy("name", func(w *ent.Webhook) string { return w.Name }),
		"CREATED_AT": sortBy("created_at", func(w *ent.Webhook) time.Time { return w.CreatedAt }),
	},
}

// deliveriesShown is how many of a webhook's are.
const deliveriesShown = 50

// Deliveries returns the latest of a webhook that was found through the view.
func Deliveries(ctx context.Context, v View, webhook uuid.UUID) ([]*ent.Delivery, error) {
	return v.client.Delivery.Query().Where(delivery.WebhookID(webhook)).Order(ent.Desc(delivery.FieldID)).Limit(deliveriesShown).All(ctx)
}
