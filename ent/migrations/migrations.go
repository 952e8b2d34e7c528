// Package migrations has the SQL that brings a database up to the models, in goose's format, with a folder
// for each database. A released file is never edited. When the models change, a test in the store prints
// the SQL that the next file needs.
package migrations

import "embed"

// Files has the folders "sqlite" and "postgres".
//
//go:embed sqlite/*.sql postgres/*.sql
var Files embed.FS
