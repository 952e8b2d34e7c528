package traffic

import (
	"sync"
	"time"

	"github.com/google/uuid"
)

const (
	// CaptureBytes is how much of each body a capture keeps.
	CaptureBytes = 256 << 10
	// queueBytes bounds the captures that wait to be stored, each of which counts for at least captureOverhead.
	queueBytes      = 32 << 20
	captureOverhead = 2 << 10
)

// Capture is a record of one request. It never has headers or a query, where credentials may be.
type Capture struct {
	Source
	Project, Replica      uuid.UUID
	ReceivedAt, ExpiresAt time.Time
	Method, Path          string
	Status                int
	Latency               time.Duration
	Request, Response     Excerpt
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
	bytes   int
	dropped int64
}

// Offer queues a capture, or drops it. It never waits.
func (q *Captures) Offer(c *Capture) {
	size := captureOverhead + len(c.Path) + len(c.Request.Data) + len(c.Response.Data)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes+size > queueBytes {
		q.dropped++
		return
	}
	q.queue, q.bytes = append(q.queue, c), q.bytes+size
}

// Take empties the queue.
func (q *Captures) Take() []*Capture {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.queue
	q.queue, q.bytes = nil, 0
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
