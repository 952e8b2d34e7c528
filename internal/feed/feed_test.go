package feed

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"infergate/internal/store"
	"infergate/internal/store/storetest"
)

func TestTryCatchUpDoesNotKeepAskingADatabaseThatFails(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		f := New(s, slog.New(slog.DiscardHandler))
		var rounds atomic.Int64
		f.Follow(func(context.Context, store.Changes) error { rounds.Add(1); return assert.AnError })
		var running sync.WaitGroup
		running.Go(func() { f.Run(t.Context()) })
		t.Cleanup(running.Wait)
		for range 100 {
			f.TryCatchUp(t.Context())
		}
		assert.Positive(t, rounds.Load())
		assert.Less(t, rounds.Load(), int64(10))
	})
}
