package budget

import (
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

const (
	// claimLasts is how long the others respect a claim that is not renewed, as after a crash.
	claimLasts = 10 * time.Second
	// claimUsedFor is how long its own instance relies on it, and renewAfter when that renews it if requests are under way.
	claimUsedFor = 6 * time.Second
	renewAfter   = 3 * time.Second

	// spareParts is how many 32nds of what is free an instance claims ahead of need, so that most requests need no database.
	spareParts = 1
	// enoughParts is how many 32nds of what is left must be free, before a request that wants more than that takes it.
	enoughParts = 24
)

// account is one budget on one day, as this instance knows it. Its ledger's lock guards it.
type account struct {
	id, holder uuid.UUID
	day        time.Time
	budget     *spec.Budget
	limit      Amount

	// spent and reserved are this instance's. Together they may rise to claimed without a word to the others.
	spent, reserved, claimed Amount
	running                  int
	// settled is true if a request has ended since the last claim. Even one that spent nothing frees its reservation.
	settled bool
	others  standing
	// asks are the requests that wait for more than is claimed, the oldest first.
	asks []*ask

	// stored is the claim as it was last written, at syncedAt.
	stored   claim
	syncedAt time.Time
}

// standing is what the other rows of a budget's period add up to.
type standing struct {
	spent, claimed Amount
	// waitingSince is when the oldest request that waits on another instance began to. It is zero if none does.
	waitingSince time.Time
}

// claim is what an account tells the others.
type claim struct {
	spent, claimed Amount
	waitingSince   time.Time
	// limit is the one that it was worked out for.
	limit Amount
}

func (c claim) equal(o claim) bool {
	return c.spent.equal(o.spent) && c.claimed.equal(o.claimed) && c.waitingSince.Equal(o.waitingSince)
}

// ask is a request that wants to reserve an amount, and can do with as little as least.
type ask struct {
	want, least Amount
	since       time.Time

	decided bool
	granted Amount
	err     error
	done    chan struct{}
}

func (a *account) setBudget(b *spec.Budget) {
	if a.budget == b {
		return
	}
	// A reload makes a new value of the same budget. After a real change, nothing that is known holds.
	if limit := limitOf(b); a.budget == nil || a.budget.Period != b.Period || !limit.equal(a.limit) {
		a.limit, a.claimed, a.syncedAt = limit, Amount{}, time.Time{}
		if a.budget != nil && a.budget.Period != b.Period {
			a.others = standing{}
		}
	}
	a.budget = b
}

func (a *account) used() Amount { return a.spent.add(a.reserved) }

// left is what nobody has spent, and free what nobody has spent or set aside.
func (a *account) left() Amount { return a.limit.sub(a.others.spent).sub(a.spent) }
func (a *account) free() Amount { return a.limit.sub(a.others.claimed).sub(a.used()).max(Amount{}) }

// refusal returns why no wait would let a request in, or nil.
func (a *account) refusal(least Amount) error {
	left := a.left()
	spent := left.Tokens <= 0 || !left.Cost.IsPositive()
	if !spent && left.Covers(least) {
		return nil
	}
	_, renews := a.budget.Period.Around(a.day)
	return &SpentError{Budget: a.budget, Left: left.max(Amount{}), Spent: spent, Renews: renews}
}

// tryReserve reserves within what is claimed already.
func (a *account) tryReserve(want Amount, now time.Time) bool {
	ok := len(a.asks) == 0 && now.Sub(a.syncedAt) < claimUsedFor && a.claimed.Covers(a.used().add(want))
	if ok {
		a.reserved, a.running = a.reserved.add(want), a.running+1
	}
	return ok
}

func (a *account) settle(reserved, spent Amount) {
	a.reserved, a.spent, a.running = a.reserved.sub(reserved), a.spent.add(spent), a.running-1
	a.settled = true
}

// needsSync reports whether the account has something to tell the others, or to ask of them.
func (a *account) needsSync(now time.Time) bool {
	return len(a.asks) > 0 || a.settled || !a.spent.equal(a.stored.spent) || !a.stored.waitingSince.IsZero() ||
		a.running > 0 && now.Sub(a.syncedAt) > renewAfter
}

// decide serves the asks in order, as far as what is free allows. It returns those that it has decided, and the claim to store.
func (a *account) decide() (decided []*ask, c claim) {
	for len(a.asks) > 0 {
		k := a.asks[0]
		if k.err = a.refusal(k.least); k.err == nil {
			free := a.free()
			k.granted = k.want.min(free)
			// Of two that began to wait in the same microsecond both are first, or each would wait for the other.
			first := a.others.waitingSince.IsZero() || !k.since.After(a.others.waitingSince)
			// It waits for the requests under way to settle, rather than be cut short by what they may not spend.
			if !first || !free.Covers(k.least.max(k.want.min(a.left().part(enoughParts)))) {
				break
			}
			a.reserved, a.running = a.reserved.add(k.granted), a.running+1
		}
		k.decided, decided, a.asks = true, append(decided, k), a.asks[1:]
	}
	c = claim{spent: a.spent, claimed: a.used(), limit: a.limit}
	switch {
	case len(a.asks) > 0:
		c.waitingSince = a.asks[0].since
	case a.others.waitingSince.IsZero():
		c.claimed = c.claimed.add(a.free().part(spareParts))
	}
	// Less is claimed at once, but more only when the others can know of it.
	a.claimed, a.settled = a.claimed.min(c.claimed), false
	return decided, c
}
