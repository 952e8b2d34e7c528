package monitor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/accesstoken"
	"infergate/ent/budgetnotice"
	"infergate/ent/key"
	"infergate/ent/project"
	"infergate/ent/spend"
	"infergate/internal/notify"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/traffic/budget"
)

const (
	warningShare = 0.8
	// The gateway refuses a request that the rest of a budget would not pay for, so a budget ends short of 100%: at
	// this share, or with fewer tokens left than a small request reserves.
	exhaustedShare, fewTokens = 0.99, 64
	holdersPerRead            = 500
)

// standing is a budget, and how much of it is spent.
type standing struct {
	holder, project uuid.UUID
	// kind is project, key or token.
	kind, name, projectName string
	budget                  *spec.Budget
	share                   float64
	tokens                  int64
}

func (s standing) exhausted() bool {
	most := s.budget.MaxTokens
	return s.share >= exhaustedShare || s.share >= warningShare && most != nil && *most-s.tokens < fewTokens
}

// readStandings returns those of the budgets that have been spent from since a time.
func readStandings(ctx context.Context, db *ent.Client, since time.Time) (all []standing, _ error) {
	var holders []uuid.UUID
	// A row's claim is renewed whenever the row is written. No period is as long as the bound on the day.
	err := db.Spend.Query().Where(spend.DayGTE(since.AddDate(0, 0, -2)), spend.ClaimedUntilGT(since)).Unique(true).Select(spend.FieldHolderID).Scan(ctx, &holders)
	if err != nil {
		return nil, fmt.Errorf("read which budgets are in use: %w", err)
	}
	for some := range slices.Chunk(holders, holdersPerRead) {
		found, err := standingsOf(ctx, db, some)
		if err != nil {
			return nil, fmt.Errorf("read the budgets: %w", err)
		}
		all = append(all, found...)
	}
	return all, nil
}

func standingsOf(ctx context.Context, db *ent.Client, holders []uuid.UUID) (all []standing, _ error) {
	projects, err1 := db.Project.Query().Where(project.IDIn(holders...), project.BudgetNotNil()).All(ctx)
	keys, err2 := db.Key.Query().Where(key.IDIn(holders...), key.BudgetNotNil()).WithProject().All(ctx)
	tokens, err3 := db.AccessToken.Query().Where(accesstoken.IDIn(holders...), accesstoken.BudgetNotNil()).WithDeployment().All(ctx)
	for _, p := range projects {
		all = append(all, standing{holder: p.ID, project: p.ID, kind: "project", name: p.Name, projectName: p.Name, budget: p.Budget})
	}
	for _, k := range keys {
		all = append(all, standing{holder: k.ID, project: k.ProjectID, kind: "key", name: k.UserName, projectName: cmp.Or(k.Edges.Project, &ent.Project{}).Name, budget: k.Budget})
	}
	for _, t := range tokens {
		all = append(all, standing{
			holder: t.ID, project: t.ProjectID, kind: "token", name: *cmp.Or(t.Name, new(t.ID.String())),
			projectName: cmp.Or(t.Edges.Deployment, &ent.Deployment{}).ProjectName, budget: t.Budget,
		})
	}
	budgets := map[uuid.UUID]*spec.Budget{}
	for _, s := range all {
		budgets[s.holder] = s.budget
	}
	spent, err4 := budget.Spent(ctx, db, budgets, time.Now())
	for i, s := range all {
		all[i].share, all[i].tokens = spent[s.holder].ShareOf(s.budget), spent[s.holder].Tokens
	}
	return all, errors.Join(err1, err2, err3, err4)
}

// budgetWatch tells webhooks of each budget that passes a threshold, once in its period.
type budgetWatch struct {
	store *store.Store
	// checkedAt is when the last good check began.
	checkedAt time.Time
}

func (w *budgetWatch) check(ctx context.Context) error {
	now, db := time.Now().UTC(), w.store.Read()
	if wanted, err := db.Webhook.Query().Exist(ctx); !wanted {
		return err
	}
	standings, err := readStandings(ctx, db, cmp.Or(w.checkedAt, now.AddDate(0, 0, -1)))
	for i := 0; i < len(standings) && err == nil; i++ {
		if s := standings[i]; s.exhausted() {
			err = w.tell(ctx, s, notify.BudgetExhausted, now)
		} else if s.share >= warningShare {
			err = w.tell(ctx, s, notify.BudgetWarning, now)
		}
	}
	if err == nil {
		w.checkedAt = now
	}
	return err
}

// tell tells again of a budget that has been raised.
func (w *budgetWatch) tell(ctx context.Context, s standing, event string, now time.Time) error {
	start, renews := s.budget.Period.Around(now)
	limits, _ := json.Marshal(s.budget)
	id := uuid.NewSHA1(s.holder, fmt.Append(limits, event, start.Unix()))
	if told, err := w.store.Read().BudgetNotice.Query().Where(budgetnotice.ID(id)).Exist(ctx); told || err != nil {
		return err
	}
	return w.store.WriteWithoutLock(ctx, func(db *ent.Client) error {
		if err := db.BudgetNotice.Create().SetID(id).SetExpiresAt(renews).Exec(ctx); err != nil {
			return err
		}
		return notify.Enqueue(ctx, db, notify.Notice{
			Event: event, Project: s.project,
			Text: fmt.Sprintf("The %s %s has spent %.0f%% of its budget for the %s, which renews on %s.",
				s.kind, s.name, 100*s.share, strings.ToLower(string(s.budget.Period)), renews.Format(time.DateOnly)),
			Data: map[string]any{"holderId": s.holder, "kind": s.kind, "name": s.name, "project": s.projectName, "spentShare": s.share, "resetsAt": renews},
		})
	})
}
