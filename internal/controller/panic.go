package controller

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"infergate/internal/spec"
	"infergate/internal/store"
)

// runRecovering keeps a panic within its deployment. It would otherwise end this instance, and then each
// next leader as it came to the same deployment.
func (p *pass) runRecovering(ctx context.Context) (next time.Time, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Join(fmt.Errorf("the pass panicked: %v", cause), p.reportPanic(ctx, cause))
		}
	}()
	return p.run(ctx)
}

// reportPanic writes only the message, since computing a status may be what panicked. The next pass that
// succeeds replaces it.
func (p *pass) reportPanic(ctx context.Context, cause any) error {
	const message = "Infergate met a fault of its own while it worked on this deployment, so its replicas stay as they are. " +
		"It keeps trying; the server's log has the details."
	if p.d.StatusMessage == message {
		return nil
	}
	p.Log.ErrorContext(ctx, "a pass over a deployment panicked", "deployment", p.d.ID, "panic", cause, "stack", string(debug.Stack()))
	return p.lease.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Deployment.UpdateOneID(p.d.ID).SetStatusMessage(message).Exec(ctx); err != nil {
			return err
		}
		return tx.Record(ctx, p.d, spec.Event{Reason: "InternalFault", Message: message, Warning: true})
	})
}
