package trial

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/trialsample"
	"infergate/internal/gateway/catalog"
	"infergate/internal/rollout"
	"infergate/internal/share"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	// width is how many of a trial's requests one instance has under way.
	width = 4
	// retryAfter is the pause before a database that has failed is tried again.
	retryAfter = time.Second
	// keptBytes is how much is kept of a request whose answers disagree, and of each answer.
	keptBytes = 8 << 10
	// keptDays is how long samples last if the deployment has no retention of captures to go by.
	keptDays = 7
)

// request is one of a trial's.
type request struct {
	id   uuid.UUID
	path string
	body []byte
	// model, if set, replaces the body's.
	model string
	// expires, if set, is when the capture does that it comes from.
	expires time.Time
	// release gives back its memory.
	release func()
}

// run is this instance's part of one trial.
type run struct {
	Deps
	deployment *catalog.Deployment
	trial      *catalog.Trial
	owner      share.Owner
	stop       context.CancelFunc

	// mirrored has the copies of live requests that wait for their turn, which take mirroredBytes.
	mirrored      chan request
	mirroredBytes atomic.Int64
	// compared counts the stored samples that the current revision answered, and skipped the others.
	compared, skipped atomic.Int64
}

func newRun(deps Deps, d *catalog.Deployment, trial *catalog.Trial, stop context.CancelFunc) *run {
	return &run{
		Deps: deps, deployment: d, trial: trial, stop: stop,
		owner: share.Owner{Project: d.Snapshot().Project, Credential: trial.Rollout}, mirrored: make(chan request, trial.Settings.Requests),
	}
}

func (r *run) run(ctx context.Context) {
	r.persist(ctx, func() error { return r.removeEarlierSamples(ctx) })
	if r.trial.Settings.Source == spec.Mirror {
		r.compareAll(ctx, r.mirrored)
		return
	}
	var end string
	r.persist(ctx, func() (err error) {
		end, err = r.replay(ctx)
		return err
	})
	if !r.hasEnough() {
		r.save(ctx, request{id: r.sampleID(nil)}, comparison{Sample: rollout.Sample{End: end}})
	}
}

func (r *run) hasEnough() bool { return r.compared.Load() >= int64(r.trial.Settings.Requests) }

// sampleID returns the same for the same key throughout a trial.
func (r *run) sampleID(key []byte) uuid.UUID { return uuid.NewSHA1(r.trial.Rollout, key) }

// compareAll compares requests until there are no more, or ctx ends.
func (r *run) compareAll(ctx context.Context, requests <-chan request) {
	var workers sync.WaitGroup
	for range width {
		workers.Go(func() {
			for {
				req, ok := next(ctx, requests)
				if !ok {
					return
				}
				if !r.hasEnough() {
					r.save(ctx, req, r.compare(ctx, req))
				}
				req.release()
			}
		})
	}
	workers.Wait()
}

// next goes on with what is queued after ctx has ended, so that its memory is given back.
func next(ctx context.Context, requests <-chan request) (req request, ok bool) {
	select {
	case req, ok = <-requests:
	case <-ctx.Done():
		select {
		case req, ok = <-requests:
		default:
		}
	}
	return req, ok
}

// save stores a sample, with the texts of a disagreement if they may be kept.
func (r *run) save(ctx context.Context, req request, c comparison) {
	if c.Skipped && r.skipped.Add(1) > int64(r.trial.Settings.Requests) {
		return // callers could send bad requests without end
	}
	s, now := r.deployment.Snapshot(), time.Now().UTC().Truncate(time.Microsecond)
	expires, keepsTexts := now.AddDate(0, 0, keptDays), r.trial.Settings.Source == spec.FromFile
	if captures := s.Options.Capture; captures != nil {
		expires, keepsTexts = now.AddDate(0, 0, captures.RetentionDays), keepsTexts || captures.Bodies
	}
	if !req.expires.IsZero() && req.expires.Before(expires) {
		expires = req.expires
	}
	r.persist(ctx, func() error {
		err := r.Store.WriteWithoutLock(ctx, func(db *ent.Client) error {
			row := db.TrialSample.Create().SetID(req.id).SetProjectID(s.Project).SetDeploymentID(s.ID).SetRolloutID(r.trial.Rollout).
				SetCreatedAt(now).SetExpiresAt(expires).SetSample(c.Sample).SetSeverity(c.severity)
			if c.reason != "" && keepsTexts && !r.DiskFull() {
				row.SetReason(clip(c.reason)).SetRequest(clip(string(req.body))).SetCurrent(clip(c.current)).SetCandidate(clip(c.candidate))
			}
			return row.Exec(ctx)
		})
		if ent.IsConstraintError(err) { // an earlier try or leader has stored it, or the deployment is gone
			return nil
		}
		return err
	})
	if !c.Skipped {
		r.compared.Add(1)
	}
}

func clip(text string) string {
	if len(text) > keptBytes {
		text = text[:keptBytes] + "…"
	}
	return store.Text(text)
}

// removeEarlierSamples leaves a deployment with those of one trial. An instance that lags must not remove a later trial's.
func (r *run) removeEarlierSamples(ctx context.Context) error {
	return r.Store.DeleteInSteps(ctx, trialsample.Table, 50, "deployment_id = $1 AND created_at < $2 AND rollout_id <> $3",
		r.deployment.Snapshot().ID, r.trial.StartedAt, r.trial.Rollout)
}

// persist repeats work on the database until it succeeds, or ctx ends.
func (r *run) persist(ctx context.Context, work func() error) {
	for logged := false; ctx.Err() == nil; logged = true {
		err := work()
		if err == nil || errors.Is(err, context.Canceled) {
			return
		}
		if !logged {
			r.Log.Warn("a trial cannot use the database; trying on", "deployment", r.deployment.Snapshot().ID, "error", err)
		}
		pause(ctx, retryAfter)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
