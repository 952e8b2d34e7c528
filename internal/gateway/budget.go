package gateway

import (
	"cmp"
	"context"
	"errors"

	"infergate/internal/gateway/admit"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/dialect"
	"infergate/internal/rawjson"
	"infergate/internal/spec"
)

const (
	// unlimitedOutput is how many tokens are reserved for an answer without a limit, and mostOutput for one with any.
	unlimitedOutput = 32 << 10
	mostOutput      = 256 << 10

	noPriceWarning = "What answered has no price, so this request does not count against any maxCost."
)

// errLimitRefused means that an engine has refused a request to which the gateway had added a limit.
var errLimitRefused = errors.New("the added limit was refused")

// reserve sets aside the most that the request may cost, of each budget that applies to it.
func (x *exchange) reserve(ctx context.Context) error {
	req, payer := x.req, x.req.Credential.Payer(x.resource)
	budgeted := admit.Budgeted(x.allowance.Limits, payer, x.g.config.ProjectBudget(payer))
	if len(budgeted) == 0 || isIncidental(req) || req.Trial != nil {
		return nil
	}
	targets := []catalog.Target{x.model.Target}
	if x.fallback != nil {
		targets = targets[:0]
		for _, c := range x.fallback.candidates {
			targets = append(targets, c.Target)
		}
	}
	return x.charge.Reserve(ctx, x.g.config.Ledger, budgeted, needOf(req, targets))
}

// limitEdits returns those that hold a target's answer to so many tokens, unless that is 0.
func (p *placement) limitEdits(tokens int64) []rawjson.Edit {
	if tokens == 0 {
		return nil
	}
	if p.limits == nil {
		route, request := p.req.Route, p.req.Body.Object
		if _, given := dialect.OutputLimit(route, request); !given && cmp.Or(defaultLimit(route, p.target), mostOutput) <= tokens {
			return nil // a limit would make the answer longer
		}
		p.limits = dialect.LimitEdits(route, request, tokens)
	}
	if len(p.limits) == 0 {
		return nil
	}
	return p.limits[0]
}

// needOf returns what a request may use, on whichever of the targets answers it.
func needOf(req *Request, targets []catalog.Target) (need admit.Need) {
	body := req.Body
	for _, t := range targets {
		need.Price = spec.Dearer(need.Price, t.Price())
	}
	if body.Object.Valid() && req.Route.Inference() {
		need.Prompt, need.MostPrompt = body.Tokens(), body.TextSize // no token is shorter than a byte
	}
	if !req.Route.Generates {
		return need
	}
	limit, given := dialect.OutputLimit(req.Route, body.Object)
	for i := 0; !given && i < len(targets); i++ {
		limit = max(limit, cmp.Or(defaultLimit(req.Route, targets[i]), unlimitedOutput))
	}
	need.Output, need.Choices = min(cmp.Or(limit, unlimitedOutput), mostOutput), dialect.Choices(body.Object)
	return need
}

func defaultLimit(route dialect.Route, t catalog.Target) int64 {
	if t.Deployment == nil || t.Deployment.Snapshot().Latest == nil {
		return 0
	}
	return dialect.DefaultLimit(route, t.Deployment.Snapshot().Latest.Requests.Continuation)
}
