package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/accesstoken"
	"infergate/ent/key"
	"infergate/ent/project"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// mostIDs keeps a list of IDs within what both databases take in one statement.
const mostIDs = 30_000

// expiredKept is how long after its expiry a credential stays in memory, so that a refusal can say when that was.
const expiredKept = time.Hour

// Directory has the API keys, access tokens and projects in memory.
type Directory struct {
	store *store.Store

	mu      sync.RWMutex
	index   index
	sweptAt time.Time
}

// index finds keys and tokens by their hashes, and projects by their names.
type index struct {
	keys map[string]*ent.Key
	// Callers can choose their tokens' text, so several deployments may have the same.
	tokens   map[string][]*Token
	projects map[string]uuid.UUID
	budgets  map[uuid.UUID]*spec.Budget
	// filedUnder has the hash or name of each of those, by its ID.
	filedUnder map[uuid.UUID]string
	// tokenCounts counts each project's access tokens and CALLER keys.
	tokenCounts map[uuid.UUID]int
}

// NewDirectory returns a directory, which is empty until a feed calls Follow.
func NewDirectory(s *store.Store) *Directory { return &Directory{store: s, index: newIndex()} }

func newIndex() index {
	return index{map[string]*ent.Key{}, map[string][]*Token{}, map[string]uuid.UUID{}, map[uuid.UUID]*spec.Budget{}, map[uuid.UUID]string{}, map[uuid.UUID]int{}}
}

// Follow reads the credentials that have changed. It is a feed.Follower.
func (d *Directory) Follow(ctx context.Context, changes store.Changes) error {
	d.dropExpired(time.Now())
	ids, all := changes.Rows, changes.AllRows || len(changes.Rows) > mostIDs
	if len(ids) == 0 && !all {
		return nil
	}
	var found rows
	if err := d.store.Consistent(ctx, func(ctx context.Context, db *ent.Client) error { return found.read(ctx, db, ids, all) }); err != nil {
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
	d.index.add(found, time.Now().Add(-expiredKept))
	return nil
}

// dropExpired looks through all credentials, so it does nothing until some time has passed.
func (d *Directory) dropExpired(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now.Sub(d.sweptAt) < expiredKept/4 {
		return
	}
	d.sweptAt = now
	cutoff := now.Add(-expiredKept)
	for _, key := range d.index.keys {
		if forgettable(key, cutoff) {
			d.index.remove(key.ID)
		}
	}
	for _, tokens := range d.index.tokens {
		for _, token := range tokens {
			if token.forgettable(cutoff) {
				d.index.remove(token.ID)
			}
		}
	}
}

// forgettable is never true of a token whose text a caller chose. That would pass for no credential at all, and its
// requests could go to a stranger's public deployment.
func (t *Token) forgettable(cutoff time.Time) bool { return t.generated && t.ExpiresAt.Before(cutoff) }

// forgettable is never true of a key with limits, since what it made still counts against those.
func forgettable(key *ent.Key, cutoff time.Time) bool {
	return key.ExpiresAt != nil && key.ExpiresAt.Before(cutoff) && !Limited(key)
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

// add leaves out what expired before the cutoff.
func (x index) add(r rows, cutoff time.Time) {
	for _, row := range r.keys {
		if forgettable(row, cutoff) {
			continue
		}
		x.keys[row.Hash], x.filedUnder[row.ID] = row, row.Hash
		if row.Role == spec.ModelCaller {
			x.tokenCounts[row.ProjectID]++
		}
	}
	for _, row := range r.tokens {
		token := &Token{ID: row.ID, Deployment: row.DeploymentID, Project: row.ProjectID, ExpiresAt: row.ExpiresAt, generated: looksIssued(row.Prefix)}
		if token.forgettable(cutoff) {
			continue
		}
		x.tokenCounts[row.ProjectID]++
		token.Name, token.Limits = *cmp.Or(row.Name, &row.Prefix), limitsOfToken(row)
		// Requests may be reading the old list, so it is copied.
		x.tokens[row.Hash], x.filedUnder[row.ID] = append(slices.Clip(x.tokens[row.Hash]), token), row.Hash
	}
	for _, row := range r.projects {
		x.projects[row.Name], x.filedUnder[row.ID] = row.ID, row.Name
		if row.Budget != nil {
			x.budgets[row.ID] = row.Budget
		}
	}
}

func (x index) remove(id uuid.UUID) {
	text := x.filedUnder[id]
	delete(x.filedUnder, id)
	if key := x.keys[text]; key != nil && key.ID == id {
		delete(x.keys, text)
		if key.Role == spec.ModelCaller {
			x.tokenCounts[key.ProjectID]--
		}
	}
	delete(x.budgets, id)
	if x.projects[text] == id {
		delete(x.projects, text)
	}
	if i := slices.IndexFunc(x.tokens[text], func(t *Token) bool { return t.ID == id }); i >= 0 {
		x.tokenCounts[x.tokens[text][i].Project]--
		x.tokens[text] = slices.Delete(slices.Clone(x.tokens[text]), i, i+1)
	}
	delete(x.tokenCounts, id)
	if len(x.tokens[text]) == 0 {
		delete(x.tokens, text)
	}
}

// ProjectID returns the ID of the project with this name.
func (d *Directory) ProjectID(name string) (uuid.UUID, bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	id, ok := d.index.projects[name]
	return id, ok
}

// HasProject reports whether a project has this ID.
func (d *Directory) HasProject(id uuid.UUID) bool { return d.ProjectName(id) != "" }

// ProjectName returns that of the project with this ID, or "" if there is none.
func (d *Directory) ProjectName(id uuid.UUID) string {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if name := d.index.filedUnder[id]; id != uuid.Nil && d.index.projects[name] == id {
		return name
	}
	return ""
}

// ProjectBudget returns a project's budget, or nil.
func (d *Directory) ProjectBudget(project uuid.UUID) *spec.Budget {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.index.budgets[project]
}

// TokenCount returns how many access tokens and CALLER keys of a project are in memory.
func (d *Directory) TokenCount(project uuid.UUID) int {
	d.dropExpired(time.Now())
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.index.tokenCounts[project]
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
