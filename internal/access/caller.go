// Package access says who is calling, and what they may do.
package access

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"infergate/internal/fault"
	"infergate/internal/share"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// users is the namespace of user IDs.
var users = uuid.MustParse("5d0c3f0e-7b1a-4c56-9a39-0f6f4f1b8e21")

// UserID returns the ID of the user with this name. It is the same for all of their keys.
func UserID(name string) uuid.UUID {
	return uuid.NewSHA1(users, []byte(name))
}

// Caller is whoever sent a request. The zero value may do nothing.
type Caller struct {
	UserID uuid.UUID
	Name   string
	Role   spec.CallerRole
	// KeyID is Nil for the admin key and for an identity provider's tokens.
	KeyID uuid.UUID
	// Projects does not limit an ADMIN.
	Projects []uuid.UUID
	// Limits are those of the API key.
	Limits Limits
	// PlanOnly is true of a key that changes nothing, and is shown no variable's value.
	PlanOnly bool
	// Models, unless it is nil, lists the only deployments and virtual models that a CALLER key opens.
	Models []uuid.UUID

	// hash is that of the key or access token. It is empty for an identity provider's token.
	hash string
}

type callerKey struct{}

// With returns a context that carries the caller, and whose work counts against the caller's shares.
func With(ctx context.Context, caller Caller) context.Context {
	return share.WithOwner(context.WithValue(ctx, callerKey{}, caller), caller.Owner())
}

// Owner returns whose shares the caller uses. A user without a project, such as an ADMIN, stands for one.
func (c Caller) Owner() share.Owner {
	owner := share.Owner{Project: c.UserID, Credential: cmp.Or(c.KeyID, c.UserID)}
	if len(c.Projects) > 0 {
		owner.Project = c.Projects[0]
	}
	return owner
}

// From returns the caller that the context carries.
func From(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// Scope returns what the caller may see.
func (c Caller) Scope() query.Scope {
	return query.Scope{Role: c.Role, Projects: c.Projects, PlanOnly: c.PlanOnly}
}

// In reports whether the caller may read a project's deployments.
func (c Caller) In(project uuid.UUID) bool {
	return c.Role == spec.Admin || (c.Is(spec.Viewer) && slices.Contains(c.Projects, project))
}

// SeesValues reports whether the caller may see the values of variables, and a replica's last lines.
func (c Caller) SeesValues() bool { return c.Is(spec.Member) && !c.PlanOnly }

// RequireValues refuses a caller who may not see what can have values or prompts in it.
func (c Caller) RequireValues(action string) error {
	if c.PlanOnly {
		return fault.New(fault.Forbidden, "a planOnly key cannot %s; use a MEMBER's key", action)
	}
	return c.Require(spec.Member, action)
}

// Is reports whether the caller has a role, or a higher one.
func (c Caller) Is(role spec.CallerRole) bool {
	ranks := []spec.CallerRole{spec.Viewer, spec.Member, spec.Admin}
	return slices.Index(ranks, c.Role) >= slices.Index(ranks, role)
}

// Require refuses a caller who lacks a role. The action reads on from "to", as in "read logs".
func (c Caller) Require(role spec.CallerRole, action string) error {
	switch {
	case c.Role == "":
		return errNoKey
	case !c.Is(role):
		return fault.New(fault.Forbidden, "it takes the role %s to %s, and yours is %s; ask an ADMIN", role, action, c.Role)
	}
	return nil
}
