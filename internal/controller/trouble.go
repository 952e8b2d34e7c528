package controller

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"infergate/internal/cluster"
	"infergate/internal/fault"
	"infergate/internal/platform"
	"infergate/internal/rollout"
	"infergate/internal/store"
)

// troubleDelay keeps a cache that is still filling, or one lost race, out of the status.
const troubleDelay = 3 * time.Second

var errNoGroup = errors.New("it is not in the server's configuration; put it back")

// trouble is a failure of a platform that goes on from pass to pass.
type trouble struct {
	text  string
	since time.Time
}

// note remembers a failure, and returns when it will have lasted long enough to be shown, if it has not.
func (t *trouble) note(now time.Time, what string, err error) time.Time {
	if errors.Is(err, cluster.ErrDeposed) || (fault.CodeOf(err) == fault.Unavailable && !errors.Is(err, platform.ErrUnknown)) {
		return time.Time{} // The platform is not to blame.
	}
	// An error's text may differ each time, as with a port number, and each change would be a write.
	if t.since.IsZero() {
		t.since = now
	}
	if due := t.since.Add(troubleDelay); now.Before(due) || t.text == "" {
		t.text = store.Text(fmt.Sprintf("%s: %v.", what, err))
		return due
	}
	return time.Time{}
}

func (t *trouble) lasting(now time.Time) string {
	if now.Sub(t.since) < troubleDelay {
		return ""
	}
	return t.text
}

// end reports whether there was any.
func (t *trouble) end() bool {
	was := t.text != ""
	*t = trouble{}
	return was
}

// stall tells of a platform that cannot be observed, and leaves all else as it is.
func (p *pass) stall(ctx context.Context, cause error) (time.Time, error) {
	next := p.trouble.note(p.now, fmt.Sprintf("Nothing is changed while the resource group %q cannot be seen", groupOf(p.d)), cause)
	s := p.before
	if s.State.Trouble = p.trouble.lasting(p.now); s.State.Trouble == "" || s.State.Gone {
		return next, cause
	}
	o := outcome{Decision: rollout.Decision{State: s.State, Replicas: s.Replicas}, snapshot: s, components: p.d.ComponentStatuses}
	return next, errors.Join(cause, p.record(ctx, o))
}

// runContained keeps a panic within its deployment. It would otherwise end this instance, and then each
// next leader as it came to the same deployment.
func (p *pass) runContained(ctx context.Context) (next time.Time, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Join(fmt.Errorf("the pass panicked: %v", cause), p.reportPanic(ctx, cause))
		}
	}()
	return p.run(ctx)
}

// reportPanic writes only the message, as what works out a status may be what panicked. The next pass that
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
		return tx.Record(ctx, p.d, store.Event{Reason: "InternalFault", Message: message, Warning: true})
	})
}
