package scaler

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/autoscale"
	"infergate/internal/engine"
	"infergate/internal/platform"
	"infergate/internal/scaler/metrics"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	// A metric is read readingsPerWindow times in its rule's window, but at most once a tick, and at least once
	// in maxReadInterval.
	readingsPerWindow = 20
	maxReadInterval   = 5 * time.Second
)

// watch is one rule, and what has been read for it.
type watch struct {
	id uuid.UUID
	autoscale.Rule
	reader metrics.Reader
	readAt time.Time
	// noValue is why the rule has no value. It is nil while it has one.
	noValue error
	// reason is what the rule said in the last plan.
	reason string

	saved   ruleStatus
	savedAt time.Time
}

// watchRules makes the watches match the rules. A rule that has been changed begins again without readings.
func (d *scaled) watchRules(rules []*ent.Rule) {
	watches := make([]*watch, len(rules))
	for i, row := range rules {
		old := slices.IndexFunc(d.watches, func(w *watch) bool { return w.id == row.ID && reflect.DeepEqual(w.Rule.Rule, row.Spec) })
		if old >= 0 {
			watches[i] = d.watches[old]
			continue
		}
		watches[i] = &watch{id: row.ID, Rule: autoscale.Rule{Rule: row.Spec}}
		watches[i].reset(metrics.ErrWarmingUp)
		if row.LastTriggeredAt != nil {
			watches[i].TriggeredAt = *row.LastTriggeredAt
		}
	}
	d.watches = watches
}

// reset drops all that has been read.
func (w *watch) reset(why error) {
	w.Series, w.noValue = autoscale.Series{}, why
	w.reader = metrics.Reader{Source: w.MetricSource, Name: w.MetricName, Window: w.Window()}
}

// readMetrics takes the readings that are due, all at once. It fails only if one panics: a metric that cannot
// be read is told of in its rule's status.
func (l *loop) readMetrics(ctx context.Context, r *rows, watches []*watch) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	now := l.latest.Load()
	panics := make([]error, len(watches))
	var readers sync.WaitGroup
	for i, w := range watches {
		readers.Go(func() {
			panics[i] = recovered(func() error {
				l.readMetric(ctx, r, w, now)
				return nil
			})
			if panics[i] != nil {
				w.reset(metrics.ErrOwnFault)
			}
		})
	}
	readers.Wait()
	return errors.Join(panics...)
}

func (l *loop) readMetric(ctx context.Context, r *rows, w *watch, now *moment) {
	if err := l.nothingToScale(r, w.Prefill); err != nil {
		w.reset(err)
		return
	}
	if !w.due(now.at) {
		return
	}
	target, wanted := l.target(r, w.Prefill, now)
	point := autoscale.Point{Healthy: len(target.Replicas)}
	if !autoscale.Shared(w.Rule.Rule) {
		point.Healthy = min(point.Healthy, wanted)
	}
	point.Value, w.noValue = w.reader.Read(ctx, target)
	point.At = l.latest.Load().at
	w.readAt = point.At
	switch {
	case w.noValue != nil:
		w.Series = autoscale.Series{} // With a gap in it, the window is no longer whole.
	case w.MetricSource == spec.SourceGateway && w.MetricName == autoscale.FirstToken:
		w.Series.Set(point)
	default:
		w.Series.Add(point, w.Window())
	}
}

// due reports whether the metric is read in this tick. The gateway's metrics cost nothing, so they always are.
func (w *watch) due(now time.Time) bool {
	interval := min(w.Window()/readingsPerWindow, maxReadInterval)
	return w.MetricSource == spec.SourceGateway || w.noValue != nil || now.Sub(w.readAt) >= interval-tickInterval/2
}

// nothingToScale says why a rule has no replicas to go by at present, or returns nil.
func (l *loop) nothingToScale(r *rows, prefill bool) error {
	latest := slices.IndexFunc(r.revisions, func(revision *ent.Revision) bool { return revision.ID == r.State.Latest() })
	switch {
	case r.Intent != spec.Run:
		return errors.New("the deployment is stopped")
	case r.State.Asleep:
		return errors.New("the deployment is asleep")
	case latest < 0:
		return errors.New("the deployment has no active revision")
	case l.Platforms[store.GroupOf(r.Deployment)] == nil:
		return errors.New("the resource group is not configured")
	case prefill && r.revisions[latest].Spec.Prefill == nil:
		return errors.New("the latest revision has no prefill replicas")
	}
	return nil
}

// target returns the decode or the prefill replicas to be measured, and how many are wanted.
func (l *loop) target(r *rows, prefill bool, now *moment) (t metrics.Target, wanted int) {
	name := store.GroupOf(r.Deployment)
	group, _ := l.Config.Group(name)
	t = metrics.Target{
		Owner: l.Store.Owner(r.Deployment), Requests: now.requests(r.ID), Engines: map[uuid.UUID]engine.Metrics{},
		Transport: l.Platforms[name].Transport(), Local: group.Local(), PrometheusURL: group.PrometheusURL,
	}
	t.Usage, _ = l.Platforms[name].(platform.UsageReader)
	for _, revision := range r.revisions {
		if e, ok := engine.Find(revision.Engine); ok {
			t.Engines[revision.ID] = e.Metrics
		}
	}
	snapshot := store.Snapshot(r.Deployment, nil, r.replicas)
	for _, replica := range snapshot.Replicas {
		// A replica that gets no requests would only dilute the mean.
		if replica.Healthy() && replica.TrafficRatio > 0 && (replica.Role == spec.RolePrefill) == prefill {
			t.Replicas = append(t.Replicas, replica)
		}
	}
	if prefill {
		return t, snapshot.PrefillCount
	}
	return t, snapshot.Count
}
