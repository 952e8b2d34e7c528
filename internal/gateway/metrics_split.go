package gateway

import (
	"maps"
	"strconv"
	"sync"

	"infergate/internal/gateway/catalog"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
)

// otherSeries is every label of the series that has the requests past limits.metric-series.
const otherSeries = "(other)"

var splitDesc = prometheus.NewDesc("infergate_inference_requests_total", "Finished inference requests, by the project that pays, the revision and the HTTP status.",
	[]string{"project", "deployment_id", "deployment", "revision", "code"}, nil)

type splitKey struct {
	payer, deployment uuid.UUID
	revision, status  int
}

// splitCounts counts requests by more labels than the meter has, in a bounded number of series. The zero value is ready.
type splitCounts struct {
	mu     sync.Mutex
	counts map[splitKey]int64
	other  int64
}

func (c *splitCounts) add(key splitKey, most int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[splitKey]int64{}
	}
	if len(c.counts) < most || c.counts[key] > 0 {
		c.counts[key]++
	} else {
		c.other++
	}
}

// collectSplit also forgets the series of what is gone, so that their places are free again.
func (g *Gateway) collectSplit(out chan<- prometheus.Metric) {
	c := &g.split
	c.mu.Lock()
	counts, other := maps.Clone(c.counts), c.other
	c.mu.Unlock()
	for key, n := range counts {
		d, project := g.config.Catalog.ByID(key.deployment), g.config.ProjectName(key.payer)
		if d == nil || project == "" || !isRecent(d.Snapshot(), key.revision) {
			c.mu.Lock()
			delete(c.counts, key)
			c.mu.Unlock()
			continue
		}
		out <- prometheus.MustNewConstMetric(splitDesc, prometheus.CounterValue, float64(n),
			project, key.deployment.String(), d.Snapshot().Name, strconv.Itoa(key.revision), strconv.Itoa(key.status))
	}
	if other > 0 {
		out <- prometheus.MustNewConstMetric(splitDesc, prometheus.CounterValue, float64(other), otherSeries, otherSeries, otherSeries, otherSeries, otherSeries)
	}
}

// isRecent reports whether the revision with a number runs, or is one of the last few. 0 stands for none.
func isRecent(s *catalog.Snapshot, number int) bool {
	const kept = 3
	for revision := range s.Revisions() {
		if number > revision.Number-kept && number < revision.Number+kept {
			return true
		}
	}
	return number == 0
}
