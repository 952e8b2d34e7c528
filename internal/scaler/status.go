package scaler

import (
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/ent/rule"
	"infergate/internal/autoscale"
	"infergate/internal/store"
)

// statusInterval keeps a metric that moves all the time from being written all the time.
const statusInterval = 5 * time.Second

// ruleStatus is what callers see of a rule at work.
type ruleStatus struct {
	value    float64
	hasValue bool
	message  string
}

func (w *watch) status() ruleStatus {
	if point, ok := w.Series.Latest(); ok {
		return ruleStatus{autoscale.Round(point.Value), true, store.Text(w.reason)}
	}
	return ruleStatus{message: store.Text("It has no value, and decides nothing: " + w.noValue.Error() + ".")}
}

// saveStatuses writes the rules' statuses that have changed. They are only shown, so they need no write lock.
// Each has a transaction of its own, which therefore cannot deadlock with a caller's change of several rules.
func (l *loop) saveStatuses(ctx context.Context, watches []*watch, now time.Time) error {
	for _, w := range watches {
		status := w.status()
		if status == w.saved || (status.hasValue == w.saved.hasValue && now.Sub(w.savedAt) < statusInterval) {
			continue
		}
		if err := l.lease.Check(); err != nil {
			return err
		}
		err := l.Store.WriteWithoutLock(ctx, func(db *ent.Client) error {
			update := db.Rule.Update().Where(rule.ID(w.id)).SetStatusMessage(status.message)
			if status.hasValue {
				return update.SetCurrentValue(decimal.NewFromFloat(status.value)).Exec(ctx)
			}
			return update.ClearCurrentValue().Exec(ctx)
		})
		if err != nil {
			return fmt.Errorf("save a rule's status: %w", err)
		}
		w.saved, w.savedAt = status, now
	}
	return nil
}
