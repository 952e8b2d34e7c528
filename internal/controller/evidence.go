package controller

import (
	"time"

	"github.com/google/uuid"

	"infergate/internal/rollout"
	"infergate/internal/traffic"
)

// baseline is where the gateways' counters stood when this leader first saw a rollout that has a guard.
type baseline struct {
	rollout uuid.UUID
	start   map[uuid.UUID]traffic.Totals
}

// evidence returns what requests have shown of both revisions during the rollout, if it has a guard.
func (p *pass) evidence() map[uuid.UUID]rollout.Evidence {
	if !p.before.Guarded() {
		p.baseline = baseline{}
		return nil
	}
	r, all := p.d.State.Rollout, p.Gateways.Totals()
	now := map[uuid.UUID]traffic.Totals{}
	for _, revision := range []uuid.UUID{r.From, r.To} {
		now[revision] = all[traffic.Source{Deployment: p.d.ID, Revision: revision}]
	}
	if p.baseline.rollout != r.ID {
		p.baseline = baseline{r.ID, now}
	}
	evidence := map[uuid.UUID]rollout.Evidence{}
	for revision, totals := range now {
		t := totals.Sub(p.baseline.start[revision])
		// A failed attempt counts against its revision, even if another replica then answered.
		hidden := t.Retries + t.Resumptions
		evidence[revision] = rollout.Evidence{
			Requests: int(t.Judged + hidden), Errors: int(t.Failures + hidden),
			FirstToken: time.Duration(t.FirstToken.Quantile(0.95) * float64(time.Second)),
		}
	}
	return evidence
}
