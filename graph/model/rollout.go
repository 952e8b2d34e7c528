package model

import (
	"time"

	"github.com/google/uuid"

	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// Rollout is a deployment's latest rollout.
type Rollout struct {
	Record *rollout.Rollout
	Of     *Deployment
}

func (r *Rollout) ID() uuid.UUID               { return r.Record.ID }
func (r *Rollout) Phase() spec.RolloutPhase    { return r.Record.Phase }
func (r *Rollout) Strategy() spec.StrategyType { return r.Record.Strategy }
func (r *Rollout) TrafficRatio() float64       { return r.Record.TrafficRatio }
func (r *Rollout) Message() *string            { return r.Of.Cohort.message(r.Record.Message) }
func (r *Rollout) StartedAt() time.Time        { return r.Record.StartedAt }
func (r *Rollout) EndedAt() *time.Time         { return r.Record.EndedAt }
func (r *Rollout) Step() *int                  { return r.Record.StepNumber() }
func (r *Rollout) StepCount() int              { return len(r.Record.Steps) }

func (r *Rollout) Trial() *Trial {
	if r.Record.Trial == nil {
		return nil
	}
	return &Trial{r.Record.Trial, r}
}

// Trial is a rollout's.
type Trial struct {
	Record *rollout.Trial
	Of     *Rollout
}

func (t *Trial) Verdict() spec.TrialVerdict  { return t.Record.Verdict }
func (t *Trial) Settings() spec.Trial        { return t.Record.Settings }
func (t *Trial) Message() *string            { return orNull(t.Record.Message) }
func (t *Trial) Requests() int               { return t.Record.Requests }
func (t *Trial) Agreement() *float64         { return t.Record.Agreement }
func (t *Trial) Current() *RevisionFigures   { return FiguresOf(t.Record.Current) }
func (t *Trial) Candidate() *RevisionFigures { return FiguresOf(t.Record.Candidate) }

// RevisionFigures are what requests have shown of one revision.
type RevisionFigures struct {
	Requests                                       int64
	ErrorRate, TtftP95Seconds, TokenTimeP95Seconds *float64
}

// FiguresOf leaves out what was not measured.
func FiguresOf(e rollout.Evidence) *RevisionFigures {
	seconds := func(d time.Duration) *float64 {
		if d == 0 {
			return nil
		}
		return new(d.Seconds())
	}
	f := &RevisionFigures{Requests: int64(e.Requests), TtftP95Seconds: seconds(e.FirstToken), TokenTimeP95Seconds: seconds(e.TokenTime)}
	if e.Requests > 0 {
		f.ErrorRate = new(float64(e.Errors) / float64(e.Requests))
	}
	return f
}
