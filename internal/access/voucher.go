package access

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Voucher is stored with work that runs later in a credential's name. It opens nothing by itself.
type Voucher struct {
	// Hash is that of a key or an access token, which has to hold for as long as the work runs.
	Hash string `json:"hash,omitzero"`
	// The rest is what an identity provider has said of a user. Its token would expire long before the work ends.
	UserID   uuid.UUID       `json:"userId,omitzero"`
	Name     string          `json:"name,omitzero"`
	Role     spec.CallerRole `json:"role,omitzero"`
	Projects []uuid.UUID     `json:"projects,omitzero"`
}

// Voucher returns the credential's, for work in one of its projects.
func (c *Credential) Voucher(project uuid.UUID) Voucher {
	if c.hash != "" {
		return Voucher{Hash: c.hash}
	}
	v := Voucher{UserID: c.UserID, Name: c.Name, Role: c.Role, Projects: slices.Clone(c.Projects)}
	if i := slices.Index(v.Projects, project); i > 0 { // the first pays for what is shared or public
		v.Projects[0], v.Projects[i] = project, v.Projects[0]
	}
	return v
}

// Redeem returns a voucher's credential as it is now, or nil if that has expired or was revoked.
func (a *Authenticator) Redeem(v Voucher, now time.Time) *Credential {
	if v.Hash == "" {
		return &Credential{Caller: Caller{UserID: v.UserID, Name: v.Name, Role: v.Role, Projects: v.Projects}, directory: a.Directory}
	}
	tokens := slices.DeleteFunc(slices.Clone(a.Directory.tokens(v.Hash)), func(t *Token) bool { return !now.Before(t.ExpiresAt) })
	if len(tokens) > 0 {
		return &Credential{Tokens: tokens, directory: a.Directory}
	}
	if caller, err := a.holderOf(v.Hash); err == nil {
		return &Credential{Caller: caller, directory: a.Directory}
	}
	return nil
}
