package peers

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"infergate/internal/fault"
	"infergate/internal/proxy/meter"
	"infergate/internal/proxy/route"
	"infergate/internal/spec"
)

const (
	beatInterval = time.Second
	// A burst of heartbeats keeps drains quick. After it they are paced, however many changes come.
	beatBurst = 20
	beatPause = 200 * time.Millisecond
	// silentAfter is the age from which a heartbeat says nothing of the present.
	silentAfter = 5 * beatInterval
	// forgetAfter is the age beyond which no drain could wait for a heartbeat.
	forgetAfter  = spec.MaxTimeoutSeconds * time.Second
	queryTimeout = 5 * time.Second
)

// report is the JSON of a heartbeat.
type report struct {
	Run    uuid.UUID                 `json:"run"`
	Routes route.Report              `json:"routes"`
	Totals []sourceTotals            `json:"totals,omitempty"`
	Spent  map[uuid.UUID]meter.Spent `json:"spent,omitempty"`
}

type sourceTotals struct {
	Deployment uuid.UUID `json:"deployment"`
	Revision   uuid.UUID `json:"revision,omitzero"`
	meter.Totals
}

// other is another instance, as it was last read.
type other struct {
	age    time.Duration
	run    uuid.UUID
	routes route.Report
	totals map[meter.Source]meter.Totals
}

// pulse writes heartbeats until ctx ends: by the clock, and at once when a drain may depend on one.
func (p *Peers) pulse(ctx context.Context) error {
	tick := time.NewTicker(beatInterval)
	defer tick.Stop()
	pace := rate.NewLimiter(rate.Every(beatPause), beatBurst)
	for failing := false; pace.Wait(ctx) == nil; {
		urgent := false
		select {
		case <-ctx.Done():
			return nil
		case <-p.Table.Notices():
			urgent = true
			signal(p.news)
		case <-tick.C:
			if err := p.keepSeat(ctx); err != nil {
				return err
			}
		}
		err := p.beat(ctx, urgent)
		if err != nil && !failing && ctx.Err() == nil {
			p.Log.WarnContext(ctx, "heartbeats cannot be written", "error", err)
		}
		failing = err != nil
	}
	return nil
}

// keepSeat claims the database again after it has restarted.
func (p *Peers) keepSeat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if p.seat != nil {
		if p.seat.Held(ctx) {
			return nil
		}
		p.seat.Close()
	}
	if err := p.sit(ctx); ctx.Err() == nil && fault.CodeOf(err) == fault.Conflict {
		return err
	}
	return nil
}

func (p *Peers) beat(ctx context.Context, urgent bool) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	r := report{Run: p.run, Routes: p.Table.Report(), Spent: p.Limiter.Spent()}
	for source, totals := range p.Meter.Totals() {
		r.Totals = append(r.Totals, sourceTotals{source.Deployment, source.Revision, totals})
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return p.Store.Beat(ctx, p.id, text, urgent)
}

func (p *Peers) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
	defer cancel()
	if err := p.Store.Leave(ctx, p.id, forgetAfter); err != nil {
		p.Log.WarnContext(ctx, "the heartbeat could not be removed, so drains will wait for this instance until their timeout", "error", err)
	}
	if p.seat != nil {
		p.seat.Close()
	}
}

// watch reads the others' heartbeats until ctx ends.
func (p *Peers) watch(ctx context.Context, beaten <-chan struct{}) {
	tick := time.NewTicker(beatInterval / 2)
	defer tick.Stop()
	for {
		if p.read(ctx) == nil {
			signal(p.news)
		}
		select {
		case <-ctx.Done():
			return
		case <-beaten:
		case <-tick.C:
		}
	}
}

func (p *Peers) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	began := time.Now()
	beats, change, err := p.Store.Heartbeats(ctx)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	others := make(map[uuid.UUID]other, len(beats))
	for _, beat := range beats {
		if beat.Instance == p.id {
			continue
		}
		// One that cannot be read has applied nothing, and so is waited for.
		var r report
		if json.Unmarshal(beat.Report, &r) != nil {
			r = report{}
		}
		others[beat.Instance] = p.hear(beat.Instance, beat.Age, r)
	}
	if began.Sub(p.readAt) > silentAfter {
		p.inTouchSince = began
	}
	p.others, p.asOf, p.readAt = others, change, began
	return nil
}

// hear adds what an instance has counted since it was last heard. The first time, there is no telling
// how long ago that was.
func (p *Peers) hear(instance uuid.UUID, age time.Duration, r report) other {
	now := other{age: age, run: r.Run, routes: r.Routes, totals: make(map[meter.Source]meter.Totals, len(r.Totals))}
	before, known := p.others[instance]
	for _, t := range r.Totals {
		source := meter.Source{Deployment: t.Deployment, Revision: t.Revision}
		now.totals[source] = t.Totals
		if earlier := before.totals[source]; known && before.run == r.Run && t.Requests > earlier.Requests {
			p.remote[source] = p.remote[source].Add(t.Sub(earlier))
		}
	}
	p.Limiter.Observe(r.Run, r.Spent)
	return now
}
