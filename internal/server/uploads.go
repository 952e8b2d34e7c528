package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"infergate/internal/share"
)

const (
	// uploadTimeout bounds a body that trickles in without ever stalling.
	uploadTimeout = 5 * time.Minute
	// closingStall is how long a body may stall once the server is shutting down.
	closingStall = 2 * time.Second
	// sweepEvery is how often the uploads are looked at. A deadline for each read would cost every request more.
	sweepEvery = 500 * time.Millisecond

	// The rest of a body that was refused is read for so long, up to so many bytes.
	discardTimeout = 30 * time.Second
	discardBytes   = 1 << 30
	// discardWork is about the CPU time that a byte of it takes.
	discardWork = 2 * time.Nanosecond
)

// uploads gives up on bodies that stall, on every route. It also reads to the end those that a handler has
// refused, since most clients send all before they read, and would see a broken pipe in place of the refusal.
type uploads struct {
	stall time.Duration
	// closing ends when the server begins to shut down.
	closing context.Context
	open    *share.Pool
	pace    *share.Pace

	mu      sync.Mutex
	running map[*upload]struct{}
}

func (all *uploads) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		u := &upload{ReadCloser: r.Body, control: *http.NewResponseController(w), left: uploadTimeout}
		// Otherwise the server would wait for an unread body, with no deadline, before it sent an answer.
		_ = u.control.EnableFullDuplex()
		all.add(u)
		defer all.remove(u)
		guarded := r
		if r.Header["Expect"] != nil { // the server then looks at the body of its own request while it answers
			guarded = r.WithContext(r.Context())
		}
		guarded.Body = u
		next.ServeHTTP(w, guarded)
		r.Body = u.ReadCloser
		if r.ProtoMajor == 1 && !all.finish(r, u) {
			// Or else the rest of the body would be read as the next request.
			_ = u.control.Flush()
			panic(http.ErrAbortHandler)
		}
	})
}

func (all *uploads) add(u *upload) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.running[u] = struct{}{}
}

func (all *uploads) remove(u *upload) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.running, u)
}

// run ends the uploads that are past their time, until ctx ends.
func (all *uploads) run(ctx context.Context) {
	for tick := time.Tick(sweepEvery); ; all.sweep() {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (all *uploads) sweep() {
	stall := all.stall
	if all.closing.Err() != nil {
		stall = min(stall, closingStall)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	for u := range all.running {
		u.age(sweepEvery, stall)
	}
}

// finish sends the answer and reads the rest of the body, if need be. It reports whether the connection can go on.
func (all *uploads) finish(r *http.Request, u *upload) bool {
	u.mu.Lock()
	begun, err, passedOn := u.begun, u.err, u.pauses && u.begun
	u.pauses, u.left = false, discardTimeout
	u.mu.Unlock()
	switch {
	case err != nil:
		return errors.Is(err, io.EOF)
	case passedOn, !begun && r.Header["Expect"] != nil:
		// A transport may be reading still, or the client waits to be asked. The server sees to those, given a deadline.
		_ = u.control.SetReadDeadline(time.Now().Add(closingStall))
		return true
	}
	// The handler has stopped counting the request, and may never have known its caller.
	if all.open.Take(share.Owner{}, 1) != nil {
		return false
	}
	defer all.open.Give(share.Owner{}, 1)
	_ = u.control.Flush()
	_, err = io.CopyN(all.pace.Writer(r.Context(), share.Owner{}, discardWork), u, discardBytes)
	return errors.Is(err, io.EOF)
}

// upload is a request's body, and how far it has come.
type upload struct {
	io.ReadCloser
	control http.ResponseController

	mu                     sync.Mutex
	pauses, begun, reading bool
	// waited is how long the current read has, and left how long the rest of the body may take.
	waited, left time.Duration
	// err is the one that ended the body.
	err error
}

// AllowPauses lifts the time limits, for a body that is passed on as it comes.
func (u *upload) AllowPauses() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pauses = true
}

func (u *upload) Read(p []byte) (int, error) {
	u.setReading(true, nil)
	n, err := u.ReadCloser.Read(p)
	u.setReading(false, err)
	return n, err
}

func (u *upload) setReading(reading bool, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.reading, u.begun, u.waited, u.err = reading, true, 0, cmp.Or(u.err, err)
}

// age lets some time pass, and makes the body's reads fail if that is too much.
func (u *upload) age(passed, stall time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.pauses || !u.begun || u.err != nil {
		return
	}
	u.left -= passed
	if u.reading {
		u.waited += passed
	}
	if u.waited > stall || u.left < 0 {
		_ = u.control.SetReadDeadline(time.Now())
	}
}
