package generated

import (
	"context"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
)

// sequentialBudget is how long a list is resolved on one goroutine, before its remaining items get one each.
const sequentialBudget = 20 * time.Millisecond

// marshalInTurn takes the place of graphql.MarshalSliceConcurrently, whose goroutine for each item costs more than
// most items do, since the first item loads the rows that all of them need. Only if the items prove slow, as with
// logs, do the rest run concurrently.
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
		if time.Since(began) < sequentialBudget {
			item(i)
		} else {
			rest.Go(func() { item(i) })
		}
	}
	rest.Wait()
	return list
}
