// Package share divides what callers have in common, so that none of them can take it all.
//
// A Pool is for what is refused when it runs out, such as memory. Turns are for what is waited for, such as a
// connection to the database. A Pace is for CPU time.
package share

import (
	"context"

	"github.com/google/uuid"
)

// Owner is who uses something. The zero Owner stands for all callers without a credential.
type Owner struct{ Project, Credential uuid.UUID }

type ownerKey struct{}

// WithOwner returns a context whose work is done for a caller.
func WithOwner(ctx context.Context, o Owner) context.Context {
	return context.WithValue(ctx, ownerKey{}, o)
}

// OwnerOf reports false for the server's own work.
func OwnerOf(ctx context.Context) (Owner, bool) {
	o, ok := ctx.Value(ownerKey{}).(Owner)
	return o, ok
}
