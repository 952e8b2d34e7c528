package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/mattn/go-sqlite3"
)

// Backup copies the SQLite database in dir, as it is at one moment, to a new file. A server may be using
// it meanwhile. The file appears whole or not at all.
func Backup(ctx context.Context, dir, to string) error {
	source, err := filepath.Abs(filepath.Join(dir, SQLiteFile))
	if err != nil {
		return err
	}
	if _, err := os.Stat(source); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("there is no SQLite database in %s; name the server's --data-dir, or back PostgreSQL up with pg_dump", dir)
	}
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists; name a new file", to)
	}
	partial, err := os.CreateTemp(filepath.Dir(to), ".backup-")
	if err != nil {
		return fmt.Errorf("create the backup: %w", err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()

	name := url.URL{Scheme: "file", Path: source, RawQuery: "mode=ro&_busy_timeout=30000"}
	db := sql.OpenDB(sqliteConnector{&sqlite3.SQLiteDriver{}, name.String()})
	defer db.Close()
	target, err := filepath.Abs(partial.Name())
	if err == nil {
		_, err = db.ExecContext(ctx, "VACUUM INTO ?", target)
	}
	if err := errors.Join(err, partial.Sync()); err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}
	return os.Rename(target, to)
}
