package controller

import (
	"errors"
	"time"

	"github.com/google/uuid"

	"infergate/internal/autoscale"
	"infergate/internal/samples"
	"infergate/internal/traffic"
)

// marksKept is into how many parts a window is cut for a percentile.
const marksKept = 30

// trafficSnapshot is what all instances' gateways have seen, at one moment. Nothing in it is changed.
type trafficSnapshot struct {
	at time.Time
	// known is false while the other instances cannot be heard.
	known    bool
	activity map[uuid.UUID]traffic.Activity
	totals   map[uuid.UUID]traffic.Totals
}

// traffic is shared by the scalers, as it takes a walk over every deployment.
func (l *leader) traffic() *trafficSnapshot {
	l.trafficMu.Lock()
	defer l.trafficMu.Unlock()
	if t := l.lastTraffic; t != nil && time.Since(t.at) < tick/10 {
		return t
	}
	t := &trafficSnapshot{at: time.Now(), totals: map[uuid.UUID]traffic.Totals{}}
	t.activity, t.known = l.Peers.Activity()
	for source, totals := range l.Peers.Totals() {
		t.totals[source.Deployment] = t.totals[source.Deployment].Add(totals)
	}
	l.lastTraffic = t
	return t
}

// gatewayReader turns the gateways' counters into one rule's values.
type gatewayReader struct {
	// marks are earlier states of the counters, the oldest first.
	marks   []mark
	healthy int
}

type mark struct {
	at time.Time
	traffic.Totals
}

func (g *gatewayReader) read(t *trafficSnapshot, deployment uuid.UUID, name string, healthy int, window time.Duration) (float64, error) {
	if !t.known {
		g.marks = nil
		return 0, errors.New("the other instances cannot be heard")
	}
	now, each := mark{t.at, t.totals[deployment]}, float64(max(1, healthy))
	switch name {
	case autoscale.Concurrency:
		return float64(t.activity[deployment].Running+t.activity[deployment].Held) / each, nil
	case autoscale.FirstToken:
		return g.firstToken(now, healthy, window), nil
	}

	marks := g.marks
	g.marks = []mark{now}
	if len(marks) == 0 || !now.at.After(marks[0].at) {
		return 0, samples.ErrWarmingUp
	}
	more, seconds := now.Sub(marks[0].Totals), now.at.Sub(marks[0].at).Seconds()
	if name == autoscale.Requests {
		return 60 * float64(more.Requests) / seconds / each, nil
	}
	return float64(more.CompletionTokens) / seconds / each, nil
}

// firstToken is the p95 over the window, and 0 without requests. What fewer replicas once showed is
// dropped, or it would go on raising the count.
func (g *gatewayReader) firstToken(now mark, healthy int, window time.Duration) float64 {
	if healthy > g.healthy {
		g.marks = nil
	}
	g.healthy = healthy
	if len(g.marks) == 0 || now.at.Sub(g.marks[len(g.marks)-1].at) >= window/marksKept {
		g.marks = append(g.marks, now)
	}
	for len(g.marks) > 1 && now.at.Sub(g.marks[1].at) >= window {
		g.marks = g.marks[1:]
	}
	return now.FirstToken.Sub(g.marks[0].FirstToken).Quantile(0.95)
}
