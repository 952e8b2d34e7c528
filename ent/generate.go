// Package ent is the generated client for the models in ent/schema.
package ent

//go:generate go tool ent generate --feature sql/execquery,sql/modifier ./schema
