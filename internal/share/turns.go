package share

import (
	"context"
	"sync"

	"github.com/google/uuid"
)

// Turns lets each project, and each credential within it, do only so many things at once. The rest wait in the
// order in which they came, and so behind nobody but their own.
type Turns struct {
	PerProject, PerCredential int

	projects    gates[uuid.UUID]
	credentials gates[Owner]
}

// Wait returns when it is the owner's turn. The caller must then call done, once.
func (t *Turns) Wait(ctx context.Context, o Owner) (done func(), err error) {
	leaveCredential, err := t.credentials.enter(ctx, o, t.PerCredential)
	if err != nil {
		return nil, err
	}
	leaveProject, err := t.projects.enter(ctx, o.Project, t.PerProject)
	if err != nil {
		leaveCredential()
		return nil, err
	}
	return func() { leaveProject(); leaveCredential() }, nil
}

// gates has a semaphore for each key that is in use.
type gates[K comparable] struct {
	mu    sync.Mutex
	byKey map[K]*gate
}

type gate struct {
	slots chan struct{}
	// users counts those who have a slot or wait for one.
	users int
}

func (g *gates[K]) enter(ctx context.Context, key K, size int) (leave func(), err error) {
	found := g.join(key, size)
	select {
	case found.slots <- struct{}{}:
		return func() { <-found.slots; g.quit(key) }, nil
	case <-ctx.Done():
		g.quit(key)
		return nil, context.Cause(ctx)
	}
}

func (g *gates[K]) join(key K, size int) *gate {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byKey == nil {
		g.byKey = map[K]*gate{}
	}
	if g.byKey[key] == nil {
		g.byKey[key] = &gate{slots: make(chan struct{}, size)}
	}
	g.byKey[key].users++
	return g.byKey[key]
}

func (g *gates[K]) quit(key K) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byKey[key].users--; g.byKey[key].users == 0 {
		delete(g.byKey, key)
	}
}
