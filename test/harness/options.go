package harness

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/lib/pq" // the driver for making databases
	"github.com/stretchr/testify/require"
)

// Option changes how a server is started.
type Option func(*Server)

// Flags adds flags of serve.
func Flags(flags ...string) Option {
	return func(s *Server) { s.flags = append(s.flags, flags...) }
}

// Env adds variables, each as NAME=value.
func Env(variables ...string) Option {
	return func(s *Server) { s.env = append(s.env, variables...) }
}

// Config gives the text of the configuration file.
func Config(yaml string) Option {
	return func(s *Server) {
		file := filepath.Join(s.t.TempDir(), "infergate.yaml")
		require.NoError(s.t, os.WriteFile(file, []byte(yaml), 0o600))
		s.flags = append(s.flags, "--config", file)
	}
}

// Llama puts the real llama-server on the server's PATH. INFERGATE_TEST_MODEL names a model for it.
func Llama() Option {
	return func(s *Server) {
		s.env = append(s.env, "PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+Need(s.t, "INFERGATE_TEST_LLAMA"))
	}
}

// Released runs the binary of the first release.
func Released() Option {
	return func(s *Server) { s.binary = Need(s.t, "INFERGATE_TEST_RELEASED") }
}

// WithoutRaceDetector runs a plain build, whose memory and speed are a user's. That takes minutes to make, so only
// make test-all does.
func WithoutRaceDetector() Option {
	return func(s *Server) {
		Need(s.t, "INFERGATE_TEST_ALL")
		var err error
		s.binary, err = buildPlain()
		require.NoError(s.t, err)
	}
}

// Upgraded undoes Released.
func Upgraded() Option {
	return func(s *Server) { s.binary = "" }
}

// SQLite is the default.
func SQLite() Option {
	return func(s *Server) { s.Database = "" }
}

// Postgres gives the server a fresh PostgreSQL database.
func Postgres() Option {
	return func(s *Server) { s.Database = NewDatabase(s.t) }
}

// Database gives the URL of a database, such as one that is reached through a test's own proxy.
func Database(url string) Option {
	return func(s *Server) { s.Database = url }
}

// EachDatabase runs a test once for SQLite and once for PostgreSQL, in parallel.
func EachDatabase(t *testing.T, test func(t *testing.T, database Option)) {
	for name, database := range map[string]Option{"sqlite": SQLite(), "postgres": Postgres()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, database)
		})
	}
}

// NewDatabase returns the URL of an empty PostgreSQL database that lasts as long as the test.
func NewDatabase(t testing.TB) string {
	t.Helper()
	server := Need(t, "INFERGATE_TEST_POSTGRES")
	address, err := url.Parse(server)
	require.NoError(t, err)
	db, err := sql.Open("postgres", server)
	require.NoError(t, err)
	db.SetMaxIdleConns(0)

	name := "infergate_test_" + strings.ToLower(rand.Text())
	_, err = db.Exec("CREATE DATABASE " + name)
	require.NoError(t, err)
	t.Cleanup(func() {
		defer db.Close()
		_, err := db.Exec("DROP DATABASE " + name + " WITH (FORCE)")
		require.NoError(t, err)
	})
	address.Path = "/" + name
	return address.String()
}
