package model

import "infergate/ent"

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

// KeyPayload is what updateApiKey returns.
type KeyPayload struct{ APIKey *Key }
