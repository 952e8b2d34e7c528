package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"infergate/ent"
)

// ErrStale means that a deployment has changed since it was read, so what was decided for it must be decided again.
var ErrStale = errors.New("the deployment has changed")

// CheckUnchanged fails with ErrStale unless a deployment's row and its Present replicas are still as given.
//
// It compares the rows themselves. The column "change" also rises for what has no bearing on them, such as a new
// access token, and a column of our own would not be raised by instances of an earlier release.
func (tx *Tx) CheckUnchanged(ctx context.Context, d *ent.Deployment, replicas []*ent.Replica) error {
	now, err := tx.Deployment.Get(ctx, d.ID)
	switch {
	case ent.IsNotFound(err):
		return ErrStale
	case err != nil:
		return fmt.Errorf("read the deployment again: %w", err)
	case now.Change == d.Change:
		return nil
	}
	now.Change = d.Change
	if !SameJSON(now, d) {
		return ErrStale
	}
	present, err := Present(ctx, tx.Client, d.ID)
	if err == nil && !slices.EqualFunc(present, replicas, SameJSON) {
		return ErrStale
	}
	return err
}

// SameJSON reports whether two values have the same JSON.
func SameJSON[T any](a, b T) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
