package controller

import (
	"context"
	"errors"
	"fmt"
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

// note remembers a failure. It returns when the failure is due to be shown, or zero if it is shown already.
func (t *trouble) note(now time.Time, what string, err error) time.Time {
	if errors.Is(err, cluster.ErrDeposed) || (fault.CodeOf(err) == fault.Unavailable && !errors.Is(err, platform.ErrUnknown)) {
		return time.Time{} // The platform is not to blame.
	}
	if t.since.IsZero() {
		t.since = now
	}
	// Once shown, the text stays. An error's may differ each time, as by a port number, and each change is a write.
	if due := t.since.Add(troubleDelay); now.Before(due) || t.text == "" {
		t.text = store.Text(fmt.Sprintf("%s: %v.", what, err))
		return due
	}
	return time.Time{}
}

// lasting returns the text once the failure has lasted for troubleDelay.
func (t *trouble) lasting(now time.Time) string {
	if now.Sub(t.since) < troubleDelay {
		return ""
	}
	return t.text
}

// reportUnobservable tells of a platform that cannot be observed, and leaves all else as it is.
func (p *pass) reportUnobservable(ctx context.Context, cause error) (time.Time, error) {
	next := p.trouble.note(p.now, fmt.Sprintf("Nothing is changed while the resource group %q cannot be seen", store.GroupOf(p.d)), cause)
	s := p.before
	s.State.Trouble = p.trouble.lasting(p.now)
	if s.State.Trouble == "" || s.State.Gone {
		return next, cause
	}
	o := outcome{
		Decision: rollout.Decision{State: s.State, Replicas: s.Replicas}, snapshot: s,
		stored: p.d.State.WithRollout(s.State), components: p.d.ComponentStatuses,
	}
	return next, errors.Join(cause, p.record(ctx, o))
}
