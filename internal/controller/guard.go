package controller

import (
	"time"

	"github.com/google/uuid"

	"infergate/internal/rollout"
	"infergate/internal/traffic"
)

// trial is where the counters stood when this leader first saw a guarded rollout.
type trial struct {
	rollout uuid.UUID
	start   map[uuid.UUID]traffic.Totals
}

// evidence returns what requests have shown of both revisions during the rollout, if it has a guard.
func (p *pass) evidence() map[uuid.UUID]rollout.Evidence {
	if !p.before.Guarded() {
		p.trial = trial{}
		return nil
	}
	r, all := p.d.State.Rollout, p.Peers.Totals()
	now := map[uuid.UUID]traffic.Totals{}
	for _, revision := range []uuid.UUID{r.From, r.To} {
		now[revision] = all[traffic.Source{Deployment: p.d.ID, Revision: revision}]
	}
	if p.trial.rollout != r.ID {
		p.trial = trial{r.ID, now}
	}
	evidence := map[uuid.UUID]rollout.Evidence{}
	for revision, totals := range now {
		t := totals.Sub(p.trial.start[revision])
		evidence[revision] = rollout.Evidence{
			Requests: int(t.Judged), Errors: int(t.Failures),
			FirstToken: time.Duration(t.FirstToken.Quantile(0.95) * float64(time.Second)),
		}
	}
	return evidence
}
