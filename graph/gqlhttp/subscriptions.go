package gqlhttp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// untilClosing returns a context that also ends when the server begins to shut down.
func (h *handler) untilClosing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-h.Closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// serveEvents answers in graphql-sse's "distinct connections" mode. gqlgen's own transport would
// log the body of a malformed request, and tell clients that a subscription was complete at a shutdown.
func (h *handler) serveEvents(ctx context.Context, w http.ResponseWriter, op *graphql.OperationContext, errs gqlerror.List) {
	ctx, cancel := h.untilClosing(ctx)
	defer cancel()
	w.Header().Set("Content-Type", eventStream+"; charset=utf-8")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	var sending sync.Mutex
	send := func(text string) {
		sending.Lock()
		defer sending.Unlock()
		_ = control.SetWriteDeadline(time.Now().Add(ioTimeout))
		if _, err := io.WriteString(w, text); err != nil || control.Flush() != nil {
			cancel()
		}
	}

	next, operationCtx := graphql.OneShot(&graphql.Response{Errors: errs}), ctx
	if errs == nil {
		// Subscribing comes before the headers, so a client that has those misses no change.
		next, operationCtx = h.runner.DispatchOperation(ctx, op)
	}
	send(":\n\n")
	var pinging sync.WaitGroup
	defer pinging.Wait()
	defer cancel()
	pinging.Go(func() {
		for ping := time.Tick(pingInterval); ; send(":\n\n") {
			select {
			case <-ping:
			case <-ctx.Done():
				return
			}
		}
	})
	defer func() {
		if value := recover(); value != nil {
			send(event(h.runner.failure(ctx, recovered(ctx, value))))
		}
		if ctx.Err() == nil {
			send("event: complete\ndata:\n\n")
		}
	}()
	// An event is sent before the next is asked for, so its memory counts for as long as a slow client keeps it.
	for response := next(operationCtx); response != nil; response = next(operationCtx) {
		send(event(response))
	}
}

func event(response *graphql.Response) string {
	data, err := json.Marshal(bodyOf(response))
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf("event: next\ndata: %s\n\n", data)
}
