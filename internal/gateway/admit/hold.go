package admit

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/config"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/refusal"
)

const (
	// recheckEvery is how often a held request tries again without news: to wake its deployment, or to
	// reach the replicas that refused it.
	recheckEvery = time.Second
	wakeTimeout  = 10 * time.Second
)

// ErrNotHeld means that the deployment has no replica for the request, and none to wait for.
var ErrNotHeld = errors.New("the deployment holds no requests")

// Holder keeps requests waiting while their deployments wake, or replace a replica.
type Holder struct {
	Limits *config.Limits
	// Wake starts a sleeping deployment. It is called again each second for as long as that sleeps on.
	Wake func(ctx context.Context, deployment uuid.UUID) error
	Log  *slog.Logger

	// waking has a *catalog.Snapshot of each deployment that is being woken.
	waking sync.Map
}

// Hold calls acquire whenever the deployment changes, until it reports true, and for as long as expects says that
// a replica is on its way. The hold timeout runs from since.
func (h *Holder) Hold(ctx context.Context, d *catalog.Deployment, since time.Time, expects func(*catalog.Snapshot) bool, acquire func() bool) error {
	s := d.Snapshot()
	if !d.Pool.Hold(h.Limits.HeldRequests) {
		return refusal.Temporary("too_many_held",
			"The deployment %q is waking, and %d requests wait for it already, which is limits.held-requests. Try again shortly.", s.Name, h.Limits.HeldRequests)
	}
	defer d.Pool.Unhold()

	holdTimeout := time.Duration(s.Options.HoldTimeoutSeconds) * time.Second
	timeout, recheck := time.NewTimer(time.Until(since.Add(holdTimeout))), time.NewTicker(recheckEvery)
	defer timeout.Stop()
	defer recheck.Stop()
	for ; !acquire(); s = d.Snapshot() {
		if !expects(s) {
			return ErrNotHeld
		}
		if s.Asleep {
			h.Start(s)
		}
		select {
		case <-s.Stale():
		case <-recheck.C:
		case <-timeout.C:
			return refusal.Temporary("hold_timeout",
				"The deployment %q did not wake within its holdTimeoutSeconds (%d). It goes on starting; try again shortly.", s.Name, s.Options.HoldTimeoutSeconds)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Start has many requests wake a deployment once. It goes on if the request that began it hangs up.
func (h *Holder) Start(s *catalog.Snapshot) {
	if _, begun := h.waking.LoadOrStore(s, nil); begun {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), wakeTimeout)
		defer cancel()
		if err := h.Wake(ctx, s.ID); err != nil {
			h.Log.Warn("cannot wake a deployment", "deployment", s.ID, "error", err)
		}
		time.AfterFunc(recheckEvery/2, func() { h.waking.Delete(s) })
	}()
}
