package cluster

import (
	"context"
	"errors"
	"os"
	"time"

	"infergate/internal/fault"
)

// claimDatabase claims the database. It waits a little, as a process that was just killed may still have its claim.
func (m *Member) claimDatabase(ctx context.Context) error {
	for range 10 {
		claim, err := m.Store.TryAdvisoryLock(ctx, len(m.LocalGroups) > 0)
		if claim != nil {
			m.claim = claim
		}
		if err != nil || claim != nil {
			return err
		}
		if !sleep(ctx, 100*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	if len(m.LocalGroups) > 0 {
		return fault.New(fault.Conflict, "another instance uses this database, and the resource group %q is local, so it belongs to one instance; "+
			"stop the other, or put every group on Kubernetes (--kubeconfig or --in-cluster does so for \"default\")", m.LocalGroups[0])
	}
	return fault.New(fault.Conflict, "another instance uses this database with a local resource group, which belongs to one instance; "+
		"stop it, or put all of its groups on Kubernetes")
}

// keepClaim claims the database again whenever the claim's connection is lost, until ctx ends or another instance is
// in the way. That connection is checked every second, so it is also how a frozen database is noticed.
func (m *Member) keepClaim(ctx context.Context) error {
	for sleep(ctx, beatInterval) {
		err := m.claim.Check(ctx)
		if err == nil || ctx.Err() != nil {
			continue
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			m.Log.WarnContext(ctx, "the database has stopped answering; closing every connection to it, and opening new ones")
			m.Store.Reconnect()
		}
		m.claim.Close()
		if err := m.reclaim(ctx); fault.CodeOf(err) == fault.Conflict {
			return err
		}
	}
	return nil
}

// reclaim leaves the claim to its old backend for as long as that holds it, which keeps others out just as well.
func (m *Member) reclaim(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if lingers, err := m.Store.Lingers(ctx, m.claim); err != nil || lingers {
		return err
	}
	return m.claimDatabase(ctx)
}
