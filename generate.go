// Package infergate holds the API's schema. The program is in cmd/infergate.
package infergate

import _ "embed" // for Schema

//go:generate go tool gqlgen generate

// gqlgen has no settings for these two rewrites, and TestTheRewritesApplied fails if either stops matching.
// The first resolves a list without a goroutine for each item. The second drops the bookkeeping for @defer, which
// the server refuses: it costs 7 allocations for each object, or 3% of the CPU of BenchmarkPage.
//go:generate gofmt -w -r "graphql.MarshalSliceConcurrently -> marshalInTurn" graph/generated/generated.go
//go:generate gofmt -w -r "graphql.NewDeferredGroup(ctx) -> graphql.DeferredGroup{}" graph/generated/generated.go

// Schema is the API in GraphQL's schema language.
//
//go:embed schema.graphqls
var Schema string
