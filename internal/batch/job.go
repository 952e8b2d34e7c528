package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/access"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/refusal"
	"infergate/internal/spec"
)

var (
	errCancelled = errors.New("the batch was cancelled")
	errExpired   = &spec.BatchProblem{Code: "batch_expired", Message: "The batch's 24 hours ended before this request had run."}
	errRevoked   = &spec.BatchProblem{Code: "invalid_api_key", Message: "The credential that made the batch has expired, or was deleted."}
)

// job takes one batch from where it stands to its end.
type job struct {
	*runner
	row     *ent.Batch
	voucher access.Voucher
}

// run returns nil once the batch has ended. The cause of work's end may be errCancelled; ctx outlasts that.
// After any other error, a new job goes on with the batch.
func (j *job) run(ctx, work context.Context) error {
	if j.row.Status == spec.BatchCancelling {
		return j.storage.end(ctx, j.row, spec.BatchCancelled)
	}
	if err := errors.Join(json.Unmarshal(j.row.Voucher, &j.voucher), j.deps.CatchUp(ctx)); err != nil {
		return err
	}
	in, err := j.validate(ctx)
	if err != nil {
		return err
	}
	model, stop := j.resolve(in.model)
	if stop != nil && len(in.problems) == 0 && j.row.Status == spec.BatchValidating {
		in.problems = append(in.problems, *stop)
	}
	if len(in.problems) > 0 {
		return j.storage.end(ctx, j.row, spec.BatchFailed, in.problems...)
	}
	if err := j.storage.begin(ctx, j.row, in); err != nil {
		return err
	}
	left, err := j.unanswered(ctx, in.lines)
	if err != nil {
		return err
	}
	if stop != nil {
		return j.conclude(ctx, left, stop)
	}
	work, cancel := context.WithDeadlineCause(work, j.row.ExpiresAt, errExpired)
	defer cancel()
	return j.conclude(ctx, left, j.send(ctx, work, model, left))
}

func (j *job) validate(ctx context.Context) (*input, error) {
	if err := j.validating.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer j.validating.Release(1)
	file, err := j.storage.Read().File.Get(ctx, j.row.InputID)
	if err == nil {
		var in *input
		content := io.NewSectionReader(&upload{ctx: ctx, db: j.storage.Read(), id: file.ID}, 0, file.Bytes)
		if in, err = readInput(content, j.row.Endpoint); err == nil {
			return in, nil
		}
	}
	if ent.IsNotFound(err) { // it was deleted just as the batch was made
		return &input{problems: []spec.BatchProblem{{Code: "file_not_found", Message: "The input file was deleted. Upload it again."}}}, nil
	}
	return nil, err
}

// resolve returns the model that the batch's maker means by a name now, or why it can call none.
func (j *job) resolve(name string) (catalog.Model, *spec.BatchProblem) {
	credential := j.deps.Keys.Redeem(j.voucher, time.Now())
	if credential == nil {
		return catalog.Model{}, errRevoked
	}
	model, err := j.deps.Catalog.Resolve(credential, name)
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return model, &spec.BatchProblem{Code: refused.Code, Message: refused.Message, Param: new("body.model")}
	}
	return model, nil
}

func (j *job) unanswered(ctx context.Context, lines []line) ([]line, error) {
	stored, err := storedLines(ctx, j.storage.Read(), j.row)
	return slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return stored[l.number] }), err
}

// send runs lines until all have a result, and then returns nil. Otherwise it returns why it has stopped.
func (j *job) send(ctx, work context.Context, model catalog.Model, lines []line) error {
	var deployments []uuid.UUID
	targets := j.deps.Catalog.Deployments(model)
	for _, d := range targets {
		deployments = append(deployments, d.Snapshot().ID)
	}
	live := func() (sum int) {
		for _, d := range targets {
			sum += d.Pool.Live()
		}
		return sum
	}
	// Names that lead to the same deployment first share its lane.
	lane, done := j.lanes.open(append(deployments, model.Resource().ID)[0], deployments, live)
	defer done()
	return newSender(j, lane).run(ctx, work, lines)
}

// conclude ends the batch, given what send has returned. If it was stopped, each line that is left is told why.
func (j *job) conclude(ctx context.Context, lines []line, cause error) error {
	problem, stopped := errors.AsType[*spec.BatchProblem](cause)
	switch {
	case cause == nil:
		return j.storage.end(ctx, j.row, spec.BatchCompleted)
	case errors.Is(cause, errCancelled):
		return j.storage.end(ctx, j.row, spec.BatchCancelled)
	case !stopped:
		return cause
	}
	left, err := j.unanswered(ctx, lines)
	for some := range slices.Chunk(left, resultsPerWrite) {
		var results []result
		for _, l := range some {
			results = append(results, result{number: l.number, data: outcome{problem: problem}.encode(j.requestID(l), l.customID)})
		}
		if err == nil {
			err = j.storage.addResults(ctx, j.row, results)
		}
	}
	switch {
	case err != nil:
		return err
	case problem == errExpired:
		return j.storage.end(ctx, j.row, spec.BatchExpired)
	}
	return j.storage.end(ctx, j.row, spec.BatchFailed, *problem)
}

func (j *job) requestID(l line) string {
	return fmt.Sprintf("%s_%d", formatID("batch_req_", j.row.ID), l.number)
}
