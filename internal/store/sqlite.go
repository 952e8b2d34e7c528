package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/mattn/go-sqlite3"
)

func openSQLite(dir string) (pools, error) {
	path, err := filepath.Abs(filepath.Join(dir, SQLiteFile))
	if err != nil {
		return pools{}, fmt.Errorf("find the database: %w", err)
	}
	// SQLite would let everyone read a file of its own making.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return pools{}, fmt.Errorf("create the database: %w", err)
	}
	driver := &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		return c.RegisterFunc("fold", foldValue, true)
	}}
	open := func(settings string) *sql.DB {
		settings = fmt.Sprintf("_busy_timeout=30000&_foreign_keys=1&_loc=UTC&_stmt_cache_size=%d&%s", preparedKept, settings)
		name := url.URL{Scheme: "file", Path: path, RawQuery: settings}
		return sql.OpenDB(sqliteConnector{driver, name.String()})
	}
	writes := open("_journal_mode=WAL&_synchronous=FULL&_txlock=immediate")
	writes.SetMaxOpenConns(1)
	return pools{callers: open("_query_only=1"), system: open("_query_only=1"), writes: writes, migrations: writes}, nil
}

type sqliteConnector struct {
	driver *sqlite3.SQLiteDriver
	name   string
}

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.name) }
func (c sqliteConnector) Driver() driver.Driver                        { return c.driver }
