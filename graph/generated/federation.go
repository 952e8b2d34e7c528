// Package generated is gqlgen's executor. Only generated.go is generated; the files beside it supply what it calls.
package generated

import (
	"context"

	"github.com/99designs/gqlgen/plugin/federation/fedruntime"

	"infergate/graph/model"
)

// Federation is implemented by the root resolver, for the subgraph's fields _entities and _service. gqlgen's
// federation plugin would write their code, but it lets one bad key fail a whole batch.
type Federation interface {
	Entities(ctx context.Context, representations []map[string]any) ([]model.Node, error)
	SDL() string
}

// gqlgen chooses the names of these two.

func (ec *executionContext) __resolve_entities(ctx context.Context, representations []map[string]any) []model.Node {
	nodes, err := ec.Resolvers.(Federation).Entities(ctx, representations)
	if err != nil {
		ec.Error(ctx, err)
		return make([]model.Node, len(representations))
	}
	return nodes
}

func (ec *executionContext) __resolve__service(context.Context) (fedruntime.Service, error) {
	return fedruntime.Service{SDL: ec.Resolvers.(Federation).SDL()}, nil
}
