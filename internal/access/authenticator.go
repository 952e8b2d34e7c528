package access

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// AdminName is the user of the admin key.
const AdminName = "admin"

var (
	errNoKey      = fault.New(fault.Unauthorized, "no key was given; send the header Authorization: Bearer <API key>")
	errUnknownKey = fault.New(fault.Unauthorized, "the key is not known, or was deleted; ask an ADMIN for an API key")
)

// NewKey returns a new API key.
func NewKey() string {
	return "igk_" + strings.ToLower(rand.Text()+rand.Text()[:14])
}

// Authenticator knows the API keys by heart, so that a request costs no query and outlives an outage.
type Authenticator struct {
	// CatchUp, if set, brings in what other instances have changed. It is called for a key that is not known.
	CatchUp func(context.Context) error
	// Tokens, if set, checks a bearer that has the form of an identity provider's token.
	Tokens func(ctx context.Context, token string) (Caller, error)

	store     *store.Store
	adminHash string
	known     atomic.Pointer[directory]
}

type directory struct {
	keys     map[string]*ent.Key
	projects map[string]uuid.UUID
}

// New returns an authenticator that knows the admin key. Follow teaches it the others.
func New(s *store.Store, adminKey string) *Authenticator {
	a := &Authenticator{store: s, adminHash: store.Hash(adminKey)}
	a.known.Store(&directory{})
	return a
}

// Follow reads the keys and projects again if they have changed.
func (a *Authenticator) Follow(ctx context.Context, changes store.Changes) error {
	if !changes.Access {
		return nil
	}
	keys, err := a.store.Read().Key.Query().All(ctx)
	if err != nil {
		return fmt.Errorf("read the API keys: %w", err)
	}
	projects, err := a.store.Read().Project.Query().All(ctx)
	if err != nil {
		return fmt.Errorf("read the projects: %w", err)
	}
	known := &directory{keys: map[string]*ent.Key{}, projects: map[string]uuid.UUID{}}
	for _, key := range keys {
		known.keys[key.Hash] = key
	}
	for _, project := range projects {
		known.projects[project.Name] = project.ID
	}
	a.known.Store(known)
	return nil
}

// ProjectID returns the ID of the project with this name.
func (a *Authenticator) ProjectID(name string) (uuid.UUID, bool) {
	id, ok := a.known.Load().projects[name]
	return id, ok
}

// Authenticate returns whose credential this is.
func (a *Authenticator) Authenticate(ctx context.Context, bearer string) (Caller, error) {
	if bearer == "" {
		return Caller{}, errNoKey
	}
	// Only hashes are compared, so the time that it takes says nothing of a key.
	hash := store.Hash(bearer)
	if hash == a.adminHash {
		return Caller{UserID: UserID(AdminName), Name: AdminName, Role: spec.Admin}, nil
	}
	if a.Tokens != nil && strings.Count(bearer, ".") == 2 {
		return a.Tokens(ctx, bearer)
	}
	key := a.known.Load().keys[hash]
	if key == nil && a.CatchUp != nil && strings.HasPrefix(bearer, "igk_") && a.CatchUp(ctx) == nil {
		key = a.known.Load().keys[hash]
	}
	switch {
	case key == nil:
		return Caller{}, errUnknownKey
	case key.ExpiresAt != nil && !time.Now().Before(*key.ExpiresAt):
		return Caller{}, fault.New(fault.Unauthorized, "the key expired at %s; ask an ADMIN for a new one", key.ExpiresAt.UTC().Format(time.RFC3339))
	}
	caller := Caller{UserID: UserID(key.UserName), Name: key.UserName, Role: key.Role, KeyID: key.ID}
	if key.ProjectID != uuid.Nil {
		caller.Projects = []uuid.UUID{key.ProjectID}
	}
	return caller, nil
}
