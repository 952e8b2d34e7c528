// Package monitor is the leader's watch over the whole installation. It has the metrics of deployments and budgets, tells
// webhooks of budgets that run out, rotates the encryption key, and removes old audit events.
package monitor

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/auditevent"
	"infergate/ent/budgetnotice"
	"infergate/ent/setmember"
	"infergate/internal/allocator"
	"infergate/internal/config"
	"infergate/internal/notify"
	"infergate/internal/store"
	"infergate/internal/upkeep"
)

const (
	budgetsEvery = 5 * time.Second
	sweepEvery   = 10 * time.Minute
	rowsPerStep  = 500
)

// Lease lets an instance write only while it leads.
type Lease interface {
	Write(ctx context.Context, write func(*store.Tx) error) error
}

// Deps is what a monitor works with.
type Deps struct {
	Store  *store.Store
	Config config.Config
	// AllHaveKey reports whether every instance has this one's encryption key.
	AllHaveKey func(context.Context) (bool, error)
	Log        *slog.Logger
}

// Monitor does nothing, and has no metrics, outside Lead.
type Monitor struct {
	Deps
	leading atomic.Bool

	mu sync.Mutex
	// deployments is as of the change with the number loaded.
	deployments map[uuid.UUID]allocator.Summary
	loaded      int64
}

// New returns a monitor.
func New(deps Deps) *Monitor {
	return &Monitor{Deps: deps, deployments: map[uuid.UUID]allocator.Summary{}, loaded: store.Beginning}
}

// Lead runs until ctx ends, which it must when the lease does.
func (m *Monitor) Lead(ctx context.Context, lease Lease) {
	m.leading.Store(true)
	defer m.leading.Store(false)
	var all sync.WaitGroup
	all.Go(func() { notify.Deliver(ctx, m.Store, m.Log) })
	all.Go(func() { m.rotateKey(ctx, lease) })
	all.Go(func() {
		upkeep.Repeat(ctx, sweepEvery, m.Log, "old audit events and deliveries cannot be removed", m.sweep)
	})
	watch := &budgetWatch{store: m.Store}
	all.Go(func() { upkeep.Repeat(ctx, budgetsEvery, m.Log, "budgets cannot be watched", watch.check) })
	all.Wait()
}

// rotateKey returns once the previous encryption key is not needed, or ctx ends.
func (m *Monitor) rotateKey(ctx context.Context, lease Lease) {
	if m.Config.PreviousEncryptionKey == "" {
		return
	}
	ctx, done := context.WithCancel(ctx)
	defer done()
	upkeep.Repeat(ctx, time.Second, m.Log, "the encryption key cannot be rotated; trying on", func(ctx context.Context) error {
		state, err := m.Store.KeyState(ctx)
		if err != nil {
			return err
		}
		if state != store.KeyInUse {
			if ready, err := m.AllHaveKey(ctx); !ready {
				return err
			}
			m.Log.Info("rotating the encryption key")
			if err := m.Store.RotateKey(ctx, lease.Write); err != nil {
				return err
			}
		}
		m.Log.Info("the encryption key has been rotated; only earlier backups need the previous one")
		done()
		return nil
	})
}

func (m *Monitor) sweep(ctx context.Context) error {
	s, now := m.Store, time.Now().UTC()
	return errors.Join(
		notify.Sweep(ctx, s),
		s.DeleteInSteps(ctx, auditevent.Table, rowsPerStep, "created_at < $1", now.AddDate(0, 0, -m.Config.Limits.AuditDays)),
		m.trimAudit(ctx),
		s.DeleteInSteps(ctx, budgetnotice.Table, rowsPerStep, "expires_at < $1", now),
		s.DeleteInSteps(ctx, setmember.Table, rowsPerStep, `NOT EXISTS (
			SELECT 1 FROM deployments WHERE id = set_members.id AND live UNION ALL SELECT 1 FROM presets WHERE id = set_members.id
			UNION ALL SELECT 1 FROM folders WHERE id = set_members.id UNION ALL SELECT 1 FROM providers WHERE id = set_members.id
			UNION ALL SELECT 1 FROM virtual_models WHERE id = set_members.id UNION ALL SELECT 1 FROM webhooks WHERE id = set_members.id)`),
	)
}

// trimAudit bounds the events of each credential, so that none can push out another's.
func (m *Monitor) trimAudit(ctx context.Context) error {
	var crowded []uuid.UUID
	most := m.Config.Limits.AuditEvents
	err := store.Scan(ctx, m.Store.Read(), "SELECT credential_id FROM audit_events GROUP BY credential_id HAVING COUNT(*) > $1", []any{most}, func(rows store.Rows) error {
		crowded = append(crowded, uuid.Nil)
		return rows.Scan(&crowded[len(crowded)-1])
	})
	for _, credential := range crowded {
		newest, err := m.Store.Read().AuditEvent.Query().Where(auditevent.CredentialID(credential)).Order(ent.Desc(auditevent.FieldCreatedAt)).Offset(most).First(ctx)
		if err == nil {
			err = m.Store.DeleteInSteps(ctx, auditevent.Table, rowsPerStep, "credential_id = $1 AND created_at <= $2", credential, newest.CreatedAt)
		}
		if err != nil {
			return err
		}
	}
	return err
}
