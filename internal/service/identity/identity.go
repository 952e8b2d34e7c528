// Package identity creates and deletes projects, API keys and access tokens. Package access reads them, to say
// who is calling.
package identity

import (
	"time"

	"infergate/internal/fault"
	"infergate/internal/service"
)

// Service changes projects and credentials.
type Service struct{ deps service.Deps }

// New returns a service.
func New(deps service.Deps) *Service { return &Service{deps} }

func checkExpiry(p *fault.Problems, at *time.Time, now time.Time) {
	if at != nil && !at.After(now) {
		p.Add("expiresAt", "is %s, which has passed; give a time in the future", at.UTC().Format(time.RFC3339))
	}
}

// prefix returns enough of a credential to tell it from others, and never more than a quarter of it.
func prefix(credential string) string {
	return credential[:min(10, len(credential)/4)]
}
