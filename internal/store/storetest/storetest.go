// Package storetest gives tests an empty database of each kind.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"infergate/internal/store"
)

const encryptionKey = "an encryption key that only tests use"

// Each runs test on SQLite, and on PostgreSQL if INFERGATE_TEST_POSTGRES names a server.
func Each(t *testing.T, test func(*testing.T, *store.Store)) {
	t.Helper()
	EachDatabase(t, func(t *testing.T, options store.Options) { test(t, Open(t, options)) })
}

// EachDatabase is Each for tests that open the store themselves.
func EachDatabase(t *testing.T, test func(*testing.T, store.Options)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Open opens a store until the test ends.
func Open(t testing.TB, options store.Options) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// SQLite returns the options of a new SQLite database.
func SQLite(t testing.TB) store.Options {
	return store.Options{Dir: t.TempDir(), EncryptionKey: encryptionKey}
}

// Postgres returns the options of a new PostgreSQL database, or skips the test. The database sorts by a
// language's rules and is far from UTC, so that nothing can lean on a plain one.
func Postgres(t testing.TB) store.Options {
	t.Helper()
	server := os.Getenv("INFERGATE_TEST_POSTGRES")
	if server == "" {
		require.Empty(t, os.Getenv("INFERGATE_TEST_ALL"), "INFERGATE_TEST_POSTGRES is not set")
		t.Skip("INFERGATE_TEST_POSTGRES is not set")
	}
	address, err := url.Parse(server)
	require.NoError(t, err)
	db, err := sql.Open("postgres", server)
	require.NoError(t, err)
	name := "infergate_" + strings.ToLower(rand.Text())
	run := func(statement string) {
		_, err := db.ExecContext(context.Background(), statement)
		require.NoError(t, err)
	}
	run("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING 'UTF8' LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
	t.Cleanup(func() {
		run("DROP DATABASE " + name + " WITH (FORCE)")
		require.NoError(t, db.Close())
	})
	run("ALTER DATABASE " + name + " SET timezone = 'Asia/Kathmandu'")
	address.Path = name
	return store.Options{URL: address.String(), EncryptionKey: encryptionKey}
}
