package gateway

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"

	"infergate/internal/traffic"
)

// firstTokenDoublings makes the last bucket 1 ms times 2^19, which is nearly nine minutes.
const firstTokenDoublings = 19

// Labels come from the catalog alone, so no request can add a series.
var (
	requestsDesc  = describe("infergate_requests_total", "Finished inference requests.", "outcome")
	tokensDesc    = describe("infergate_tokens_total", "Tokens of finished requests. Cached ones are among the prompt's.", "kind")
	estimatedDesc = describe("infergate_estimated_tokens_total", "Those of infergate_tokens_total that are estimates, as no engine reported them.")
	busyDesc      = describe("infergate_request_seconds_total", "Time that finished requests spent on replicas.")
	firstDesc     = describe("infergate_time_to_first_token_seconds", "Time from sending a request to a replica until its first token.")
	runningDesc   = describe("infergate_requests_running", "Requests that are on a replica.")
	heldDesc      = describe("infergate_requests_held", "Requests that wait for a replica to wake.")
	queuedDesc    = describe("infergate_requests_queued", "Requests that wait for a place on a replica.")
	queueTimeDesc = describe("infergate_queue_seconds", "Time that requests waited for a place, on deployments with maxConcurrency.")
	retriesDesc   = describe("infergate_retries_total", "Failed attempts after which a request was sent again from its start.")
	resumedDesc   = describe("infergate_resumptions_total", "Failed attempts after which another went on with the stream.")
	ejectedDesc   = describe("infergate_replicas_ejected", "Replicas that are passed over because their requests fail, or they are frozen.")
	ejectionsDesc = describe("infergate_ejections_total", "How often a replica was ejected.")
	targetDesc    = prometheus.NewDesc("infergate_target_requests_total", "Requests that a virtual model's target answered, or failed.",
		[]string{"model_id", "model", "target", "outcome"}, nil)
	droppedDesc  = prometheus.NewDesc("infergate_captures_dropped_total", "Captures lost because the database did not keep up.", nil, nil)
	bufferedDesc = prometheus.NewDesc("infergate_request_buffer_bytes", "Memory that holds the bodies of requests.", nil, nil)
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"deployment_id", "deployment"}, labels...), nil)
}

// Describe implements prometheus.Collector.
func (g *Gateway) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		requestsDesc, tokensDesc, estimatedDesc, busyDesc, firstDesc, runningDesc, heldDesc, queuedDesc, queueTimeDesc,
		retriesDesc, resumedDesc, ejectedDesc, ejectionsDesc, targetDesc, splitDesc, droppedDesc, bufferedDesc,
	} {
		out <- desc
	}
}

// Collect implements prometheus.Collector. A deployment has series from its first request until it is deleted.
func (g *Gateway) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(droppedDesc, prometheus.CounterValue, float64(g.Captures.Dropped()))
	out <- prometheus.MustNewConstMetric(bufferedDesc, prometheus.GaugeValue, float64(g.memory.Used()))
	g.collectTargets(out)
	g.collectSplit(out)

	totals, activity := map[uuid.UUID]traffic.Totals{}, g.config.Catalog.Report().Deployments
	for id := range activity {
		totals[id] = traffic.Totals{}
	}
	for source, t := range g.Meter.Totals() {
		totals[source.Deployment] = totals[source.Deployment].Add(t)
	}
	// Those with requests under way come first, and then the most recently active.
	ids := slices.SortedFunc(maps.Keys(totals), func(a, b uuid.UUID) int {
		x, y := activity[a], activity[b]
		return cmp.Or(cmp.Compare(min(y.Open(), 1), min(x.Open(), 1)), y.LastActive.Compare(x.LastActive))
	})
	ejected := map[uuid.UUID]int{}
	for _, e := range g.config.Catalog.Ejections() {
		ejected[e.Deployment]++
	}
	for rank, id := range ids {
		if d := g.config.Catalog.ByID(id); d != nil {
			s := series{out: out, labels: []string{id.String(), d.Snapshot().Name}}
			s.idle = rank >= g.config.Limits.MetricDeployments && activity[id].Open() == 0
			s.collect(totals[id], activity[id])
			s.send(ejectedDesc, prometheus.GaugeValue, float64(ejected[id]))
			s.send(ejectionsDesc, prometheus.CounterValue, float64(d.Pool.EjectionCount()))
		}
	}
}

func (g *Gateway) collectTargets(out chan<- prometheus.Metric) {
	for _, v := range g.config.Catalog.Virtuals.All() {
		counts := map[[2]string]int64{} // a deployment may have the name of a provider's model
		for _, c := range g.config.Catalog.Choices(v, 0) {
			state := c.Breaker.State(time.Now())
			counts[[2]string{c.Name(), "answered"}] += state.Answered
			counts[[2]string{c.Name(), "failed"}] += state.Failed
		}
		for labels, n := range counts {
			if n > 0 {
				out <- prometheus.MustNewConstMetric(targetDesc, prometheus.CounterValue, float64(n), v.ID.String(), v.Name, labels[0], labels[1])
			}
		}
	}
}

// series sends those of one deployment. An idle one has only its counters of events and tokens, and none that is zero.
type series struct {
	out    chan<- prometheus.Metric
	labels []string
	idle   bool
}

func (s series) collect(t traffic.Totals, a traffic.Activity) {
	for outcome, n := range map[string]int64{
		"answered": t.Judged - t.Failures, "failed": t.Failures, "refused": t.Refusals, "abandoned": t.Requests - t.Judged - t.Refusals,
	} {
		s.send(requestsDesc, prometheus.CounterValue, float64(n), outcome)
	}
	for kind, n := range map[string]int64{"prompt": t.PromptTokens, "cached": t.CachedTokens, "completion": t.CompletionTokens} {
		s.send(tokensDesc, prometheus.CounterValue, float64(n), kind)
	}
	s.send(estimatedDesc, prometheus.CounterValue, float64(t.EstimatedTokens))
	s.send(retriesDesc, prometheus.CounterValue, float64(t.Retries))
	s.send(resumedDesc, prometheus.CounterValue, float64(t.Resumptions))
	if s.idle {
		return
	}
	s.send(busyDesc, prometheus.CounterValue, t.Busy.Seconds())
	s.send(runningDesc, prometheus.GaugeValue, float64(a.Running))
	s.send(heldDesc, prometheus.GaugeValue, float64(a.Held))
	s.out <- prometheus.MustNewConstHistogram(firstDesc, uint64(t.FirstToken.Count()), t.FirstTokenSum.Seconds(), doublings(t.FirstToken), s.labels...)
	s.send(queuedDesc, prometheus.GaugeValue, float64(a.Queued))
	if len(t.Queued) > 0 {
		s.out <- prometheus.MustNewConstHistogram(queueTimeDesc, uint64(t.Queued.Count()), t.QueuedSum.Seconds(), doublings(t.Queued), s.labels...)
	}
}

func (s series) send(desc *prometheus.Desc, kind prometheus.ValueType, value float64, label ...string) {
	if value != 0 || !s.idle {
		s.out <- prometheus.MustNewConstMetric(desc, kind, value, append(s.labels, label...)...)
	}
}

// doublings returns cumulative counts at every bucket that is twice the one before.
func doublings(h traffic.Histogram) map[float64]uint64 {
	counts, sum := map[float64]uint64{}, int64(0)
	for bucket := range firstTokenDoublings*traffic.BucketsPerDoubling + 1 {
		if sum += h[bucket]; bucket%traffic.BucketsPerDoubling == 0 {
			counts[traffic.UpperBound(bucket)] = uint64(sum)
		}
	}
	return counts
}
