package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"infergate/ent/delivery"
	"infergate/internal/allocator"
	"infergate/internal/spec"
)

const (
	scrapeTimeout    = 8 * time.Second
	summariesPerRead = 500
	longestPeriod    = 31 * 24 * time.Hour
)

var (
	countDesc   = prometheus.NewDesc("infergate_deployments", "Deployments, by their status.", []string{"status"}, nil)
	statusDesc  = describe("infergate_deployment_status", "1, with the deployment's status.", "status")
	wantedDesc  = describe("infergate_deployment_replicas_wanted", "Replicas that the deployment is to have now, prefill ones too.")
	healthyDesc = describe("infergate_deployment_replicas_healthy", "Its replicas that pass their health check.")
	rolloutDesc = describe("infergate_deployment_rollout", "1, with the phase of its latest rollout.", "phase")
	devicesDesc = describe("infergate_deployment_devices", "Devices that its replicas hold, or wait for.", "resource", "state")
	budgetDesc  = prometheus.NewDesc("infergate_budget_spent_ratio", "The share of a budget that has been spent in its period.",
		[]string{"project", "kind", "name", "holder_id"}, nil)
	undeliveredDesc = prometheus.NewDesc("infergate_webhook_events_retrying", "Events that a webhook has failed to take, and will be sent again.", nil, nil)
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"project", "deployment_id", "deployment"}, labels...), nil)
}

// Describe implements prometheus.Collector.
func (m *Monitor) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{countDesc, statusDesc, wantedDesc, healthyDesc, rolloutDesc, devicesDesc, budgetDesc, undeliveredDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector. While the database is away, deployments are as they last were.
func (m *Monitor) Collect(out chan<- prometheus.Metric) {
	if !m.leading.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	most, counts := m.Config.Limits.MetricDeployments, map[spec.DeploymentStatus]int{}
	for rank, d := range m.summaries(ctx) {
		if counts[d.Status]++; rank >= most && urgency(d) == 0 {
			continue
		}
		labels := func(more ...string) []string { return append([]string{d.Project, d.ID.String(), d.Name}, more...) }
		gauge(statusDesc, 1, labels(string(d.Status))...)
		gauge(wantedDesc, float64(d.Wanted), labels()...)
		gauge(healthyDesc, float64(d.Healthy), labels()...)
		if d.Phase != "" {
			gauge(rolloutDesc, 1, labels(string(d.Phase))...)
		}
		for state, devices := range map[string]map[string]float64{"held": d.Held, "waiting": d.Waiting} {
			for slot, n := range devices {
				gauge(devicesDesc, n, labels(slot, state)...)
			}
		}
	}
	for status, n := range counts {
		gauge(countDesc, float64(n), string(status))
	}

	standings, _ := readStandings(ctx, m.Store.Read(), time.Now().UTC().Add(-longestPeriod))
	slices.SortFunc(standings, func(a, b standing) int { return cmp.Compare(b.share, a.share) })
	for _, s := range standings[:min(len(standings), most)] {
		gauge(budgetDesc, s.share, s.projectName, s.kind, s.name, s.holder.String())
	}
	if n, err := m.Store.Read().Delivery.Query().Where(delivery.NextAttemptAtNotNil(), delivery.AttemptsGT(0)).Count(ctx); err == nil {
		gauge(undeliveredDesc, float64(n))
	}
}

// urgency is above 0 for a deployment that an alert may be about.
func urgency(d allocator.Summary) int {
	if d.Status == spec.Failed || d.Status == spec.Degraded || d.Healthy < d.Wanted || d.Phase == spec.AwaitingPromotion {
		return 1
	}
	return 0
}

// summaries reads the deployments that have changed, and returns all, those that hold most replicas first.
func (m *Monitor) summaries(ctx context.Context) []allocator.Summary {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.loadChanges(ctx) // the feed logs an outage
	return slices.SortedFunc(maps.Values(m.deployments), func(a, b allocator.Summary) int {
		return cmp.Or(b.Wanted-a.Wanted, strings.Compare(a.Name, b.Name), strings.Compare(a.Project, b.Project))
	})
}

func (m *Monitor) loadChanges(ctx context.Context) error {
	changes, err := m.Store.Changes(ctx, m.loaded)
	if err != nil {
		return err
	}
	if changes.Number < m.loaded { // the database went back
		clear(m.deployments)
	}
	for ids := range slices.Chunk(changes.Deployments, summariesPerRead) {
		found, err := allocator.Summarize(ctx, m.Store, ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			delete(m.deployments, id)
		}
		for _, d := range found {
			m.deployments[d.ID] = d
		}
	}
	m.loaded = changes.Number
	return nil
}
