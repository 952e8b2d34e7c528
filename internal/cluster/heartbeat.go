package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"infergate/internal/spec"
	"infergate/internal/traffic"
)

const (
	beatInterval = time.Second
	// A burst of heartbeats keeps drains quick. After it they are paced, however many changes come.
	beatBurst = 20
	beatPause = 200 * time.Millisecond
	// silentAfter is the age from which a heartbeat says nothing of the present.
	silentAfter = 5 * beatInterval
	// forgetAfter is the age beyond which no drain could wait for a heartbeat.
	forgetAfter = spec.MaxTimeoutSeconds * time.Second
	// quietAfter is how long after its last request a deployment is still in the heartbeats.
	quietAfter   = time.Minute
	queryTimeout = 5 * time.Second
)

// report is the JSON of a heartbeat.
type report struct {
	Run    uuid.UUID                   `json:"run"`
	Routes traffic.Report              `json:"routes"`
	Totals []sourceTotals              `json:"totals,omitempty"`
	Spent  map[uuid.UUID]traffic.Spent `json:"spent,omitempty"`
	// Open counts the requests under way of each credential that has a maxConcurrency.
	Open    map[uuid.UUID]int              `json:"open,omitempty"`
	Ejected map[uuid.UUID]traffic.Ejection `json:"ejected,omitempty"`
	// Key is the fingerprint of its encryption key.
	Key string `json:"key,omitzero"`
}

type sourceTotals struct {
	Deployment uuid.UUID `json:"deployment"`
	Revision   uuid.UUID `json:"revision,omitzero"`
	traffic.Totals
}

// other is another instance, as it was last read.
type other struct {
	age     time.Duration
	run     uuid.UUID
	routes  traffic.Report
	totals  map[traffic.Source]traffic.Totals
	open    map[uuid.UUID]int
	ejected map[uuid.UUID]traffic.Ejection
}

// sendHeartbeats writes heartbeats until ctx ends: by the clock, and at once when a drain may depend on one.
func (m *Member) sendHeartbeats(ctx context.Context) {
	tick := time.NewTicker(beatInterval)
	defer tick.Stop()
	pace := rate.NewLimiter(rate.Every(beatPause), beatBurst)
	for failing := false; pace.Wait(ctx) == nil; {
		urgent := false
		select {
		case <-ctx.Done():
			return
		case <-m.Catalog.Notices():
			urgent = true
			signal(m.news)
		case <-tick.C:
		}
		err := m.beat(ctx, urgent)
		if err != nil && !failing && ctx.Err() == nil {
			m.Log.WarnContext(ctx, "heartbeats cannot be written", "error", err)
		}
		failing = err != nil
	}
}

func (m *Member) beat(ctx context.Context, urgent bool) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	r := report{Run: m.run, Routes: m.Catalog.Report(), Spent: m.Limiter.Spent(), Open: m.Limiter.Open(), Ejected: m.Catalog.Ejections()}
	r.Key = m.Store.KeyFingerprint()
	maps.DeleteFunc(r.Routes.Deployments, func(_ uuid.UUID, a traffic.Activity) bool {
		return a.Open() == 0 && time.Since(a.LastActive) > quietAfter
	})
	for source, totals := range m.Meter.Recent(time.Now()) {
		r.Totals = append(r.Totals, sourceTotals{source.Deployment, source.Revision, totals})
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return m.Store.Beat(ctx, m.id, text, urgent)
}

func (m *Member) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
	defer cancel()
	if err := m.Store.Leave(ctx, m.id, forgetAfter); err != nil {
		m.Log.WarnContext(ctx, "the heartbeat could not be removed, so drains will wait for this instance until their timeout", "error", err)
	}
	if m.claim != nil {
		m.claim.Close()
	}
}

// watch reads the others' heartbeats until ctx ends.
func (m *Member) watch(ctx context.Context, beaten <-chan struct{}) {
	tick := time.NewTicker(beatInterval / 2)
	defer tick.Stop()
	for {
		if m.read(ctx) == nil {
			signal(m.news)
		}
		m.shareLimits()
		select {
		case <-ctx.Done():
			return
		case <-beaten:
		case <-tick.C:
		}
	}
}

func (m *Member) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	began := time.Now()
	beats, change, err := m.Store.Heartbeats(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	others := make(map[uuid.UUID]other, len(beats))
	for _, beat := range beats {
		if beat.Instance == m.id {
			continue
		}
		// One that cannot be read has applied nothing, and so is waited for.
		var r report
		if json.Unmarshal(beat.Report, &r) != nil {
			r = report{}
		}
		others[beat.Instance] = m.absorb(beat.Instance, beat.Age, r)
	}
	m.remote.Prune(began, m.Catalog.InUse)
	if began.Sub(m.readAt) > silentAfter {
		m.inTouchSince = began
	}
	m.others, m.asOf, m.readAt = others, change, began
	return nil
}

// absorb adds what an instance has counted since it was last heard. The first time, there is no telling
// how long ago that was.
func (m *Member) absorb(instance uuid.UUID, age time.Duration, r report) other {
	now := other{age: age, run: r.Run, routes: r.Routes, open: r.Open, ejected: r.Ejected, totals: make(map[traffic.Source]traffic.Totals, len(r.Totals))}
	before, known := m.others[instance]
	for _, t := range r.Totals {
		source := traffic.Source{Deployment: t.Deployment, Revision: t.Revision}
		now.totals[source] = t.Totals
		if earlier := before.totals[source]; known && before.run == r.Run && t.Attempts() > earlier.Attempts() {
			m.remote.Add(source, t.Sub(earlier))
		}
	}
	m.Limiter.Observe(r.Run, r.Spent)
	return now
}
