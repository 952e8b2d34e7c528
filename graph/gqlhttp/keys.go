package gqlhttp

import (
	"context"
	"sync"
	"time"
)

const keyCheckInterval = 500 * time.Millisecond

// keyWatch has the keys that subscriptions run with. Each is checked once, however many subscriptions it has.
type keyWatch struct {
	mu    sync.Mutex
	byKey map[string]*watchedKey
}

type watchedKey struct {
	// valid ends with the key, or with its last subscription.
	valid context.Context
	end   context.CancelCauseFunc
	users int
}

// watchKey has end called when the context's key no longer holds. The caller must call stop.
func (r *runner) watchKey(ctx context.Context, end context.CancelCauseFunc) (stop func()) {
	key, _ := ctx.Value(apiKeyContextKey{}).(string)
	r.keys.mu.Lock()
	defer r.keys.mu.Unlock()
	w := r.keys.byKey[key]
	if w == nil || w.valid.Err() != nil {
		w = &watchedKey{}
		w.valid, w.end = context.WithCancelCause(withKey(context.Background(), key))
		r.keys.byKey[key] = w
		go r.checkKey(w)
	}
	w.users++
	unlink := context.AfterFunc(w.valid, func() { end(context.Cause(w.valid)) })
	return func() {
		unlink()
		r.keys.mu.Lock()
		defer r.keys.mu.Unlock()
		if w.users--; w.users == 0 {
			w.end(nil)
			if r.keys.byKey[key] == w {
				delete(r.keys.byKey, key)
			}
		}
	}
}

func (r *runner) checkKey(w *watchedKey) {
	for tick := time.Tick(keyCheckInterval); ; {
		select {
		case <-w.valid.Done():
			return
		case <-tick:
			if _, err := r.authenticate(w.valid); err != nil {
				w.end(err)
			}
		}
	}
}
