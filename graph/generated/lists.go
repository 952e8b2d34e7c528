package generated

import (
	"context"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
)

// patience is how long a list is resolved on one goroutine.
const patience = 20 * time.Millisecond

// marshalInTurn takes the place of graphql.MarshalSliceConcurrently, whose goroutine for each item costs more than
// most items do: the first loads what its whole cohort needs. Only if the items prove slow, as with logs, do the
// rest run at once.
func marshalInTurn(ctx context.Context, length int, _ int64, _ bool, marshal func(context.Context, int) graphql.Marshaler) graphql.Array {
	list := make(graphql.Array, length)
	item := func(i int) {
		ctx := graphql.WithFieldContext(ctx, &graphql.FieldContext{Index: &i})
		defer func() {
			if r := recover(); r != nil {
				graphql.AddError(ctx, graphql.Recover(ctx, r))
				list[i] = graphql.Null
			}
		}()
		list[i] = marshal(ctx, i)
	}

	var rest sync.WaitGroup
	began := time.Now()
	for i := range list {
		if time.Since(began) < patience {
			item(i)
		} else {
			rest.Go(func() { item(i) })
		}
	}
	rest.Wait()
	return list
}
