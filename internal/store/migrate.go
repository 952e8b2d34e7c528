package store

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"

	"infergate/ent"
	"infergate/ent/migrations"
	"infergate/ent/project"
)

// DefaultName is that of the first project, and of its domain.
const DefaultName = "default"

// migrationLock is an arbitrary number for PostgreSQL's advisory lock.
const migrationLock = 0x1f3e46a7e

// prepare migrates the database, and makes a new one's first rows.
func (s *Store) prepare(ctx context.Context) error {
	if s.Shared() {
		// Instances that start together take turns. The lock ends with the transaction.
		tx, err := s.pools.migrations.BeginTx(ctx, nil)
		if err != nil {
			return fmt.Errorf("connect to the database: %w", err)
		}
		defer tx.Rollback() //nolint:errcheck // Nothing was written.
		var encoding string
		row := tx.QueryRowContext(ctx, "SELECT current_setting('server_encoding') FROM pg_advisory_xact_lock($1)", migrationLock)
		if err := row.Scan(&encoding); err != nil {
			return fmt.Errorf("lock the database: %w", err)
		}
		if encoding != "UTF8" {
			return fmt.Errorf("the database's encoding is %s; create one with ENCODING 'UTF8'", encoding)
		}
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	return s.WriteWithoutLock(ctx, func(client *ent.Client) error { return s.bootstrap(ctx, client) })
}

func (s *Store) migrate(ctx context.Context) error {
	kind, folder := goose.DialectSQLite3, "sqlite"
	if s.Shared() {
		kind, folder = goose.DialectPostgres, "postgres"
	}
	files, err := fs.Sub(migrations.Files, folder)
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	provider, err := goose.NewProvider(kind, s.pools.migrations, files, goose.WithTableName("infergate_migrations"))
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	have, want, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the database's version: %w", err)
	}
	if have > want {
		return fmt.Errorf("the database has format %d, from a newer Infergate, and this one knows up to %d; "+
			"nothing was changed: run the newer release, or restore a backup from before the upgrade", have, want)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

func (s *Store) bootstrap(ctx context.Context, client *ent.Client) error {
	installation, err := client.Installation.Query().Only(ctx)
	if ent.IsNotFound(err) {
		err = client.Project.Create().SetName(DefaultName).SetDomainName(DefaultName).SetCreatedAt(time.Now()).Exec(ctx)
		if err == nil {
			installation, err = client.Installation.Create().SetKeyCheck(s.keys[0].seal(keyCheck, keyCheck)).Save(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("read the installation: %w", err)
	}
	if err := s.checkKeys(installation); err != nil {
		return err
	}
	s.installation = installation.ID
	s.defaultProject, err = client.Project.Query().Where(project.Name(DefaultName)).OnlyID(ctx)
	return err
}
