// Package budget holds credentials and projects to their budgets, on all instances together.
//
// A request reserves the most that it may cost, and settles for what it did. An instance makes reservations from a
// claim, which is a part of the budget that it has set aside in the database. It claims a little more than it needs,
// so most requests touch only memory. A claim lapses unless it is renewed, so a crash leaks nothing for long.
package budget

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	// storeEvery is how often spend is written, and askEvery how often a request that waits is considered.
	storeEvery = 250 * time.Millisecond
	askEvery   = 25 * time.Millisecond
	// syncTimeout bounds how long a request waits for a database that does not answer. It is then left alone for awayFor.
	syncTimeout = 2 * time.Second
	awayFor     = 5 * time.Second
	// WaitTimeout is how long a request waits for others to settle.
	WaitTimeout = time.Minute
	// accountsPerSync is how many go into one transaction.
	accountsPerSync = 200
)

// ErrReserved means that the requests under way had reserved what is left of a budget, for as long as WaitTimeout.
var ErrReserved = errors.New("the rest of the budget is reserved")

// SpentError means that a budget cannot pay for a request before it renews.
type SpentError struct {
	Budget *spec.Budget
	Left   Amount
	// Spent is false if something is left, but less than the request needs.
	Spent  bool
	Renews time.Time
}

func (*SpentError) Error() string { return "the budget is spent" }

type accountKey struct {
	holder uuid.UUID
	day    int64
}

// Ledger is one instance's accounts. It needs Run.
type Ledger struct {
	store *store.Store
	log   *slog.Logger
	run   uuid.UUID
	asked chan struct{}

	// syncing is held during a sync, and guards awayUntil.
	syncing   sync.Mutex
	awayUntil time.Time

	mu       sync.Mutex
	accounts map[accountKey]*account
	// active has the accounts that may need a sync.
	active map[*account]bool
}

// NewLedger returns a ledger that has spent nothing.
func NewLedger(s *store.Store, log *slog.Logger) *Ledger {
	return &Ledger{store: s, log: log, run: uuid.New(), asked: make(chan struct{}, 1), accounts: map[accountKey]*account{}, active: map[*account]bool{}}
}

// Reservation is a part of a budget that one request may spend.
type Reservation struct {
	Amount  Amount
	ledger  *Ledger
	account *account
}

// Reserve sets aside what a request wants of a holder's budget. Near the budget's end it may get less, but never less
// than least. Its error is a *SpentError, ErrReserved or that of ctx.
func (l *Ledger) Reserve(ctx context.Context, holder uuid.UUID, b *spec.Budget, want, least Amount) (Reservation, error) {
	now := time.Now()
	l.mu.Lock()
	a := l.account(holder, b, now)
	if err := a.refusal(least); err != nil || a.tryReserve(want, now) {
		l.mu.Unlock()
		return Reservation{want, l, a}, err
	}
	k := &ask{want: want, least: least, since: now.Truncate(time.Microsecond), done: make(chan struct{})}
	a.asks = append(a.asks, k)
	l.mu.Unlock()
	l.wake()

	timeout := time.NewTimer(WaitTimeout)
	defer timeout.Stop()
	select {
	case <-k.done:
		return Reservation{k.granted, l, a}, k.err
	case <-timeout.C:
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.asks = slices.DeleteFunc(a.asks, func(other *ask) bool { return other == k }); k.decided && k.err == nil {
		a.settle(k.granted, Amount{})
	}
	if ctx.Err() != nil {
		return Reservation{}, ctx.Err()
	}
	return Reservation{}, ErrReserved
}

// Settle ends a reservation, and charges what the request has cost. That may be more.
func (r Reservation) Settle(spent Amount) {
	l := r.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	r.account.settle(r.Amount, spent)
	l.active[r.account] = true
	if len(r.account.asks) > 0 || !r.account.others.waitingSince.IsZero() {
		l.wake()
	}
}

func (l *Ledger) wake() {
	select {
	case l.asked <- struct{}{}:
	default:
	}
}

// account needs the lock.
func (l *Ledger) account(holder uuid.UUID, b *spec.Budget, now time.Time) *account {
	day, _ := spec.Day.Around(now)
	key := accountKey{holder, day.Unix()}
	a := l.accounts[key]
	if a == nil {
		a = &account{id: uuid.NewSHA1(l.run, day.AppendFormat(holder[:], time.DateOnly)), holder: holder, day: day}
		// Should the database be away now, yesterday's account knows more of the period than nothing.
		if earlier := l.accounts[accountKey{holder, day.AddDate(0, 0, -1).Unix()}]; earlier != nil && earlier.budget.Period == b.Period {
			if start, _ := b.Period.Around(now); start.Before(day) {
				a.others.spent = earlier.others.spent.add(earlier.spent)
			}
		}
		l.accounts[key] = a
	}
	a.setBudget(b)
	l.active[a] = true
	return a
}

// Run keeps the accounts in step with the database until ctx ends, and then stores what is spent.
func (l *Ledger) Run(ctx context.Context) {
	sweep := time.NewTicker(time.Hour)
	defer sweep.Stop()
	for pause := storeEvery; ; {
		select {
		case <-ctx.Done():
			l.sync(context.WithoutCancel(ctx), true)
			return
		case now := <-sweep.C:
			l.forget(now.AddDate(0, 0, -2))
		case <-l.asked:
		case <-time.After(pause):
		}
		if pause = storeEvery; l.sync(ctx, false) {
			pause = askEvery
		}
	}
}

// Flush stores what this instance has spent, so that a reading of the database includes it.
func (l *Ledger) Flush() { l.sync(context.Background(), false) }

func (l *Ledger) forget(before time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.accounts, func(_ accountKey, a *account) bool { return a.day.Before(before) && !l.active[a] })
}

// sync reports whether any request still waits. The last one gives up all claims.
func (l *Ledger) sync(ctx context.Context, last bool) (waiting bool) {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	for some := range slices.Chunk(l.due(last), accountsPerSync) {
		l.syncSome(ctx, some, last)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for a := range l.active {
		waiting = waiting || len(a.asks) > 0
	}
	return waiting
}

func (l *Ledger) due(all bool) (due []*account) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	for a := range l.active {
		if a.needsSync(now) || all {
			due = append(due, a)
		} else if a.running == 0 && now.Sub(a.syncedAt) > claimLasts {
			delete(l.active, a)
		}
	}
	return due
}

func (l *Ledger) syncSome(ctx context.Context, accounts []*account, last bool) {
	began := time.Now()
	var decided []*ask
	var changes map[*account]claim
	decide := func(rows map[uuid.UUID][]*ent.Spend) map[*account]claim {
		l.mu.Lock()
		defer l.mu.Unlock()
		changes = map[*account]claim{}
		for _, a := range accounts {
			if rows != nil {
				a.others = standingOf(a, rows[a.holder], time.Now())
			} else { // nothing is known of the others but what they had spent
				a.others = standing{spent: a.others.spent, claimed: a.others.spent}
			}
			asks, c := a.decide()
			if decided = append(decided, asks...); last {
				c = claim{spent: a.spent, claimed: a.spent}
			}
			if !c.equal(a.stored) || began.Sub(a.syncedAt) > renewAfter {
				changes[a] = c
			}
		}
		return changes
	}
	err := errAway
	if last || began.After(l.awayUntil) {
		if err = exchangeClaims(ctx, l.store, accounts, decide); err != nil {
			if l.awayUntil.IsZero() && ctx.Err() == nil {
				l.log.Warn("spend cannot be stored; this instance holds to the budgets by what it last knew", "error", err)
			}
			l.awayUntil = time.Now().Add(awayFor)
		} else {
			l.awayUntil = time.Time{}
		}
	}
	if changes == nil {
		decide(nil)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for a, c := range changes {
		if a.limit.equal(c.limit) { // or else the budget has changed meanwhile
			a.claimed, a.syncedAt = c.claimed, began
		}
		if err == nil {
			a.stored = c
		}
	}
	for _, k := range decided {
		close(k.done)
	}
}

var errAway = errors.New("the database is away")
