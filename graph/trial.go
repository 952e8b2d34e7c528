package graph

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/store/query"
	"infergate/internal/traffic"
)

type trialFields struct{ *resolver }

func (f trialFields) Disagreements(ctx context.Context, t *model.Trial) ([]*ent.TrialSample, error) {
	if err := access.From(ctx).RequireValues("read a trial's requests"); err != nil {
		return nil, err
	}
	return query.Disagreements(ctx, f.view(ctx), t.Of.ID())
}

func (f rolloutFields) FromFigures(ctx context.Context, r *model.Rollout) (*model.RevisionFigures, error) {
	return f.figures(ctx, r, func(s traffic.Sides) traffic.Totals { return s.From })
}

func (f rolloutFields) ToFigures(ctx context.Context, r *model.Rollout) (*model.RevisionFigures, error) {
	return f.figures(ctx, r, func(s traffic.Sides) traffic.Totals { return s.To })
}

func (f rolloutFields) figures(ctx context.Context, r *model.Rollout, side func(traffic.Sides) traffic.Totals) (*model.RevisionFigures, error) {
	if r.Record.From == uuid.Nil {
		return nil, nil
	}
	cohort := r.Of.Cohort
	tallies, err := model.Once(cohort, "tallies", func() (map[uuid.UUID]*ent.Tally, error) {
		return query.Tallies(ctx, f.view(ctx), distinctIDs(cohort.Rows, func(d *ent.Deployment) uuid.UUID { return d.ID }))
	})
	var sides traffic.Sides
	if row := tallies[r.ID()]; row != nil {
		err = json.Unmarshal(row.Totals, &sides)
	}
	return model.FiguresOf(side(sides).Evidence()), err
}
