package usage

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

// batchBytes keeps a transaction of large captures as short as one of small rows.
const batchBytes = 4 << 20

// flushCaptures tries each capture once. What fails is dropped and counted.
func (r *Recorder) flushCaptures(ctx context.Context) error {
	for queue := r.deps.Captures.Take(); len(queue) > 0; {
		n := 0
		for size := 0; n < min(len(queue), batch) && size < batchBytes; n++ {
			size += len(queue[n].Request.Data) + len(queue[n].Response.Data)
		}
		if err := r.deps.Store.WriteWithoutLock(ctx, func(db *ent.Client) error { return writeCaptures(ctx, db, queue[:n]) }); err != nil {
			r.deps.Captures.Drop(len(queue))
			return fmt.Errorf("store captures: %w", err)
		}
		queue = queue[n:]
	}
	return nil
}

func writeCaptures(ctx context.Context, db *ent.Client, captures []*traffic.Capture) error {
	captures, err := ownedBy(captures, func(c *traffic.Capture) uuid.UUID { return c.Deployment }, func(ids []uuid.UUID) ([]uuid.UUID, error) {
		return db.Deployment.Query().Where(deployment.IDIn(ids...)).IDs(ctx)
	})
	if err != nil {
		return err
	}
	return db.Capture.MapCreateBulk(captures, func(row *ent.CaptureCreate, i int) {
		c := captures[i]
		row.SetProjectID(c.Project).SetDeploymentID(c.Deployment).
			SetCreatedAt(stored(c.ReceivedAt)).SetExpiresAt(stored(c.ExpiresAt)).
			SetMethod(store.Text(c.Method)).SetPath(store.Text(c.Path)).SetStatusCode(c.Status).
			SetLatencyMs(float64(c.Latency) / float64(time.Millisecond)).
			SetRequestBodySize(c.Request.Size).SetResponseBodySize(c.Response.Size).
			SetTruncated(c.Request.Truncated() || c.Response.Truncated())
		if c.Replica != uuid.Nil {
			row.SetReplicaID(c.Replica)
		}
		if c.Revision != uuid.Nil {
			row.SetRevisionID(c.Revision)
		}
		if c.Request.Keep {
			row.SetRequestBody(append([]byte{}, c.Request.Data...)).SetResponseBody(append([]byte{}, c.Response.Data...))
		}
	}).Exec(ctx)
}

// stored returns a time as both databases keep it.
func stored(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
