package harness

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"time"

	_ "github.com/mattn/go-sqlite3" // for reaching a server's database
	"github.com/stretchr/testify/require"
)

// SQL opens the server's database behind its back.
func (s *Server) SQL() *sql.DB {
	driver, address := "postgres", s.Database
	if address == "" {
		driver, address = "sqlite3", filepath.Join(s.DataDir, "infergate.db")+"?_busy_timeout=60000"
	}
	db, err := sql.Open(driver, address)
	require.NoError(s.t, err)
	db.SetMaxIdleConns(0)
	s.t.Cleanup(func() { db.Close() })
	return db
}

// Backends returns the IDs of the PostgreSQL processes that serve the server. There are none on SQLite.
func (s *Server) Backends() (pids []int) {
	if s.Database == "" {
		return nil
	}
	rows, err := s.SQL().Query("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()")
	require.NoError(s.t, err)
	defer rows.Close()
	for rows.Next() {
		pids = append(pids, 0)
		require.NoError(s.t, rows.Scan(&pids[len(pids)-1]))
	}
	require.NoError(s.t, rows.Err())
	return pids
}

// SeedUsage gives a deployment rows of usage, of one request each, spread over the last 30 days and its access tokens.
func (s *Server) SeedUsage(deployment string, rows int) {
	const minutes = 30 * 24 * 60
	seconds := fmt.Sprintf("%d + 60 * (CAST(n AS bigint) * %d / %d)", time.Now().Add(-(minutes+10)*time.Minute).Unix()/60*60, minutes, rows)
	minute, id := "to_timestamp("+seconds+")", "('%s-0000-7000-8000-' || lpad(CAST(%s AS text), 12, '0'))::uuid"
	if s.Database == "" {
		minute, id = "datetime("+seconds+", 'unixepoch') || '+00:00'", "'%s-0000-7000-8000-' || printf('%%012d', %s)"
	}
	const none = "'00000000-0000-0000-0000-000000000000'"
	_, err := s.SQL().Exec(fmt.Sprintf(`WITH RECURSIVE up(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up WHERE n < %d)
		INSERT INTO usages (id, payer_id, project_id, deployment_id, model, target, minute, revision_id, access_token_id, api_key_id,
			requests, prompt_tokens, completion_tokens, first_token_buckets)
		SELECT %s, project_id, project_id, d.id, name, name, %s, latest_revision_id, %s, %s, 1, n %% 100, 7, '[40,1]' FROM deployments d, up WHERE d.id = $1`,
		rows-1, fmt.Sprintf(id, deployment[len(deployment)-8:], "n"), minute, fmt.Sprintf(id, "11111111", fmt.Sprintf("n %% %d", rows/minutes+1)), none), deployment)
	require.NoError(s.t, err)
}
