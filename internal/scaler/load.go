package scaler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/replica"
	"infergate/ent/revision"
	"infergate/ent/rule"
	"infergate/internal/autoscale"
	"infergate/internal/spec"
)

const (
	// loadBatch is how many deployments are read with one statement.
	loadBatch   = 500
	loadTimeout = 30 * time.Second
)

// rows are a deployment as it was last loaded. They are never changed.
type rows struct {
	*ent.Deployment
	rules     []*ent.Rule
	revisions []*ent.Revision
	replicas  []*ent.Replica
	// timetable parses the schedules when it is first called.
	timetable func() autoscale.Timetable
}

// loadChanges brings the loop's deployments up to date, and keeps only those that need a scaler.
func (l *loop) loadChanges(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	changes, err := l.Store.Changes(ctx, l.loaded)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(changes.Deployments, loadBatch) {
		found, err := load(ctx, l.Store.Read(), ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if found[id] == nil {
				delete(l.deployments, id)
				continue
			}
			if l.deployments[id] == nil {
				l.deployments[id] = &scaled{}
			}
			l.deployments[id].rows.Store(found[id])
		}
	}
	l.loaded = changes.Number
	return nil
}

// load returns those of the deployments that need a scaler.
func load(ctx context.Context, db *ent.Client, ids []uuid.UUID) (map[uuid.UUID]*rows, error) {
	deployments, err := db.Deployment.Query().Where(deployment.IDIn(ids...)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the deployments: %w", err)
	}
	allRules, err := db.Rule.Query().Where(rule.DeploymentIDIn(ids...)).Order(ent.Asc(rule.FieldID)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the autoscaling rules: %w", err)
	}
	rules := map[uuid.UUID][]*ent.Rule{}
	for _, r := range allRules {
		rules[r.DeploymentID] = append(rules[r.DeploymentID], r)
	}

	found := map[uuid.UUID]*rows{}
	var inUse []uuid.UUID
	for _, d := range deployments {
		r := &rows{Deployment: d}
		if d.Intent != spec.Delete && d.Source == nil && !d.Scaling.External {
			r.rules = rules[d.ID]
		}
		if r.needScaler() {
			r.timetable = sync.OnceValue(func() autoscale.Timetable { return autoscale.NewTimetable(d.Scaling.Schedules) })
			found[d.ID], inUse = r, append(inUse, d.State.InUse()...)
		}
	}
	if len(found) == 0 {
		return nil, nil
	}

	revisions, err := db.Revision.Query().Where(revision.IDIn(inUse...)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the revisions in use: %w", err)
	}
	for _, r := range revisions {
		found[r.DeploymentID].revisions = append(found[r.DeploymentID].revisions, r)
	}
	replicas, err := db.Replica.Query().Where(replica.DeploymentIDIn(slices.Collect(maps.Keys(found))...), replica.TerminatedAtIsNil()).
		Order(ent.Asc(replica.FieldCreatedAt, replica.FieldID)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the replicas: %w", err)
	}
	for _, r := range replicas {
		found[r.DeploymentID].replicas = append(found[r.DeploymentID].replicas, r)
	}
	return found, nil
}

// needScaler is true too for a stopped deployment with rules, so that they can say why they have no value, and
// for one that has lost its idle limit or schedules while their effect is still to be undone.
func (r *rows) needScaler() bool {
	return len(r.rules) > 0 || (r.Intent == spec.Run &&
		(r.Scaling.IdleSeconds != nil || len(r.Scaling.Schedules) > 0 || r.State.Asleep || r.State.Raised != nil))
}
