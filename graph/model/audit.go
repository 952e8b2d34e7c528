package model

import "infergate/ent"

// AuditEvent is one mutation.
type AuditEvent struct{ *ent.AuditEvent }

// Webhook is an address that is told of events.
type Webhook struct {
	*ent.Webhook
	Cohort *Cohort[ent.Webhook]
}

// The payloads of mutations.
type (
	WebhookPayload struct {
		Webhook *Webhook
		Changed bool
		Secret  *string
	}
	TestWebhookPayload struct{ Delivery *ent.Delivery }
	AddToSetPayload    struct{ Added int }
)
