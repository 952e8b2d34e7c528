package balance

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"
)

// A replica is found frozen within silentChecks+1 check intervals and one probe's timeout, which is 9 seconds.
const (
	checkEvery   = time.Second
	silentChecks = 3
	probeTimeout = 5 * time.Second
	// frozenShownFor is the step by which a frozen replica's ejection is extended. Each step is a write.
	frozenShownFor = 30 * time.Second
)

// ErrFrozen is why the requests on a frozen replica are called off.
var ErrFrozen = errors.New("it is frozen")

// pulse is the signs of life of a replica that has requests.
type pulse struct {
	// heard is set by whichever request gets a byte from it.
	heard   atomic.Bool
	silent  int
	probing bool
	// movable has the function that calls off each request that could go elsewhere.
	movable map[*Lease]func(error)
}

// watch has the replicas checked for as long as any has requests, or is frozen. It needs the pool's lock.
func (p *Pool) watch() {
	if !p.watching {
		p.watching = true
		time.AfterFunc(checkEvery, p.check)
	}
}

func (p *Pool) check() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watching = false
	for _, all := range [][]*backend{p.backends, p.leaving} {
		for _, b := range all {
			if b.running == 0 && !b.health.frozen {
				b.pulse.silent = 0
				continue
			}
			p.watch()
			if b.pulse.silent++; b.pulse.heard.Swap(false) {
				b.thaw()
			}
			if b.pulse.silent >= silentChecks && !b.pulse.probing && b.replica.Revision.ProbePath != "" && (b.health.frozen || p.hasOther(b) || b.hasFallback()) {
				b.pulse.probing = true
				go p.probe(b, b.replica)
			}
		}
	}
}

func (b *backend) thaw() {
	if b.pulse.silent = 0; b.health.frozen {
		b.health = health{}
	}
}

// hasOther reports whether the requests on a replica would have somewhere to go.
func (p *Pool) hasOther(b *backend) bool {
	for _, other := range p.backends {
		if other != b && other.replica.Role == b.replica.Role && !other.health.frozen {
			return true
		}
	}
	return false
}

// hasFallback reports whether a request on it could go to another target of a virtual model.
func (b *backend) hasFallback() bool {
	for lease := range b.pulse.movable {
		if lease.hasFallback {
			return true
		}
	}
	return false
}

// probe tells a replica that is slow from one that is frozen.
func (p *Pool) probe(b *backend, replica *Replica) {
	timedOut := probeTimesOut(replica)
	p.mu.Lock()
	defer p.mu.Unlock()
	b.pulse.probing = false
	if !timedOut || b.pulse.silent < silentChecks || b.pulse.heard.Load() {
		b.thaw()
		return
	}
	hasOther := p.hasOther(b)
	if !hasOther && !b.hasFallback() {
		return
	}
	h := &b.health
	if now := time.Now(); h.until.Sub(now) < 2*probeTimeout {
		h.until = now.Add(frozenShownFor)
	}
	if h.frozen = true; !h.ejected {
		p.eject(b)
	}
	for lease, callOff := range b.pulse.movable {
		if hasOther || lease.hasFallback {
			callOff(ErrFrozen)
		}
	}
}

// probeTimesOut is false for any answer, and for a refused connection, which the requests notice by themselves.
func probeTimesOut(replica *Replica) bool {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+replica.Address+replica.Revision.ProbePath, nil)
	if err != nil {
		return false
	}
	res, err := replica.Transport.RoundTrip(req)
	if err == nil {
		res.Body.Close()
	}
	return err != nil && ctx.Err() != nil
}
