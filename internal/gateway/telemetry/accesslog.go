package telemetry

import (
	"context"
	"encoding/json"
	"io"
	"sync/atomic"
)

// waitingLines is how far the log may fall behind before lines are dropped. No request waits for it.
const waitingLines = 10_000

// AccessLog writes a line of JSON for each request.
type AccessLog struct {
	lines   chan Summary
	dropped atomic.Int64
}

// NewAccessLog returns a log, which writes nothing without Run.
func NewAccessLog() *AccessLog { return &AccessLog{lines: make(chan Summary, waitingLines)} }

func (l *AccessLog) add(s Summary) {
	select {
	case l.lines <- s:
	default:
		l.dropped.Add(1)
	}
}

// Dropped counts the lines that were lost.
func (l *AccessLog) Dropped() int64 { return l.dropped.Load() }

// Run writes until ctx has ended, and no line waits.
func (l *AccessLog) Run(ctx context.Context, to io.Writer) {
	for ctx.Err() == nil || len(l.lines) > 0 {
		select {
		case s := <-l.lines:
			// An encoder would keep its first error, and a full disk may come to have room again.
			if json.NewEncoder(to).Encode(s) != nil {
				l.dropped.Add(1)
			}
		case <-ctx.Done():
		}
	}
}
