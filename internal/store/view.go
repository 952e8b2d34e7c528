package store

import (
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/spec"
)

// Scope is what a caller may see. The zero value sees nothing.
type Scope struct {
	Role spec.CallerRole
	// Projects does not limit an ADMIN.
	Projects []uuid.UUID
}

// View is the database as one caller sees it. A Table cannot be read without one.
type View struct {
	store     *Store
	client    *ent.Client
	db        grammar
	scope     Scope
	publicURL string
}

// As returns the view of a caller.
func (s *Store) As(scope Scope) View {
	return View{store: s, client: s.client, db: grammar(s.dialect), scope: scope}
}

// As returns the view of a caller, within the transaction.
func (tx *Tx) As(scope Scope) View {
	return tx.store.As(scope).On(tx.Client)
}

// On returns the view through another client, such as the one that Consistent gives.
func (v View) On(client *ent.Client) View {
	v.client = client
	return v
}

// At returns the view for a server with this public URL, which filters on endpointUrl need.
func (v View) At(publicURL string) View {
	v.publicURL = publicURL
	return v
}

// Within narrows the view to one project, which the caller is known to see.
func (v View) Within(project uuid.UUID) View {
	v.scope.Projects = []uuid.UUID{project}
	if v.scope.Role == spec.Admin {
		v.scope.Role = spec.Member
	}
	return v
}

// A visibility says which of a table's rows a caller sees who is not an ADMIN.
type visibility func(v View) fragment

func byProject(column string) visibility {
	return func(v View) fragment { return in(v.db, clause(column), v.scope.Projects) }
}

func toMembers(rows visibility) visibility {
	return func(v View) fragment {
		if v.scope.Role != spec.Member {
			return never
		}
		return rows(v)
	}
}

func toAll(View) fragment    { return always }
func toAdmins(View) fragment { return never }

// sees is the one place where a caller's scope is enforced.
func (v View) sees(rows visibility) fragment {
	switch v.scope.Role {
	case spec.Admin:
		return always
	case spec.Member, spec.Viewer:
		return rows(v)
	}
	return never
}
