package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"infergate/internal/store"
)

const (
	confirmTimeout = 8 * time.Second
	confirmPause   = 20 * time.Millisecond
	// goneAfter is the age of a heartbeat from which its instance is taken to have crashed. If it lives, and only
	// cannot reach the database, it says so in its own log and metrics.
	goneAfter = 30 * time.Second
)

// Confirm returns once every instance acts on the change with this number, and fails if that takes too long.
func (m *Member) Confirm(ctx context.Context, change int64) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	if err := m.Feed.CatchUp(ctx); err != nil || !m.Store.Shared() {
		return err
	}
	for pause := confirmPause; ; pause += confirmPause {
		beats, _, err := m.Store.Heartbeats(ctx)
		if err != nil {
			return fmt.Errorf("see whether an instance has not applied change %d: %w", change, err)
		}
		behind := slices.IndexFunc(beats, func(beat store.Heartbeat) bool {
			var r report
			_ = json.Unmarshal(beat.Report, &r) // one that cannot be read has applied nothing
			return beat.Instance != m.id && beat.Age < goneAfter && r.Routes.Applied < change
		})
		if behind < 0 {
			return nil
		}
		if !sleep(ctx, pause) {
			return fmt.Errorf("the instance %s has not applied change %d", beats[behind].Instance, change)
		}
	}
}

// AllHaveKey reports whether every instance has the same encryption key as this one.
func (m *Member) AllHaveKey(ctx context.Context) (bool, error) {
	if !m.Store.Shared() {
		return true, nil
	}
	beats, _, err := m.Store.Heartbeats(ctx)
	// Right after an outage of the database, every heartbeat is old.
	m.mu.Lock()
	defer m.mu.Unlock()
	return err == nil && m.steady() && !slices.ContainsFunc(beats, func(beat store.Heartbeat) bool {
		var r report
		_ = json.Unmarshal(beat.Report, &r) // one that cannot be read has no key
		return beat.Age < goneAfter && r.Key != m.Store.KeyFingerprint()
	}), err
}
