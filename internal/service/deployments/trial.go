package deployments

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"infergate/ent/file"
	"infergate/ent/predicate"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// reviewTrial checks that a trial will have requests to go by.
func reviewTrial(ctx context.Context, d *draft) {
	trial, captures := d.settings.Strategy.Trial, d.settings.Options.Capture
	if trial != nil && trial.Source == spec.FromCaptures && (captures == nil || !captures.Bodies) {
		d.warn("TRIAL_WITHOUT_CAPTURES", false, "The trial replays captures, but the option `capture` keeps no bodies, so it will be inconclusive.")
	}
	if trial.File() == uuid.Nil || trial.File() == d.row.Strategy.Trial.File() {
		return
	}
	found, err := d.DB.File.Query().Where(d.trialFile()...).Exist(ctx)
	if d.problems.Merge("", err); err == nil && !found {
		d.problems.Merge("", fault.At(fault.NotFound, "defaultDeploymentStrategy.trial.fileId",
			"is %q, but the project %q has no such upload; it may have expired, so upload it to /v1/files again", *trial.FileID, d.row.ProjectName))
	}
}

func (d *draft) trialFile() []predicate.File {
	return []predicate.File{file.ID(d.settings.Strategy.Trial.File()), file.ProjectID(d.row.ProjectID), file.Purpose(spec.InputPurpose), file.Ready(true), file.ExpiresAtGT(time.Now().UTC())}
}

// keepTrialFile keeps the file that the policy names from expiring.
func keepTrialFile(ctx context.Context, w service.Writer, d *draft) error {
	if d.settings.Strategy.Trial.File() == uuid.Nil {
		return nil
	}
	if err := w.Tx.File.Update().Where(d.trialFile()...).SetExpiresAt(spec.Never).Exec(ctx); err != nil {
		return fmt.Errorf("keep the trial's file: %w", err)
	}
	return nil
}

// rolloutStrategy returns the strategy by which the draft's revision rolls out.
func (d *draft) rolloutStrategy() spec.Strategy {
	strategy := d.settings.Strategy
	switch {
	case d.undo:
		return strategy.ForUndo()
	case d.servedBefore:
		strategy.Trial = nil // it would be judged by the very revision that it is to replace
	}
	return strategy
}
