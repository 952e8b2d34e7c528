package scaler

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"infergate/internal/spec"
	"infergate/internal/store"
)

var errPanic = errors.New("panic")

// recovered turns a panic into an errPanic with its stack. It would otherwise end this instance, and then each
// next leader as it came to the same deployment.
func recovered(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	return do()
}

// reportFailure tells of a step's error, unless the step before it failed too. A panic also gets an event.
func (l *loop) reportFailure(ctx context.Context, d *scaled, err error) {
	panicked := errors.Is(err, errPanic)
	failed := err != nil && !errors.Is(err, store.ErrStale) // After a stale step, the next has the new rows.
	switch row := d.rows.Load().Deployment; {
	case ctx.Err() != nil:
	case panicked && !d.panicking:
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		event := spec.Event{
			Reason: "InternalFault", Warning: true,
			Message: "Infergate met a fault of its own while it scaled this deployment. It keeps trying; the server's log has the details.",
		}
		recordErr := l.lease.Write(ctx, func(tx *store.Tx) error { return tx.Record(ctx, row, event) })
		l.Log.ErrorContext(ctx, "scaling a deployment panicked", "deployment", row.ID, "error", errors.Join(err, recordErr))
	case failed && !d.failing:
		l.Log.WarnContext(ctx, "a deployment cannot be scaled; trying on", "deployment", row.ID, "error", err)
	}
	d.failing, d.panicking = failed, panicked
}
