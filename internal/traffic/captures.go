package traffic

import (
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/share"
)

const (
	// CaptureBytes is how much of each body a capture keeps.
	CaptureBytes = 256 << 10
	// CaptureOverhead is what a capture counts for beside its path and its bodies.
	CaptureOverhead = 2 << 10
	// queueBytes bounds the captures that wait to be stored. A deployment may take queuePercent of what is left.
	queueBytes   = 48 << 20
	queuePercent = 80
)

// Capture is a record of one request. It never has headers or a query, where credentials may be.
type Capture struct {
	Source
	Project, Replica      uuid.UUID
	ReceivedAt, ExpiresAt time.Time
	RequestID, Caller     string
	Outcome               Outcome
	Method, Path          string
	Status                int
	Latency               time.Duration
	Request, Response     Excerpt
}

// Size is what the capture counts for against the limits.
func (c *Capture) Size() int64 {
	return int64(CaptureOverhead + len(c.Path) + len(c.Request.Data) + len(c.Response.Data))
}

// Excerpt is the size of a body and, if Keep is set, its beginning.
type Excerpt struct {
	Keep bool
	Size int64
	Data []byte
}

// Add takes the next bytes of the body.
func (e *Excerpt) Add(p []byte) {
	e.Size += int64(len(p))
	if e.Keep {
		e.Data = append(e.Data, p[:min(len(p), CaptureBytes-len(e.Data))]...)
	}
}

// Truncated reports whether only a part of a body was kept.
func (e *Excerpt) Truncated() bool { return e.Keep && int64(len(e.Data)) < e.Size }

// Captures is a queue that drops what it has no room for. The zero value is ready for use.
type Captures struct {
	mu      sync.Mutex
	queue   []*Capture
	room    *share.Pool
	dropped int64
}

// Offer queues a capture, or drops it. It never waits.
func (q *Captures) Offer(c *Capture) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.room == nil {
		q.room = &share.Pool{Size: queueBytes, Percent: queuePercent}
	}
	if q.room.Take(share.Owner{Project: c.Project, Credential: c.Deployment}, c.Size()) != nil {
		q.dropped++
		return
	}
	q.queue = append(q.queue, c)
}

// Take empties the queue.
func (q *Captures) Take() []*Capture {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.queue
	q.queue, q.room = nil, nil
	return taken
}

// Drop counts captures that were taken but could not be stored.
func (q *Captures) Drop(n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropped += int64(n)
}

// Dropped returns how many captures have been lost.
func (q *Captures) Dropped() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}
