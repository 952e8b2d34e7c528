package balance

import (
	"slices"
	"time"

	"infergate/internal/spec"
)

// Lease is one request's claim on a replica, which is not stopped before it is released.
type Lease struct {
	*Replica
	// Address is that of the one pod to which the request goes.
	Address string
	pool    *Pool
	backend *backend
}

// Release ends the request. It does nothing for a nil lease, or a second time.
func (l *Lease) Release() {
	if l == nil || l.backend == nil {
		return
	}
	p, b, now := l.pool, l.backend, time.Now()
	l.backend = nil
	p.mu.Lock()
	defer p.mu.Unlock()
	b.running--
	if l.Role != spec.RolePrefill {
		p.activity.Running--
	}
	p.activity.LastActive = now
	if b.left && b.running == 0 {
		p.leaving = slices.DeleteFunc(p.leaving, func(other *backend) bool { return other == b })
		p.drained()
	}
}

// Refused releases a replica that could not be reached, and has it passed over for a while.
func (l *Lease) Refused() {
	l.pool.mu.Lock()
	l.backend.refusedAt = time.Now()
	l.pool.mu.Unlock()
	l.Release()
}
