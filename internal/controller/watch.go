package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/ent/rule"
	"infergate/internal/autoscale"
	"infergate/internal/engine"
	"infergate/internal/platform"
	"infergate/internal/samples"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	// slowestReading is the longest between two readings of a metric, however long its window.
	slowestReading = 5 * time.Second
	// reportInterval keeps a metric that moves all the time from being written all the time.
	reportInterval = 5 * time.Second
)

// watch is one rule, and what has been read for it.
type watch struct {
	id uuid.UUID
	autoscale.Rule
	reader  samples.Reader
	gateway gatewayReader
	readAt  time.Time
	// missing is why there is no value, and reason is what the rule last said.
	missing error
	reason  string

	reported   ruleStatus
	reportedAt time.Time
}

type ruleStatus struct {
	value   float64
	valid   bool
	message string
}

// watchOf returns a rule's watch. A rule that has been changed begins again without readings.
func (s *scaler) watchOf(row *ent.Rule) *watch {
	w := s.watches[row.ID]
	if w != nil && sameJSON(w.Rule.Rule, row.Spec) {
		return w
	}
	w = &watch{
		id: row.ID, Rule: autoscale.Rule{Rule: row.Spec}, missing: samples.ErrWarmingUp,
		reader: samples.Reader{Source: row.Spec.MetricSource, Name: row.Spec.MetricName},
	}
	if row.LastTriggeredAt != nil {
		w.TriggeredAt = *row.LastTriggeredAt
	}
	s.watches[row.ID] = w
	return w
}

// read takes the readings that are due, all at once.
func (s *scaler) read(ctx context.Context, sub *subject) {
	maps.DeleteFunc(s.watches, func(id uuid.UUID, _ *watch) bool {
		return !slices.ContainsFunc(sub.rules, func(r *ent.Rule) bool { return r.ID == id })
	})
	ctx, cancel := context.WithTimeout(ctx, tickTimeout)
	defer cancel()
	var readers sync.WaitGroup
	defer readers.Wait()
	for _, row := range sub.rules {
		w := s.watchOf(row)
		window := time.Duration(w.TimeWindow) * time.Second
		if err := sub.dormant(w.Prefill); err != nil {
			w.Series, w.gateway, w.missing = autoscale.Series{}, gatewayReader{}, err
			continue
		}
		if w.MetricSource != spec.SourceGateway && w.missing == nil && time.Since(w.readAt)+tick/2 < min(window/20, slowestReading) {
			continue
		}
		readers.Go(func() {
			target := s.target(sub, w.Prefill)
			p := autoscale.Point{Healthy: len(target.Replicas)}
			if w.MetricSource == spec.SourceGateway {
				p.Value, w.missing = w.gateway.read(s.traffic(), sub.d.ID, w.MetricName, p.Healthy, window)
			} else {
				p.Value, w.missing = w.reader.Read(ctx, target)
			}
			if !autoscale.Shared(w.Rule.Rule) {
				p.Healthy = min(p.Healthy, sub.count(w.Prefill))
			}
			w.readAt = time.Now()
			switch p.At = w.readAt; {
			case w.missing != nil:
				w.Series = autoscale.Series{} // With a gap in it, the window is no longer whole.
			case w.MetricSource == spec.SourceGateway && w.MetricName == autoscale.FirstToken:
				w.Series.Set(p)
			default:
				w.Series.Add(p, window)
			}
		})
	}
}

func (sub *subject) count(prefill bool) int {
	switch {
	case !prefill:
		return sub.d.ReplicaCount
	case sub.d.PrefillReplicaCount != nil:
		return *sub.d.PrefillReplicaCount
	}
	return 1
}

// dormant says why rules have nothing to scale at present, if they have not.
func (sub *subject) dormant(prefill bool) error {
	latest := sub.revisions[sub.d.State.Latest()]
	switch {
	case sub.d.Intent != spec.Run:
		return errors.New("the deployment is stopped")
	case sub.d.State.Asleep:
		return errors.New("the deployment is asleep")
	case latest == nil:
		return errors.New("the deployment has no active revision")
	case sub.platform == nil:
		return errors.New("the resource group is not configured")
	case prefill && latest.Spec.Prefill == nil:
		return errors.New("the latest revision has no prefill replicas")
	}
	return nil
}

func (s *scaler) target(sub *subject, prefill bool) samples.Target {
	group, _ := s.Config.Group(groupOf(sub.d))
	t := samples.Target{Owner: sub.owner, Transport: sub.platform.Transport(), Local: group.Local(), PrometheusURL: group.PrometheusURL}
	t.Gauge, _ = sub.platform.(platform.Gauge)
	for _, r := range sub.replicas {
		// One that is kept from requests would only dilute the mean.
		if !r.Healthy() || r.TrafficRatio == 0 || (r.Role == spec.RolePrefill) != prefill {
			continue
		}
		replica := samples.Replica{ID: r.ID, Name: r.Name, Address: r.Address, Workers: r.Notes.WorkerAddresses()}
		if e, ok := engine.Find(sub.revisions[r.Revision].Engine); ok {
			replica.Metrics = e.Metrics
		}
		t.Replicas = append(t.Replicas, replica)
	}
	return t
}

func (w *watch) status() ruleStatus {
	if p, ok := w.Series.Latest(); ok {
		return ruleStatus{autoscale.Round(p.Value), true, store.Text(w.reason)}
	}
	return ruleStatus{message: store.Text("It has no value, and decides nothing: " + w.missing.Error() + ".")}
}

// report writes the statuses of the rules. Nothing follows those, so the deployment is not touched.
func (s *scaler) report(ctx context.Context, sub *subject, now time.Time) error {
	var due []*watch
	for _, row := range sub.rules {
		w := s.watchOf(row)
		if status := w.status(); status != w.reported && (status.valid != w.reported.valid || now.Sub(w.reportedAt) >= reportInterval) {
			due = append(due, w)
		}
	}
	if len(due) == 0 {
		return nil
	}
	err := s.lease.Write(ctx, func(tx *store.Tx) error {
		for _, w := range due {
			status := w.status()
			row := tx.Rule.Update().Where(rule.ID(w.id)).SetStatusMessage(status.message)
			if status.valid {
				row.SetCurrentValue(decimal.NewFromFloat(status.value))
			} else {
				row.ClearCurrentValue()
			}
			if err := row.Exec(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, w := range due {
		w.reported, w.reportedAt = w.status(), now
	}
	return nil
}
