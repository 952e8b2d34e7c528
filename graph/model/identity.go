package model

import (
	"time"

	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Project is a team's share of the installation.
type Project struct {
	*ent.Project
	Cohort *Cohort[ent.Project]
}

// Key is an ApiKey.
type Key struct {
	*ent.Key
	Cohort *Cohort[ent.Key]
}

// Budget is a credential's or a project's, with what has been spent of it.
type Budget struct {
	*spec.Budget
	SpentCost   decimal.Decimal
	SpentTokens int64
	ResetsAt    time.Time
}

// ProjectPayload is what createProject and updateProject return.
type ProjectPayload struct {
	Project  *Project
	Warnings []fault.Warning
}

// CreateAPIKeyPayload has a key's text, this once.
type CreateAPIKeyPayload struct {
	KeyPayload
	Key string
}

// KeyPayload is what updateApiKey returns.
type KeyPayload struct {
	APIKey   *Key
	Warnings []fault.Warning
}
