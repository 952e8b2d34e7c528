package access

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/share"
	"infergate/internal/spec"
)

// Credential is what an inference request has shown of who sent it. At most one of Caller, Tokens and Login is set.
type Credential struct {
	// Caller is the holder of an API key or of an identity provider's token.
	Caller
	// Tokens are the access tokens with the text that was sent, each to another deployment.
	Tokens []*Token
	// Login is not checked until there is a deployment to check it against.
	Login *spec.BasicAuth

	// Problem says what is wrong with the credential, for when a request is refused. A public deployment does not
	// mind a bad one, since OpenAI's clients insist on sending something.
	Problem string
	// Lapsed is true if the credential was meant for this server, but does not hold. A name in its request
	// means a deployment of its own, and must not lead to a stranger's public one.
	Lapsed bool
	// Unchecked is true if the credential may be good, as when its identity provider is out of reach.
	Unchecked bool

	// directory knows the keys that made it.
	directory *Directory
}

// Token is an access token.
type Token struct {
	ID, Deployment, Project uuid.UUID
	// Name is its label, or else its prefix.
	Name      string
	ExpiresAt time.Time
	Limits    Limits

	// generated is false if a caller chose its text.
	generated bool
}

// Anonymous returns the credential of a request that has none.
func Anonymous() *Credential {
	return &Credential{Problem: "The request has no credential. Send an access token or an API key as Authorization: Bearer."}
}

// WithLogin returns the credential of a request with basic auth.
func WithLogin(login spec.BasicAuth) *Credential {
	return &Credential{Login: &login, Problem: "The username and password are not those of a deployment with this name or address."}
}

// Resource is something that credentials can call, and the settings that say which can.
type Resource struct {
	ID, Project uuid.UUID
	// InDefaultProject settles which resource an ADMIN means by a name that several have.
	InDefaultProject bool
	Public           bool
	Login            *spec.Login
	SharedWith       []uuid.UUID
	// Replaces is the deployment whose name a virtual model took. What opens that by its ID opens this too.
	Replaces uuid.UUID
}

// ResourceOfDeployment leaves InDefaultProject for the caller to set.
func ResourceOfDeployment(row *ent.Deployment) Resource {
	return Resource{ID: row.ID, Project: row.ProjectID, Public: row.Public, Login: row.Login, SharedWith: row.SharedWith}
}

// ResourceOfVirtualModel leaves InDefaultProject for the caller to set.
func ResourceOfVirtualModel(row *ent.VirtualModel) Resource {
	return Resource{ID: row.ID, Project: row.ProjectID, SharedWith: row.SharedWith, Replaces: row.ReplacesID}
}

func (r *Resource) is(id uuid.UUID) bool { return id == r.ID || id == r.Replaces && id != uuid.Nil }

// Claim is why a credential may call a resource. A name that fits several means the one with the greatest claim.
type Claim int

// The claims, from the weakest.
const (
	NoClaim Claim = iota
	PublicClaim
	SharedClaim
	CredentialClaim
	DefaultProjectClaim
)

// Claim is the one place that decides what a credential may call.
func (c *Credential) Claim(r *Resource) Claim {
	switch {
	case c.Models != nil && !slices.ContainsFunc(c.Models, r.is):
	case c.Role == spec.Admin && r.InDefaultProject:
		return DefaultProjectClaim
	case c.Role == spec.Admin, slices.Contains(c.Projects, r.Project), c.Token(r) != nil, c.Login != nil && r.Login != nil && r.Login.Admits(*c.Login):
		return CredentialClaim
	case c.sharer(r) != uuid.Nil:
		return SharedClaim
	case r.Public:
		return PublicClaim
	}
	return NoClaim
}

// sharer returns the first of the caller's projects that a resource is shared with, or Nil.
func (c *Credential) sharer(r *Resource) uuid.UUID {
	for _, project := range c.Projects {
		if slices.Contains(r.SharedWith, project) {
			return project
		}
	}
	return uuid.Nil
}

// Token returns the credential's access token to a resource, or nil.
func (c *Credential) Token(r *Resource) *Token {
	for _, token := range c.Tokens {
		if r.is(token.Deployment) {
			return token
		}
	}
	return nil
}

// NameFor returns what usage calls the sender of a request to a resource.
func (c *Credential) NameFor(r *Resource) string {
	switch token := c.Token(r); {
	case token != nil:
		return token.Name
	case len(c.Tokens) > 0:
		return c.Tokens[0].Name
	case c.Name != "":
		return c.Name
	case c.Login != nil && !r.Public:
		return c.Login.Username
	}
	return AnonymousName
}

// AnonymousName stands in usage for those who call a public deployment without a credential for it.
const AnonymousName = "anonymous"

// Owner returns whose shares a request uses. A login has none of its own until it has been checked against a resource.
func (c *Credential) Owner(r *Resource) share.Owner {
	switch {
	case len(c.Tokens) > 0:
		return share.Owner{Project: c.Tokens[0].Project, Credential: c.Tokens[0].ID}
	case c.Login != nil && r != nil && c.Claim(r) == CredentialClaim:
		return share.Owner{Project: r.Project, Credential: r.ID}
	}
	return c.Caller.Owner()
}

// IssuedBy reports whether the credential is a key or an access token of a project.
func (c *Credential) IssuedBy(project uuid.UUID) bool {
	return slices.Contains(c.Projects, project) || slices.ContainsFunc(c.Tokens, func(t *Token) bool { return t.Project == project })
}

// Payer returns the project that pays for a request to a resource. That is the credential's own project, or the
// resource's if the credential has that one too, or none at all.
func (c *Credential) Payer(r *Resource) uuid.UUID {
	switch {
	case c.IssuedBy(r.Project):
	case len(c.Projects) > 0:
		return cmp.Or(c.sharer(r), c.Projects[0])
	case len(c.Tokens) > 0:
		return c.Tokens[0].Project
	}
	return r.Project
}
