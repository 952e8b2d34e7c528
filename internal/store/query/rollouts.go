package query

import (
	"context"
	"time"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/tally"
	"infergate/ent/trialsample"
)

// mostDisagreements is how many of a trial's are shown.
const mostDisagreements = 20

// Disagreements returns the samples of a rollout's trial that have kept their texts, the worst first. The rollout must
// have been found through the view.
func Disagreements(ctx context.Context, v View, rollout uuid.UUID) ([]*ent.TrialSample, error) {
	return v.client.TrialSample.Query().
		Where(trialsample.RolloutID(rollout), trialsample.ReasonNotNil(), trialsample.ExpiresAtGT(time.Now().UTC())).
		Order(trialsample.BySeverity(entsql.OrderDesc()), trialsample.ByID()).Limit(mostDisagreements).All(ctx)
}

// Tallies returns those of some deployments that were found through the view, by their rollouts' IDs.
func Tallies(ctx context.Context, v View, deployments []uuid.UUID) (map[uuid.UUID]*ent.Tally, error) {
	rows, err := v.client.Tally.Query().Where(tally.DeploymentIDIn(deployments...)).All(ctx)
	byRollout := make(map[uuid.UUID]*ent.Tally, len(rows))
	for _, row := range rows {
		byRollout[row.ID] = row
	}
	return byRollout, err
}
