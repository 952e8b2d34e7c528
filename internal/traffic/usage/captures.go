package usage

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/capture"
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
		for _, c := range queue[:n] {
			r.noteCaptured(c.Deployment, c.Size())
		}
		queue = queue[n:]
	}
	for deployment, added := range r.captured {
		if added >= r.trimAfter() {
			if err := trimCaptures(ctx, r.deps.Store, deployment, int64(r.deps.Limits.CaptureBytes)-r.trimAfter()); err != nil {
				return fmt.Errorf("remove the oldest captures: %w", err)
			}
			r.captured[deployment] = 0
		}
	}
	return nil
}

// trimAfter is how many bytes of captures a deployment is given between two trims, each of which reads all that it has.
func (r *Recorder) trimAfter() int64 { return max(1, int64(r.deps.Limits.CaptureBytes)/16) }

func (r *Recorder) noteCaptured(deployment uuid.UUID, size int64) {
	if _, known := r.captured[deployment]; !known {
		size += r.trimAfter() // there is no telling what it had before this process
	}
	r.captured[deployment] += size
}

// trimCaptures removes a deployment's oldest captures, until the rest take no more than so many bytes.
func trimCaptures(ctx context.Context, s *store.Store, deployment uuid.UUID, keep int64) error {
	var last uuid.UUID
	err := store.Scan(ctx, s.Read(), `SELECT id FROM (
		SELECT id, sum($1 + length(path) + coalesce(length(request_body) + length(response_body), 0))
			OVER (ORDER BY created_at DESC, id DESC ROWS UNBOUNDED PRECEDING) AS newer_bytes
		FROM captures WHERE deployment_id = $2) AS sizes WHERE newer_bytes > $3 ORDER BY newer_bytes LIMIT 1`,
		[]any{traffic.CaptureOverhead, deployment, keep}, func(rows store.Rows) error { return rows.Scan(&last) })
	if err != nil || last == uuid.Nil {
		return err
	}
	newest, err := s.Read().Capture.Query().Where(capture.ID(last)).Select(capture.FieldCreatedAt).Only(ctx)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	return s.DeleteInSteps(ctx, capture.Table, capturesPerStep, "deployment_id = $1 AND (created_at, id) <= ($2, $3)", deployment, newest.CreatedAt, last)
}

func writeCaptures(ctx context.Context, db *ent.Client, captures []*traffic.Capture) error {
	captures, err := ownedBy(captures, func(c *traffic.Capture) uuid.UUID { return c.Deployment }, func(ids []uuid.UUID) ([]uuid.UUID, error) {
		return db.Deployment.Query().Where(deployment.IDIn(ids...), deployment.DestroyedAtIsNil()).IDs(ctx)
	})
	if err != nil {
		return err
	}
	return db.Capture.MapCreateBulk(captures, func(row *ent.CaptureCreate, i int) {
		c := captures[i]
		row.SetProjectID(c.Project).SetDeploymentID(c.Deployment).
			SetCreatedAt(stored(c.ReceivedAt)).SetExpiresAt(stored(c.ExpiresAt)).
			SetMethod(store.Text(c.Method)).SetPath(store.Text(c.Path)).SetStatusCode(c.Status).
			SetRequestID(c.RequestID).SetCaller(store.Text(c.Caller)).SetOutcome(c.Outcome.String()).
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
