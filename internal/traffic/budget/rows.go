package budget

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/spend"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// spendLock is the key of the advisory lock under which instances take turns at claiming: "igspend" in ASCII.
const spendLock = 0x69677370656e64

// longestPeriod is at least as long as any budget's.
const longestPeriod = 31 * 24 * time.Hour

// readRows returns the rows by their holders.
func readRows(ctx context.Context, db *ent.Client, holders []uuid.UUID) (map[uuid.UUID][]*ent.Spend, error) {
	rows, err := db.Spend.Query().Where(spend.HolderIDIn(holders...), spend.DayGTE(time.Now().Add(-longestPeriod-24*time.Hour))).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read what budgets have spent: %w", err)
	}
	byHolder := map[uuid.UUID][]*ent.Spend{}
	for _, r := range rows {
		byHolder[r.HolderID] = append(byHolder[r.HolderID], r)
	}
	return byHolder, nil
}

func standingOf(a *account, rows []*ent.Spend, now time.Time) (s standing) {
	start, next := a.budget.Period.Around(a.day)
	for _, r := range rows {
		if r.ID == a.id || r.Day.Before(start) || !r.Day.Before(next) {
			continue
		}
		spent, claimed := Amount{r.Cost, r.Tokens}, Amount{}
		if r.ClaimedUntil.After(now) {
			claimed = Amount{r.ClaimedCost, r.ClaimedTokens}
			if since := r.WaitingSince; since != nil && (s.waitingSince.IsZero() || since.Before(s.waitingSince)) {
				s.waitingSince = *since
			}
		}
		s.spent, s.claimed = s.spent.add(spent), s.claimed.add(claimed.max(spent))
	}
	return s
}

// exchangeClaims reads the rows of some accounts' budgets, and writes the claims that decide makes of them. No other
// instance does so in between.
func exchangeClaims(ctx context.Context, s *store.Store, accounts []*account, decide func(map[uuid.UUID][]*ent.Spend) map[*account]claim) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	var holders []uuid.UUID
	for _, a := range accounts {
		holders = append(holders, a.holder)
	}
	return s.WriteWithoutLock(ctx, func(db *ent.Client) error {
		if s.Shared() {
			// An instance that freezes while it holds the lock must not stop the others for long.
			const lock = "SELECT set_config('idle_in_transaction_session_timeout', '1s', true), pg_advisory_xact_lock($1)"
			if _, err := db.ExecContext(ctx, lock, spendLock); err != nil {
				return err
			}
		}
		rows, err := readRows(ctx, db, holders)
		if err != nil {
			return err
		}
		return writeClaims(ctx, db, decide(rows))
	})
}

// writeClaims writes each row whole, so a write whose outcome is unknown can be repeated without counting anything twice.
func writeClaims(ctx context.Context, db *ent.Client, claims map[*account]claim) error {
	if len(claims) == 0 {
		return nil
	}
	var ids []uuid.UUID
	var rows []*ent.SpendCreate
	for a, c := range claims {
		create := db.Spend.Create().SetID(a.id).SetHolderID(a.holder).SetDay(a.day).SetCost(c.spent.Cost).SetTokens(c.spent.Tokens).
			SetClaimedCost(c.claimed.Cost).SetClaimedTokens(c.claimed.Tokens).SetClaimedUntil(time.Now().UTC().Add(claimLasts))
		if !c.waitingSince.IsZero() {
			create.SetWaitingSince(c.waitingSince)
		}
		ids, rows = append(ids, a.id), append(rows, create)
	}
	if _, err := db.Spend.Delete().Where(spend.IDIn(ids...)).Exec(ctx); err != nil {
		return err
	}
	return db.Spend.CreateBulk(rows...).Exec(ctx)
}

// Spent returns what each holder has spent in its budget's period so far. These are the very rows that budgets are held to.
func Spent(ctx context.Context, db *ent.Client, budgets map[uuid.UUID]*spec.Budget, now time.Time) (map[uuid.UUID]Amount, error) {
	rows, err := readRows(ctx, db, slices.Collect(maps.Keys(budgets)))
	spent := map[uuid.UUID]Amount{}
	for holder, b := range budgets {
		spent[holder] = standingOf(&account{budget: b, day: now}, rows[holder], now).spent
	}
	return spent, err
}
