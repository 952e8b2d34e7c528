package gqlhttp

import (
	"context"
	"sync/atomic"
)

type sourceErrorKey struct{}

// sourceError has the error with which a subscription's source gave up. A resolver's channel cannot carry one.
type sourceError = atomic.Pointer[error]

// EndWith makes a subscription end with an error, once its resolver closes the channel. ctx is the resolver's.
func EndWith(ctx context.Context, err error) {
	if e, ok := ctx.Value(sourceErrorKey{}).(*sourceError); ok {
		e.Store(&err)
	}
}
