package gqlhttp

import (
	"context"
	"sync/atomic"
)

type endingKey struct{}

// ending has the error with which a subscription's source gave up. A resolver's channel cannot carry one.
type ending = atomic.Pointer[error]

// EndWith has a subscription end in an error, once its resolver closes the channel. ctx is the resolver's.
func EndWith(ctx context.Context, err error) {
	if e, ok := ctx.Value(endingKey{}).(*ending); ok {
		e.Store(&err)
	}
}
