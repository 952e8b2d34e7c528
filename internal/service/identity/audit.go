package identity

import (
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/spec"
)

// auditedCredential is what the audit shows of a key or an access token. It has no prefix, which gives away a part of a chosen token.
type auditedCredential struct {
	Name              *string         `json:"name,omitzero"`
	Role              spec.CallerRole `json:"role,omitzero"`
	Deployment        uuid.UUID       `json:"deploymentId,omitzero"`
	PlanOnly          bool            `json:"planOnly,omitzero"`
	Models            []uuid.UUID     `json:"models,omitzero"`
	ExpiresAt         *time.Time      `json:"expiresAt,omitzero"`
	RequestsPerMinute *int            `json:"requestsPerMinute,omitzero"`
	TokensPerMinute   *int            `json:"tokensPerMinute,omitzero"`
	MaxConcurrency    *int            `json:"maxConcurrency,omitzero"`
	Priority          spec.Priority   `json:"priority"`
	Budget            *spec.Budget    `json:"budget,omitzero"`
}

func auditedKey(k *ent.Key) auditedCredential {
	a := auditedCredential{
		Role: k.Role, PlanOnly: k.PlanOnly, Models: k.Models,
		RequestsPerMinute: k.RequestsPerMinute, TokensPerMinute: k.TokensPerMinute, MaxConcurrency: k.MaxConcurrency, Priority: k.Priority, Budget: k.Budget,
	}
	if k.ExpiresAt != nil {
		a.ExpiresAt = new(k.ExpiresAt.UTC())
	}
	return a
}

func auditedToken(t *ent.AccessToken) auditedCredential {
	return auditedCredential{
		Name: t.Name, Deployment: t.DeploymentID, ExpiresAt: new(t.ExpiresAt.UTC()),
		RequestsPerMinute: t.RequestsPerMinute, TokensPerMinute: t.TokensPerMinute, MaxConcurrency: t.MaxConcurrency, Priority: t.Priority, Budget: t.Budget,
	}
}
