package controller

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"infergate/internal/store"
)

func newPassTimes() *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "infergate_controller_pass_seconds", Help: "Time of the controller's passes over a deployment, by their result.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"result"})
}

func (l *leader) countPass(began time.Time, err error) {
	result := "ok"
	if errors.Is(err, store.ErrStale) {
		result = "stale"
	} else if err != nil {
		result = "failed"
	}
	l.passTimes.WithLabelValues(result).Observe(time.Since(began).Seconds())
}

// Metrics returns those of the controller's work.
func (c *Controller) Metrics() []prometheus.Collector {
	backlog := prometheus.GaugeOpts{Name: "infergate_controller_backlog", Help: "Deployments that wait for a pass of the controller."}
	return []prometheus.Collector{c.passTimes, prometheus.NewGaugeFunc(backlog, func() (waiting float64) {
		if l := c.leader.Load(); l != nil {
			for _, queue := range l.queues {
				waiting += float64(queue.Len())
			}
		}
		return waiting
	})}
}
