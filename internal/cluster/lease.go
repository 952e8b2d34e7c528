package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"infergate/internal/store"
)

const (
	leaseLasts = 10 * time.Second
	// leaseMargin is how much earlier a leader stops than the database would let another begin.
	leaseMargin   = 2 * time.Second
	renewInterval = 2 * time.Second
)

// ErrDeposed means that this instance no longer leads.
var ErrDeposed = errors.New("this instance no longer leads")

// Leadership is the right to act for the whole installation, for one term of the lease in the database.
type Leadership struct {
	store *store.Store
	term  store.Term
	// until is by this process's own clock, which also runs while the process is paused.
	until atomic.Pointer[time.Time]
}

// Check fails once the lease may have run out. Call it right before a write that SQL cannot fence.
func (l *Leadership) Check() error {
	if l.store.Shared() && !time.Now().Before(*l.until.Load()) {
		return ErrDeposed
	}
	return nil
}

// Write is Store.Write for the leader: it commits nothing unless the term is still running.
func (l *Leadership) Write(ctx context.Context, write func(*store.Tx) error) error {
	return l.store.Write(ctx, func(tx *store.Tx) error {
		if l.store.Shared() {
			if held, err := tx.HoldsLease(ctx, l.term); err != nil {
				return err
			} else if !held {
				return ErrDeposed
			}
		}
		return write(tx)
	})
}

// Leads reports whether this instance is the leader.
func (m *Member) Leads() bool { return m.leads.Load() }

// Resign hands the lease on, and does not take it again. An instance that is alone goes on leading, as the
// requests that it holds may still need a replica.
func (m *Member) Resign() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, o := range m.others {
		if o.age < silentAfter {
			m.resign()
		}
	}
}

// Lead calls lead for each term that this instance wins, with a context that ends with the term. When ctx
// ends, or on Resign, it waits for lead to return, and then hands the lease on.
func (m *Member) Lead(ctx context.Context, lead func(context.Context, *Leadership)) {
	if !m.Store.Shared() {
		m.leads.Store(true)
		defer m.leads.Store(false)
		lead(ctx, &Leadership{store: m.Store})
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.resigned, cancel)()
	tick := time.NewTicker(beatInterval)
	defer tick.Stop()
	for ctx.Err() == nil {
		if lease := m.campaign(ctx); lease != nil {
			m.leadTerm(ctx, lease, lead)
		}
		select {
		case <-ctx.Done():
		case <-m.leaseFreed:
		case <-tick.C:
		}
	}
}

// campaign returns a lease if there is one to be had.
func (m *Member) campaign(ctx context.Context) *Leadership {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	until := time.Now().Add(leaseLasts - leaseMargin)
	term, taken, _ := m.Store.TakeLease(ctx, m.id, leaseLasts) // The heartbeat tells of an outage.
	if !taken {
		return nil
	}
	lease := &Leadership{store: m.Store, term: term}
	lease.until.Store(&until)
	return lease
}

func (m *Member) leadTerm(ctx context.Context, lease *Leadership, lead func(context.Context, *Leadership)) {
	m.Log.InfoContext(ctx, "this instance leads", "term", lease.term.Number)
	m.leads.Store(true)
	term, end := context.WithCancelCause(ctx)
	var leader sync.WaitGroup
	leader.Go(func() { lead(term, lease) })
	lease.keep(term, end)
	m.leads.Store(false)
	leader.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
	defer cancel()
	_ = m.Store.EndLease(ctx, lease.term) // Otherwise it runs out.
	m.Log.InfoContext(ctx, "this instance no longer leads", "term", lease.term.Number)
}

// keep renews the lease until ctx ends, and ends ctx if it cannot.
func (l *Leadership) keep(ctx context.Context, end context.CancelCauseFunc) {
	expiry := time.AfterFunc(time.Until(*l.until.Load()), func() { end(ErrDeposed) })
	defer expiry.Stop()
	for sleep(ctx, renewInterval) {
		until := time.Now().Add(leaseLasts - leaseMargin)
		switch held, err := l.store.RenewLease(ctx, l.term, leaseLasts); {
		case err != nil:
		case !held:
			end(ErrDeposed)
		default:
			l.until.Store(&until)
			expiry.Reset(time.Until(until))
		}
	}
}
