package identity

import (
	"cmp"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// Limits are what a caller asks for a key or an access token to be held to. Nil is no limit, or the default priority.
type Limits struct {
	RequestsPerMinute, TokensPerMinute, MaxConcurrency *int
	Priority                                           *spec.Priority
	Budget                                             *spec.Budget
}

// LimitsUpdate changes some of the Limits.
type LimitsUpdate struct {
	RequestsPerMinute, TokensPerMinute, MaxConcurrency service.Patch[*int]
	Priority                                           service.Patch[*spec.Priority]
	Budget                                             service.Patch[*spec.Budget]
}

// applyTo returns the limits after the update. Its priority is nil unless the update gives one.
func (u LimitsUpdate) applyTo(l Limits) Limits {
	u.RequestsPerMinute.ApplyTo(&l.RequestsPerMinute)
	u.TokensPerMinute.ApplyTo(&l.TokensPerMinute)
	u.MaxConcurrency.ApplyTo(&l.MaxConcurrency)
	u.Budget.ApplyTo(&l.Budget)
	l.Priority = u.Priority.Value
	return l
}

func (l Limits) check(p *fault.Problems, caller access.Caller) {
	atLeastOne := func(at fault.Path, limit *int) {
		if limit != nil && *limit < 1 {
			p.Add(at, "is %d, but must be at least 1; omit it for no limit", *limit)
		}
	}
	atLeastOne("requestsPerMinute", l.RequestsPerMinute)
	atLeastOne("tokensPerMinute", l.TokensPerMinute)
	atLeastOne("maxConcurrency", l.MaxConcurrency)
	p.Merge("budget", l.Budget.Validate())
	if most := highestPriority(caller); l.Priority != nil && l.Priority.Outranks(most) {
		p.Merge("", fault.At(fault.Forbidden, "priority", "is %s, but no credential outranks the one that makes it, and yours is %s; ask an ADMIN", *l.Priority, most))
	}
}

func highestPriority(caller access.Caller) spec.Priority {
	if caller.Role == spec.Admin {
		return spec.High
	}
	return cmp.Or(caller.Limits.Priority, spec.Normal)
}

// priority returns the one that was given, or else NORMAL, or the caller's own if that is lower.
func (l Limits) priority(caller access.Caller) spec.Priority {
	switch most := highestPriority(caller); {
	case l.Priority != nil:
		return *l.Priority
	case spec.Normal.Outranks(most):
		return most
	}
	return spec.Normal
}

// limitsMutation is that of a key or of an access token.
type limitsMutation interface {
	SetRequestsPerMinute(int)
	ClearRequestsPerMinute()
	SetTokensPerMinute(int)
	ClearTokensPerMinute()
	SetMaxConcurrency(int)
	ClearMaxConcurrency()
	SetPriority(spec.Priority)
	SetBudget(*spec.Budget)
	ClearBudget()
}

// writeTo sets the columns. It leaves the priority alone unless withPriority.
func (l Limits) writeTo(m limitsMutation, caller access.Caller, withPriority bool) {
	service.SetOrClear(l.RequestsPerMinute, m.SetRequestsPerMinute, m.ClearRequestsPerMinute)
	service.SetOrClear(l.TokensPerMinute, m.SetTokensPerMinute, m.ClearTokensPerMinute)
	service.SetOrClear(l.MaxConcurrency, m.SetMaxConcurrency, m.ClearMaxConcurrency)
	service.SetOrClear(l.Budget, func(b spec.Budget) { m.SetBudget(&b) }, m.ClearBudget)
	if withPriority {
		m.SetPriority(l.priority(caller))
	}
}

// checkMaker keeps a key with limits from lifting those of a credential that does not count against it.
func checkMaker(caller access.Caller, maker uuid.UUID) error {
	if caller.Limited() && maker != caller.KeyID {
		return fault.New(fault.Forbidden, "a key with limits can change only the credentials that it made; ask an ADMIN")
	}
	return nil
}
