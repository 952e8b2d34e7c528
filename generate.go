// Package infergate holds the API's schema. The program is in cmd/infergate.
package infergate

import _ "embed" // for Schema

//go:generate go tool gqlgen generate

// Schema is the API in GraphQL's schema language.
//
//go:embed schema.graphqls
var Schema string
