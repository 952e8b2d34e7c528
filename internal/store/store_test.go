package store_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/ent/migrate"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
	"infergate/internal/store/storetest"
)

// direct opens the database behind the store's back.
func direct(t *testing.T, options store.Options) (*sql.DB, string) {
	driver, name := "postgres", options.URL
	if name == "" {
		driver, name = "sqlite3", "file:"+filepath.Join(options.Dir, store.SQLiteFile)+"?_fk=1"
	}
	db, err := sql.Open(driver, name)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db, driver
}

func add(t *testing.T, s *store.Store, name string) (d *ent.Deployment) {
	require.NoError(t, s.Write(t.Context(), func(tx *store.Tx) (err error) {
		d, err = storetest.Deployment(tx, s.DefaultProject(), name).Save(t.Context())
		if err == nil {
			tx.Touch(d.ID)
		}
		return err
	}))
	return d
}

func TestMigrationsMatchTheModels(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		storetest.Open(t, options)
		db, driver := direct(t, options)
		var missing bytes.Buffer
		schema := migrate.NewSchema(entsql.OpenDB(driver, db))
		require.NoError(t, schema.WriteTo(t.Context(), &missing, migrate.WithDropColumn(true), migrate.WithDropIndex(true)))
		assert.NotRegexp(t, `(?i)CREATE|ALTER|DROP`, missing.String(), "put this SQL in a new file in ent/migrations")
	})
}

func TestANewerDatabaseIsRefusedUntouched(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		s := storetest.Open(t, options)
		add(t, s, "kept")
		db, _ := direct(t, options)
		_, err := db.Exec("INSERT INTO infergate_migrations (version_id, is_applied) VALUES (9999, TRUE)")
		require.NoError(t, err)
		before, _ := os.ReadFile(filepath.Join(options.Dir, store.SQLiteFile+"-wal"))

		_, err = store.Open(t.Context(), options)
		require.ErrorContains(t, err, "format 9999, from a newer Infergate")

		after, _ := os.ReadFile(filepath.Join(options.Dir, store.SQLiteFile+"-wal"))
		assert.True(t, bytes.Equal(before, after))
		assert.Equal(t, "kept", s.Read().Deployment.Query().OnlyX(t.Context()).Name)
	})
}

func TestAnotherEncryptionKeyIsRefused(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		first := storetest.Open(t, options)
		assert.Equal(t, first.Installation(), storetest.Open(t, options).Installation())
		options.EncryptionKey += "!"
		_, err := store.Open(t.Context(), options)
		require.ErrorContains(t, err, "INFERGATE_ENCRYPTION_KEY")
	})
}

func TestInstancesThatStartTogetherMigrateOnce(t *testing.T) {
	options := storetest.Postgres(t)
	var wg sync.WaitGroup
	ids := make([]uuid.UUID, 4)
	for i := range ids {
		wg.Go(func() {
			if s, err := store.Open(t.Context(), options); assert.NoError(t, err) {
				ids[i] = s.Installation()
				assert.NoError(t, s.Close())
			}
		})
	}
	wg.Wait()
	assert.Equal(t, []uuid.UUID{ids[0], ids[0], ids[0], ids[0]}, ids)
}

func TestChangesFollowCommits(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		a := add(t, s, "a")
		first, err := s.Changes(ctx, store.Beginning)
		require.NoError(t, err)
		assert.Equal(t, store.Changes{Number: 1, Deployments: []uuid.UUID{a.ID}, AllRows: true}, first)

		refused := errors.New("refused")
		require.ErrorIs(t, s.Write(ctx, func(tx *store.Tx) error {
			tx.Touch(storetest.Deployment(tx, s.DefaultProject(), "undone").SaveX(ctx).ID)
			return refused
		}), refused)
		require.NoError(t, s.Write(ctx, func(*store.Tx) error { return nil }))
		b := add(t, s, "b")

		next, err := s.Changes(ctx, first.Number)
		require.NoError(t, err)
		assert.Equal(t, store.Changes{Number: 2, Deployments: []uuid.UUID{b.ID}}, next)
		assert.Equal(t, 2, s.Read().Deployment.Query().CountX(ctx))
	})
}

func TestChangesListTheCredentialsThatChanged(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, d := t.Context(), add(t, s, "d")
		commit := func(write func(*store.Tx)) (changes store.Changes) {
			var number int64
			require.NoError(t, s.Write(ctx, func(tx *store.Tx) error { number = tx.Change; write(tx); return nil }))
			changes, err := s.Changes(ctx, number-1)
			require.NoError(t, err)
			return changes
		}
		var ids []uuid.UUID
		for _, text := range []string{"a", "b"} {
			created := commit(func(tx *store.Tx) { ids = append(ids, storetest.Token(tx, d, text).SaveX(ctx).ID) })
			assert.Equal(t, ids[len(ids)-1:], created.Rows)
		}
		deleted := commit(func(tx *store.Tx) { tx.AccessToken.Delete().ExecX(ctx) })
		assert.ElementsMatch(t, ids, deleted.Rows)
		assert.False(t, deleted.AllRows)

		// This is how the first release numbers a change.
		require.NoError(t, s.WriteWithoutLock(ctx, func(db *ent.Client) error { return db.Installation.Update().AddChange(1).Exec(ctx) }))
		unlogged, err := s.Changes(ctx, deleted.Number)
		require.NoError(t, err)
		assert.True(t, unlogged.AllRows)
	})
}

func TestRepeatedEventsAreFolded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		d := add(t, s, "d")
		crashed := store.Event{Reason: "Crashed", Message: "bytes \x00\xff", Warning: true}
		started := store.Event{Reason: "Started"}
		for _, e := range []store.Event{crashed, started, started, crashed, {Reason: "Stopped", Actor: "ann"}, crashed} {
			require.NoError(t, s.Write(t.Context(), func(tx *store.Tx) error { return tx.Record(t.Context(), d, e) }))
		}
		var counts []int
		for _, e := range s.Read().Event.Query().Order(ent.Asc("created_at", "id")).AllX(t.Context()) {
			counts = append(counts, e.Count)
		}
		assert.Equal(t, []int{2, 2, 1, 1}, counts)
	})
}

func TestADeploymentKeepsItsLastThousandEvents(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		s := storetest.Open(t, options)
		busy, quiet := add(t, s, "busy"), add(t, s, "quiet")
		require.NoError(t, s.Write(t.Context(), func(tx *store.Tx) error {
			err := tx.Record(t.Context(), quiet, store.Event{Message: "quiet"})
			for i := range 1003 {
				err = errors.Join(err, tx.Record(t.Context(), busy, store.Event{Message: fmt.Sprint(i)}))
			}
			return err
		}))
		kept := s.Read().Event.Query().Order(ent.Asc("id")).Select("message").StringsX(t.Context())
		require.Len(t, kept, 1001)
		assert.Equal(t, []string{"quiet", "3", "1002"}, []string{kept[0], kept[1], kept[1000]})
	})
}

func TestANameIsLookedUpInTheCallersProjects(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		var rows []*ent.Deployment
		require.NoError(t, s.Write(ctx, func(tx *store.Tx) error {
			for _, name := range []string{"red", "blue"} {
				project := tx.Project.Create().SetName(name).SetDomainName("default").SetCreatedAt(tx.Now).SaveX(ctx)
				rows = append(rows, storetest.Deployment(tx, project.ID, "twin").SaveX(ctx))
			}
			return nil
		}))
		admin, red := query.NewView(s, query.Scope{Role: spec.Admin}), query.NewView(s, query.Scope{Role: spec.Member, Projects: []uuid.UUID{rows[0].ProjectID}})

		found, err := query.Deployments.Find(ctx, red, " twin ")
		require.NoError(t, err)
		assert.Equal(t, rows[0].ID, found.ID)
		_, err = query.Deployments.Find(ctx, red, rows[1].ID.String())
		assert.Equal(t, fault.NotFound, fault.CodeOf(err))
		_, err = query.Deployments.Find(ctx, query.NewView(s, query.Scope{}), "twin")
		assert.Equal(t, fault.NotFound, fault.CodeOf(err))

		_, err = query.Deployments.Find(ctx, admin, "twin")
		require.ErrorContains(t, err, rows[0].ID.String())
		require.ErrorContains(t, err, rows[1].ID.String())
		home := add(t, s, "twin")
		found, err = query.Deployments.Find(ctx, admin, "twin")
		require.NoError(t, err)
		assert.Equal(t, home.ID, found.ID)
	})
}

func TestAConnectionKeepsOnlySoManyStatements(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		s := storetest.Open(t, options)
		require.NoError(t, s.Consistent(t.Context(), func(ctx context.Context, db *ent.Client) error {
			number := func(query string) (n int) {
				rows, err := db.QueryContext(t.Context(), query)
				require.NoError(t, err)
				defer rows.Close()
				require.True(t, rows.Next(), rows.Err())
				require.NoError(t, rows.Scan(&n))
				return n
			}
			// The second time round, each has been dropped and is prepared again.
			for i := range 600 {
				require.Equal(t, i%300, number(fmt.Sprint("SELECT ", i%300)))
			}
			if s.Shared() {
				assert.InDelta(t, 200, number("SELECT count(*) FROM pg_prepared_statements"), 1)
			}
			return nil
		}))
	})
}
