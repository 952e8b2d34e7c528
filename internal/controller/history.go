package controller

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/event"
	"infergate/ent/replica"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// How much of a deployment's past is kept.
const (
	endedReplicasKept = 20
	linesKept         = 200
	lineBytesKept     = 64 << 10
	eventsKeptFor     = 90 * 24 * time.Hour
)

const (
	// logsTimeout is for all the last lines of one pass. They are not worth holding a rollout up for.
	logsTimeout    = 3 * time.Second
	logReaders     = 8
	eventsPerStep  = 500
	expiryInterval = 10 * time.Minute
)

// lastLines reads the output of the replicas that are about to be stopped, while there still is any.
func (p *pass) lastLines(ctx context.Context, changed []rollout.Replica) map[uuid.UUID]string {
	ctx, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	lines := map[uuid.UUID]string{}
	var mu sync.Mutex
	var readers sync.WaitGroup
	slots := make(chan struct{}, logReaders)
	for _, r := range changed {
		before, _ := p.recorded(r.ID)
		if !toBeStopped(r) || toBeStopped(before) {
			continue
		}
		slots <- struct{}{}
		readers.Go(func() {
			defer func() { <-slots }()
			text := p.tail(ctx, r.ID, false)
			if r.Restarts > 0 && (text == "" || r.Health != spec.Healthy) {
				// If it was restarted a moment ago, the reason is in the run before. While it waits to be restarted,
				// both reads give the same run. Lines have timestamps, so equal text means the same run.
				if previous := p.tail(ctx, r.ID, true); previous != text {
					text = previous + text
				}
			}
			mu.Lock()
			defer mu.Unlock()
			lines[r.ID] = text
		})
	}
	readers.Wait()
	return lines
}

func toBeStopped(r rollout.Replica) bool { return r.Notes.Released && !r.Notes.Reloading }

func (p *pass) tail(ctx context.Context, id uuid.UUID, previous bool) string {
	logs, err := p.platform.Logs(ctx, p.owner(), id, platform.LogOptions{Tail: linesKept, Timestamps: true, Previous: previous})
	if err != nil {
		return ""
	}
	defer logs.Close()
	text, _ := io.ReadAll(io.LimitReader(logs, 256*lineBytesKept)) // What came before a failure is still worth keeping.
	if len(text) > lineBytesKept {
		_, text, _ = bytes.Cut(text[len(text)-lineBytesKept:], []byte("\n"))
	}
	return store.Text(string(text))
}

// closeFailures marks the replicas that failed to start as terminated, which takes them out of the default
// lists. It is for when another revision has taken over, or the deployment is gone.
func closeFailures(ctx context.Context, tx *store.Tx, deployment uuid.UUID) error {
	err := tx.Replica.Update().Where(replica.DeploymentID(deployment), replica.StatusEQ(spec.FailedToStart), replica.TerminatedAtNotNil()).
		SetStatus(spec.Terminated).Exec(ctx)
	if err != nil {
		return fmt.Errorf("close failed replicas: %w", err)
	}
	return nil
}

func pruneReplicas(ctx context.Context, tx *store.Tx, deployment uuid.UUID) error {
	ended, err := tx.Replica.Query().Where(replica.DeploymentID(deployment), replica.TerminatedAtNotNil()).
		Order(ent.Desc(replica.FieldTerminatedAt, replica.FieldID)).IDs(ctx)
	if err == nil && len(ended) > endedReplicasKept {
		_, err = tx.Replica.Delete().Where(replica.IDIn(ended[endedReplicasKept:]...)).Exec(ctx)
	}
	if err != nil {
		return fmt.Errorf("remove ended replicas: %w", err)
	}
	return nil
}

// expireEvents removes old events from time to time.
func (l *leader) expireEvents(ctx context.Context) {
	for {
		err := l.Store.DeleteInSteps(ctx, event.Table, eventsPerStep, event.FieldRepeatedAt+" < $1", time.Now().Add(-eventsKeptFor))
		if err != nil && ctx.Err() == nil {
			l.Log.WarnContext(ctx, "old events cannot be removed", "error", err)
		}
		if !sleep(ctx, expiryInterval) {
			return
		}
	}
}
