package batch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/batch"
	"infergate/ent/file"
	"infergate/ent/piece"
	"infergate/internal/notify"
	"infergate/internal/spec"
)

// resultsPerWrite is how many go into one transaction.
const resultsPerWrite = 200

var errEnded = errors.New("the batch has ended")

// result is a line's, ready to be stored.
type result struct {
	number    int
	data      []byte
	succeeded bool
	usage     usage
	// release frees the line's memory.
	release func()
}

// storedLines returns which lines have a result, of all or of only some.
func storedLines(ctx context.Context, db *ent.Client, row *ent.Batch, among ...int) (map[int]bool, error) {
	query := db.Piece.Query().Where(piece.FileIDIn(row.OutputID, row.ErrorsID))
	if len(among) > 0 {
		query.Where(piece.NumberIn(among...))
	}
	numbers, err := query.Select(piece.FieldNumber).Ints(ctx)
	stored := make(map[int]bool, len(numbers))
	for _, number := range numbers {
		stored[number] = true
	}
	return stored, err
}

// lock has other writers of an unfinished batch wait until the transaction ends. One may be a leader that does not
// know yet that its term is over.
func lock(ctx context.Context, db *ent.Client, row *ent.Batch) error {
	n, err := db.Batch.Update().Where(batch.ID(row.ID), batch.EndedAtIsNil()).AddTotal(0).Save(ctx)
	if err == nil && n == 0 {
		return errEnded
	}
	return err
}

// addResults stores those of the results whose lines have none yet, so it can be repeated.
func (s *storage) addResults(ctx context.Context, row *ent.Batch, results []result) error {
	var numbers []int
	for _, r := range results {
		numbers = append(numbers, r.number)
	}
	return s.write(ctx, ownerOfBatch(row), func(db *ent.Client) error {
		if err := lock(ctx, db, row); err != nil {
			return err
		}
		stored, err := storedLines(ctx, db, row, numbers...)
		if err != nil {
			return err
		}
		output, failures, sum := map[int][]byte{}, map[int][]byte{}, usage{}
		for _, r := range results {
			switch u := r.usage; {
			case stored[r.number]:
			case r.succeeded:
				output[r.number], sum = r.data, usage{sum.input + u.input, sum.cached + u.cached, sum.output + u.output, sum.reasoning + u.reasoning}
			default:
				failures[r.number] = r.data
			}
		}
		return errors.Join(addPieces(ctx, db, row.OutputID, output), addPieces(ctx, db, row.ErrorsID, failures),
			db.Batch.Update().Where(batch.ID(row.ID)).AddCompleted(len(output)).AddFailed(len(failures)).
				AddInputTokens(sum.input).AddCachedTokens(sum.cached).AddOutputTokens(sum.output).AddReasoningTokens(sum.reasoning).Exec(ctx))
	})
}

// begin records that a batch's file is valid.
func (s *storage) begin(ctx context.Context, row *ent.Batch, in *input) error {
	return s.write(ctx, ownerOfBatch(row), func(db *ent.Client) error {
		return db.Batch.Update().Where(batch.ID(row.ID), batch.StatusEQ(spec.BatchValidating)).
			SetStatus(spec.BatchInProgress).SetBegunAt(now()).SetModel(in.model).SetTotal(len(in.lines)).Exec(ctx)
	})
}

// end gives a batch its last status, which is cancelled if that has been asked for, and shows its files.
func (s *storage) end(ctx context.Context, row *ent.Batch, status spec.BatchStatus, problems ...spec.BatchProblem) error {
	return s.write(ctx, ownerOfBatch(row), func(db *ent.Client) error {
		if err := lock(ctx, db, row); err != nil {
			return err
		}
		ended, results := now(), file.IDIn(row.OutputID, row.ErrorsID)
		_, err := db.File.Delete().Where(results, file.Bytes(0)).Exec(ctx)
		return errors.Join(err,
			db.File.Update().Where(results).SetReady(true).SetExpiresAt(ended.Add(time.Duration(row.KeepSeconds)*time.Second)).Exec(ctx),
			db.Batch.Update().Where(batch.ID(row.ID)).SetStatus(status).SetEndedAt(ended).SetProblems(problems).Exec(ctx),
			db.Batch.Update().Where(batch.ID(row.ID), batch.CancellingAtNotNil()).SetStatus(spec.BatchCancelled).Exec(ctx),
			notifyEnd(ctx, db, row.ID))
	})
}

func notifyEnd(ctx context.Context, db *ent.Client, id uuid.UUID) error {
	row, err := db.Batch.Get(ctx, id)
	if err != nil {
		return err
	}
	name := formatID(batchPrefix, id)
	return notify.Enqueue(ctx, db, notify.Notice{
		Event: notify.BatchEnded, Project: row.ProjectID,
		Text: fmt.Sprintf("The batch %s has ended as %s, with %d of its %d requests answered.", name, row.Status, row.Completed, row.Total),
		Data: map[string]any{"batchId": name, "projectId": row.ProjectID, "status": row.Status, "total": row.Total, "completed": row.Completed, "failed": row.Failed},
	})
}
