package generated

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// gofmt -r says nothing if its pattern no longer matches, as after an upgrade of gqlgen. See generate.go.
func TestTheRewritesApplied(t *testing.T) {
	code, err := os.ReadFile("generated.go")
	require.NoError(t, err)
	for original, replacement := range map[string]string{"MarshalSliceConcurrently": "marshalInTurn(", "NewDeferredGroup": "graphql.DeferredGroup{}"} {
		assert.Zero(t, strings.Count(string(code), original), original)
		assert.NotZero(t, strings.Count(string(code), replacement), replacement)
	}
}

func TestSlowItemsRunAtOnceAndKeepTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := graphql.WithResponseContext(t.Context(), graphql.DefaultErrorPresenter, func(context.Context, any) error { return errors.New("broken") })
		var running sync.WaitGroup
		running.Add(3)
		list := marshalInTurn(ctx, 4, 0, false, func(_ context.Context, i int) graphql.Marshaler {
			if i == 0 {
				time.Sleep(sequentialBudget) // on the bubble's clock
				return graphql.MarshalInt(i)
			}
			// In turn, these would wait for each other for ever.
			running.Done()
			running.Wait()
			if i == 2 {
				panic("a fault")
			}
			return graphql.MarshalInt(i)
		})

		var text strings.Builder
		list.MarshalGQL(&text)
		assert.Equal(t, "[0,1,null,3]", text.String())
		problems := graphql.GetErrors(ctx)
		require.Len(t, problems, 1)
		assert.Equal(t, "[2]", problems[0].Path.String())
	})
}
