// Package metrics reads the numbers that autoscaling rules go by, from the gateways, the engines, their
// machines and Prometheus. Its errors are fit to be shown to callers: each says why there is no value.
package metrics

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
	"infergate/internal/rollout"
	"infergate/internal/spec"
)

// ErrWarmingUp means that a rate has been read only once so far.
var ErrWarmingUp = errors.New("a rate takes two readings")

// ErrOwnFault means that a reading panicked.
var ErrOwnFault = errors.New("reading the metric ran into a fault of Infergate's own")

// Target is the replicas that a rule scales, and the ways to them.
type Target struct {
	Owner deployer.Owner
	// Replicas are the healthy ones.
	Replicas []rollout.Replica
	// Engines says where each revision's engine has its metrics.
	Engines   map[uuid.UUID]engine.Metrics
	Requests  Requests
	Transport http.RoundTripper
	// Usage is nil if the resource group does not measure its replicas.
	Usage platform.UsageReader
	Local bool
	// PrometheusURL is empty if the resource group names no server.
	PrometheusURL string
}

// Reader reads one rule's metric, time after time.
type Reader struct {
	Source spec.MetricSource
	Name   string
	// Window is what a percentile is taken over.
	Window time.Duration

	gateway gatewayReader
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
	switch {
	case r.Source == spec.SourceGateway:
		return r.gateway.read(t.Requests, r.Name, len(t.Replicas), r.Window)
	case r.Source == spec.SourcePrometheus:
		return query(ctx, t.PrometheusURL, r.Name)
	case len(t.Replicas) == 0:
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
	mean, err := r.mean(readings)
	// With maxConcurrency, the requests that would wait in the engine wait in the gateway.
	if r.Source == spec.SourceEngine && r.Name == engine.MetricWaiting {
		mean += float64(t.Requests.Activity.Queued) / float64(len(t.Replicas))
	}
	return mean, err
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
	r.counters = readings
	if count == 0 {
		return 0, ErrWarmingUp
	}
	return sum / count, nil
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
