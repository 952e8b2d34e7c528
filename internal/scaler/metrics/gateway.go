package metrics

import (
	"errors"
	"time"

	"infergate/internal/autoscale"
	"infergate/internal/traffic"
)

// marksPerWindow is how many earlier Totals are kept for a percentile over a window.
const marksPerWindow = 30

// Requests is what the gateways of all instances had seen of one deployment at some time.
type Requests struct {
	At time.Time
	// Known is false while the other instances cannot be heard.
	Known    bool
	Activity traffic.Activity
	Totals   traffic.Totals
}

// gatewayReader turns the gateways' counters into one rule's values.
type gatewayReader struct {
	// marks are earlier readings, the oldest first.
	marks []Requests
	// healthy is how many replicas there were at the last reading.
	healthy int
}

func (g *gatewayReader) read(now Requests, name string, healthy int, window time.Duration) (float64, error) {
	if !now.Known {
		g.marks = nil
		return 0, errors.New("the other instances cannot be heard")
	}
	replicas := float64(max(1, healthy))
	switch name {
	case autoscale.Concurrency:
		return float64(now.Activity.Open()) / replicas, nil
	case autoscale.FirstToken:
		return g.firstToken(now, healthy, window), nil
	}

	marks := g.marks
	g.marks = []Requests{now}
	if len(marks) == 0 || !now.At.After(marks[0].At) {
		return 0, ErrWarmingUp
	}
	added, seconds := now.Totals.Sub(marks[0].Totals), now.At.Sub(marks[0].At).Seconds()
	if name == autoscale.Requests {
		// More replicas would not help the requests that a limit has refused.
		return 60 * float64(added.Requests-added.Unadmitted) / seconds / replicas, nil
	}
	return float64(added.CompletionTokens) / seconds / replicas, nil
}

// firstToken is the p95 over the window, and 0 without requests. When a replica is added the window begins
// again, or the slow answers of before would go on raising the count.
func (g *gatewayReader) firstToken(now Requests, healthy int, window time.Duration) float64 {
	if healthy > g.healthy {
		g.marks = nil
	}
	g.healthy = healthy
	if len(g.marks) == 0 || now.At.Sub(g.marks[len(g.marks)-1].At) >= window/marksPerWindow {
		g.marks = append(g.marks, now)
	}
	for len(g.marks) > 1 && now.At.Sub(g.marks[1].At) >= window {
		g.marks = g.marks[1:]
	}
	return now.Totals.FirstToken.Sub(g.marks[0].Totals.FirstToken).Quantile(0.95)
}
