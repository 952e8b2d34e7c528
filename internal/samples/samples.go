// Package samples reads the numbers that autoscaling rules go by, from replicas, their machines and
// Prometheus. Its errors are fit to be shown to callers: each says why there is no value.
package samples

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/google/uuid"

	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/platform"
	"infergate/internal/spec"
)

// ErrWarmingUp means that a rate has been read only once so far.
var ErrWarmingUp = errors.New("a rate takes two readings")

// Target is the replicas that a rule scales, and the ways to them.
type Target struct {
	Owner deployer.Owner
	// Replicas are the healthy ones.
	Replicas  []Replica
	Transport http.RoundTripper
	Gauge     platform.Gauge
	Local     bool
	// PrometheusURL is empty if the resource group names no server.
	PrometheusURL string
}

// Replica is one of a Target's.
type Replica struct {
	ID      uuid.UUID
	Name    string
	Address string
	// Workers has the addresses of its other pods that take requests.
	Workers []string
	Metrics engine.Metrics
}

// Reader reads one rule's metric, time after time.
type Reader struct {
	Source spec.MetricSource
	Name   string
	// counters has each replica's last reading of a cumulative metric.
	counters map[uuid.UUID]reading
}

// reading is one replica's value.
type reading struct {
	value      float64
	cumulative bool
	at         time.Time
}

// Read returns the mean over the replicas, or the result of a query. A counter gives its rate per second.
func (r *Reader) Read(ctx context.Context, t Target) (float64, error) {
	if r.Source == spec.SourcePrometheus {
		return query(ctx, t.PrometheusURL, r.Name)
	}
	if len(t.Replicas) == 0 {
		return 0, errors.New("no replica is healthy")
	}
	read := scrapeAll
	if r.Source == spec.SourceKernel {
		read = measure
	}
	readings, err := read(ctx, t, r.Name)
	if len(readings) == 0 {
		r.counters = nil
		return 0, err
	}
	return r.mean(readings)
}

func (r *Reader) mean(readings map[uuid.UUID]reading) (float64, error) {
	var sum, count float64
	for id, now := range readings {
		switch before, known := r.counters[id]; {
		case !now.cumulative:
			sum += now.value
		case known && now.value >= before.value && now.at.After(before.at):
			sum += (now.value - before.value) / now.at.Sub(before.at).Seconds()
		default:
			continue // It is new, or has been restarted.
		}
		count++
	}
	if r.counters = readings; count == 0 {
		return 0, ErrWarmingUp
	}
	return sum / count, nil
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
