package graph

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"infergate/ent/deployment"
	"infergate/internal/store"
)

// everyProject is the topic of an ADMIN who watches all deployments.
var everyProject = uuid.Nil

// watchers tells each subscription of the changes that it watches, so that a change costs other subscriptions nothing.
type watchers struct {
	store *store.Store

	mu sync.RWMutex
	// byTopic is keyed by a deployment's ID, a project's ID, or everyProject.
	byTopic map[uuid.UUID]map[*backlog]bool
}

// add has a backlog filled until stop is called.
func (w *watchers) add(b *backlog, topics []uuid.UUID) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range topics {
		if w.byTopic[topic] == nil {
			w.byTopic[topic] = map[*backlog]bool{}
		}
		w.byTopic[topic][b] = true
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, topic := range topics {
			if delete(w.byTopic[topic], b); len(w.byTopic[topic]) == 0 {
				delete(w.byTopic, topic)
			}
		}
	}
}

func (w *watchers) none() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return len(w.byTopic) == 0
}

// follow is a feed.Follower.
func (w *watchers) follow(ctx context.Context, changes store.Changes) error {
	if w.none() {
		return nil
	}
	for ids := range slices.Chunk(changes.Deployments, 10_000) {
		rows, err := w.store.Read().Deployment.Query().Where(deployment.IDIn(ids...)).Select(deployment.FieldProjectID).All(ctx)
		if err != nil {
			return fmt.Errorf("find the projects of the changed deployments: %w", err)
		}
		// Every mutation waits for the feed, and must not wait for another project's many subscribers.
		go func() {
			for _, row := range rows {
				w.tell(row.ID, row.ProjectID)
			}
		}()
	}
	return nil
}

func (w *watchers) tell(deployment, project uuid.UUID) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for _, topic := range []uuid.UUID{deployment, project, everyProject} {
		for b := range w.byTopic[topic] {
			b.add(deployment)
		}
	}
}

// backlog has the deployments that changed while a subscriber was busy. It holds each once, so a slow subscriber
// skips states, and holds nobody up.
type backlog struct {
	mu      sync.Mutex
	changed map[uuid.UUID]bool
	ready   chan struct{}
}

func (b *backlog) add(ids ...uuid.UUID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range ids {
		b.changed[id] = true
		b.signal()
	}
}

// takenAtOnce bounds the rows that a subscriber has in memory while its client is slow.
const takenAtOnce = 10

// take leaves the backlog ready if more remain.
func (b *backlog) take() (ids []uuid.UUID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for id := range b.changed {
		if len(ids) == takenAtOnce {
			b.signal()
			break
		}
		ids = append(ids, id)
		delete(b.changed, id)
	}
	return ids
}

func (b *backlog) signal() {
	select {
	case b.ready <- struct{}{}:
	default:
	}
}
