package model

import (
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/spec"
)

// Viewer is the caller.
type Viewer struct {
	UserID uuid.UUID
	Name   string
	Role   spec.CallerRole
}

// Project is a team's share of the installation.
type Project struct{ *ent.Project }

// Key is an ApiKey.
type Key struct {
	*ent.Key
	Cohort *Cohort[ent.Key]
}

// ProjectPayload is what createProject returns.
type ProjectPayload struct{ Project *Project }

// CreateAPIKeyPayload has a key's text, this once.
type CreateAPIKeyPayload struct {
	APIKey *Key
	Key    string
}
