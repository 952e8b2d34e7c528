package server

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func (p *parts) metrics(version string) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		p.gateway, p.monitor,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "infergate_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
		}, func() float64 { return 1 }),
		flag("infergate_leader", "1 on the instance that runs the controller.", p.peers.Leads),
		flag("infergate_disk_full", "1 while the disk of the data directory is full.", p.disk.full.Load),
		gauge("infergate_changes_age_seconds", "Time since this instance last knew of all changes to credentials and deployments.",
			func() float64 { return p.changes.Age().Seconds() }),
		gauge("infergate_open_requests", "Requests and WebSockets under way.", func() float64 { return float64(p.open.Used()) }),
		p.writes.waited, p.writes.held,
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "infergate_sql_statements_total", Help: "SQL statements sent.",
		}, func() float64 { return float64(p.store.Statements()) }),
	)
	registry.MustRegister(p.control.Metrics()...)
	if p.accessLog != nil {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "infergate_access_log_dropped_total", Help: "Lines of the access log that were lost, as its file did not keep up.",
		}, func() float64 { return float64(p.accessLog.Dropped()) }))
	}
	return registry
}

func metricsRoutes(registry *prometheus.Registry) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

func flag(name, help string, isSet func() bool) prometheus.GaugeFunc {
	return gauge(name, help, func() float64 {
		if isSet() {
			return 1
		}
		return 0
	})
}

func gauge(name, help string, value func() float64) prometheus.GaugeFunc {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

type writeMetrics struct{ waited, held prometheus.Histogram }

func newWriteMetrics() writeMetrics {
	histogram := func(name, help string) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 4, 8)})
	}
	return writeMetrics{
		histogram("infergate_write_lock_wait_seconds", "Time that writes waited for the write lock."),
		histogram("infergate_write_lock_held_seconds", "Time for which writes held it."),
	}
}

func (m writeMetrics) observe(waited, held time.Duration) {
	m.waited.Observe(waited.Seconds())
	m.held.Observe(held.Seconds())
}
