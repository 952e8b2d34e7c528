package access

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/accesstoken"
	"infergate/ent/key"
	"infergate/ent/project"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

// mostIDs keeps a list of IDs within what both databases take in one statement.
const mostIDs = 30_000

// Directory has the API keys, access tokens and projects in memory.
type Directory struct {
	store *store.Store

	mu    sync.RWMutex
	index index
}

// index finds keys and tokens by their hashes, and projects by their names.
type index struct {
	keys map[string]*ent.Key
	// Callers can choose their tokens' text, so several deployments may have the same.
	tokens   map[string][]*Token
	projects map[string]uuid.UUID
	// filedUnder has the hash or name of each of those, by its ID.
	filedUnder map[uuid.UUID]string
}

// NewDirectory returns a directory, which is empty until a feed calls Follow.
func NewDirectory(s *store.Store) *Directory { return &Directory{store: s, index: newIndex()} }

func newIndex() index {
	return index{map[string]*ent.Key{}, map[string][]*Token{}, map[string]uuid.UUID{}, map[uuid.UUID]string{}}
}

// Follow reads the credentials that have changed. It is a feed.Follower.
func (d *Directory) Follow(ctx context.Context, changes store.Changes) error {
	ids, all := changes.Credentials, changes.AllCredentials || len(changes.Credentials) > mostIDs
	if len(ids) == 0 && !all {
		return nil
	}
	var found rows
	if err := d.store.Consistent(ctx, func(db *ent.Client) error { return found.read(ctx, db, ids, all) }); err != nil {
		return fmt.Errorf("read the credentials: %w", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if all {
		d.index = newIndex()
	}
	for _, id := range ids {
		d.index.remove(id)
	}
	d.index.add(found)
	return nil
}

type rows struct {
	keys     []*ent.Key
	tokens   []*ent.AccessToken
	projects []*ent.Project
}

func (r *rows) read(ctx context.Context, db *ent.Client, ids []uuid.UUID, all bool) (err error) {
	keys, tokens, projects := db.Key.Query(), db.AccessToken.Query(), db.Project.Query()
	if !all {
		keys.Where(key.IDIn(ids...))
		tokens.Where(accesstoken.IDIn(ids...))
		projects.Where(project.IDIn(ids...))
	}
	if r.keys, err = keys.All(ctx); err != nil {
		return err
	}
	if r.tokens, err = tokens.All(ctx); err != nil {
		return err
	}
	r.projects, err = projects.All(ctx)
	return err
}

func (x index) add(r rows) {
	for _, row := range r.keys {
		x.keys[row.Hash], x.filedUnder[row.ID] = row, row.Hash
	}
	for _, row := range r.tokens {
		token := &Token{ID: row.ID, Deployment: row.DeploymentID, Project: row.ProjectID, ExpiresAt: row.ExpiresAt}
		token.Limit = traffic.Spent{Requests: orZero(row.RequestsPerMinute), Tokens: orZero(row.TokensPerMinute)}
		// Requests may be reading the old list, so it is copied.
		x.tokens[row.Hash], x.filedUnder[row.ID] = append(slices.Clip(x.tokens[row.Hash]), token), row.Hash
	}
	for _, row := range r.projects {
		x.projects[row.Name], x.filedUnder[row.ID] = row.ID, row.Name
	}
}

func (x index) remove(id uuid.UUID) {
	text := x.filedUnder[id]
	delete(x.filedUnder, id)
	if key := x.keys[text]; key != nil && key.ID == id {
		delete(x.keys, text)
	}
	if x.projects[text] == id {
		delete(x.projects, text)
	}
	x.tokens[text] = slices.DeleteFunc(slices.Clone(x.tokens[text]), func(t *Token) bool { return t.ID == id })
	if len(x.tokens[text]) == 0 {
		delete(x.tokens, text)
	}
}

func orZero(limit *int) int64 {
	if limit == nil {
		return 0
	}
	return int64(*limit)
}

// ProjectID returns the ID of the project with this name.
func (d *Directory) ProjectID(name string) (uuid.UUID, bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	id, ok := d.index.projects[name]
	return id, ok
}

func (d *Directory) key(hash string) *ent.Key {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.index.keys[hash]
}

func (d *Directory) tokens(hash string) []*Token {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.index.tokens[hash]
}
