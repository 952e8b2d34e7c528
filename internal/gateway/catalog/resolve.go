package catalog

import (
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway/refusal"
	"infergate/internal/spec"
)

const (
	// maxModelBytes is more than a deployment's name and an adapter's can have together.
	maxModelBytes = 2 << 10
	// idClaim is any claim to a deployment that is named by its ID, which outranks every name.
	idClaim = access.DefaultProjectClaim + 1
)

// Resolve returns the model that a credential means by <virtual model>, <deployment> or <deployment>:<adapter>.
//
// A name may have colons of its own, so there can be several readings. The strongest claim wins, and only then the
// longest name. Otherwise another project could catch an adapter's requests with a public deployment named after it.
func (c *Catalog) Resolve(credential *access.Credential, name string) (Model, error) {
	best, strongest := c.virtualsNamed(credential, name)
	var lacking Target // a deployment that fits, but has no such adapter
	for end := len(name); end > 0 && len(name) <= maxModelBytes; end = strings.LastIndexByte(name[:end], ':') {
		adapter := strings.TrimPrefix(name[end:], ":")
		for d, claim := range c.named(credential, name[:end]) {
			switch target := (Target{Deployment: d, Adapter: adapter}); {
			case end < len(name) && !slices.Contains(d.Snapshot().Adapters(), adapter):
				lacking = target
			case claim > strongest:
				best, strongest = append(best[:0], Model{Target: target}), claim
			case claim == strongest && adapter == best[0].Target.Adapter && !slices.ContainsFunc(best, d.hiddenBy):
				best = append(best, Model{Target: target})
			}
		}
	}
	switch {
	case len(best) == 1:
		return best[0], nil
	case len(best) > 1:
		return Model{}, ambiguous(name, best)
	case lacking.Deployment != nil:
		return Model{}, noAdapter(lacking)
	}
	return Model{}, Denied(credential, "model_not_found",
		"The model %q does not exist, or this credential may not call it. GET /v1/models lists those that it may.", refusal.Clip(name))
}

// hiddenBy reports whether a model of the same name comes before the deployment: a virtual model of its own project.
func (d *Deployment) hiddenBy(m Model) bool {
	return m.Virtual != nil && m.Virtual.Project == d.Snapshot().Project
}

// virtualsNamed returns the virtual models with a name or ID to which a credential has the strongest claim.
func (c *Catalog) virtualsNamed(credential *access.Credential, name string) (best []Model, strongest access.Claim) {
	if id, ok := spec.ParseID(name); ok {
		if v := c.Virtuals.ByID(id); v != nil && credential.Claim(&v.Resource) != access.NoClaim {
			return []Model{{Virtual: v}}, idClaim
		}
	}
	for _, v := range c.Virtuals.named(name) {
		switch claim := credential.Claim(&v.Resource); {
		case claim > strongest:
			best, strongest = []Model{{Virtual: v}}, claim
		case claim == strongest && claim != access.NoClaim:
			best = append(best, Model{Virtual: v})
		}
	}
	return best, strongest
}

// named yields the deployments with a name or ID that a credential may mean by it, and its claim to each.
func (c *Catalog) named(credential *access.Credential, name string) iter.Seq2[*Deployment, access.Claim] {
	return func(yield func(*Deployment, access.Claim) bool) {
		if id, ok := spec.ParseID(name); ok {
			if d := c.Callable(credential, id); d != nil {
				yield(d, idClaim)
			}
			return
		}
		for _, d := range c.ByName(name) {
			s := d.Snapshot()
			claim := credential.Claim(&s.Resource)
			if claim == access.NoClaim || claim == access.PublicClaim && c.meansItsOwn(credential, s) {
				continue
			}
			if !yield(d, claim) {
				return
			}
		}
	}
}

// meansItsOwn reports whether a credential that sends the name of a stranger's public deployment means a deployment
// of its own project, which has or once had that name. Its prompts must not pass to the stranger.
func (c *Catalog) meansItsOwn(credential *access.Credential, public *Snapshot) bool {
	users := slices.Clip(public.FormerUsers)
	for _, d := range c.ByName(public.Name) {
		users = append(users, d.Snapshot().Project)
	}
	return credential.Lapsed || !credential.IssuedBy(public.Project) && slices.ContainsFunc(users, func(project uuid.UUID) bool {
		return project != public.Project && (credential.IssuedBy(project) || c.isLoginOf(credential, project))
	})
}

func (c *Catalog) isLoginOf(credential *access.Credential, project uuid.UUID) bool {
	return credential.Login != nil && slices.ContainsFunc(c.candidates(credential), func(d *Deployment) bool {
		s := d.Snapshot()
		return s.Project == project && credential.Claim(&s.Resource) == access.CredentialClaim
	})
}

// Callable returns a deployment if the credential may call it, or else nil.
func (c *Catalog) Callable(credential *access.Credential, id uuid.UUID) *Deployment {
	d := c.ByID(id)
	if d == nil || credential.Claim(&d.Snapshot().Resource) == access.NoClaim {
		return nil
	}
	return d
}

// Visible returns the deployments that a credential may ask for as models.
func (c *Catalog) Visible(credential *access.Credential) []*Deployment {
	if credential.Lapsed {
		return nil
	}
	return slices.DeleteFunc(c.candidates(credential), func(d *Deployment) bool { return credential.Claim(&d.Snapshot().Resource) == access.NoClaim })
}

// Denied returns the same refusal whether what was asked for is missing or somebody else's.
func Denied(credential *access.Credential, code, format string, args ...any) error {
	switch {
	case credential.Unchecked:
		return refusal.Temporary("credential_unchecked", "The credential cannot be checked now, as its identity provider does not answer. Try again shortly.")
	case credential.Problem != "":
		return refusal.New(http.StatusUnauthorized, "invalid_api_key", "%s", credential.Problem)
	}
	return refusal.New(http.StatusNotFound, code, format, args...)
}

func ambiguous(name string, models []Model) error {
	var ids []string
	for _, m := range models {
		ids = append(ids, m.Resource().ID.String())
	}
	slices.Sort(ids)
	return refusal.New(http.StatusBadRequest, "model_ambiguous",
		"The model %q fits deployments of several projects. Give one of their IDs instead of the name: %s.", name, strings.Join(ids, ", "))
}
