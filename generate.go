// Package infergate holds the API's schema. The program is in cmd/infergate.
package infergate

import _ "embed" // for Schema

//go:generate go tool gqlgen generate

// gqlgen has no settings for these two: lists without a goroutine for each item, and no bookkeeping for @defer,
// which the server refuses.
//go:generate gofmt -w -r "graphql.MarshalSliceConcurrently -> marshalInTurn" graph/generated/generated.go
//go:generate gofmt -w -r "graphql.NewDeferredGroup(ctx) -> graphql.DeferredGroup{}" graph/generated/generated.go

// Schema is the API in GraphQL's schema language.
//
//go:embed schema.graphqls
var Schema string
