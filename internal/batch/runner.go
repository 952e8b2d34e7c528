package batch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/batch"
	"infergate/internal/share"
	"infergate/internal/spec"
)

const (
	pollEvery  = time.Second
	sweepEvery = time.Minute
	// These bound the memory that batches take. Later ones wait.
	jobsPerMaker, jobsPerProject = 4, 12
	// restartAfter is how long a job waits that has failed for a cause of the server's own.
	restartAfter = 5 * time.Second
)

// runner has a job for each batch whose turn it is, during one term of the leader.
type runner struct {
	*Service
	lanes lanes
	all   sync.WaitGroup

	mu   sync.Mutex
	jobs map[uuid.UUID]runningJob
}

type runningJob struct {
	owner share.Owner
	stop  context.CancelCauseFunc
}

// Lead runs the batches, and removes what has expired, until ctx ends.
func (s *Service) Lead(ctx context.Context) {
	r := &runner{
		Service: s, jobs: map[uuid.UUID]runningJob{},
		lanes: lanes{byModel: map[uuid.UUID]*lane{}, users: map[*lane]int{}},
	}
	defer r.all.Wait()
	r.all.Go(func() {
		for ; ctx.Err() == nil; _ = pause(ctx, sweepEvery) {
			if err := s.storage.sweep(ctx); err != nil && ctx.Err() == nil {
				s.deps.Log.Warn("expired files and batches cannot be removed", "error", err)
			}
		}
	})
	for tick := time.Tick(pollEvery); ctx.Err() == nil; {
		r.lanes.observe(s.deps.Totals)
		// While the database is away, the jobs that run go on.
		if rows, err := s.storage.Read().Batch.Query().Where(batch.EndedAtIsNil()).Order(batch.ByID()).
			Select(batch.FieldProjectID, batch.FieldMakerID, batch.FieldStatus).All(ctx); err == nil {
			r.follow(ctx, rows)
		}
		select {
		case <-tick:
		case <-s.changed:
		case <-ctx.Done():
		}
	}
}

// follow starts and stops jobs for the unfinished batches, which come oldest first.
func (r *runner) follow(ctx context.Context, rows []*ent.Batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := map[uuid.UUID]int{}
	for _, j := range r.jobs {
		counts[j.owner.Project]++
		counts[j.owner.Credential]++
	}
	for _, row := range rows {
		cancelled := row.Status == spec.BatchCancelling
		if j, runs := r.jobs[row.ID]; runs && cancelled {
			j.stop(errCancelled)
		} else if !runs && (cancelled || counts[row.ProjectID] < jobsPerProject && counts[row.MakerID] < jobsPerMaker) {
			counts[row.ProjectID]++
			counts[row.MakerID]++
			work, stop := context.WithCancelCause(ctx)
			r.jobs[row.ID] = runningJob{ownerOfBatch(row), stop}
			r.all.Go(func() { r.runJob(ctx, work, row.ID) })
		}
	}
}

func (r *runner) runJob(ctx, work context.Context, id uuid.UUID) {
	row, err := r.storage.Read().Batch.Get(ctx, id)
	if err == nil && row.EndedAt == nil {
		err = (&job{runner: r, row: row}).run(ctx, work)
	}
	if ent.MaskNotFound(err) != nil && !errors.Is(err, errEnded) && ctx.Err() == nil {
		r.deps.Log.Warn("a batch was interrupted, and will go on", "batch", id, "error", err)
		_ = pause(ctx, restartAfter)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs[id].stop(nil)
	delete(r.jobs, id)
}
