// Package query reads rows for a caller: it finds them, filters, orders and pages them, with the same results
// on SQLite and PostgreSQL. A Table describes one kind of row, and can be read only through a View, which adds
// the caller's projects to every statement.
package query

import (
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// Scope is what a caller may see. The zero value sees nothing.
type Scope struct {
	Role spec.CallerRole
	// Projects does not limit an ADMIN.
	Projects []uuid.UUID
	// PlanOnly hides the tables that have what callers sent.
	PlanOnly bool
}

// View is the database as one caller sees it.
type View struct {
	client         *ent.Client
	dialect        sqlDialect
	scope          Scope
	defaultProject uuid.UUID
	publicURL      string
	planned        []Planned
}

// NewView returns the view of a caller with this scope.
func NewView(s *store.Store, scope Scope) View {
	return View{client: s.Read(), dialect: sqlDialect{postgres: s.Shared()}, scope: scope, defaultProject: s.DefaultProject()}
}

// WithClient returns a view that reads through another client, such as a transaction's.
func (v View) WithClient(client *ent.Client) View {
	v.client = client
	return v
}

// WithPublicURL returns a view that knows the server's public URL, which filters on endpointUrl need.
func (v View) WithPublicURL(publicURL string) View {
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
	return func(v View) fragment { return in(v.dialect, clause(column), v.scope.Projects) }
}

func toMembers(rows visibility) visibility {
	return func(v View) fragment {
		if v.scope.Role != spec.Member {
			return never
		}
		return rows(v)
	}
}

func toAll(View) fragment { return always }

// restrict is the one place where a caller's scope is enforced.
func (t *Table[T]) restrict(v View) fragment {
	if t.hasRequests && v.scope.PlanOnly {
		return never
	}
	switch v.scope.Role {
	case spec.Admin:
		return always
	case spec.Member, spec.Viewer:
		return t.visible(v)
	}
	return never
}
